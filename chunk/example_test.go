package chunk_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
)

// countdown is a reader. It keeps no position: it emits all, every time.
type countdown struct{ from int }

func (c countdown) Read(_ context.Context, feed *chunk.Feed[int]) error {
	for n := c.from; n > 0; n-- {
		if err := feed.Item(n); err != nil {
			return err
		}
	}
	return nil
}

const total = chunk.Value[int]("total")

// summing is a writer with two of the optional methods.
type summing struct{}

func (summing) Prepare(ctx context.Context, step *chunk.Control) error {
	_, err := step.Tx.ExecContext(ctx, `CREATE TABLE term (n integer)`)
	return err
}

func (summing) Write(ctx context.Context, batch *chunk.Batch[int]) error {
	for _, n := range batch.Items {
		if _, err := batch.Tx.ExecContext(ctx, `INSERT INTO term VALUES ($1)`, n); err != nil {
			return err
		}
	}
	return nil
}

func (summing) Finish(ctx context.Context, step *chunk.Control) error {
	var sum int
	if err := step.Tx.GetContext(ctx, &sum, `SELECT coalesce(sum(n), 0) FROM term`); err != nil {
		return err
	}
	return total.Set(ctx, sum)
}

// A reader and a writer of one's own, and a value that a later step gets.
func Example() {
	job := tranche.Job{Name: "sum", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{
			tranche.ChunkStep[int, int]{Name: "add", Reader: countdown{100}, Writer: summing{}, ChunkSize: 10},
			tranche.TaskStep{Name: "print", Run: func(ctx context.Context, _ *sqlx.Tx) error {
				fmt.Println(total.Get(ctx))
				return nil
			}},
		}, nil
	}}

	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a temporary folder
	cli.App{Jobs: []tranche.Job{job}, Stdout: io.Discard}.Run(context.Background(), []string{"run", "sum", "--db", filepath.Join(folder, "sum.db")})
	// Output: 5050 true
}
