// Package postgres is the PostgreSQL dialect, on the driver lib/pq, or on pgx if a
// user's connector has that.
//
// It takes no lock and makes no setting that outlives a transaction, so it works
// through PgBouncer.
package postgres

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
)

// Dialect is PostgreSQL. Its methods are documented at [sqldb.WritableDialect].
type Dialect struct{}

var _ sqldb.WritableDialect = Dialect{}

func (Dialect) Name() string     { return "postgres" }
func (d Dialect) String() string { return d.Name() }

func (Dialect) SingleWriter() bool { return false }

const checkDeferred = `SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED`

func (Dialect) DeferredCheck(ctx context.Context, tx sqldb.Tx) (func() error, error) {
	return func() error { return tx.Run(ctx, checkDeferred) }, nil
}

// noRowChanged is a name that no setting can have, and that the error of asking for it repeats.
const noRowChanged = "tranche: no row was changed"

// FailUnlessChanged does without RAISE, as a role may be denied PL/pgSQL.
func (Dialect) FailUnlessChanged(statement string) string {
	return "WITH changed AS (" + statement + " RETURNING 1) SELECT current_setting('" + noRowChanged + "', count(*) > 0) FROM changed"
}

// ExplainRollback has nothing to explain: an error never undoes more than a savepoint.
func (Dialect) ExplainRollback(context.Context, *sqlx.Tx, error) error { return nil }
