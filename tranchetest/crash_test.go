package tranchetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

type item struct {
	N int `db:"n"`
}

// counting emits 1 to 20, starting one further on for each call of shift.
func counting(shift func() int) source.Func[item] {
	return func(_ context.Context, emit func(item) error) error {
		by := shift()
		for i := range 20 {
			if err := emit(item{(i+by)%20 + 1}); err != nil {
				return err
			}
		}
		return nil
	}
}

func stable() int { return 0 }

func jobOf(steps ...tranche.Step) tranche.Job {
	return tranche.Job{Name: "test", Steps: func(tranche.Params) ([]tranche.Step, error) { return steps, nil }}
}

func copying(to chunk.Writer[item]) tranche.ChunkStep[item, item] {
	return tranche.ChunkStep[item, item]{Name: "copy", Reader: counting(stable), Writer: to}
}

func running(statement string) tranche.TaskStep {
	return tranche.TaskStep{Name: "task", Run: func(ctx context.Context, tx *sqlx.Tx) error {
		_, err := tx.ExecContext(ctx, statement)
		return err
	}}
}

func correctJob() tranche.Job {
	return jobOf(copying(sink.Table[item]{Name: "items", Mode: sink.Truncate, Atomic: true}), running(`UPDATE items SET n = n + 100`))
}

// watched is a test whose failure is kept instead of reported.
type watched struct {
	testing.TB
	failure string
}

func (w *watched) Fatalf(format string, args ...any) {
	w.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func failureOf(t *testing.T, test func(testing.TB)) string {
	w := &watched{TB: t}
	var ended sync.WaitGroup
	ended.Go(func() { test(w) })
	ended.Wait()
	return w.failure
}

func crashFailure(t *testing.T, config Config) string {
	return failureOf(t, func(t testing.TB) { Crash(t, config) })
}

func onEachDatabase(t *testing.T, test func(t *testing.T, database func(testing.TB) string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, nil) })
	t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, Postgres(testbed.Postgres(t))) })
}

// receiver is a service outside the database.
type receiver struct {
	mu  sync.Mutex
	got map[string]string
}

func (r *receiver) put(key string, value any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if key == "" {
		key = fmt.Sprint(len(r.got))
	}
	r.got[key] = fmt.Sprint("received ", value)
}

func (r *receiver) config(job tranche.Job) Config {
	return Config{
		Job: job, Seed: 7,
		Setup: func(testing.TB, *sqlx.DB) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.got = map[string]string{}
		},
		Snapshot: func(testing.TB, *sqlx.DB) []string {
			r.mu.Lock()
			defer r.mu.Unlock()
			return slices.Collect(maps.Values(r.got))
		},
	}
}

func (r *receiver) writer(keyed bool) sink.Call[item] {
	return func(_ context.Context, batch *chunk.Batch[item]) error {
		for i, it := range batch.Items {
			r.put(map[bool]string{true: batch.Key(i)}[keyed], it.N)
		}
		return nil
	}
}

func TestRun(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(testing.TB) string) {
		result := Run(t, Config{Job: correctJob(), Database: database})
		assert.EqualValues(t, 20, result.Written)
		var sum int
		require.NoError(t, result.DB.GetContext(t.Context(), &sum, `SELECT sum(n) FROM items`))
		assert.Equal(t, 2210, sum)
	})
}

func TestRunFailsTheTestWithTheCause(t *testing.T) {
	t.Parallel()
	assert.Contains(t, failureOf(t, func(t testing.TB) { Run(t, Config{Job: jobOf(running(`DELETE FROM nowhere`))}) }), "nowhere")
}

func TestCrashPassesACorrectJob(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(testing.TB) string) {
		Crash(t, Config{Job: correctJob(), Database: database, Seed: 1})
	})
}

func TestCrashPassesBranchesThatWriteATableAndAFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "items.csv")
	export := copying(sink.File[item]{Path: path})
	export.Name, export.Rules.StartLimit = "export", 1
	wroteAll := func(_ context.Context, earlier map[string]tranche.Outcome) (bool, error) {
		return earlier["copy"].Written == 20, nil
	}
	Crash(t, Config{
		Job: jobOf(
			tranche.Parallel{copying(sink.Table[item]{Name: "items"}), export},
			tranche.If{Cond: wroteAll, Then: running(`UPDATE items SET n = n + 100`)},
		),
		Database: Postgres(testbed.Postgres(t)),
		Setup:    func(t testing.TB, _ *sqlx.DB) { require.NoError(t, os.RemoveAll(path)) },
		Snapshot: func(t testing.TB, db *sqlx.DB) (lines []string) {
			require.NoError(t, db.SelectContext(t.Context(), &lines, `SELECT n FROM items`))
			file, err := os.ReadFile(path)
			require.NoError(t, err)
			return append(lines, string(file))
		},
	})
}

func TestCrashPassesAnIdempotentExternalWriter(t *testing.T) {
	t.Parallel()
	r := &receiver{}
	Crash(t, r.config(jobOf(copying(r.writer(true)))))
}

func TestCrashesLookLikeDeaths(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(testing.TB) string) {
		crashes := []crash{
			{site{"copy", afterWrite}, 3, both}, {site{"copy", afterPrepare}, 0, theManager}, {site{"copy", afterFinish}, 0, theManager},
			{site{"task", afterTask}, 0, theManager},
		}
		rig := newRig(t, Config{Job: correctJob(), Database: database}, slog.LevelError)
		crashRun := newCrashRun(t, rig, crashes, coverage{})
		require.NoError(t, crashRun.run())
		assert.ElementsMatch(t, crashes, crashRun.injectedSoFar())
		var endings []string
		require.NoError(t, rig.DB.SelectContext(t.Context(), &endings, `SELECT status || ' ' || exit_message FROM batch_job_execution ORDER BY job_execution_id`))
		require.Len(t, endings, 5)
		for _, ending := range endings[:4] {
			assert.Contains(t, ending, "FAILED the manager died", "a dead manager records nothing itself")
		}
	})
}

func TestCrashCatchesAWriterThatIsNotIdempotent(t *testing.T) {
	t.Parallel()
	r := &receiver{}
	failure := crashFailure(t, r.config(jobOf(copying(r.writer(false)))))
	t.Log(failure)
	assert.Contains(t, failure, "The writer is not idempotent")
	assert.Regexp(t, `in step "copy", .* died after an external write`, failure)
	assert.Contains(t, failure, "2 times, not 1: received ")
	assert.Contains(t, failure, "TRANCHETEST_SEED=7 go test -run '"+t.Name()+"'")
}

func TestCrashCatchesAReaderWhoseOrderIsNotStable(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(testing.TB) string) {
		var reads atomic.Int64
		step := copying(sink.Table[item]{Name: "items"})
		step.Reader = counting(func() int { return int(reads.Add(1)) })
		failure := crashFailure(t, Config{Job: jobOf(step), Database: database, Seed: 7})
		t.Log(failure)
		assert.Contains(t, failure, "The reader's order is not stable")
		assert.Contains(t, failure, "TRANCHETEST_SEED=7")
	})
}

func TestCrashCatchesATaskThatIsNotIdempotent(t *testing.T) {
	t.Parallel()
	r := &receiver{}
	mail := tranche.TaskStep{Name: "mail", Run: func(context.Context, *sqlx.Tx) error { r.put("", "mail"); return nil }}
	assert.Contains(t, crashFailure(t, r.config(jobOf(mail))), "The task is not idempotent")
}

func TestCrashTellsAJobThatNeverRepeatsItsResult(t *testing.T) {
	t.Parallel()
	var runs atomic.Int64
	stamp := tranche.TaskStep{Name: "stamp", Run: func(ctx context.Context, tx *sqlx.Tx) error {
		return running(fmt.Sprintf(`CREATE TABLE stamp AS SELECT %d AS n`, runs.Add(1))).Run(ctx, tx)
	}}
	failure := crashFailure(t, Config{Job: jobOf(stamp)})
	assert.Contains(t, failure, "Two runs without a crash differ")
	assert.Contains(t, failure, "0 times, not 1: stamp: n=1")
}

func TestCrashRefusesWhatItCannotJudge(t *testing.T) {
	t.Parallel()
	once := correctJob()
	once.NoRestart = true
	broken := tranche.TaskStep{Name: "task", Run: func(context.Context, *sqlx.Tx) error { return errors.New("broken") }}
	for want, job := range map[string]tranche.Job{
		"nothing to compare":           jobOf(running(`SELECT 1`)),
		"writes outside the database":  jobOf(copying((&receiver{got: map[string]string{}}).writer(true))),
		"has NoRestart":                once,
		"even without a crash: broken": jobOf(broken),
	} {
		assert.Contains(t, crashFailure(t, Config{Job: job}), want)
	}
}

func TestASeedFixesTheSchedule(t *testing.T) {
	sites := coverage{{"a", afterWrite}: 999, {"a", afterCommit}: 999, {"b", afterTask}: 0}
	runs := sites.schedules(1)
	assert.Equal(t, runs, sites.schedules(1))
	assert.NotEqual(t, runs, sites.schedules(2))
	assert.ElementsMatch(t, []victims{theWorker, theManager, both}, []victims{runs[0][0].victims, runs[1][0].victims, runs[2][0].victims})

	t.Setenv(seedVariable, "42")
	assert.EqualValues(t, 42, seedOf(t, Config{Seed: 7}))
}

func TestTheDefaultSnapshot(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, database func(testing.TB) string) {
		id := "integer PRIMARY KEY AUTOINCREMENT"
		if database != nil {
			id = "serial"
		}
		rig := New(t, Config{Database: database, Job: jobOf(running(`
			CREATE TABLE "batch_it's" (id ` + id + `, at timestamp DEFAULT CURRENT_TIMESTAMP, "a b" text DEFAULT 'x');
			INSERT INTO "batch_it's" ("a b") VALUES ('NULL'), (NULL)`))})
		_, err := rig.Run(t.Context())
		require.NoError(t, err)
		lines, err := tableRows(t.Context(), rig.db)
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{"batch_it's: a b='NULL'", "batch_it's: a b=NULL"}, lines)
	})
}

// partitioned has an empty partition and two that the reader gives.
type partitioned struct{ source.Func[item] }

func (partitioned) Partitions(context.Context) ([]string, error) { return []string{"", "a", "b"}, nil }

func (p partitioned) ReadPartition(ctx context.Context, name string, feed *chunk.Feed[item]) error {
	if name == "" {
		return nil
	}
	return p.Read(ctx, feed)
}

func TestCrashCoversPartitions(t *testing.T) {
	t.Parallel()
	config := func(shift func() int) Config {
		step := copying(sink.Table[item]{Name: "items"})
		step.Reader = partitioned{counting(shift)}
		return Config{Job: jobOf(step), Seed: 7, Tuning: manager.Tuning{WorkersRead: true}}
	}
	e := &crashTest{t: t, config: config(stable)}
	e.runCleanly()
	assert.Subset(t, e.sites, coverage{{"copy", inPartition}: 19, {"copy", afterWrite}: 39, {"copy", afterCommit}: 39})
	crashes := e.sites.schedules(7)[0]
	got := e.run(crashes)
	assert.Empty(t, got.problem)
	assert.ElementsMatch(t, crashes, got.injected)

	var readings atomic.Int64
	assert.Contains(t, crashFailure(t, config(func() int { return int(readings.Add(1)) })), "The reader's order is not stable")
}
