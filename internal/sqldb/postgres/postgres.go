// Package postgres is the PostgreSQL dialect, on the driver lib/pq.
//
// It takes no lock and makes no setting that outlives a transaction, so it works
// through PgBouncer.
package postgres

import (
	"context"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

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

func (Dialect) FailUnlessChanged(statement string) string {
	return "DO " + pq.QuoteLiteral("BEGIN "+statement+"; IF NOT FOUND THEN RAISE no_data_found; END IF; END")
}

// ExplainRollback has nothing to explain: an error never undoes more than a savepoint.
func (Dialect) ExplainRollback(context.Context, *sqlx.Tx, error) error { return nil }
