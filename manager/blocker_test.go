package manager_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/worker"
)

// holdNumbers locks the rig's table, and returns how the holder is to be named.
func holdNumbers(t *testing.T, r *enginetest.Rig) (named string, release func()) {
	tx, err := r.DB.Pool().BeginTxx(t.Context(), nil)
	require.NoError(t, err)
	_, err = tx.ExecContext(t.Context(), `SET LOCAL application_name = 'report'; LOCK numbers`)
	require.NoError(t, err)
	var pid int
	require.NoError(t, tx.GetContext(t.Context(), &pid, `SELECT pg_backend_pid()`))
	return fmt.Sprintf(`waiting for a lock held by pid %d (application "report", user `, pid), func() { require.NoError(t, tx.Rollback()) }
}

type truncating struct{ enginetest.Writer }

func (truncating) Prepare(ctx context.Context, step *chunk.Control) error {
	_, err := step.Tx.ExecContext(ctx, `TRUNCATE numbers`)
	return err
}

func TestAWaitForALockNamesItsHolder(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]step{"in a chunk": {}, "in Prepare": {Writer: truncating{}}, "in Finish": {Writer: finishing{}}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, job := enginetest.New(t, testbed.Postgres(t)), enginetest.Job(s)
			named, release := holdNumbers(t, r)
			w := r.Serve(worker.Config{}, job)
			enginetest.Await(t, "it is ready", func() bool { return w.Stats().Ready })
			_, err := r.Launch(r.Config(job, tuning{StallTimeout: 4 * time.Second})).Wait()
			require.ErrorContains(t, err, named)
			assert.ErrorContains(t, err, "idle in transaction")

			m := r.Launch(r.Config(job, tuning{StallTimeout: enginetest.Timeout}))
			enginetest.Await(t, "the status names it", func() bool {
				return testbed.Get[bool](t, r.DB, `SELECT count(*) > 0 FROM tranche_execution
					WHERE job_execution_id = 2 AND strpos(progress::jsonb #>> '{steps,0,waiting}', $1) > 0`, named)
			})
			release()
			_, err = m.Wait()
			require.NoError(t, err)
			r.RequireExact(100)
		})
	}
}

type finishing struct{}

func (finishing) Write(context.Context, *chunk.Batch[int]) error { return nil }

func (finishing) Finish(ctx context.Context, step *chunk.Control) error {
	_, err := step.Tx.ExecContext(ctx, `INSERT INTO numbers SELECT generate_series(1, 100)`)
	return err
}
