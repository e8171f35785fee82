package ledger

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// asNewRole returns o as a new role sees it, which has only the rights on the
// ledger and pg_signal_backend.
func asNewRole(t *testing.T, o Owner, source string) Owner {
	admin, role := o.DB, "role_"+NewID()
	testbed.Exec(t, admin, `CREATE ROLE `+role+` LOGIN IN ROLE pg_signal_backend; GRANT ALL ON ALL TABLES IN SCHEMA public TO `+role)
	t.Cleanup(func() { testbed.Exec(t, admin, `DROP OWNED BY `+role+`; DROP ROLE `+role) })
	address, err := url.Parse(source)
	require.NoError(t, err)
	address.User = url.User(role)
	o.DB = testbed.Open(t, address.String())
	return o
}

// freezeAfter leaves a transaction open once begin has run in it. It returns a
// function that reports whether its session is still there.
func freezeAfter(t *testing.T, db *sqldb.DB, begin func(sqldb.Tx) error) (alive func() bool) {
	tx, err := db.Pool().BeginTxx(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	require.NoError(t, begin(sqldb.Tx{Tx: tx, DB: db}))
	return func() bool {
		_, err := tx.ExecContext(t.Context(), `SELECT`)
		return err == nil
	}
}

// fixedDeadline has a deadline that it does not enforce, like a frozen process.
type fixedDeadline struct {
	context.Context //nolint:containedctx // it is one
	at              time.Time
}

func (f fixedDeadline) Deadline() (time.Time, bool) { return f.at, true }

func claimUntil(t *testing.T, o Owner, seq int64, left time.Duration) func(sqldb.Tx) error {
	return func(tx sqldb.Tx) error {
		return o.Claim(fixedDeadline{t.Context(), time.Now().Add(left)}, tx, []Claim{{Seq: seq, Span: checkpoint.Span{Start: seq, Count: 1}}})
	}
}

func requireEnded(t *testing.T, alive func() bool) {
	t.Helper()
	require.Eventually(t, func() bool { return !alive() }, time.Minute, 5*time.Millisecond)
}

func TestAnOverdueChunkIsEvictedByAnotherRole(t *testing.T) {
	t.Parallel()
	source := testbed.Postgres(t)
	o := openedStep(t, source)
	frozen, other := asNewRole(t, o, source), asNewRole(t, o, source)
	overdue := freezeAfter(t, frozen.DB, claimUntil(t, frozen, 1, -time.Second))
	inTime := freezeAfter(t, frozen.DB, claimUntil(t, frozen, 2, time.Hour))

	ended, err := other.EvictOverdue(t.Context(), time.Minute)
	require.NoError(t, err)
	assert.Equal(t, 1, ended)
	requireEnded(t, overdue)
	assert.True(t, inTime())
}

func TestWorkersEndOnlyChunksAndAFenceAlsoManagers(t *testing.T) {
	t.Parallel()
	ctx, o := t.Context(), openedStep(t, testbed.Postgres(t))
	after := func(statements string) func() bool {
		return freezeAfter(t, o.DB, func(tx sqldb.Tx) error { return tx.Run(ctx, statements+`SELECT pg_sleep(0.01)`) })
	}
	releasedTag := fmt.Sprintf(`SET LOCAL application_name = 'tranche %s %d';`, o.Step, o.Epoch)
	manager := after(o.DB.Dialect.BeginManager(o.tag(), time.Minute) + `SELECT FROM tranche_step FOR NO KEY UPDATE;`)
	releasedManager := after(releasedTag)
	releasedChunk := after(releasedTag + fmt.Sprintf(`SELECT pg_advisory_xact_lock_shared(%d);`, o.fenceKey()))
	inTime := freezeAfter(t, o.DB, claimUntil(t, o, 1, time.Hour))

	ended, err := o.EvictOverdue(ctx, time.Hour)
	require.NoError(t, err)
	assert.Zero(t, ended)
	ended, err = o.EvictOverdue(ctx, time.Millisecond)
	require.NoError(t, err)
	assert.Equal(t, 1, ended)
	requireEnded(t, releasedChunk)
	assert.True(t, manager() && releasedManager() && inTime())

	o.Epoch++
	_, err = sqldb.RetryFor(ctx, time.Minute, o.Fence)
	require.NoError(t, err)
	requireEnded(t, manager)
	requireEnded(t, releasedManager)
}

func TestAnyRoleCanNameTheHeadOfAChainOfBlockers(t *testing.T) {
	t.Parallel()
	source := testbed.Postgres(t)
	ctx, admin := t.Context(), openedStep(t, source)
	testbed.Exec(t, admin.DB, `CREATE TABLE contested ()`)
	o := asNewRole(t, admin, source)
	var pid int
	freezeAfter(t, admin.DB, func(tx sqldb.Tx) error {
		return errors.Join(tx.Run(ctx, `SET LOCAL application_name = 'report'; TABLE contested`), tx.GetContext(ctx, &pid, `SELECT pg_backend_pid()`))
	})
	blocker, err := o.Blocker(ctx)
	require.NoError(t, err)
	assert.Empty(t, blocker)

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	go admin.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error { return tx.Run(ctx, `LOCK contested`) }) //nolint:errcheck // it waits until the end
	awaitLockWait(t, admin.DB)
	go admin.Update(ctx, func(ctx context.Context, tx sqldb.Tx, _ *Step) error { return tx.Run(ctx, `TABLE contested`) }) //nolint:errcheck // likewise
	require.Eventually(t, func() bool {
		blocker, err = o.Blocker(ctx)
		return err != nil || blocker != ""
	}, time.Minute, 5*time.Millisecond)
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf(`pid %d (application "report", user %q)`, pid, testbed.Get[string](t, admin.DB, `SELECT current_user`)), blocker)
}

func TestAnExclusiveClaimQueuesBeyondTheWaitForARival(t *testing.T) {
	t.Parallel()
	o, queued := openedStep(t, testbed.Postgres(t)), make(chan error, 1)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, commitChunk(ctx, o, 1, func() {
		assert.ErrorIs(t, commitChunk(ctx, o, 1), ErrHeld)
		go func() {
			queued <- o.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
				return o.ClaimExclusive(ctx, tx, []Claim{{Seq: 2, Span: checkpoint.Span{Start: 10, Count: 10}}})
			})
		}()
		require.Eventually(t, func() bool {
			return len(queued) > 0 || testbed.Get[bool](t, o.DB, `SELECT count(*) > 0 FROM pg_stat_activity
				WHERE datname = current_database() AND wait_event = 'advisory' AND clock_timestamp() - query_start > $1 * interval '1.1 s'`, claimWait.Seconds())
		}, time.Minute, 10*time.Millisecond)
		assert.Empty(t, queued)
	}))
	assert.NoError(t, <-queued)
}
