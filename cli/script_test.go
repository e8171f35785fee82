package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tranche": func() { cli.Main(testJobs()...) }})
}

type testKey struct{}

// TestScripts runs the command as a process. Besides testscript's own commands:
//
//	exits CODE ARGS...    runs tranche, and requires that exit code
//	await PATTERN ARGS... repeats tranche until its output matches
//	jsonlines FILE        requires every line to be a JSON object
//	postgres              sets $PG to a new database, and $PSQL to psql
//	closedport            sets $PORT to a loopback port that nothing listens on
//	only FILES...         requires the folder to hold nothing else
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv("TRANCHE_MUTANT", os.Getenv("TRANCHE_MUTANT")) // the rule that integration/mutate breaks
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "await": scriptAwait, "jsonlines": scriptJSONLines,
			"postgres": scriptPostgres, "closedport": scriptClosedPort, "only": scriptOnly,
		},
	})
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("tranche", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, not %s", code, args[0])
	}
}

func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(testTimeout); time.Now().Before(deadline); time.Sleep(5 * poll) {
		if ts.Exec("tranche", args[1:]...) == nil && regexp.MustCompile(args[0]).MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s", args[0])
}

func scriptJSONLines(ts *testscript.TestScript, _ bool, args []string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(ts.ReadFile(args[0]), "\n"), "\n") {
		var object map[string]json.RawMessage
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			ts.Fatalf("%q: %v", line, err)
		}
	}
}

func scriptPostgres(ts *testscript.TestScript, _ bool, _ []string) {
	bin, err := server.PostgresBin()
	ts.Check(err)
	url := testbed.Postgres(ts.Value(testKey{}).(testing.TB))
	ts.Setenv("PG", url)
	ts.Setenv("PSQL", filepath.Join(bin, "psql"))
}

func scriptClosedPort(ts *testscript.TestScript, _ bool, _ []string) {
	port, err := server.FreePort(context.Background())
	ts.Check(err)
	ts.Setenv("PORT", strconv.Itoa(port))
}

func scriptOnly(ts *testscript.TestScript, _ bool, names []string) {
	entries, err := os.ReadDir(ts.MkAbs("."))
	ts.Check(err)
	var found []string
	for _, entry := range entries {
		if entry.Name() != ".tmp" {
			found = append(found, entry.Name())
		}
	}
	if strings.Join(found, " ") != strings.Join(names, " ") {
		ts.Fatalf("the folder holds %v", found)
	}
}
