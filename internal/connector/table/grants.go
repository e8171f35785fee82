package table

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// describeToPlan also asks about the role, which checkGrants starts with.
func (s session) describeToPlan(ctx context.Context) (*sqldb.Table, error) {
	s.tx.Foresee(ctx, func(ctx context.Context) { _, _ = s.tx.MissingGrants(ctx, sqldb.Needs{}) })
	return s.tx.Describe(ctx, s.Name)
}

// checkGrants refuses a plan that this role could not carry out, before it has tried any
// of it. The table is nil if it is to be created.
func (s session) checkGrants(ctx context.Context, l *load, table *sqldb.Table) error {
	missing, err := s.tx.MissingGrants(ctx, sqldb.Needs{Writes: []sqldb.TableWrite{{
		Name: s.Name, Mode: s.Mode, Atomic: s.Atomic, AddsColumns: len(l.Added) > 0, NoCreate: l.NoCreate,
		Planned: true, Table: table, Columns: l.Names(), Key: l.Key,
	}}})
	if err != nil {
		return err
	}
	return missing.Refusal()
}
