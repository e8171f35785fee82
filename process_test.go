package tranche_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
)

func TestFilterChainAndExpand(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		notOne := func(_ context.Context, n int) (int, error) {
			if n == 1 {
				return 0, chunk.ErrFilter
			}
			return n - 2, nil
		}
		repeat := func(_ context.Context, n int) ([]note, error) {
			if n == 3 {
				return []note{{"rejected with its sibling"}, {"unwritable"}}, nil
			}
			return slices.Repeat([]note{{fmt.Sprint(n)}}, n), nil
		}
		r.Launch.Job = jobOf(tranche.ChunkStep[int, note]{
			Name: "a", Reader: upTo(5), Expand: tranche.Chain(notOne, repeat), SkipLimit: "1",
			Writer: sink.All[note]{
				sink.SQL[note]{Statement: `INSERT INTO note VALUES ('also ' || :text)`},
				sink.Table[note]{Name: "note"},
			},
		})
		assert.Equal(t, manager.Result{Job: "test", Instance: 1, Execution: 1, Status: "COMPLETED", Read: 5, Written: 2, Filtered: 2, Rejected: 1}, r.completes())
		assert.Equal(t, []string{"1", "2", "2", "also 1", "also 2", "also 2"}, r.notes())
	})
}

func TestOpenServesAllOfAWorkersChunks(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		var events journal
		r.Launch.Job = tranche.Job{Name: "test", Steps: func(tranche.Params) ([]tranche.Step, error) {
			var client string
			step := numbering("a", 5)
			step.Open = func(ctx context.Context) (func(), error) {
				if tranche.Current(ctx).ID == 1 {
					return nil, errBroken
				}
				events.add("open")
				client = "client"
				return func() { events.add("close") }, nil
			}
			step.Process = func(context.Context, int) (note, error) {
				events.add("use %s", client)
				return note{client}, nil
			}
			return []tranche.Step{step}, nil
		}}
		r.fails("the step's Open function failed: broken")
		r.completes()
		assert.Equal(t, slices.Concat([]string{"open"}, slices.Repeat([]string{"use client"}, 5), []string{"close"}), events.all())
	})
}

func TestLookupReadsTheTargetAndNeverWrites(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		step := numbering("b", 1)
		step.Process = func(ctx context.Context, _ int) (found note, err error) {
			_ = tranche.Lookup(ctx, func(tx *sqlx.Tx) error { return addNote(ctx, tx, "smuggled") }) // PostgreSQL refuses; SQLite rolls back
			err = tranche.Lookup(ctx, func(tx *sqlx.Tx) error { return tx.GetContext(ctx, &found, `SELECT 'saw ' || text AS text FROM note`) })
			return found, err
		}
		r.Launch.Job = jobOf(noting("a"), step)
		r.completes()
		assert.Equal(t, []string{"a", "saw a"}, r.notes())
	})
}

func TestCallsOutsideAJob(t *testing.T) {
	assert.Zero(t, tranche.Current(t.Context()))
	assert.ErrorContains(t, tranche.Lookup(t.Context(), nil), "running job")
}

type plainWriter struct{}

func (plainWriter) Write(context.Context, *chunk.Batch[int]) error { return nil }

type pointerFinisher struct{ plainWriter }

func (*pointerFinisher) Finish(context.Context, *chunk.Control) error { return nil }

type wrongPreparer struct{ plainWriter }

func (wrongPreparer) Prepare(context.Context) error { return nil }

type wrapper struct{ chunk.Writer[int] }

type wrongRanger struct{ chunk.Reader[int] }

func (wrongRanger) ReadRange(context.Context, chunk.Range, *chunk.Feed[string]) error { return nil }

type lossy struct{ hidden int } //nolint:unused // it is what would be lost

type lossyReader struct{}

func (lossyReader) Read(context.Context, *chunk.Feed[lossy]) error { return nil }

func TestMistakesInAJobAreRefusedAtLaunch(t *testing.T) {
	writing := func(w chunk.Writer[int]) tranche.Step {
		return tranche.ChunkStep[int, int]{Name: "a", Reader: upTo(1), Writer: w}
	}
	unprocessed, twice, pointer := numbering("a", 1), numbering("a", 1), numbering("a", 1)
	unprocessed.Process = nil
	twice.Expand = func(context.Context, int) ([]note, error) { return nil, nil }
	batched, backwards := numbering("a", 1), numbering("a", 1)
	batched.ProcessBatch = func(context.Context, []int) ([]chunk.Result[note], error) { return nil, nil }
	backwards.Rate = -1
	mistakes := map[string]tranche.Step{
		"ProcessBatch as well as Process":         batched,
		"its Rate must be":                        backwards,
		"has a pointer receiver":                  writing(pointerFinisher{}),
		"the Prepare method of":                   writing(wrongPreparer{}),
		"whose Finish method would not be called": writing(wrapper{&pointerFinisher{}}),
		"the ReadRange method of":                 tranche.ChunkStep[int, int]{Name: "a", Reader: wrongRanger{upTo(1)}, Writer: plainWriter{}},
		"hidden":                                  tranche.ChunkStep[lossy, lossy]{Name: "a", Reader: lossyReader{}, Writer: sink.Table[lossy]{Name: "note"}},
		"its Writer is required":                  writing(nil),
		"needs a Process function":                unprocessed,
		"both Process and Expand":                 twice,
		"not a pointer or wrapper":                &pointer,
		"another step has the same Name":          tranche.Parallel{noting("a"), noting("a")},
		"its Run function is required":            tranche.TaskStep{Name: "a"},
		"needs its Cond function":                 tranche.If{Then: noting("a")},
		"must follow other steps":                 tranche.OnFailure{Do: noting("a")},
		"a step is nil":                           nil,
		"has no steps":                            tranche.Sequence{},
	}
	onEachDatabase(t, func(t *testing.T, r rig) {
		for want, step := range mistakes {
			r.Launch.Job = jobOf(step)
			r.fails(want, manager.ErrUsage)
		}
		r.Launch.Job = jobOf(writing(sink.All[int]{plainWriter{}, pointerFinisher{}}))
		r.fails("writer 2: the Finish method")

		r.Launch.Job = jobOf(writing(sink.All[int]{wrapper{plainWriter{}}, &pointerFinisher{}}))
		r.completes()
	})
}
