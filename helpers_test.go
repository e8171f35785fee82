package tranche_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/tranchetest"
)

// rig runs jobs that write to the table note.
type rig struct {
	*tranchetest.Rig
	t   *testing.T
	url string
}

func onEachDatabase(t *testing.T, test func(t *testing.T, r rig)) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		r := rig{tranchetest.New(t, tranchetest.Config{Database: func(testing.TB) string { return url }}), t, url}
		r.DB.MustExecContext(t.Context(), `CREATE TABLE note (text text NOT NULL CHECK (text <> 'unwritable'))`)
		test(t, r)
	})
}

func jobOf(steps ...tranche.Step) tranche.Job {
	return tranche.Job{Name: "test", Steps: func(tranche.Params) ([]tranche.Step, error) { return steps, nil }}
}

func (r rig) completes() manager.Result {
	r.t.Helper()
	result, err := r.Run(r.t.Context())
	require.NoError(r.t, err)
	return result
}

func (r rig) fails(cause string, kinds ...error) {
	r.t.Helper()
	_, err := r.Run(r.t.Context())
	require.ErrorContains(r.t, err, cause)
	for _, kind := range kinds {
		require.ErrorIs(r.t, err, kind)
	}
}

func (r rig) query(query string) (rows []string) {
	r.t.Helper()
	require.NoError(r.t, r.DB.SelectContext(r.t.Context(), &rows, query))
	return rows
}

// notes returns what has been committed, sorted.
func (r rig) notes() []string {
	r.t.Helper()
	return slices.Sorted(slices.Values(r.query(`SELECT text FROM note`)))
}

// steps lists the step executions as "execution name status".
func (r rig) steps() []string {
	r.t.Helper()
	return r.query(`SELECT job_execution_id || ' ' || step_name || ' ' || status FROM batch_step_execution ORDER BY job_execution_id, step_name`)
}

type note struct {
	Text string `db:"text"`
}

func addNote(ctx context.Context, tx *sqlx.Tx, parts ...any) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO note VALUES ($1)`, fmt.Sprint(parts...))
	return err
}

// noting is a task that notes its name.
func noting(name string) tranche.TaskStep { return failing(name, 0) }

var errBroken = errors.New("broken")

// failing is a task that notes its name and then fails, the first few times.
func failing(name string, times int64) tranche.TaskStep {
	var calls atomic.Int64
	return tranche.TaskStep{Name: name, Run: func(ctx context.Context, tx *sqlx.Tx) error {
		if err := addNote(ctx, tx, name); err != nil || calls.Add(1) > times {
			return err
		}
		return errBroken
	}}
}

func upTo(last int) source.Func[int] {
	return func(_ context.Context, emit func(int) error) error {
		for n := 1; n <= last; n++ {
			if err := emit(n); err != nil {
				return err
			}
		}
		return nil
	}
}

// numbering is a chunk step that notes its name with each number from 1 to last.
func numbering(name string, last int) tranche.ChunkStep[int, note] {
	return tranche.ChunkStep[int, note]{
		Name: name, Reader: upTo(last), ChunkSize: 2, Writer: sink.Table[note]{Name: "note"},
		Process: func(_ context.Context, n int) (note, error) { return note{fmt.Sprint(name, n)}, nil },
	}
}

// journal keeps what happened in memory, whether or not it was committed.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

func (j *journal) Write(p []byte) (int, error) {
	j.add("%s", p)
	return len(p), nil
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

func await[T any](ctx context.Context, signal <-chan T) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
