package store

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/migrate"
)

// MissingGrants returns what a manager's roles lack for Tranche's tables, and for
// writes to the target.
func (s *Store) MissingGrants(ctx context.Context, writes ...sqldb.TableWrite) (missing sqldb.Grants, err error) {
	parts := allParts
	switch {
	case s.granted.Load():
		parts = nil
	case s.repository != s.target:
		if missing, err = missingGrants(ctx, s.repository, nil, parts[:2]...); err != nil {
			return nil, err
		}
		parts = parts[2:]
	}
	inTarget, err := missingGrants(ctx, s.target, writes, parts...)
	if missing = append(missing, inTarget...); err == nil && missing.Refusal() == nil {
		s.granted.Store(true)
	}
	return missing, err
}

// CheckGrants refuses a manager whose roles may not use Tranche's tables.
func (s *Store) CheckGrants(ctx context.Context) error { return refuse(s.MissingGrants(ctx)) }

// CheckLedgerGrants is CheckGrants for a worker.
func (s *Store) CheckLedgerGrants(ctx context.Context) error {
	if s.granted.Load() {
		return nil
	}
	return refuse(missingGrants(ctx, s.target, nil, migrate.Ledger))
}

func refuse(missing sqldb.Grants, err error) error {
	if err != nil {
		return err
	}
	return missing.Refusal()
}

func missingGrants(ctx context.Context, db *sqldb.DB, writes []sqldb.TableWrite, parts ...migrate.Part) (sqldb.Grants, error) {
	if db.IsFile || len(writes)+len(parts) == 0 {
		return nil, nil
	}
	needs := sqldb.Needs{Writes: writes}
	if len(parts) > 0 {
		needs.Meta = migrate.PossibleObjects(db.Dialect, parts...)
	}
	return db.MissingGrants(ctx, needs)
}
