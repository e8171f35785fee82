// Package conformance holds the tests that every reader and writer must pass.
package conformance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// Reader is a reader with a few records, and what they must be.
type Reader[T any] struct {
	// New returns the reader for one launch.
	New func() chunk.Reader[T]
	// Show gives an item as it is in Want.
	Show func(T) string
	// Want is the records in order. They may repeat.
	Want []string
}

// Test runs the reader under a real manager and worker, on the database at url.
// It interrupts a job at each record in each way, resumes it with another chunk
// size, and checks that every record was written once.
func (r Reader[T]) Test(t *testing.T, url string) {
	require.NotEmpty(t, r.Want)
	conn, err := nats.Connect(testbed.NATS(t))
	require.NoError(t, err)
	defer conn.Close()
	repo, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
	require.NoError(t, err)
	defer repo.Close()
	b := &readerBed[T]{Reader: r, db: testbed.Open(t, url), repo: repo, conn: conn}
	testbed.Exec(t, b.db, "CREATE TABLE seen (instance integer, position integer, item text)")

	b.resume(t, 0)
	require.Equal(t, r.Want, b.seen(t), "in one chunk, the order is the input's")
	for at, record := range r.Want {
		for _, how := range []mishap{fail, cancel} {
			b.instance++
			_, err := b.launch(t, 1+at%3, record, how)
			require.Error(t, err, "%s at record %d", how, at)
			require.NotContains(t, b.seen(t), record)

			b.resume(t, 1+(at+1)%3)
			require.ElementsMatch(t, r.Want, b.seen(t), "%s at record %d", how, at)
		}
	}
}

type mishap string

const (
	// fail lets the other chunks in flight commit, which leaves a gap.
	fail mishap = "failure"
	// cancel ends the manager and the worker in the middle of their work.
	cancel mishap = "cancellation"
)

type readerBed[T any] struct {
	Reader[T]
	db       *sqldb.DB
	repo     *jobrepo.Repo
	conn     *nats.Conn
	instance int
}

func (b *readerBed[T]) seen(t *testing.T) []string {
	return testbed.Query[string](t, b.db, "SELECT item FROM seen WHERE instance = $1 ORDER BY position", b.instance)
}

func (b *readerBed[T]) resume(t *testing.T, chunkSize int) {
	result, err := b.launch(t, chunkSize, "", "")
	require.NoError(t, err)
	require.EqualValues(t, len(b.Want), result.Read)
	require.EqualValues(t, len(b.Want), result.Written)
}

func (b *readerBed[T]) launch(t *testing.T, chunkSize int, trap string, how mishap) (manager.Result, error) {
	ctx, end := context.WithCancel(t.Context())
	defer end()
	step := tranche.ChunkStep[T, string]{
		Name: "read", Reader: b.New(), Writer: seenWriter(b.instance),
		Process: func(ctx context.Context, item T) (string, error) {
			shown := b.Show(item)
			switch {
			case shown == trap && how == fail:
				return "", errors.New("trapped")
			case shown == trap && how == cancel:
				end()
				<-ctx.Done()
				return "", ctx.Err()
			}
			return shown, nil
		},
	}
	job := tranche.Job{
		Name: "conformance", Params: []tranche.Param{{Name: "instance"}},
		Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil },
	}
	// Its own namespace spares each launch the chunks that the last one left.
	namespace, quiet := fmt.Sprintf("n%d%s", b.instance, how), slog.New(slog.DiscardHandler)
	w, err := worker.New(worker.Config{Repo: b.repo, NATS: b.conn, Namespace: namespace, Logger: quiet, Jobs: []tranche.Job{job}})
	require.NoError(t, err)
	m, err := manager.New(manager.Config{
		Repo: b.repo, NATS: b.conn, Namespace: namespace, Logger: quiet, Job: job,
		Params: map[string]string{"instance": strconv.Itoa(b.instance)}, Tuning: manager.Tuning{ChunkSize: chunkSize},
	})
	require.NoError(t, err)

	served := make(chan error, 1)
	go func() { served <- w.Run(ctx) }()
	result, err := m.Run(ctx)
	end()
	assert.NoError(t, <-served)
	return result, err
}

// seenWriter writes to a table with no key, so that a repeat shows.
type seenWriter int

func (instance seenWriter) Write(ctx context.Context, batch *chunk.Batch[string]) error {
	for i, item := range batch.Items {
		if _, err := batch.Tx.ExecContext(ctx, "INSERT INTO seen VALUES ($1, $2, $3)", int(instance), batch.Position(i), item); err != nil {
			return err
		}
	}
	return nil
}
