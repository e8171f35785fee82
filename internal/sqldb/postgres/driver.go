package postgres

import (
	"context"
	"database/sql/driver"
	"io"
	"iter"

	"github.com/tranche/tranche/internal/sqldb"
)

// A driverConn is a session of lib/pq's or of pgx's, with what database/sql has no words for.
type driverConn interface {
	checkingConn
	// begin runs the statements that start a transaction. Until watch is closed, the end of ctx
	// cancels whatever is running.
	begin(ctx context.Context, script string) (watch io.Closer, err error)
	// runScript runs statements in one round trip, up to the first that fails.
	runScript(ctx context.Context, script string) (scriptResult, error)
	// copyBlocks is [Copy].
	copyBlocks(ctx context.Context, statement string, blocks iter.Seq[[]byte]) (int64, error)
}

// A checkingConn is what database/sql calls.
type checkingConn interface {
	sqldb.DriverConn
	driver.NamedValueChecker
}

// A pqConn is a driverConn on lib/pq.
type pqConn struct {
	checkingConn
	// own is the same session without any wrapper, which would hide lib/pq's further methods.
	own checkingConn
}

func (c pqConn) begin(ctx context.Context, script string) (io.Closer, error) {
	return c.own.QueryContext(ctx, script, nil) // it watches ctx for as long as rows are open
}
