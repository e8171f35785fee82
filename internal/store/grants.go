package store

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
)

// MissingGrants returns what a manager's roles lack for Tranche's tables, and for
// writes to the target.
func (s *Store) MissingGrants(ctx context.Context, writes ...sqldb.TableWrite) (sqldb.Grants, error) {
	if s.repository == s.target {
		return missingGrants(ctx, s.target, writes, migrate.Spring, migrate.Repository, migrate.Ledger)
	}
	repository, err := missingGrants(ctx, s.repository, nil, migrate.Spring, migrate.Repository)
	if err != nil {
		return nil, err
	}
	target, err := missingGrants(ctx, s.target, writes, migrate.Ledger)
	return append(repository, target...), err
}

// CheckGrants refuses a manager whose roles may not use Tranche's tables.
func (s *Store) CheckGrants(ctx context.Context) error { return refuse(s.MissingGrants(ctx)) }

// CheckLedgerGrants is CheckGrants for a worker.
func (s *Store) CheckLedgerGrants(ctx context.Context) error {
	return refuse(missingGrants(ctx, s.target, nil, migrate.Ledger))
}

func refuse(missing sqldb.Grants, err error) error {
	if err != nil {
		return err
	}
	return missing.Refusal()
}

func missingGrants(ctx context.Context, db *sqldb.DB, writes []sqldb.TableWrite, parts ...migrate.Part) (sqldb.Grants, error) {
	if db.IsFile {
		return nil, nil
	}
	return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (sqldb.Grants, error) {
		objects, err := migrate.ObjectsIn(ctx, tx, parts...)
		if err != nil {
			return nil, err
		}
		return tx.MissingGrants(ctx, sqldb.Needs{Meta: objects, Writes: writes})
	})
}
