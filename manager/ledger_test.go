package manager_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/manager/internal/flow"
	"github.com/tranche/tranche/worker"
)

// fakeWorker plays the worker for a manager that has published all its chunks.
type fakeWorker struct {
	*enginetest.Rig
	enginetest.Managing
	t      *testing.T
	chunks []wire.Chunk
}

func newFakeWorker(t *testing.T, chunks int) fakeWorker {
	s := fakeWorker{Rig: newRig(t), t: t}
	requests, err := s.NATS.SubscribeSync("tranche.requests.>")
	require.NoError(t, err)
	s.Managing = s.Launch(s.Config(enginetest.Job(step{Reader: enginetest.Numbers(10 * chunks)}), tuning{CheckpointInterval: time.Hour}))
	for len(s.chunks) < chunks {
		message, err := requests.NextMsg(enginetest.Timeout)
		require.NoError(t, err)
		c, err := wire.Decode(message.Data)
		require.NoError(t, err)
		if c.Seq == int64(len(s.chunks)+1) {
			s.chunks = append(s.chunks, c)
		}
	}
	s.AwaitInFlight(t, chunks)
	return s
}

func (s fakeWorker) replyTo(c wire.Chunk, reply wire.Reply) {
	reply.Step, reply.Epoch = c.Step, c.Epoch
	require.NoError(s.t, s.NATS.Publish("tranche.replies."+c.Step+".1", reply.Encode()))
}

func (s fakeWorker) confirm(c wire.Chunk) {
	s.replyTo(c, wire.Reply{Committed: []wire.Commit{{Seq: c.Seq, Digest: c.Span.Digest}}})
}

// openAfterEvents waits until the manager has settled or ignored as many things,
// and returns how many chunks are still open.
func (s fakeWorker) openAfterEvents(events int) (open int) {
	enginetest.Await(s.t, "the manager has the news", func() bool {
		progress := s.Progress().Steps[0]
		open = progress.InFlight
		return len(s.chunks)-open+int(progress.IgnoredReplies) >= events
	})
	return open
}

func TestAReplyThatTheLedgerDoesNotBearOutCompletesNothing(t *testing.T) {
	s := newFakeWorker(t, 1)
	s.confirm(s.chunks[0])
	_, err := s.Wait()
	require.ErrorIs(t, err, flow.ErrLedgerBehind)
	_, err = s.Run(enginetest.Job(step{}), tuning{})
	require.NoError(t, err)
	s.RequireExact(100)
}

func TestAReplyForAnotherEpochOrOtherRecordsSettlesNothing(t *testing.T) {
	s := newFakeWorker(t, 3)
	s.chunks[0].Epoch++
	s.chunks[1].Span.Digest++
	s.confirm(s.chunks[0])
	s.confirm(s.chunks[1])
	assert.Equal(t, 3, s.openAfterEvents(2))
}

// The first release's worker takes a committed first part for the whole chunk.
func TestNoReplySettlesAChunkThatHasBeenDivided(t *testing.T) {
	s := newFakeWorker(t, 2)
	s.replyTo(s.chunks[0], wire.Reply{Describe: &wire.Part{Seq: 1, Count: 4}})
	s.confirm(s.chunks[0])
	s.replyTo(s.chunks[0], wire.Reply{Committed: []wire.Commit{{Seq: 99}}}) // to tell that those were heard
	assert.Equal(t, 2, s.openAfterEvents(1))
}

func TestAnAuditSettlesAWholeChunkButNotAFirstPart(t *testing.T) {
	s := newFakeWorker(t, 2)
	ref := ledger.StepRef{Ledger: ledger.Ledger{DB: s.DB}, Step: s.chunks[0].Step, Epoch: 1}
	require.NoError(t, s.DB.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		return ref.Claim(ctx, tx, []ledger.Claim{{Seq: 1, Span: checkpoint.Span{Count: 4}}, {Seq: 2, Span: s.chunks[1].Span}})
	}))
	assert.Equal(t, 1, s.openAfterEvents(1))
}

func TestAWriterHasALastCheckpointBeforeItsFinish(t *testing.T) {
	var calls []string
	recording := func(call string) func(context.Context) error {
		return func(context.Context) error { calls = append(calls, call); return nil }
	}
	_, err := newRig(t).Run(enginetest.Job(step{Writer: managed{checkpoint: recording("checkpoint"), finish: recording("finish")}}), tuning{CheckpointInterval: time.Hour})
	require.NoError(t, err)
	assert.Equal(t, []string{"checkpoint", "finish"}, calls)
}

func TestACheckpointThatFailsForGoodFailsTheStep(t *testing.T) {
	calls := 0
	_, err := newRig(t).Run(enginetest.Job(step{
		Reader: thenWait(35, func(context.Context) error { return nil }),
		Writer: managed{checkpoint: func(ctx context.Context) error {
			if calls++; calls > 1 {
				return stopTwice(ctx)
			}
			return errors.New("broken")
		}},
	}), tuning{CheckpointInterval: 10 * time.Millisecond})
	require.ErrorContains(t, err, "broken")
}

func TestNoStatusIsRecordedWhileChunksCanStillCommit(t *testing.T) {
	t.Parallel()
	for name, sabotage := range map[string]string{
		"stuck":      `ALTER TABLE tranche_step ADD CHECK (state = 'open')`,
		"taken over": `UPDATE tranche_step SET epoch = 2`,
	} {
		t.Run(name, func(t *testing.T) {
			r := enginetest.New(t, testbed.Postgres(t))
			m := r.Launch(r.Config(enginetest.Job(step{}), tuning{}))
			m.AwaitInFlight(t, 10)
			testbed.Exec(t, r.DB, sabotage)
			m.Cancel()
			_, err := m.Wait()
			require.Error(t, err)
			assert.NotErrorIs(t, err, manager.ErrStopped)
			assert.Zero(t, testbed.Get[int](t, r.DB, `
				SELECT count(*) FROM (SELECT status FROM batch_job_execution UNION ALL SELECT status FROM batch_step_execution) s
				WHERE status IN ('STOPPED', 'FAILED')`))
		})
	}
}

func TestADeadExecutionIsNotFailedBeforeItsFenceHasClosed(t *testing.T) {
	r := newRig(t)
	halfDone(t, r, step{})
	testbed.Exec(t, r.DB, `
		UPDATE batch_job_execution SET status = 'STARTED';
		CREATE TRIGGER stuck BEFORE UPDATE ON tranche_step BEGIN SELECT RAISE(ABORT, 'stuck'); END`)
	_, err := r.Launch(r.Config(enginetest.Job(step{}), tuning{})).Wait()
	require.ErrorContains(t, err, "cannot take step copy over")
	assert.Equal(t, "STARTED", testbed.Get[string](t, r.DB, `SELECT status FROM batch_job_execution WHERE job_execution_id = 1`))
}

// behindProxy returns a rig whose manager and workers reach PostgreSQL by the proxy.
func behindProxy(t *testing.T) (*enginetest.Rig, *testbed.Proxy) {
	t.Parallel()
	url := testbed.Postgres(t)
	r, proxy := enginetest.New(t, url), testbed.NewProxy(t, url)
	repo, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: proxy.URL()})
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() }) // the test breaks its connections
	r.Repo = repo
	return r, proxy
}

func TestATaskThatHasCommittedIsCompleteThoughTheAnswerIsLost(t *testing.T) {
	r, proxy := behindProxy(t)
	lost := proxy.LoseCommit("INSERT INTO numbers", testbed.Silence)
	m := r.Launch(r.Config(jobOfSteps(tranche.TaskStep{Name: "task", Run: insertOne}), tuning{}))
	enginetest.Receive(t, lost)
	m.Cancel()
	_, _ = m.Wait() // the job may yet be stopped
	assert.Equal(t, "COMPLETED", testbed.Get[string](t, r.DB, `SELECT status FROM batch_step_execution`))
}

func TestWhatPrepareStoredSurvivesALostAnswerToItsCommit(t *testing.T) {
	r, proxy := behindProxy(t)
	const prepared = chunk.Value[bool]("prepared")
	lost := make(chan (<-chan struct{}), 1)
	job := enginetest.Job(step{Writer: managed{
		prepare: func(ctx context.Context) error {
			lost <- proxy.LoseCommit("UPDATE tranche_step", testbed.Cut)
			return prepared.Set(ctx, true)
		},
		finish: func(ctx context.Context) error {
			if _, found := prepared.Get(ctx); !found {
				return errors.New("the value is gone")
			}
			return nil
		},
	}})
	r.Serve(worker.Config{}, job)
	_, err := r.Launch(r.Config(job, tuning{})).Wait()
	require.NoError(t, err)
	enginetest.Receive(t, enginetest.Receive(t, lost))
	r.RequireExact(100)
}

func jobOfSteps(steps ...tranche.Step) tranche.Job {
	return tranche.Job{Name: "count", Steps: func(tranche.Params) ([]tranche.Step, error) { return steps, nil }}
}

func insertOne(ctx context.Context, tx *sqlx.Tx) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO numbers VALUES (1)`)
	return err
}
