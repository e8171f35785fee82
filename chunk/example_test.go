package chunk_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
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

type sale struct{ Amount int64 }

// salesFiles makes a partition of each file. Read and Decode are those of source.CSV.
type salesFiles struct{ source.CSV[sale] }

func (f salesFiles) Partitions(context.Context) ([]string, error) {
	names, err := filepath.Glob(f.Path)
	if err == nil && len(names) == 0 { // no partitions would be an input with no records
		err = fmt.Errorf("no file matches %s", f.Path)
	}
	return names, err
}

func (f salesFiles) ReadPartition(ctx context.Context, name string, feed *chunk.Feed[sale]) error {
	f.Path = name
	return f.Read(ctx, feed)
}

// The manager lists the files, and each is read by a worker.
func ExamplePartitioner() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a temporary folder
	for name, text := range map[string]string{"north.csv": "shop,amount\nOslo,1\nTurku,20\n", "south.csv": "shop,amount\nBari,300\n"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			log.Panic(err)
		}
	}

	job := tranche.Job{Name: "sales", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{
			tranche.ChunkStep[sale, sale]{
				Name:   "import",
				Reader: salesFiles{source.CSV[sale]{Path: filepath.Join(folder, "*.csv")}},
				Writer: sink.Table[sale]{Name: "sales"},
			},
			tranche.TaskStep{Name: "print", Run: func(ctx context.Context, tx *sqlx.Tx) error {
				var sum int64
				err := tx.GetContext(ctx, &sum, `SELECT sum(amount) FROM sales`)
				fmt.Println(sum)
				return err
			}},
		}, nil
	}}
	app := cli.App{Jobs: []tranche.Job{job}, Stdout: io.Discard}
	app.Run(context.Background(), []string{"run", "sales", "--workers-read", "--db", filepath.Join(folder, "sales.db")})
	// Output: 321
}

// run runs a job of one step, and prints its counts.
func run[In, Out any](step tranche.ChunkStep[In, Out]) {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a temporary folder
	step.Hooks.After = func(_ context.Context, o tranche.Outcome) { fmt.Println(o.Written, "written,", o.Rejected, "rejected") }
	job := tranche.Job{Name: "example", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
	cli.App{Jobs: []tranche.Job{job}, Stdout: io.Discard}.Run(context.Background(), []string{"run", "example", "--db", filepath.Join(folder, "example.db")})
}

type price struct{ Article, Cents int }

// lookUpPrices stands for a service that takes up to 100 articles at once.
func lookUpPrices(ctx context.Context, articles []int) (map[int]int, error) {
	fmt.Println("looking up", len(articles))
	cents := map[int]int{}
	for _, article := range articles {
		if article%50 != 0 {
			cents[article] = 99
		}
	}
	return cents, ctx.Err()
}

// One call serves a chunk, however many of its records are bad.
func ExampleResult() {
	run(tranche.ChunkStep[int, price]{
		Name: "price", Reader: countdown{300}, Writer: sink.Table[price]{Name: "price"}, SkipLimit: "10",
		ChunkSize: 100,
		Rate:      2000,
		ProcessBatch: func(ctx context.Context, articles []int) ([]chunk.Result[price], error) {
			cents, err := lookUpPrices(ctx, articles)
			if err != nil {
				return nil, chunk.Retry(err)
			}
			results := make([]chunk.Result[price], len(articles))
			for i, article := range articles {
				if amount, found := cents[article]; found {
					results[i].Item = price{article, amount}
				} else {
					results[i].Err = chunk.Reject(errors.New("it has no price"))
				}
			}
			return results, nil
		},
	})
	// Output:
	// looking up 100
	// looking up 100
	// looking up 100
	// 294 written, 6 rejected
}

// A writer that says how far it has got is not sent those items again.
func ExampleRejectItem() {
	errNoAccount := errors.New("there is no such account")
	send := func(_ context.Context, _ string, n int) error {
		if fmt.Println("sending", n); n == 2 {
			return errNoAccount
		}
		return nil
	}
	run(tranche.ChunkStep[int, int]{
		Name: "notify", Reader: countdown{3}, SkipLimit: "1",
		Writer: sink.Call[int](func(ctx context.Context, batch *chunk.Batch[int]) error {
			for i, account := range batch.Items {
				if err := send(ctx, batch.Key(i), account); errors.Is(err, errNoAccount) {
					batch.Settled = i + 1
					return chunk.RejectItem(i, err)
				} else if err != nil {
					batch.Settled = i // this one is neither written nor rejected
					return chunk.Retry(err)
				}
			}
			return nil
		}),
	})
	// Output:
	// sending 3
	// sending 2
	// sending 1
	// 2 written, 1 rejected
}
