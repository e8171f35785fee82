package tranche_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/manager"
)

func TestARestartPassesOverCompletedSteps(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.Launch.Job = jobOf(noting("a"), numbering("b", 3), failing("c", 1), noting("d"))
		r.fails("step c: broken")
		assert.Equal(t, []string{"a", "b1", "b2", "b3"}, r.notes(), "the failed task is rolled back")

		assert.EqualValues(t, 3, r.completes().Written)
		r.fails("complete", manager.ErrComplete)
		assert.Equal(t, []string{"a", "b1", "b2", "b3", "c", "d"}, r.notes())
		assert.Equal(t, []string{"1 a COMPLETED", "1 b COMPLETED", "1 c FAILED", "2 c COMPLETED", "2 d COMPLETED"}, r.steps())
	})
}

func TestParallelBranchesRunAtOnceAndKeepTheirOwnCheckpoints(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		left, right := numbering("left", 4), numbering("right", 4)
		var fixed atomic.Bool
		var processed journal
		var leftChunks atomic.Int64
		leftCommitted, rightBegan := make(chan struct{}), make(chan struct{})
		left.ChunkHooks.After = func(context.Context, tranche.Chunk) {
			if leftChunks.Add(1) == 1 {
				close(leftCommitted)
			}
		}
		left.Process = tranche.Chain(func(ctx context.Context, n int) (int, error) {
			if fixed.Load() {
				processed.add("%d", n)
			} else if n == 4 { // ends only if the branches overlap
				_, _ = await(ctx, leftCommitted), await(ctx, rightBegan)
				return 0, errBroken
			}
			return n, nil
		}, left.Process)
		right.Hooks.Before = func(ctx context.Context) error {
			defer close(rightBegan)
			return await(ctx, leftCommitted)
		}
		r.Launch.Job = jobOf(tranche.Parallel{left, tranche.Sequence{right, noting("rightmost")}}, noting("z"))

		r.fails("step left")
		assert.Equal(t, []string{"left1", "left2", "right1", "right2", "right3", "right4", "rightmost"}, r.notes())
		assert.Equal(t, []string{"left 2", "right 4"}, r.query(`SELECT step_name || ' ' || watermark FROM tranche_step WHERE watermark > 0 ORDER BY 1`))

		fixed.Store(true)
		assert.EqualValues(t, 8, r.completes().Written)
		assert.Equal(t, []string{"3", "4"}, processed.all())
		assert.Equal(t, []string{"left1", "left2", "left3", "left4", "right1", "right2", "right3", "right4", "rightmost", "z"}, r.notes())
	})
}

func TestIfSeesOutcomesAndKeepsToItsChoice(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		var restarted atomic.Bool
		// Each condition changes its mind on the restart.
		wrote := func(count int64) func(context.Context, map[string]tranche.Outcome) (bool, error) {
			return func(_ context.Context, earlier map[string]tranche.Outcome) (bool, error) {
				return (earlier["a"] == tranche.Outcome{Status: "COMPLETED", Read: count, Written: count}) != restarted.Load(), nil
			}
		}
		r.Launch.Job = jobOf(
			numbering("a", 1),
			tranche.If{Cond: wrote(0), Then: noting("passed")},
			tranche.If{Cond: wrote(0), Then: noting("not taken"), Else: noting("b")},
			tranche.If{Cond: wrote(1), Then: tranche.Sequence{noting("c"), failing("d", 1)}, Else: noting("not switched to")},
			tranche.If{Cond: wrote(0), Then: noting("e")},
		)
		r.fails("step d")
		restarted.Store(true)
		r.completes()
		assert.Equal(t, []string{"a1", "b", "c", "d", "e"}, r.notes())
	})
}

func TestOnFailure(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		alert := tranche.TaskStep{Name: "alert", Run: func(ctx context.Context, tx *sqlx.Tx) error {
			run := tranche.Current(ctx)
			return addNote(ctx, tx, fmt.Sprintf("%s %d: %v; a is %s", run.Step, run.ID, run.Failure, run.Earlier["a"].Status))
		}}
		undecided := tranche.If{Then: noting("never"), Cond: func(ctx context.Context, _ map[string]tranche.Outcome) (bool, error) {
			if tranche.Current(ctx).ID == 2 {
				return false, errBroken
			}
			return false, nil
		}}
		r.Launch.Job = jobOf(failing("a", 1), undecided, tranche.OnFailure{Do: alert}, noting("b"))
		r.fails("step a", errBroken)
		r.fails("a condition failed")
		r.completes()
		assert.Equal(t, []string{"a", "alert 1: step a: broken; a is FAILED", "alert 2: a condition failed: broken; a is COMPLETED", "b"}, r.notes())
		assert.Equal(t, []string{"FAILED", "FAILED", "COMPLETED"}, r.query(`SELECT status FROM batch_job_execution ORDER BY job_execution_id`))
	})
}

func TestAStopIsNotAFailure(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		stop := noting("a")
		stop.Hooks.After = func(ctx context.Context, _ tranche.Outcome) {
			tranche.Stop(ctx)
			tranche.Stop(ctx)
		}
		r.Launch.Job = jobOf(stop, noting("b"), tranche.OnFailure{Do: noting("alert")})
		r.fails("stopped", manager.ErrStopped)
		assert.Equal(t, []string{"a"}, r.notes())
		r.completes()
		assert.Equal(t, []string{"a", "b"}, r.notes())
	})
}

func TestRunAgainAndStartLimit(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		task, chunks, limited := noting("a"), numbering("b", 1), failing("c", 2)
		task.Rules.RunAgain, chunks.Rules.RunAgain, limited.Rules.StartLimit = true, true, 2
		r.Launch.Job = jobOf(task, chunks, limited)
		r.fails("broken")
		r.fails("broken")
		r.fails("step c: the step has reached its limit of 2 starts")
		assert.Equal(t, []string{"a", "a", "a", "b1", "b1", "b1"}, r.notes())

		limited.Rules.StartLimit = 3
		r.Launch.Job = jobOf(limited)
		r.completes()
		assert.Contains(t, r.notes(), "c")
	})
}

func TestNoRestart(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.Launch.Job = jobOf(failing("a", 1))
		r.Launch.Job.NoRestart = true
		r.fails("broken")
		r.fails("may not be restarted", manager.ErrRefused)
		assert.Empty(t, r.notes())
	})
}

func TestValuesPassBetweenStepsAndReachWorkers(t *testing.T) {
	const rate, branch, private = chunk.Value[int]("rate"), chunk.Value[[]string]("branch"), chunk.Value[int](".own")
	onEachDatabase(t, func(t *testing.T, r rig) {
		task := func(name string, run func(context.Context) error) tranche.Step {
			return tranche.TaskStep{Name: name, Run: func(ctx context.Context, _ *sqlx.Tx) error { return run(ctx) }}
		}
		use := numbering("use", 2)
		use.Process = func(ctx context.Context, n int) (note, error) {
			factor, _ := rate.Get(ctx)
			names, _ := branch.Get(ctx)
			_, leaked := private.Get(ctx)
			assert.ErrorContains(t, rate.Set(ctx, 0), "would not be stored from here")
			return note{fmt.Sprint(n*factor, names, leaked)}, nil
		}
		var lost sync.Once
		r.Launch.Job = jobOf(
			task("set", func(ctx context.Context) error {
				assert.NoError(t, private.Set(ctx, 1))
				return rate.Set(ctx, 2)
			}),
			tranche.Parallel{
				task("change", func(ctx context.Context) error {
					was, _ := rate.Get(ctx)
					return rate.Set(ctx, was+5)
				}),
				task("add", func(ctx context.Context) error { return branch.Set(ctx, []string{"x"}) }),
			},
			task("fail", func(ctx context.Context) (err error) {
				lost.Do(func() { assert.NoError(t, rate.Set(ctx, 99)); err = errBroken })
				return err
			}),
			use,
		)
		r.fails("broken")
		r.completes()
		assert.Equal(t, []string{"14 [x] false", "7 [x] false"}, r.notes())
		stored := r.query(`SELECT short_context FROM batch_job_execution_context WHERE job_execution_id = 2`)
		require.Len(t, stored, 1)
		assert.JSONEq(t, `{"rate": 7, "branch": ["x"]}`, stored[0])
	})
}
