package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lib/pq"
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/database"
)

// On SQLite a write transaction excludes all others, so nothing in this file
// has anything to do there.

// Hold is a step as one epoch sees it. Its Step must be 32 hex digits.
type Hold struct {
	Ledger
	Step  string
	Epoch int64
}

// lockKey names the step's advisory lock. Chunks hold it shared, and whoever
// moves the fence holds it alone. It is not the step row's lock, so that
// checkpoints and chunks never wait for each other.
func (h Hold) lockKey() int64 { return int64(xxh3.HashString(h.Step) >> 1) }

// tag is the SQL that labels a transaction for evict, and bounds its waits for
// locks.
//
// The savepoint keeps the label through an error. Otherwise the server would
// report its loss, which lib/pq, in a COPY, takes for a broken connection.
func (h Hold) tag(lockWait time.Duration) string {
	return fmt.Sprintf(`SET LOCAL application_name = %s; SET LOCAL lock_timeout = %d; SAVEPOINT tranche_tagged;`,
		pq.QuoteLiteral(fmt.Sprintf("tranche %s %d", h.Step, h.Epoch)), max(lockWait.Milliseconds(), 1))
}

func onPostgres(ctx context.Context, tx database.Tx, statements string) error {
	if tx.DB.Dialect != database.Postgres {
		return nil
	}
	return tx.Run(ctx, statements)
}

func lockTimedOut(err error) bool {
	server, ok := errors.AsType[*pq.Error](err)
	return ok && server.Code == "55P03"
}

// Evict ends the step's transactions, of this epoch or an earlier one, that are
// older than age. Nothing less removes a client that froze inside COPY.
func (h Hold) Evict(ctx context.Context, age time.Duration) (ended int, err error) {
	if h.DB.Dialect != database.Postgres {
		return 0, nil
	}
	return database.View(ctx, h.DB, func(ctx context.Context, tx database.Tx) (int, error) {
		return database.Get[int](ctx, tx, `
			SELECT count(*) FILTER (WHERE pg_terminate_backend(pid)) FROM pg_stat_activity
			WHERE datname = current_database()
			  AND substring(application_name FROM '^tranche ' || $1 || ' (\d{1,18})$')::bigint <= $2
			  AND ($3 = 0 OR xact_start < clock_timestamp() - $3 * interval '1 millisecond')`,
			h.Step, h.Epoch, age.Milliseconds())
	})
}
