package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// On SQLite a write transaction excludes all others, so nothing in this file
// has anything to do there.

// StepRef is a step as one epoch sees it. Its Step must be 32 hex digits.
type StepRef struct {
	Ledger
	Step  string
	Epoch int64
}

// lockKey names the step's advisory lock. Chunks hold it shared, and whoever
// moves the fence holds it alone. It is not the step row's lock, so that
// checkpoints and chunks never wait for each other.
func (h StepRef) lockKey() int64 { return keyOf(h.Step) }

// writeLockKey names the advisory lock by which a chunk's transaction keeps the
// step's others out. They all take it first, most of them shared, so that
// whoever waits for it holds nothing that another needs.
func (h StepRef) writeLockKey() int64 { return keyOf(h.Step + " write") }

// deadlineKeys is where the advisory locks begin that publish deadlines: a chunk's
// transaction shares the one at this offset plus its deadline in Unix milliseconds.
// Every role can read pg_locks, while xact_start is hidden from other roles.
const deadlineKeys = 0x7472 << 48

// lockChunk is the SQL that begins a chunk's transaction. It limits waits for locks
// only once it has the write lock, which is a queue that ctx alone bounds.
func (h StepRef) lockChunk(ctx context.Context, exclusive bool) string {
	deadline, _ := ctx.Deadline() // every transaction has one
	writeLock := "pg_advisory_xact_lock_shared"
	if exclusive {
		writeLock = "pg_advisory_xact_lock"
	}
	return tagAs(h.name(), 0) + fmt.Sprintf(
		`SELECT pg_advisory_xact_lock_shared(%d + %s), %s(%d), set_config('lock_timeout', '%d', true), pg_advisory_xact_lock_shared(%d);`,
		deadlineKeys+time.Until(deadline).Milliseconds(), h.DB.Dialect.UnixMillis(), writeLock, h.writeLockKey(), claimWait.Milliseconds(), h.lockKey())
}

// name is the application name of a chunk's transaction.
func (h StepRef) name() string { return fmt.Sprintf("tranche %s %d", h.Step, h.Epoch) }

// taggedEpoch is the SQL for the epoch in the application name of session a, if
// it is in a transaction of step $1, and otherwise NULL.
const taggedEpoch = `substring(a.application_name FROM '^tranche ' || $1 || ' (\d{1,18})(?: m)?$')::bigint`

// tag is the SQL that labels a manager's transaction, and bounds its waits for
// locks. The suffix is short because a name may have only 63 bytes.
func (o Owner) tag(lockWait time.Duration) string {
	return tagAs(o.name()+" m", max(lockWait, time.Millisecond))
}

// tagAs ends with a savepoint, which keeps the label through an error. Otherwise
// the server would report its loss, which lib/pq, in a COPY, takes for a broken
// connection.
func tagAs(name string, lockWait time.Duration) string {
	return fmt.Sprintf(`SET LOCAL application_name = %s; SET LOCAL lock_timeout = %d; SAVEPOINT tranche_tagged;`, pq.QuoteLiteral(name), lockWait.Milliseconds())
}

func onPostgres(ctx context.Context, tx sqldb.Tx, statements string) error {
	if tx.DB.Dialect != sqldb.Postgres {
		return nil
	}
	return tx.Run(ctx, statements)
}

func lockTimedOut(err error) bool {
	server, ok := errors.AsType[*pq.Error](err)
	return ok && server.Code == "55P03"
}

// LostToLock reports whether a transaction failed over another's locks.
func LostToLock(err error) bool {
	server, ok := errors.AsType[*pq.Error](err)
	return ok && server.Code == "40P01" || lockTimedOut(err)
}

// Evict ends the step's transactions, a manager's too, of this epoch or an
// earlier one, that are older than age. Nothing less removes a client that froze
// inside COPY.
func (h StepRef) Evict(ctx context.Context, age time.Duration) (ended int, err error) {
	return h.terminate(ctx, `$3 = 0 OR a.xact_start < clock_timestamp() - $3 * interval '1 millisecond'`, age.Milliseconds())
}

// EvictOverdue ends the step's chunk transactions that are past their deadline.
// An older release's publish none, and are judged by their age against timeout;
// sharing the step's lock tells them from its manager's, which have the same name.
func (h StepRef) EvictOverdue(ctx context.Context, timeout time.Duration) (ended int, err error) {
	const key = `(l.classid::bigint << 32 | l.objid::bigint)`
	return h.terminate(ctx, `(
		SELECT coalesce(
			min(`+key+` - $4) FILTER (WHERE `+key+` >> 44 = $4::bigint >> 44) < `+h.DB.Dialect.UnixMillis()+`,
			bool_or(`+key+` = $5) AND a.xact_start < clock_timestamp() - $3 * interval '1 millisecond')
		FROM pg_locks l WHERE l.pid = a.pid AND l.locktype = 'advisory' AND l.objsubid = 1 AND l.mode = 'ShareLock')`,
		timeout.Milliseconds(), int64(deadlineKeys), h.lockKey())
}

// terminate ends the step's transactions, up to this epoch, that meet a condition
// on their session a. Its arguments are numbered from 3.
func (h StepRef) terminate(ctx context.Context, condition string, args ...any) (ended int, err error) {
	if h.DB.Dialect != sqldb.Postgres {
		return 0, nil
	}
	return sqldb.View(ctx, h.DB, func(ctx context.Context, tx sqldb.Tx) (int, error) {
		return sqldb.Get[int](ctx, tx, `
			SELECT count(*) FILTER (WHERE pg_terminate_backend(a.pid)) FROM pg_stat_activity a
			WHERE a.datname = current_database() AND `+taggedEpoch+` <= $2 AND (`+condition+`)`,
			append([]any{h.Step, h.Epoch}, args...)...)
	})
}
