package tranchetest

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
)

const seedVariable = "TRANCHETEST_SEED"

// Crash fails the test unless the job has the same result with crashes as
// without. It runs the job once cleanly, and then three times more, each in a
// new database, and compares their snapshots.
//
// In those runs the manager, the worker or both die, and are started again, at
// each of these points of every step: while reading; before a chunk; after its
// write, before the commit; after the commit, before the reply; after a task or
// a writer's Prepare, Checkpoint or Finish, before the commit; and at the step's
// end. The seed chooses the records and the order of the victims. A failure
// names the crash that brings it about, and the seed.
//
// With Tuning.WorkersRead, they also die while a worker reads a partition. Of
// several Workers one dies at a time, and the others go on.
//
// Steps and their longest partitions are cut into five chunks or more where there
// are enough records, and start limits are lifted. A death cuts off the database
// and the broker, but the job's own variables live on: keep state that a real
// process would lose inside the job's Steps function.
func Crash(t testing.TB, config Config) {
	t.Helper()
	if config.Job.NoRestart {
		t.Fatalf("tranchetest: job %s has NoRestart, so it cannot be run again after a crash", config.Job.Name)
	}
	e := &crashTest{t: t, config: config, seed: seedOf(t, config)}
	e.runCleanly()
	for _, crashes := range e.sites.schedules(e.seed) {
		if outcome := e.run(crashes); outcome.problem != "" {
			t.Fatalf("%s\nTo replay, set Config.Seed or run: %s=%d go test -run '%s'", e.diagnose(outcome), seedVariable, e.seed, t.Name())
		}
	}
}

func seedOf(t testing.TB, config Config) uint64 {
	t.Helper()
	if text := os.Getenv(seedVariable); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			t.Fatalf("tranchetest: %s=%s is not a number", seedVariable, text)
		}
		return seed
	}
	if config.Seed != 0 {
		return config.Seed
	}
	return 1 + rand.Uint64N(1e9)
}

// crashTest is one call of Crash.
type crashTest struct {
	t      testing.TB
	config Config
	seed   uint64
	// sites and want come from the clean run.
	sites coverage
	want  []string
}

func (e *crashTest) snapshot(rig *Rig) []string {
	e.t.Helper()
	if e.config.Snapshot != nil {
		return e.config.Snapshot(e.t, rig.DB)
	}
	lines, err := tableRows(e.t.Context(), rig.db)
	must(e.t, err)
	return lines
}

// runCleanly also refuses a comparison that could not fail.
func (e *crashTest) runCleanly() {
	e.t.Helper()
	rig := newRig(e.t, e.config, slog.LevelWarn)
	var blank []string
	if e.config.Snapshot == nil { // the user's may need what the job creates
		blank = e.snapshot(rig)
	}
	clean := newCrashRun(e.t, rig, nil, nil)
	if err := clean.run(); err != nil {
		e.t.Fatalf("job %s did not complete, even without a crash: %v", e.config.Job.Name, err)
	}
	e.sites, e.want = clean.reachedSites(), e.snapshot(rig)
	for at := range e.sites {
		if at.moment == afterExternalWrite && e.config.Snapshot == nil {
			e.t.Fatalf("tranchetest: step %q writes outside the database; set Config.Snapshot to report what was received", at.step)
		}
	}
	if difference(blank, e.want) == "" {
		e.t.Fatalf("tranchetest: the snapshot shows no effect of job %s, so there is nothing to compare; give it input, or set Config.Snapshot", e.config.Job.Name)
	}
}

// outcome is how a run compares with the clean one.
type outcome struct {
	// problem is empty if they are alike.
	problem  string
	err      error
	injected []crash
}

func (e *crashTest) run(crashes []crash) outcome {
	e.t.Helper()
	rig := newRig(e.t, e.config, slog.LevelError)
	crashRun := newCrashRun(e.t, rig, crashes, e.sites)
	o := outcome{err: crashRun.run()}
	o.injected = crashRun.injectedSoFar()
	if o.err != nil {
		o.problem = "the job did not complete: " + o.err.Error()
	} else if lines := difference(e.want, e.snapshot(rig)); lines != "" {
		o.problem = "the result differs from the clean run's:" + lines
	}
	return o
}

// diagnose looks for the simplest run that shows the problem: with no crash, or one.
func (e *crashTest) diagnose(found outcome) string {
	e.t.Helper()
	if _, lost := errors.AsType[*checkpoint.LostError](found.err); lost || strings.Contains(found.problem, chunkstep.PartitionChanged) {
		return "The reader's order is not stable: a restart did not get the same records in the same order. " +
			"Sort by a unique key, or use a RangeReader such as source.Query.\n" + found.describe()
	}
	if uncrashed := e.run(nil); uncrashed.problem != "" {
		return "Two runs without a crash differ, so the job depends on the clock, on chance, or on how chunks are cut and ordered. " +
			"Remove that, or leave it out of Config.Snapshot.\n" + uncrashed.describe()
	}
	for _, suspect := range found.injected {
		if alone := e.run([]crash{suspect}); alone.problem != "" {
			return suspect.moment.advice() + "\n" + alone.describe()
		}
	}
	return "The job does not survive these crashes together.\n" + found.describe()
}

func (o outcome) describe() string {
	text := ""
	for _, c := range o.injected {
		text += fmt.Sprintf("Crash: %s.\n", c)
	}
	return text + "Then " + o.problem
}
