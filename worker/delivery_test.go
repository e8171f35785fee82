package worker_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

// orphan is what a dead manager leaves: an open step, and its only chunk, of the
// numbers 1 to 10, in the broker. Nothing but the worker under test acts on them.
type orphan struct {
	*enginetest.Rig
	t      *testing.T
	job    tranche.Job
	ref    ledger.StepRef
	stream jetstream.Stream
}

func newOrphan(t *testing.T, r *enginetest.Rig, s step, limits tuning) *orphan {
	if s.Reader == nil {
		s.Reader = enginetest.Numbers(10)
	}
	o := &orphan{Rig: r, t: t, job: enginetest.Job(s)}
	m := r.Launch(r.Config(o.job, limits))
	js, err := jetstream.New(r.NATS)
	require.NoError(t, err)
	enginetest.Await(t, "the broker has the chunk", func() bool {
		o.stream, err = js.Stream(t.Context(), "tranche-requests-count")
		return err == nil && o.stream.CachedInfo().State.Msgs > 0
	})
	m.Cancel()
	_, _ = m.Wait() // stopped
	testbed.Exec(t, r.DB, `UPDATE tranche_step SET state = 'open'`)
	o.ref = firstEpoch(t, r)
	return o
}

func firstEpoch(t *testing.T, r *enginetest.Rig) ledger.StepRef {
	return ledger.StepRef{Ledger: ledger.Ledger{DB: r.DB}, Step: testbed.Get[string](t, r.DB, `SELECT step_id FROM tranche_step`), Epoch: 1}
}

// commitFirst enters the first records of chunk 1 in the ledger, as another worker would.
func commitFirst(t *testing.T, ref ledger.StepRef, records int64) {
	require.NoError(t, ref.DB.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		return ref.Claim(ctx, tx, []ledger.Claim{{Seq: 1, Span: checkpoint.Span{Count: records}}})
	}))
}

// redeliver makes the chunk's next delivery its second.
func (o *orphan) redeliver() {
	consumer, err := o.stream.Consumer(o.t.Context(), enginetest.Receive(o.t, o.stream.ConsumerNames(o.t.Context()).Name()))
	require.NoError(o.t, err)
	message, err := consumer.Next(jetstream.FetchMaxWait(enginetest.Timeout))
	require.NoError(o.t, err)
	require.NoError(o.t, message.Nak())
}

// What a worker can do with a chunk.
const (
	acknowledged = "acknowledged"
	handedBack   = "handed back"
)

func (o *orphan) answerOf(w enginetest.Serving) (answer string) {
	enginetest.Await(o.t, "the worker answers", func() bool {
		info, err := o.stream.Info(o.t.Context())
		require.NoError(o.t, err)
		if w.Stats().HandedBack > 0 {
			answer = handedBack
		} else if info.State.Msgs == 0 {
			answer = acknowledged
		}
		return answer != ""
	})
	return answer
}

// answer starts a worker, and returns its first answer.
func (o *orphan) answer() string { return o.answerOf(o.Serve(worker.Config{}, o.job)) }

func (o *orphan) failure() string {
	return testbed.Get[string](o.t, o.DB, `SELECT coalesce(max(failure), '') FROM tranche_trouble`)
}

// receiver is an external writer.
func receiver(received *recorder[int]) sink.Call[int] {
	return func(_ context.Context, batch *chunk.Batch[int]) error {
		for _, n := range batch.Items {
			received.add(n)
		}
		return nil
	}
}

func TestACopyOfACommittedChunkIsNotWritten(t *testing.T) {
	var received recorder[int]
	for name, writer := range map[string]chunk.Writer[int]{"sql": enginetest.Writer(nil), "external": receiver(&received)} {
		t.Run(name, func(t *testing.T) {
			o := newOrphan(t, newRig(t), step{Writer: writer}, tuning{})
			commitFirst(t, o.ref, 10)
			assert.Equal(t, acknowledged, o.answer())
			assert.Empty(t, append(o.Written(), received.all()...))
			assert.Empty(t, o.failure())
		})
	}
}

func TestOnlyWhatFollowsAnotherWorkersPartIsWritten(t *testing.T) {
	r, job := newRig(t), enginetest.Job(step{Reader: enginetest.Numbers(10)})
	m := r.Launch(r.Config(job, tuning{}))
	m.AwaitInFlight(t, 1)
	commitFirst(t, firstEpoch(t, r), 7)
	r.Serve(worker.Config{}, job)
	_, err := m.Wait()
	require.NoError(t, err)
	assert.Equal(t, []int{8, 9, 10}, r.Written())
}

func TestAChunkThatHasFailedIsNotTriedAgain(t *testing.T) {
	o := newOrphan(t, newRig(t), step{}, tuning{})
	require.NoError(t, o.ref.Fail(t.Context(), 1, ledger.Failure{Message: "broken"}))
	o.redeliver()
	assert.Equal(t, acknowledged, o.answer())
	assert.Empty(t, o.Written())
}

func TestAChunkIsNotedWhileItIsTriedAndFailsAtTheFourthDeath(t *testing.T) {
	for name, c := range map[string]struct {
		reader chunk.Reader[int]
		noted  int
	}{"2": {nil, 2}, "3": {nil, 3}, "partition": {numbers(1, 2), 2}} {
		t.Run(name, func(t *testing.T) {
			r, noted := newRig(t), c.noted
			var notes atomic.Int64
			o := newOrphan(t, r, step{Reader: c.reader, Writer: enginetest.Writer(func(ctx context.Context, batch *chunk.Batch[int]) error {
				var n int64
				err := batch.Tx.GetContext(ctx, &n, `SELECT attempts FROM tranche_trouble`)
				notes.Store(n)
				return err
			})}, tuning{})
			for range noted {
				require.NoError(t, o.ref.BeginAttempt(t.Context(), 1))
			}
			o.redeliver()
			require.Equal(t, acknowledged, o.answer())
			if noted == 3 {
				assert.Contains(t, o.failure(), "4 workers in a row died")
				assert.Empty(t, o.Written())
				return
			}
			assert.EqualValues(t, 3, notes.Load())
			assert.Zero(t, testbed.Get[int](t, r.DB, `SELECT count(*) FROM tranche_trouble`))
		})
	}
}

func TestAFailureThatCannotBeRecordedIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.Postgres(t))
	o := newOrphan(t, r, step{Process: func(context.Context, int) (int, error) { return 0, errors.New("broken") }}, tuning{})
	testbed.Exec(t, r.DB, `ALTER TABLE tranche_trouble ADD CHECK (failure IS NULL)`)
	lock, err := r.DB.Pool().BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = lock.ExecContext(t.Context(), `LOCK tranche_trouble IN SHARE MODE`)
	require.NoError(t, err)

	w := r.Serve(worker.Config{}, o.job)
	enginetest.Await(t, "the worker records the failure", func() bool {
		return testbed.Get[bool](t, r.DB, `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
	})
	assert.Equal(t, 1, w.Stats().Holding)
	require.NoError(t, lock.Rollback())
	assert.Equal(t, handedBack, o.answerOf(w))
}

func TestAWorkerThatCannotServeAChunkLeavesItToOthers(t *testing.T) {
	for name, sabotage := range map[string]func(*orphan){
		"version":  func(o *orphan) { o.job.Version = "other" },
		"standby":  func(o *orphan) { testbed.Exec(o.t, o.DB, `UPDATE tranche_step SET epoch = 0`) },
		"copy":     func(o *orphan) { o.Rig = on(o.t, o.Rig, copyOf(o.t, o.Rig, "")) },
		"stranger": func(o *orphan) { testbed.Exec(o.t, o.DB, `DELETE FROM tranche_step`) },
	} {
		t.Run(name, func(t *testing.T) {
			o := newOrphan(t, newRig(t), step{}, tuning{})
			sabotage(o)
			assert.Equal(t, handedBack, o.answer())
			assert.Empty(t, o.Written())
		})
	}
}

func TestAnOpenFunctionThatFailsFailsTheChunk(t *testing.T) {
	o := newOrphan(t, newRig(t), step{Open: func(context.Context) (func(), error) { return nil, errors.New("broken") }}, tuning{})
	assert.Equal(t, acknowledged, o.answer())
	assert.Contains(t, o.failure(), "Open function failed: broken")
}

func TestAChunkIsNotDividedUnderAManagerThatKnowsNoParts(t *testing.T) {
	o := newOrphan(t, newRig(t), step{Writer: takingAtMost(9)}, tuning{ChunkTimeout: time.Second, RetryLimit: -1})
	testbed.Exec(t, o.DB, `UPDATE tranche_step SET orders = json_remove(orders, '$.parts')`)
	w := o.Serve(worker.Config{}, o.job)
	enginetest.Await(t, "the attempt times out", func() bool { return w.Stats().Failed+w.Stats().Retries > 0 })
	assert.Contains(t, o.failure(), "lower --chunk-size")
}

// frozenPastDeadline is the context of a process that froze and so overran it.
type frozenPastDeadline struct{ context.Context } //nolint:containedctx // it is one

func (frozenPastDeadline) Deadline() (time.Time, bool) { return time.Now().Add(-time.Minute), true }

func TestAWorkerEndsTheOverdueTransactionThatHoldsItsChunk(t *testing.T) {
	t.Parallel()
	o := newOrphan(t, enginetest.New(t, testbed.Postgres(t)), step{}, tuning{})
	frozen, err := o.DB.Pool().BeginTxx(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, o.ref.Claim(frozenPastDeadline{t.Context()}, sqldb.Tx{Tx: frozen, DB: o.DB}, []ledger.Claim{{Seq: 1, Span: checkpoint.Span{Count: 10}}}))
	require.Equal(t, handedBack, o.answer())
	require.Error(t, frozen.Commit())
	enginetest.Await(t, "the chunk is written", func() bool { return len(o.Written()) == 10 })
}

func TestAnOutageUsesNoRetryAndIsWaitedOutOnlySoLong(t *testing.T) {
	t.Parallel()
	const tooMany = 10 // the pauses between as many add up to twice the worker's outage timeout
	var attempts atomic.Int64
	o := newOrphan(t, enginetest.New(t, testbed.Postgres(t)), step{Writer: enginetest.Writer(func(ctx context.Context, batch *chunk.Batch[int]) (err error) {
		if attempts.Add(1) <= tooMany {
			_, err = batch.Tx.ExecContext(ctx, `SELECT pg_terminate_backend(pg_backend_pid())`)
		}
		return err
	})}, tuning{RetryLimit: -1})
	assert.Equal(t, handedBack, o.answer())
	assert.Empty(t, o.failure())
}

func TestAnExternalWriterIsNotCalledOnceTheFenceHasClosed(t *testing.T) {
	r := newRig(t)
	var received recorder[int]
	o := newOrphan(t, r, step{Writer: receiver(&received), Process: func(ctx context.Context, n int) (_ int, err error) {
		if n == 10 {
			_, err = r.DB.Pool().ExecContext(ctx, `UPDATE tranche_step SET state = 'closed'`)
		}
		return n, err
	}}, tuning{})
	assert.Equal(t, acknowledged, o.answer())
	assert.Empty(t, received.all())
}

func TestADeliveryIsNotRepeatedBecauseItsRecordingMustBe(t *testing.T) {
	t.Parallel()
	var received recorder[int]
	var calls atomic.Int64
	keepsOthersIfAskedAgain := func(_ context.Context, n int) (int, error) {
		if calls.Add(1) == 11 {
			return n, chunk.ErrFilter
		}
		return n, nil
	}
	o := newOrphan(t, enginetest.New(t, testbed.Postgres(t)), step{Process: keepsOthersIfAskedAgain, Writer: receiver(&received)}, tuning{})
	testbed.Exec(t, o.DB, `
		CREATE SEQUENCE tries;
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE serialization_failure; END $$;
		CREATE TRIGGER once BEFORE INSERT ON tranche_chunk FOR EACH ROW WHEN (nextval('tries') = 1) EXECUTE FUNCTION refuse()`)
	assert.Equal(t, acknowledged, o.answer())
	assert.Len(t, received.all(), 10)
	assert.Equal(t, 10, testbed.Get[int](t, o.DB, `SELECT written FROM tranche_chunk`))
}

func TestALoneAttemptIsCancelledWhenTheFenceCloses(t *testing.T) {
	r, ended := newRig(t), make(chan error, 1)
	o := newOrphan(t, r, step{Process: func(ctx context.Context, n int) (int, error) {
		_, err := r.DB.Pool().ExecContext(t.Context(), `UPDATE tranche_step SET state = 'closed'`)
		assert.NoError(t, err)
		ended <- hang(ctx)
		return n, ctx.Err()
	}}, tuning{ChunkTimeout: enginetest.Timeout / 3})
	assert.Equal(t, acknowledged, o.answer())
	assert.ErrorIs(t, enginetest.Receive(t, ended), context.Canceled)
}
