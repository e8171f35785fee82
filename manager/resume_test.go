package manager_test

import (
	"context"
	"errors"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// halfDone runs the step with an input that breaks after the numbers 1 to 20.
func halfDone(t *testing.T, r *enginetest.Rig, s step) {
	s.Reader = enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
		return errors.Join(enginetest.Numbers(20)(ctx, feed), errUnreadable)
	})
	_, err := r.Run(enginetest.Job(s), tuning{})
	require.ErrorIs(t, err, errUnreadable)
}

func TestATargetIsPreparedOnceOverRestarts(t *testing.T) {
	r, prepared := newRig(t), 0
	s := step{Writer: managed{prepare: func(context.Context) error { prepared++; return nil }}}
	halfDone(t, r, s)
	_, err := r.Run(enginetest.Job(s), tuning{})
	require.NoError(t, err)
	assert.Equal(t, 1, prepared)
}

// unreadable is a step that is refused before it writes.
var unreadable = step{Name: "unreadable", Writer: enginetest.Writer(nil), Reader: enginetest.Reader(func(context.Context, *chunk.Feed[int]) error { return errUnreadable })}

func TestAStepThatIsDoneIsNotStartedAgain(t *testing.T) {
	r, starts := newRig(t), 0
	job := jobOfSteps(tranche.TaskStep{Name: "task", Run: insertOne, Hooks: tranche.Hooks{Before: func(context.Context) error { starts++; return nil }}}, unreadable)
	for range 2 {
		_, err := r.Run(job, tuning{})
		require.ErrorIs(t, err, errUnreadable)
	}
	assert.Equal(t, []int{1}, r.Written())
	assert.Equal(t, 1, starts)
}

func TestAnExecutionThatHasWrittenIsNotCalledRefused(t *testing.T) {
	r := newRig(t)
	job := jobOfSteps(step{Name: "copy", Reader: enginetest.Numbers(1), Writer: enginetest.Writer(nil)}, unreadable)
	_, err := r.Run(job, tuning{})
	require.ErrorIs(t, err, errUnreadable)
	assert.NotErrorIs(t, err, manager.ErrRefused)
	_, err = r.Run(job, tuning{})
	assert.ErrorIs(t, err, manager.ErrRefused)
}

func TestARestartStoresWhereTheCommittedRecordsHaveMovedTo(t *testing.T) {
	r := newRig(t)
	job := enginetest.Job(step{Reader: enginetest.Lines("1", "x", "4"), ChunkSize: 1})
	m := r.Launch(r.Config(job, tuning{ShutdownTimeout: enginetest.Timeout}))
	m.AwaitInFlight(t, 3)
	w := r.Serve(worker.Config{}, job)
	_, err := m.Wait()
	require.ErrorContains(t, err, "line 2")
	w.Stop()
	require.NoError(t, w.Wait())
	require.Equal(t, []int{1, 4}, r.Written())
	_, err = r.Run(enginetest.Job(step{Reader: enginetest.Numbers(5)}), tuning{})
	require.NoError(t, err)
	r.RequireExact(5)
}

// byKey emits nothing, and could do so for any range of keys.
type byKey struct{ enginetest.Reader }

func (byKey) ReadRange(context.Context, chunk.Range, *chunk.Feed[int]) error { return nil }

func TestAHalfDoneJobThatHasChangedIsRefused(t *testing.T) {
	shaped := enginetest.Job(step{})
	shaped.Params = []tranche.Param{{Name: "currency", Role: tranche.Shaping}}
	for name, c := range map[string]struct {
		job    tranche.Job
		params map[string]string
		want   string
	}{
		"step":      {jobOfSteps(step{Name: "renamed", Reader: enginetest.Numbers(100), Writer: enginetest.Writer(nil)}), nil, "no longer has the chunk step copy"},
		"parameter": {shaped, map[string]string{"currency": "EUR"}, "currency"},
		"reader":    {enginetest.Job(step{Reader: byKey{enginetest.Numbers(0)}}), nil, "the reader now reads by key"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			halfDone(t, r, step{})
			r.Serve(worker.Config{}, c.job)
			config := r.Config(c.job, tuning{})
			config.Params = c.params
			_, err := r.Launch(config).Wait()
			require.ErrorIs(t, err, manager.ErrRefused)
			require.ErrorContains(t, err, c.want)
			assert.Len(t, r.Written(), 20)
		})
	}
}

func TestAHalfDoneJobIsNotResumedWithoutItsLedger(t *testing.T) {
	t.Parallel()
	path := testbed.SQLite(t)
	r := enginetest.New(t, path)
	halfDone(t, r, step{})
	target := testbed.SQLite(t)
	testbed.Exec(t, testbed.Open(t, target), `CREATE TABLE numbers (n bigint)`)
	elsewhere, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: path, Target: target})
	require.NoError(t, err)
	defer elsewhere.Close()
	r.Repo = elsewhere
	_, err = r.Run(enginetest.Job(step{}), tuning{})
	require.ErrorIs(t, err, manager.ErrRefused)
}

func TestATakeOverCorrectsADeadExecutionsCounters(t *testing.T) {
	r := newRig(t)
	halfDone(t, r, step{})
	testbed.Exec(t, r.DB, `
		UPDATE batch_job_execution SET status = 'STARTED';
		UPDATE batch_step_execution SET status = 'STARTED', read_count = 0, write_count = 0`)
	r.Launch(r.Config(enginetest.Job(step{}), tuning{})).AwaitInFlight(t, 8)
	assert.Equal(t, 20, testbed.Get[int](t, r.DB, `SELECT write_count FROM batch_step_execution WHERE status = 'FAILED'`))
}

func TestATakeOverCompletesTheStepThatADeadManagerHadFinished(t *testing.T) {
	r := newRig(t)
	broken := errors.New("broken")
	job := jobOfSteps(
		tranche.TaskStep{Name: "a", Run: insertOne},
		tranche.TaskStep{Name: "b", Run: func(context.Context, *sqlx.Tx) error { return broken }})
	_, err := r.Run(job, tuning{})
	require.ErrorIs(t, err, broken)
	testbed.Exec(t, r.DB, `UPDATE batch_job_execution SET status = 'STARTED'; UPDATE batch_step_execution SET status = 'STARTED'`)

	broken = nil
	_, err = r.Run(job, tuning{})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 a COMPLETED", "1 b FAILED", "2 b COMPLETED"},
		testbed.Query[string](t, r.DB, `SELECT job_execution_id || ' ' || step_name || ' ' || status FROM batch_step_execution ORDER BY 1`))
}
