package tranche_test

import (
	"context"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
)

var commandAdvice = regexp.MustCompile(`(^|[ ("])--[a-z]|(same|this|the|original|first) command|` +
	`['"](abandon|list|status|stop|restart|rejects)( %|['"]\W)|tranche (broker|copy|migrate|schema)`)

// commandOnly has the files and functions that the library links, but whose messages only the
// command's own jobs and flags can bring about. Some merely log, or quote another program.
var commandOnly = []string{
	"internal/record/expr/", "internal/record/infer/infer.go",
	"internal/engine/broker/connect.go", "internal/engine/graph/composed.go", "internal/location/s3/settings.go",
	"internal/connector/remote.go", "internal/connector/query/tables.go", "internal/connector/query/window.go",
	"internal/connector/table/addcolumns.go", "internal/connector/table/delete.go", "internal/connector/table/grouppublish.go",
	"internal/connector/table/keys.go", "internal/connector/table/sync.go",
	"internal/format/binding.go", "internal/format/fixed/fixed.go", "internal/format/xlsx/syntax.go",
	"internal/sqldb/postgres/grants.go", "internal/sqldb/postgres/grantscript.go", "internal/sqldb/postgres/keys.go",
	"internal/sqldb/postgres/meta.go", "internal/sqldb/sqlite/grants.go",
	"manager/resumewithin.go", "manager/unchanged.go refuseParameters",
}

func TestTheLibraryNamesFlagsOnlyInSettings(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}`,
		"./manager", "./worker", "./jobrepo", "./restart", "./source", "./sink", "./ext/all").Output()
	require.NoError(t, err)
	files := token.NewFileSet()
	for _, path := range strings.Fields(string(listing)) {
		path, ours := strings.CutPrefix(path, modulePath+"/")
		if !ours || path == "internal/errs/setting.go" {
			continue
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, declaration := range file.Decls {
			place := path
			if function, ok := declaration.(*ast.FuncDecl); ok {
				place += " " + function.Name.Name
			}
			if slices.ContainsFunc(commandOnly, func(prefix string) bool { return strings.HasPrefix(place, prefix) }) {
				continue
			}
			for _, found := range commandWording(declaration) {
				t.Errorf("%s: a Go program would be told of a flag or a command; give errs.Errorf an errs.Setting", files.Position(found))
			}
		}
	}
}

var (
	errsName     = regexp.MustCompile(`^errs\.(\w+)`)
	notASetting  = regexp.MustCompile(`^(Err|Usage|Refuse|Mark|WithFieldNames|ColumnError)`)
	oneWordingOf = []string{"fmt.Errorf", "fmt.Sprintf"}
)

// commandWording finds advice outside a Setting's Flag, and Settings that lose their Field.
func commandWording(root ast.Node) (found []token.Pos) {
	ast.Inspect(root, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.Field: // with its tag
			return false
		case *ast.KeyValueExpr:
			return types.ExprString(n.Key) != "Flag"
		case *ast.BasicLit:
			if n.Kind == token.STRING && commandAdvice.MatchString(n.Value[1:]) {
				found = append(found, n.Pos())
			}
		case *ast.CallExpr:
			if types.ExprString(n.Fun) == "errs.OfLaunch" {
				return false
			}
			for _, argument := range n.Args {
				name := errsName.FindStringSubmatch(types.ExprString(argument))
				if name != nil && !notASetting.MatchString(name[1]) && slices.Contains(oneWordingOf, types.ExprString(n.Fun)) {
					found = append(found, argument.Pos())
				}
			}
		}
		return true
	})
	return found
}

type quotaError struct{ left int }

func (*quotaError) Error() string { return "the quota is spent; ask for --more" }

// The manager and the worker share nothing here but the process.
func TestAWorkersFailureReachesAGoProgramInItsOwnTerms(t *testing.T) {
	spent := &quotaError{left: 7}
	processing := func(err error) enginetest.Step {
		return enginetest.Step{Process: func(_ context.Context, n int) (int, error) { return n, err }}
	}
	broker := testbed.NATS(t)
	for name, c := range map[string]struct {
		step            enginetest.Step
		library, status string
	}{
		"failed":   {processing(errors.Join(manager.ErrComplete, spent)), "Remove the cause and run the job again.", "Remove the cause and run the same command."},
		"rejected": {processing(chunk.Reject(spent)), "allow rejects with SkipLimit.", "allow rejects with --skip-limit."},
		"retried": {
			enginetest.Step{Writer: enginetest.Writer(func(context.Context, *chunk.Batch[int]) error { return chunk.Retry(spent) })},
			"the last that Tuning.RetryLimit allows", "the last that --retry-limit allows",
		},
		"opened": {enginetest.Step{Open: func(context.Context) (func(), error) { return nil, spent }}, "run the job again.", "run the same command."},
	} {
		t.Run(name, func(t *testing.T) {
			url := testbed.SQLite(t)
			db := testbed.Open(t, url)
			testbed.Exec(t, db, `CREATE TABLE numbers (n bigint)`)
			var hooked error
			job := enginetest.Job(c.step)
			job.Name, job.Hooks.After = name, func(_ context.Context, o tranche.Outcome) { hooked = o.Err }
			managing := newService(t, "manager", url, broker)
			newService(t, "worker", url, broker).serve(job)
			m, err := manager.New(manager.Config{Repo: managing.repo, NATS: managing.conn, Logger: managing.logger(), Job: job, Tuning: manager.Tuning{RetryLimit: -1}})
			require.NoError(t, err)
			result, err := m.Run(t.Context())

			require.ErrorIs(t, err, spent)
			found, _ := errors.AsType[*quotaError](err)
			assert.Same(t, spent, found)
			assert.ErrorIs(t, hooked, spent)
			assert.NotErrorIs(t, err, manager.ErrComplete, "the outcome is the manager's to tell")
			assert.ErrorContains(t, err, c.library)
			assert.ErrorContains(t, err, spent.Error(), "a user's text stays as it is")
			assert.Contains(t, testbed.Get[string](t, db, `SELECT exit_message FROM batch_job_execution`), c.status)
			stored, lookUp := managing.repo.Execution(t.Context(), result.Execution)
			require.NoError(t, lookUp)
			assert.Equal(t, err.Error(), stored.Message)
		})
	}
}

func TestAHandBackReachesAGoProgramInItsOwnTerms(t *testing.T) {
	broker, job := testbed.NATS(t), enginetest.Job(enginetest.Step{})
	managing, astray := newService(t, "manager", testbed.SQLite(t), broker), newService(t, "worker", testbed.SQLite(t), broker)
	astray.serve(job)
	m, err := manager.New(manager.Config{Repo: managing.repo, NATS: managing.conn, Logger: managing.logger(), Job: job, Tuning: manager.Tuning{ShutdownTimeout: time.Millisecond}})
	require.NoError(t, err)
	_, err = m.Start(t.Context())
	require.NoError(t, err)
	enginetest.Await(t, "the manager says why", func() bool { return strings.Contains(managing.logged(), "handed a chunk back") })
	m.Stop()
	_, err = m.Wait()
	require.ErrorIs(t, err, manager.ErrStopped)
	for _, log := range []string{managing.logged(), astray.logged()} {
		assert.Contains(t, log, "the manager's jobrepo.Config.Target")
	}
}
