package nights

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

var (
	seedCount = flag.Uint64("seeds", 0, "run this many seeds, in place of the few that cover every feature")
	firstSeed = flag.Uint64("seed", 0, "run this seed and show its trace, or with -seeds begin at it")
	binary    = flag.String("binary", "", "the absolute `path` of a binary to test, in place of this source's")
)

// envBeTranche makes this binary do all that cmd/tranche does. That spares a build,
// and lets integration/mutate break the processes' rules.
const envBeTranche = "NIGHTS_BE_TRANCHE"

func TestMain(m *testing.M) {
	if os.Getenv(envBeTranche) != "" {
		cli.Main(jobs.Jobs()...)
	}
	os.Exit(m.Run())
}

func TestExitZeroMeansThatTheTableHoldsTheInput(t *testing.T) {
	usual, missing := coveringSeeds()
	require.Empty(t, missing, "no scenario has these")
	eachSeed(t, usual, func(trace *trace, seed uint64, counts *tally) { play(trace, newScenario(seed), counts) })
}

// eachSeed runs a subtest for each seed that the flags choose, or else for the usual ones.
func eachSeed(t *testing.T, usual []uint64, test func(*trace, uint64, *tally)) {
	t.Parallel()
	seeds, counts := chosenSeeds(usual), &tally{counts: map[string]int{}}
	t.Cleanup(func() { t.Log(counts) })
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			trace := &trace{T: t}
			defer func() {
				counts.add("seeds")
				if t.Failed() {
					counts.add("seeds that failed")
				}
				if t.Failed() || len(seeds) == 1 {
					t.Logf("the trace of -seed %d:\n%s", seed, &trace.text)
				}
			}()
			test(trace, seed, counts)
		})
	}
}

func chosenSeeds(usual []uint64) (seeds []uint64) {
	if *seedCount == 0 && *firstSeed == 0 {
		return usual
	}
	for i := range max(*seedCount, 1) {
		seeds = append(seeds, max(*firstSeed, 1)+i)
	}
	return seeds
}

func play(trace *trace, s scenario, counts *tally) {
	t, folder := trace.T, newFolder(trace)
	site := &site{t: trace, dir: folder.dir, tally: counts}
	switch {
	case s.table.dialect == sqlite:
		site.url = testbed.SQLite(t)
	case s.crashesServer():
		// A crashing server waits for a frozen client that has only just connected.
		site.server = testbed.PrivatePostgres(t, "fsync=off", "authentication_timeout=10s")
		site.url = site.server.URL()
	default:
		site.url = testbed.Postgres(t)
	}
	site.setUp(s.table)
	counts.add(s.table.traits()...)
	operator := operator{t: trace, site: site, folder: folder, oracle: newOracle(s.table), tally: counts, advices: advices}
	operator.work(s.nights)
}

// trace is a test whose log is kept until it is wanted, so that -v can show the
// tally of a long run without all its traces.
type trace struct {
	*testing.T
	text strings.Builder
}

// Log notes the time too, to show where a slow scenario waited.
func (t *trace) Log(args ...any) {
	fmt.Fprint(&t.text, time.Now().Format("04:05.000 "), fmt.Sprintln(args...))
}

func (t *trace) Logf(format string, args ...any) { t.Log(fmt.Sprintf(format, args...)) }

// tally counts what has really happened, over all seeds.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range names {
		t.counts[name]++
	}
}

func (t *tally) String() (text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		text += fmt.Sprintf("\n%6d  %s", t.counts[name], name)
	}
	return text
}
