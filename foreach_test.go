package tranche_test

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

func listing(items ...string) func(context.Context) ([]string, error) {
	return func(context.Context) ([]string, error) { return items, nil }
}

// numberingOf notes the item with each number from 1 to last, in a step called count.
func numberingOf(item string, last int) tranche.ChunkStep[int, note] {
	step := numbering(item, last)
	step.Name = "count"
	return step
}

func task(name string, run func(context.Context) error) tranche.TaskStep {
	return tranche.TaskStep{Name: name, Run: func(ctx context.Context, _ *sqlx.Tx) error { return run(ctx) }}
}

func TestARestartGoesOnWithTheItemsThatWereListed(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.DB.MustExecContext(t.Context(), `CREATE TABLE tenant (name text); INSERT INTO tenant VALUES ('a'), ('b'), ('c')`)
		var broken atomic.Bool
		var total tranche.Outcome
		r.Launch.Job = jobOf(tranche.ForEach{
			Name: "tenants", Limit: 1,
			List: func(ctx context.Context) (names []string, _ error) {
				err := tranche.Lookup(ctx, func(tx *sqlx.Tx) error { return tx.SelectContext(ctx, &names, `SELECT name FROM tenant ORDER BY 1`) })
				return names, err
			},
			Do: func(tenant string) tranche.Step {
				step := numberingOf(tenant, 3)
				step.Process = tranche.Chain(step.Process, func(_ context.Context, n note) (note, error) {
					if n.Text == "b3" && broken.Load() {
						return n, errBroken
					}
					return n, nil
				})
				return step
			},
		}, task("after", func(ctx context.Context) error { total = tranche.Current(ctx).Earlier["tenants"]; return nil }))
		broken.Store(true)
		r.fails("step tenants[b].count")
		assert.Subset(t, r.notes(), []string{"a3", "c3"}, "a bad item keeps no good one out")

		broken.Store(false)
		r.DB.MustExecContext(t.Context(), `UPDATE tenant SET name = 'z' WHERE name = 'b'`)
		assert.EqualValues(t, 9, r.completes().Written)
		assert.Equal(t, strings.Fields("a1 a2 a3 b1 b2 b3 c1 c2 c3"), r.notes())
		assert.Equal(t, tranche.Outcome{Status: "COMPLETED", Read: 9, Written: 9}, total)
		assert.ElementsMatch(t, []string{
			"1 tenants COMPLETED", "1 tenants[a].count COMPLETED", "1 tenants[b].count FAILED", "1 tenants[c].count COMPLETED",
			"2 after COMPLETED", "2 tenants[b].count COMPLETED",
		}, r.steps())
		r.fails("complete", manager.ErrComplete)
	})
}

func TestItemsRunUpToTheLimitAtOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		var running atomic.Int64
		var exceeded atomic.Bool
		full := make(chan struct{})
		fill := sync.OnceFunc(func() { close(full) })
		r.Launch.Job = jobOf(tranche.ForEach{Name: "all", Limit: 3, List: listing(strings.Fields("a b c d e f g h")...), Do: func(item string) tranche.Step {
			step := noting(item)
			step.Hooks.After = func(context.Context, tranche.Outcome) { running.Add(-1) }
			step.Hooks.Before = func(ctx context.Context) error {
				if now := running.Add(1); now >= 3 {
					exceeded.CompareAndSwap(false, now > 3)
					fill()
				}
				select {
				case <-full:
				case <-ctx.Done():
				}
				return nil
			}
			return step
		}})
		r.completes()
		assert.False(t, exceeded.Load())
		assert.Len(t, r.notes(), 8)
	})
}

func TestAnItemsStepsKnowEachOtherByTheirOwnNames(t *testing.T) {
	const folder = chunk.Value[string]("folder")
	long := strings.Repeat("deep/", 40)
	onEachDatabase(t, func(t *testing.T, r rig) {
		files := tranche.ForEach{
			Name: "files",
			List: func(ctx context.Context) ([]string, error) {
				name, _ := folder.Get(ctx)
				return []string{name + long + "x" + long, name + long + "y" + long, name + "\n"}, nil
			},
			Do: func(file string) tranche.Step {
				hasRows := func(_ context.Context, earlier map[string]tranche.Outcome) (bool, error) {
					return earlier["count"].Written > 0, nil
				}
				return tranche.Sequence{numberingOf(file, strings.Count(file, "x")), tranche.If{Cond: hasRows, Then: noting("had rows")}}
			},
		}
		r.Launch.Job = jobOf(tranche.ForEach{Name: "folders", List: listing("a", "b"), Do: func(name string) tranche.Step {
			return tranche.Sequence{task("choose", func(ctx context.Context) error { return folder.Set(ctx, name) }), files}
		}}, tranche.ForEach{Name: "none", List: listing(), Do: func(string) tranche.Step { return nil }})
		r.completes()
		assert.Equal(t, []string{"a" + long + "x" + long + "1", "b" + long + "x" + long + "1", "had rows", "had rows"}, r.notes())
		assert.Len(t, r.steps(), 1+2*(2+3+1)+1)
	})
}

func TestAFaultThatAllItemsShareIsNotMetByEach(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.Launch.Job = jobOf(
			tranche.ForEach{Name: "all", Limit: 1, List: listing(strings.Fields("a ok b c d e f g h")...), Do: func(item string) tranche.Step {
				if item == "ok" {
					return noting(item)
				}
				return task("try", func(context.Context) error { return errBroken })
			}},
			tranche.OnFailure{Do: noting("alert")})
		r.fails("6 of 9 items have failed, and 2 were not begun; the first: step all[a].try: broken", errBroken)
		assert.Equal(t, []string{"alert", "ok"}, r.notes())
	})
}

func TestAStopBeginsNoMoreItems(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.Launch.Job = jobOf(tranche.ForEach{Name: "all", Limit: 1, List: listing("a", "b", "c"), Do: func(item string) tranche.Step {
			step := noting(item)
			if item == "a" {
				step.Hooks.After = func(ctx context.Context, _ tranche.Outcome) { tranche.Stop(ctx) }
			}
			return step
		}})
		r.fails("stop", manager.ErrStopped)
		assert.Equal(t, []string{"a"}, r.notes())
		r.completes()
		assert.Equal(t, []string{"a", "b", "c"}, r.notes())
	})
}

func TestABadForEachRunsNoItem(t *testing.T) {
	const secret = "open-sesame-1001"
	many := make([]string, 1001)
	for i := range many {
		many[i] = fmt.Sprint(i)
	}
	do := func(item string) tranche.Step {
		switch item {
		case "panics":
			panic("no such tenant")
		case "twins":
			return tranche.Sequence{noting("twin"), noting("twin")}
		}
		return noting(item)
	}
	onEachDatabase(t, func(t *testing.T, r rig) {
		for want, step := range map[string]tranche.ForEach{
			"its List and Do functions are required":                   {Do: do},
			"its Limit is negative":                                    {Do: do, List: listing(), Limit: -1},
			`step all: "a" is listed twice`:                            {Do: do, List: listing("a", "a")},
			"is not text in UTF-8":                                     {Do: do, List: listing("\xff")},
			"a secret parameter's value":                               {Do: do, List: listing("https://host/a?key=" + secret)},
			"the limit is 1000":                                        {Do: do, List: listing(many...)},
			"no such tenant":                                           {Do: do, List: listing("a", "panics")},
			`for "twins", step "twin": another step has the same Name`: {Do: do, List: listing("a", "twins")},
		} {
			step.Name, r.Launch.RunID = "all", want
			r.Launch.Job, r.Launch.Params = jobOf(step), map[string]string{"key": secret}
			r.Launch.Job.Params = []tranche.Param{{Name: "key", Role: tranche.Secret}}
			r.fails(want)
		}
		assert.Empty(t, r.notes())
	})
}

func TestNoItemReplacesWhatAnotherHasWritten(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		launch := func(run string, limit int, writerOf func(item string) chunk.Writer[note]) {
			r.Launch.RunID, r.Launch.Job = run, jobOf(tranche.ForEach{Name: "all", Limit: limit, List: listing("a", "b"), Do: func(item string) tranche.Step {
				step := numberingOf(item, 1)
				step.Writer = writerOf(item)
				return step
			}})
		}
		modes := map[string]sink.Mode{"a": sink.Truncate, "b": sink.Truncate}
		launch("table", 1, func(item string) chunk.Writer[note] { return sink.Table[note]{Name: "made", Mode: modes[item]} })
		r.fails("step all[a].count writes to the table")
		r.fails("step all[a].count writes to the table")
		modes = map[string]sink.Mode{"a": sink.Truncate}
		r.completes()
		assert.Equal(t, []string{"a1", "b1"}, r.query(`SELECT text FROM made ORDER BY 1`))

		path := filepath.Join(t.TempDir(), "out.csv")
		launch("file", 2, func(string) chunk.Writer[note] { return sink.File[note]{Path: path} })
		r.fails("one item would replace the other's records")

		launch("staged", 2, func(string) chunk.Writer[note] { return sink.Table[note]{Name: "shared", Atomic: true} })
		r.completes()
		assert.Equal(t, []string{"a1", "b1"}, r.query(`SELECT text FROM shared ORDER BY 1`))
	})
}

func TestAnItemsRowThatAFrozenManagerAddsLateIsTakenOver(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.Launch.Job = jobOf(failing("first", 1), tranche.ForEach{Name: "all", List: listing("a"), Do: func(item string) tranche.Step { return noting(item) }})
		r.fails("broken")
		r.Launch.Job.Hooks.Before = func(ctx context.Context) error {
			_, err := r.DB.ExecContext(ctx, `INSERT INTO tranche_step (step_id, instance_token, step_name, generation, epoch)
				SELECT 'late', instance_token, 'all[a].a', 0, 1 FROM tranche_step WHERE step_name = 'all'`)
			return err
		}
		r.completes()
		assert.Equal(t, []string{"a", "first"}, r.notes())
	})
}

func TestAHalfDoneItemMustStayInTheJob(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		job := func(name string) tranche.Job {
			return jobOf(tranche.ForEach{Name: "all", List: listing("a"), Do: func(item string) tranche.Step {
				step := numberingOf(item, 0)
				step.Name, step.Reader = name, failingAfter(upTo(2))
				return step
			}})
		}
		r.Launch.Job = job("count")
		r.fails("broken")
		require.Len(t, r.notes(), 2)
		r.Launch.Job = job("renamed")
		r.fails("no longer has the chunk step all[a].count", manager.ErrRefused)
	})
}

func failingAfter(reader source.Func[int]) source.Func[int] {
	return func(ctx context.Context, emit func(int) error) error { return cmp.Or(reader(ctx, emit), errBroken) }
}

func TestForEachSurvivesCrashes(t *testing.T) {
	t.Parallel()
	tranchetest.Crash(t, tranchetest.Config{
		Setup: func(t testing.TB, db *sqlx.DB) { db.MustExecContext(t.Context(), `CREATE TABLE note (text text)`) },
		Job: jobOf(tranche.ForEach{
			Name: "all", Limit: 2,
			// Were it asked again after a crash, it would find other items.
			List: func(ctx context.Context) (items []string, _ error) {
				err := tranche.Lookup(ctx, func(tx *sqlx.Tx) error {
					return tx.SelectContext(ctx, &items, `SELECT column1 || (SELECT count(*) FROM note) FROM (VALUES ('a'), ('b'), ('c'))`)
				})
				return items, err
			},
			Do: func(item string) tranche.Step { return tranche.Sequence{numberingOf(item, 5), noting(item)} },
		}),
	})
}
