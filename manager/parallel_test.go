package manager_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker"
)

type numberRow struct{ N int }

// besideAFailure is a job whose step "a" fails while the task first runs beside
// it. After that task, an atomic step fills a table, and another task copies it.
func besideAFailure(reader enginetest.Reader, first func(context.Context, *sqlx.Tx) error, between tranche.Hooks) tranche.Job {
	return tranche.Job{Name: "branches", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.Parallel{
			step{Name: "a", Reader: reader, Writer: enginetest.Writer(nil)},
			tranche.Sequence{
				tranche.TaskStep{Name: "first", Run: first, Hooks: between},
				tranche.ChunkStep[int, numberRow]{
					Name: "stage", Reader: enginetest.Numbers(20), Writer: sink.Table[numberRow]{Name: "published", Atomic: true},
					Process: func(_ context.Context, n int) (numberRow, error) { return numberRow{n}, nil },
				},
				tranche.TaskStep{Name: "copy", Run: func(ctx context.Context, tx *sqlx.Tx) error {
					_, err := tx.ExecContext(ctx, `INSERT INTO numbers SELECT n FROM published`)
					return err
				}},
			},
		}}, nil
	}}
}

var errUnreadable = errors.New("the input is unreadable")

func TestAStepFinishesThoughAnotherCannotBeClosed(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.Postgres(t))
	var fixed atomic.Bool
	failing := func(ctx context.Context, _ *chunk.Feed[int]) error {
		if fixed.Load() {
			return nil
		}
		_, err := r.DB.Pool().ExecContext(ctx, `
			CREATE SEQUENCE refusals;
			CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM nextval('refusals'); RAISE 'stuck'; END $$;
			CREATE TRIGGER refuse BEFORE UPDATE ON tranche_step FOR EACH ROW WHEN (NEW.step_name = 'a') EXECUTE FUNCTION refuse()`)
		return errors.Join(errUnreadable, err)
	}
	afterTheRefusal := tranche.Hooks{Before: func(ctx context.Context) error {
		for refused := false; !refused && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			_ = r.DB.Pool().GetContext(ctx, &refused, `SELECT is_called FROM refusals`) // it is not there at first
		}
		return nil
	}}
	job := besideAFailure(failing, func(context.Context, *sqlx.Tx) error { return nil }, afterTheRefusal)

	_, err := r.Run(job, tuning{})
	require.ErrorContains(t, err, "the step could not be closed")
	assert.Len(t, r.Written(), 20, "the last task must have seen the published rows")

	fixed.Store(true)
	testbed.Exec(t, r.DB, `DROP FUNCTION refuse CASCADE`)
	_, err = r.Run(job, tuning{})
	require.NoError(t, err)
	r.RequireExact(20)
}

func TestOnSQLiteAFailedStepWaitsForATaskToClose(t *testing.T) {
	t.Parallel()
	r := enginetest.New(t, testbed.SQLite(t))
	reading, inTask, waiting := make(chan struct{}), make(chan struct{}), make(chan struct{})
	job := besideAFailure(
		func(context.Context, *chunk.Feed[int]) error { close(reading); <-inTask; return errUnreadable },
		func(ctx context.Context, _ *sqlx.Tx) error {
			close(inTask)
			select {
			case <-waiting:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		},
		tranche.Hooks{Before: func(context.Context) error { <-reading; return nil }})
	// A step that gave up at the shutdown timeout would leave the task to time out.
	limits := tuning{ShutdownTimeout: time.Second, TaskTimeout: enginetest.Timeout / 3}
	config, noticed := r.Config(job, limits), sync.OnceFunc(func() { close(waiting) })
	config.Logger = slog.New(slog.NewTextHandler(logWatcher(func(line string) {
		if strings.Contains(line, "another step holds the database") {
			noticed()
		}
	}), nil))
	r.Serve(worker.Config{}, job)

	_, err := r.Launch(config).Wait()
	require.ErrorIs(t, err, errUnreadable)
	r.RequireExact(20)
	assert.Equal(t, []string{"FAILED"}, testbed.Query[string](t, r.DB, `SELECT status FROM batch_job_execution`))
}
