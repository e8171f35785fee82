package recipes

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/tranche/tranche/cli" // so that a change to the stock binary
	"github.com/tranche/tranche/integration/internal/program"
	_ "github.com/tranche/tranche/internal/jobs" // is a change to this test
	"github.com/tranche/tranche/internal/testutil/testbed"
)

var (
	seedCount = flag.Uint64("seeds", 0, "play each example this many times with random kills, in place of those that its story names")
	firstSeed = flag.Uint64("seed", 0, "play this seed, or with -seeds begin at it")
	binary    = flag.String("binary", "", "the absolute `path` of a binary to test, in place of this source's")
)

const examples = "../../examples/nightly"

// stories has, for each example, the test that goes with its script.
var stories = map[string]struct {
	play func(*site)
	shape
}{
	"dropfolder":  {dropFolder, shape{executions: 2, steps: 2, moves: 3}},
	"together":    {together, shape{executions: 1, steps: 4}},
	"incremental": {incremental, shape{executions: 1, steps: 1}},
	"jobfile":     {jobFile, shape{executions: 2, steps: 5, moves: 1}},
	"alerts":      {alerts, shape{executions: 1, steps: 1}},
}

func TestMain(m *testing.M) {
	// The stories mostly wait for leases, so more of them fit than there are CPUs.
	_ = flag.Set("test.parallel", "8")
	flag.Parse()
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (code int, err error) {
	if *binary != "" {
		return m.Run(), nil
	}
	dir, err := os.MkdirTemp("", "tranche-recipes-")
	if err != nil {
		return 1, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// The stories start hundreds of processes, so only a long run can afford the race detector in them.
	if chosenSeeds()[0] == namedKills {
		*binary, err = program.Build(context.Background(), dir)
	} else {
		*binary, err = program.BuildTranche(context.Background(), dir)
	}
	if err != nil {
		return 1, err
	}
	return m.Run(), nil
}

func chosenSeeds() (seeds []uint64) {
	if *seedCount == 0 && *firstSeed == 0 {
		return []uint64{namedKills}
	}
	for i := range max(*seedCount, 1) {
		seeds = append(seeds, max(*firstSeed, 1)+i)
	}
	return seeds
}

func TestExamplesAreExactWhenKilled(t *testing.T) {
	t.Parallel()
	databases := map[string]func(testing.TB) string{"postgres": testbed.Postgres, "sqlite": testbed.SQLite}
	brokers := map[string]string{"local": "", "workers": testbed.NATS(t)}
	for _, seed := range chosenSeeds() {
		for example, story := range stories {
			for dialect, newDatabase := range databases {
				for profile, broker := range brokers {
					t.Run(fmt.Sprintf("%s/%s/%s/seed %d", example, dialect, profile, seed), func(t *testing.T) {
						t.Parallel()
						story.play(newSite(t, example, newDatabase, broker, seed))
					})
				}
			}
		}
	}
}

func TestScriptsRunWithNoServer(t *testing.T) {
	t.Parallel()
	scripts, err := filepath.Glob(filepath.Join(examples, "*", scriptName))
	require.NoError(t, err)
	require.Len(t, scripts, len(stories), "each example needs a story")
	for _, example := range slices.Sorted(maps.Keys(stories)) {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			scratch := t.TempDir()
			usersOwn := filepath.Join(scratch, "precious.db")
			env := []string{"TMPDIR=" + scratch, "TRANCHE_TARGET=" + usersOwn, "NIGHTLY_BINARY=" + *binary, "NIGHTLY_DB=", "NIGHTLY_CRM=", "NIGHTLY_HOOK="}
			output, err := program.Command("../..", env, filepath.Join("examples/nightly", example, scriptName)).CombinedOutput()
			require.NoError(t, err, "%s", output)

			var want []string
			for _, l := range readScript(t, example).lines {
				if l.exit != 0 {
					want = append(want, fmt.Sprint("exit ", l.exit))
				}
			}
			assert.Equal(t, want, regexp.MustCompile(`(?m)^exit \d+$`).FindAllString(string(output), -1), "%s", output)
			assert.NoFileExists(t, usersOwn)
		})
	}
}

func TestTheRecipesQuoteTheExamples(t *testing.T) {
	var commands, jobFiles []string
	for example := range stories {
		for text := range strings.Lines(joinLines(readFile(t, examples, example, scriptName))) {
			commands = append(commands, strings.TrimSuffix(strings.TrimSpace(text), ` "$@"`))
		}
		paths, err := filepath.Glob(filepath.Join(examples, example, "*.yaml"))
		require.NoError(t, err)
		for _, path := range paths {
			jobFiles = append(jobFiles, readFile(t, path))
		}
	}
	blocks := regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(readFile(t, "../../docs/recipes.md"), -1)
	require.GreaterOrEqual(t, len(blocks), len(stories))
	for _, block := range blocks {
		if block[1] == "yaml" {
			assert.Contains(t, jobFiles, block[2])
			continue
		}
		for command := range strings.Lines(joinLines(block[2])) {
			assert.True(t, slices.Contains(commands, strings.TrimSpace(command)), "no example has this command: %s", command)
		}
	}
}
