package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// session is what any role can see of a session, and what only some can.
type session struct {
	PID         int    `db:"pid"`
	Application string `db:"application"`
	User        string `db:"role"`
	State       string `db:"state"`
	Seconds     int64  `db:"seconds"`
}

func (s session) String() string {
	if s.PID == 0 {
		return "a prepared transaction (see pg_prepared_xacts)"
	}
	text := fmt.Sprintf("pid %d (application %q, user %q", s.PID, s.Application, s.User)
	if s.State != "" {
		text += fmt.Sprintf(", %s; its transaction began %ds ago", s.State, s.Seconds)
	}
	return text + ")"
}

func (Dialect) Blocker(ctx context.Context, db *sqldb.DB, tag sqldb.Tag) (string, error) {
	return blocker(ctx, db, taggedEpoch+` = $2`, tag.Step, tag.Epoch)
}

func (Dialect) BlockerOf(ctx context.Context, db *sqldb.DB, key int64) (string, error) {
	return blocker(ctx, db, `a.pid IN (SELECT pid FROM pg_locks l WHERE locktype = 'advisory' AND objsubid = 1 AND `+lockKey+` = $1)`, key)
}

// lockKey is that of the advisory lock l.
const lockKey = `(l.classid::bigint << 32 | l.objid::bigint)`

// blocker describes who holds up the sessions a that meet a condition.
func blocker(ctx context.Context, db *sqldb.DB, condition string, args ...any) (string, error) {
	return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (string, error) {
		// It follows the chain of waiters, and prefers the session at its head.
		holder, found, err := sqldb.Find[session](ctx, tx, `
			WITH RECURSIVE own AS (
				SELECT pid FROM pg_stat_activity a WHERE datname = current_database() AND `+condition+`
			), chain AS (
				SELECT pid FROM own UNION SELECT unnest(pg_blocking_pids(pid)) FROM chain
			)
			SELECT pid, coalesce(application_name, '') AS application, coalesce(usename::text, '') AS role, coalesce(state, '') AS state,
				coalesce(extract(epoch FROM clock_timestamp() - xact_start), 0)::bigint AS seconds
			FROM chain LEFT JOIN pg_stat_activity USING (pid) WHERE pid NOT IN (SELECT pid FROM own)
			ORDER BY cardinality(pg_blocking_pids(pid)), xact_start, pid LIMIT 1`, args...)
		if !found {
			return "", err
		}
		return holder.String(), nil
	})
}

func (Dialect) BlockingManagers(ctx context.Context, db *sqldb.DB) ([]sqldb.Tag, error) {
	return sqldb.ViewRows[sqldb.Tag](ctx, db, `
		SELECT split_part(application_name, ' ', 2) AS step, split_part(application_name, ' ', 3) AS epoch FROM pg_stat_activity
		WHERE application_name ~ '^tranche [0-9a-f]{32} \d{1,18} m$' AND pid IN (
			SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')`)
}

// Evict terminates sessions, as nothing less removes a client that froze inside COPY.
func (Dialect) Evict(ctx context.Context, db *sqldb.DB, tag sqldb.Tag, age time.Duration) (int, error) {
	return terminate(ctx, db, tag, `$3 = 0 OR a.xact_start < clock_timestamp() - $3 * interval '1 millisecond'`, age.Milliseconds())
}

// EvictOverdue finds no deadline for an older release's chunks. Sharing the fence's lock
// tells them from its manager's transactions, which have the same name.
func (d Dialect) EvictOverdue(ctx context.Context, db *sqldb.DB, tag sqldb.Tag, fenceKey int64, timeout time.Duration) (int, error) {
	return terminate(ctx, db, tag, `(
		SELECT coalesce(
			min(`+lockKey+` - $4) FILTER (WHERE `+lockKey+` >> 44 = $4::bigint >> 44) < `+d.UnixMillis()+`,
			bool_or(`+lockKey+` = $5) AND a.xact_start < clock_timestamp() - $3 * interval '1 millisecond')
		FROM pg_locks l WHERE l.pid = a.pid AND l.locktype = 'advisory' AND l.objsubid = 1 AND l.mode = 'ShareLock')`,
		timeout.Milliseconds(), int64(deadlineKeys), fenceKey)
}

// terminate ends the step's transactions, up to the tag's epoch, that meet a
// condition on their session a. Its arguments are numbered from 3.
func terminate(ctx context.Context, db *sqldb.DB, tag sqldb.Tag, condition string, args ...any) (ended int, err error) {
	return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (int, error) {
		return sqldb.Get[int](ctx, tx, `
			SELECT count(*) FILTER (WHERE pg_terminate_backend(a.pid)) FROM pg_stat_activity a
			WHERE a.datname = current_database() AND `+taggedEpoch+` <= $2 AND (`+condition+`)`,
			append([]any{tag.Step, tag.Epoch}, args...)...)
	})
}
