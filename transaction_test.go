package tranche_test

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
)

// committer calls Commit at the place that it is told, and ignores the error.
type committer struct{ place *atomic.Value }

func (c committer) at(ctx context.Context, tx *sqlx.Tx, place string, text any) error {
	err := addNote(ctx, tx, text)
	if c.place.Load() == place {
		_ = tx.Commit()
		return nil
	}
	return err
}

func (c committer) Prepare(ctx context.Context, step *chunk.Control) error {
	return c.at(ctx, step.Tx, "prepare", "prepare")
}

func (c committer) Write(ctx context.Context, batch *chunk.Batch[int]) error {
	for _, n := range batch.Items {
		if err := c.at(ctx, batch.Tx, "write", n); err != nil {
			return err
		}
	}
	return nil
}

func (c committer) Finish(ctx context.Context, step *chunk.Control) error {
	return c.at(ctx, step.Tx, "finish", "finish")
}

func (c committer) lookUp(ctx context.Context, n int) (int, error) {
	if c.place.Load() != "lookup" {
		return n, nil
	}
	return n, tranche.Lookup(ctx, func(tx *sqlx.Tx) error { return c.at(ctx, tx, "lookup", "lookup") })
}

func TestCommitByTheJobFailsItAndTheRestartIsExact(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r rig) {
		c := committer{new(atomic.Value)}
		r.Launch.Job = jobOf(
			tranche.ChunkStep[int, int]{Name: "load", Reader: upTo(3), Process: c.lookUp, Writer: c},
			tranche.TaskStep{Name: "task", Run: func(ctx context.Context, tx *sqlx.Tx) error { return c.at(ctx, tx, "task", "task") }},
		)
		for _, stage := range []struct {
			place string
			notes []string
		}{
			{"prepare", nil},
			{"lookup", []string{"prepare"}},
			{"write", []string{"prepare"}},
			{"finish", []string{"1", "2", "3", "prepare"}},
			{"task", []string{"1", "2", "3", "finish", "prepare"}},
		} {
			c.place.Store(stage.place)
			r.fails("called Tx.Commit")
			assert.Equal(t, stage.notes, r.notes(), stage.place)
		}
		c.place.Store("nowhere")
		r.completes()
		assert.Equal(t, []string{"1", "2", "3", "finish", "prepare", "task"}, r.notes())
		assert.Equal(t, []string{"3"}, r.query(`SELECT sum(write_count) FROM batch_step_execution WHERE step_name = 'load'`))
	})
}
