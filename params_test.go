package tranche_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/manager"
)

// typedJob notes its parameters as a worker sees them.
func typedJob() tranche.Job {
	return tranche.Job{
		Name: "typed",
		Params: []tranche.Param{
			{Name: "day", Type: tranche.Date, Required: true, Help: "the business day"},
			{Name: "at", Type: tranche.Time},
			{Name: "count", Type: tranche.Int, Default: "3", Role: tranche.Tuning},
			{Name: "dry", Type: tranche.Bool},
			{Name: "file", Type: tranche.Path},
			{Name: "rate", Type: tranche.Float, Role: tranche.Shaping},
			{Name: "region"},
			{Name: "token", Role: tranche.Secret, Default: "swordfish"},
		},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			seen := fmt.Sprintf("%s|%s|%d|%t|%s|%g|%s %t", p.Time("day").Format(time.DateOnly), p.Time("at").Format(time.RFC3339),
				p.Int("count"), p.Bool("dry"), p.String("file"), p.Float("rate"), p.String("region"), p.Has("region"))
			step := numbering("a", 1)
			step.Process = func(context.Context, int) (note, error) { return note{seen}, nil }
			return []tranche.Step{step}, nil
		},
	}
}

func (r rig) command(job tranche.Job, args ...string) (code int, output string) {
	var out journal
	code = cli.App{Jobs: []tranche.Job{job}, Stdout: &out, Stderr: &out}.Run(r.t.Context(), append(args, "--db", r.url))
	return code, strings.Join(out.all(), "")
}

func TestParametersOfEachType(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		code, output := r.command(typedJob(), "run", "typed", "day=2026-01-31", "at=2026-01-31T12:00:00+02:00", "dry=true", "file=in.csv", "rate=0.25", "region=a=b")
		require.Zero(t, code, output)
		file, err := filepath.Abs("in.csv")
		require.NoError(t, err)
		assert.Equal(t, []string{"2026-01-31|2026-01-31T10:00:00Z|3|true|" + file + "|0.25|a=b true"}, r.notes())
		assert.Equal(t, []string{
			"at java.time.LocalDateTime Y", "count java.lang.Long N", "day java.time.LocalDate Y", "dry java.lang.Boolean Y",
			"file java.lang.String Y", "rate java.lang.Double N", "region java.lang.String Y",
		}, r.query(`SELECT parameter_name || ' ' || parameter_type || ' ' || identifying FROM batch_job_execution_params ORDER BY parameter_name`))

		for want, args := range map[string][]string{
			`there is no parameter "regoin"`: {"day=2026-01-31", "regoin=north"},
			"parameter day is required":      {},
			`"31.01.2026" is not a date`:     {"day=31.01.2026"},
			`"many" is not an integer`:       {"day=2026-01-31", "count=many"},
		} {
			code, output := r.command(typedJob(), append([]string{"run", "typed"}, args...)...)
			assert.Equal(t, 2, code)
			assert.Contains(t, output, want)
		}
		assert.Len(t, r.steps(), 1)
	})
}

func TestHelpShowsParameters(t *testing.T) {
	var out bytes.Buffer
	require.Zero(t, cli.App{Jobs: []tranche.Job{typedJob()}, Stdout: &out}.Run(t.Context(), []string{"run", "typed", "--help"}))
	assert.Regexp(t, `day=DATE +the business day \(identifying; required\)`, out.String())
	assert.Regexp(t, `count=INTEGER .*default 3`, out.String())
	assert.Regexp(t, `token=STRING .*TRANCHE_SECRET_TOKEN`, out.String())
	assert.NotContains(t, out.String(), "swordfish")
}

func TestAgainCountsRuns(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		job := jobOf(noting("a"), tranche.TaskStep{Name: "b", Run: func(ctx context.Context, _ *sqlx.Tx) error {
			return map[int64]error{2: errBroken}[tranche.Current(ctx).ID]
		}})
		var codes []int
		for _, again := range []string{"false", "false", "true", "true", "true"} {
			code, _ := r.command(job, "run", "test", "--again="+again)
			codes = append(codes, code)
		}
		assert.Equal(t, []int{0, 6, 1, 0, 0}, codes)
		assert.Equal(t, []string{"a", "a", "a"}, r.notes(), "an unfinished instance is resumed, not replaced")
		assert.Equal(t, []string{"2 1 java.lang.Long Y", "3 1 java.lang.Long Y", "4 2 java.lang.Long Y"}, r.query(`
			SELECT job_execution_id || ' ' || parameter_value || ' ' || parameter_type || ' ' || identifying
			FROM batch_job_execution_params WHERE parameter_name = 'run.id' ORDER BY 1`))
	})
}

func TestRolesOnARestart(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		r.Launch.Job = jobOf(numbering("a", 1), failing("b", 1))
		r.Launch.Job.Params = []tranche.Param{{Name: "id", Type: tranche.Int}, {Name: "shape", Role: tranche.Shaping}, {Name: "tune", Role: tranche.Tuning}}
		r.Launch.Params = map[string]string{"id": "1", "shape": "round", "tune": "slow"}
		r.fails("broken")

		r.Launch.Params = map[string]string{"id": "1", "shape": "square"}
		r.fails("shape", manager.ErrRefused)
		r.Launch.Params = map[string]string{"id": "01", "shape": "round", "tune": "fast"}
		assert.EqualValues(t, 1, r.completes().Instance)
		r.Launch.Params = map[string]string{"id": "2"}
		assert.EqualValues(t, 2, r.completes().Instance)
	})
}

func TestReadingAParameterWronglyFailsTheLaunch(t *testing.T) {
	job := typedJob()
	job.Params[2].Type = tranche.String
	var out bytes.Buffer
	assert.Equal(t, 2, cli.App{Jobs: []tranche.Job{job}, Stderr: &out}.Run(t.Context(), []string{"run", "typed", "day=2026-01-31"}))
	assert.Contains(t, out.String(), `reads parameter "count" as integer, but declares it as string`)
}

func TestSecretsAreNeverStoredLoggedOrSent(t *testing.T) {
	const secret = "hunter2 & more"
	onEachDatabase(t, func(t *testing.T, r rig) {
		var seen journal
		r.Launch.Logger = slog.New(slog.NewTextHandler(&seen, &slog.HandlerOptions{Level: slog.LevelDebug}))
		messages, err := r.Launch.NATS.SubscribeSync("tranche.>")
		require.NoError(t, err)
		r.Launch.Params = map[string]string{"token": secret}
		r.Launch.Job = tranche.Job{Name: "test", Params: []tranche.Param{{Name: "token", Role: tranche.Secret, Required: true}, {Name: "user", Default: "clerk"}}}
		logCurrent := func(ctx context.Context) error {
			if user := tranche.Current(ctx).Params.String("user"); user != "clerk" {
				return fmt.Errorf("the user is %q", user)
			}
			tranche.Logger(ctx).Info("running", "as", tranche.Current(ctx))
			return nil
		}
		r.Launch.Job.Hooks.Before = logCurrent
		r.Launch.Job.Steps = func(p tranche.Params) ([]tranche.Step, error) {
			leak := fmt.Errorf("%s: ?token=%s", p.String("token"), url.QueryEscape(p.String("token")))
			step := numbering("a", 2)
			step.SkipLimit = "1"
			step.Open = func(ctx context.Context) (func(), error) { return nil, logCurrent(ctx) }
			step.Process = func(_ context.Context, n int) (note, error) {
				return note{fmt.Sprint(p.String("token") == secret)}, map[int]error{2: chunk.Reject(leak)}[n]
			}
			return []tranche.Step{step, tranche.TaskStep{Name: "b", Run: func(context.Context, *sqlx.Tx) error { return leak }}}, nil
		}
		r.fails("step b: xxxxx: ?token=xxxxx")
		assert.Equal(t, []string{"true"}, r.notes(), "the worker has the secret")

		for pending, _, _ := messages.Pending(); pending > 0; pending-- {
			message, err := messages.NextMsgWithContext(t.Context())
			require.NoError(t, err)
			seen.add("%s %s", message.Subject, message.Data)
		}
		everything := strings.Join(append(seen.all(), r.dump()...), "\n")
		for _, evidence := range []string{"tranche.requests.test", "tranche_reject", "batch_job_execution ", "rejected a record"} {
			assert.Contains(t, everything, evidence)
		}
		assert.NotContains(t, everything, "hunter2")
	})
}

// dump returns every row of every table.
func (r rig) dump() (lines []string) {
	tables := `SELECT name FROM sqlite_schema WHERE type = 'table'`
	if r.DB.DriverName() == "postgres" {
		tables = `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`
	}
	read := func(table string) {
		rows, err := r.DB.QueryxContext(r.t.Context(), "SELECT * FROM "+table) //nolint:sqlclosecheck // it does not see through sqlx.Rows
		require.NoError(r.t, err)
		defer rows.Close()
		for rows.Next() {
			values, err := rows.SliceScan()
			require.NoError(r.t, err)
			lines = append(lines, fmt.Sprintf("%s %s", table, values))
		}
		require.NoError(r.t, rows.Err())
	}
	for _, table := range r.query(tables) {
		read(table)
	}
	return lines
}
