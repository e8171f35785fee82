package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// A server empties unlogged tables when it recovers from a crash, and a standby
// never had their rows, while the ledger goes on saying that they are committed.
// A step's crash marker is itself unlogged, so it is lost together with them.

// SetCrashMarker must come before the step's rows. The dialect must have unlogged tables.
func SetCrashMarker(ctx context.Context, tx sqldb.Tx, step string) error {
	return tx.Run(ctx, `INSERT INTO meta.tranche_crash_marker VALUES ($1) ON CONFLICT DO NOTHING`, step)
}

// CrashedSinceMarker reports whether a marker that was set has been lost.
func CrashedSinceMarker(ctx context.Context, tx sqldb.Tx, step string) (bool, error) {
	return sqldb.Get[bool](ctx, tx, `SELECT NOT EXISTS (SELECT FROM meta.tranche_crash_marker WHERE step_id = $1)`, step)
}
