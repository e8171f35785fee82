package ledger

import (
	"context"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// Now reads the database's clock, which is the one that all hosts share.
func Now(ctx context.Context, tx sqldb.Tx) (time.Time, error) {
	millis, err := sqldb.Get[int64](ctx, tx, `SELECT `+tx.DB.Dialect.UnixMillis())
	return time.UnixMilli(millis).UTC(), err
}

// Now is [Now] in a transaction of its own.
func (l Ledger) Now(ctx context.Context) (time.Time, error) { return sqldb.View(ctx, l.DB, Now) }
