package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/store/history"
)

// OpenReadOnly opens the databases for a command that only reads: nothing is created or
// upgraded. A target that cannot be reached is no error, since that may be the
// very fault that is being investigated; LedgerOf then gives the cause.
func OpenReadOnly(ctx context.Context, c Config) (*Store, error) {
	repositorySource, targetSource := c.Sources()
	options := sqldb.Options{MetaSchema: c.MetaSchema, QueryOnly: true}
	repository, err := dialects.Open(ctx, repositorySource, options)
	if errors.Is(err, fs.ErrNotExist) && c.DB == "" && c.Target == "" {
		return nil, errs.Usage(fmt.Errorf("this folder has no %s: %w; name the repository with --db", DefaultDB, ErrEmpty))
	}
	if err != nil {
		return nil, err
	}
	s := &Store{repository: repository, target: repository, noCreate: true, readOnly: true}
	if targetSource == repositorySource {
		return s, nil
	}
	target, err := dialects.Open(ctx, targetSource, options)
	if s.targetErr = err; err == nil {
		s.target = target
	}
	return s, nil
}

// ReadHistory returns the job repository as it is, even if it has only Spring
// Batch's tables. It fails with ErrEmpty if it has none.
func (s *Store) ReadHistory(ctx context.Context) (history.History, error) {
	h := history.History{DB: s.repository}
	if s.historyReady.Load() {
		return h, nil
	}
	state, err := migrate.Inspect(ctx, s.repository, migrate.Spring, migrate.Repository)
	switch {
	case err != nil:
		return h, err
	case state[migrate.Spring] == 0:
		return h, errs.Usage(fmt.Errorf("%s has no job tables: %w; check --db and --meta-schema", s.repository.Location, ErrEmpty))
	case state[migrate.Repository] == 0:
		h.SpringOnly = true
	case state.Pending(s.repository.Dialect, migrate.Repository) != "":
		return h, errs.Refuse(fmt.Errorf("the job tables in %s are from an older version; run 'migrate'", s.repository.Location))
	default:
		s.historyReady.Store(true)
	}
	return h, nil
}
