package tranche_test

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

// run stands for a program with cli.Main(job), started once for each list of
// arguments, on one new database.
func run(job tranche.Job, launches ...[]string) {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a temporary folder
	app := cli.App{Jobs: []tranche.Job{job}, Stdout: io.Discard, Stderr: io.Discard}
	for _, args := range launches {
		args = append([]string{"run", job.Name, "--db", filepath.Join(folder, "tranche.db")}, args...)
		fmt.Println("exit code", app.Run(context.Background(), args))
	}
}

// say is a task that prints its name.
func say(name string) tranche.TaskStep {
	return tranche.TaskStep{Name: name, Run: func(context.Context, *sqlx.Tx) error {
		fmt.Println(name)
		return nil
	}}
}

// A job and its identifying parameters make an instance, which completes once.
func ExampleJob() {
	job := tranche.Job{
		Name:   "report",
		Params: []tranche.Param{{Name: "day", Type: tranche.Date, Required: true}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			return []tranche.Step{say(p.Time("day").Format("report for Monday"))}, nil
		},
	}
	run(job, []string{"day=2026-01-30"}, []string{"day=2026-01-30"}, []string{"day=2026-01-31"})
	// Output:
	// report for Friday
	// exit code 0
	// exit code 6
	// report for Saturday
	// exit code 0
}

func ExampleChunkStep() {
	type Square struct{ Root, Area int64 }
	step := tranche.ChunkStep[source.FakeRow, Square]{
		Name:   "square",
		Reader: source.Fake{Rows: 100},
		Process: func(_ context.Context, row source.FakeRow) (Square, error) {
			switch {
			case row.ID%10 == 0:
				return Square{}, chunk.ErrFilter
			case row.ID == 13:
				return Square{}, chunk.Reject(errors.New("unlucky"))
			}
			return Square{row.ID, row.ID * row.ID}, nil
		},
		Writer:    sink.Table[Square]{Name: "square"},
		SkipLimit: "5",
		Hooks: tranche.Hooks{After: func(_ context.Context, o tranche.Outcome) {
			fmt.Println(o.Written, "written,", o.Filtered, "filtered,", o.Rejected, "rejected")
		}},
	}
	run(tranche.Job{Name: "squares", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}, nil)
	// Output:
	// 89 written, 10 filtered, 1 rejected
	// exit code 0
}

// A task hands a value to a condition, which has no transaction of its own.
func ExampleIf() {
	const overdue = chunk.Value[int]("overdue")
	steps := []tranche.Step{
		tranche.TaskStep{Name: "count", Run: func(ctx context.Context, tx *sqlx.Tx) error {
			var count int
			if err := tx.GetContext(ctx, &count, `SELECT 3`); err != nil {
				return err
			}
			return overdue.Set(ctx, count)
		}},
		tranche.If{
			Cond: func(ctx context.Context, _ map[string]tranche.Outcome) (bool, error) {
				count, _ := overdue.Get(ctx)
				return count > 0, nil
			},
			Then: say("send reminders"),
			Else: say("nothing to do"),
		},
	}
	run(tranche.Job{Name: "dunning", Steps: func(tranche.Params) ([]tranche.Step, error) { return steps, nil }}, nil)
	// Output:
	// send reminders
	// exit code 0
}

// The second launch passes over the step that completed, and needs no alert.
func ExampleOnFailure() {
	steps := []tranche.Step{
		say("prepare"),
		tranche.TaskStep{Name: "upload", Run: func(ctx context.Context, _ *sqlx.Tx) error {
			if tranche.Current(ctx).ID == 1 {
				return errors.New("the server is down")
			}
			fmt.Println("upload")
			return nil
		}},
		tranche.OnFailure{Do: tranche.TaskStep{Name: "alert", Run: func(ctx context.Context, _ *sqlx.Tx) error {
			fmt.Println("alert:", tranche.Current(ctx).Failure)
			return nil
		}}},
	}
	run(tranche.Job{Name: "nightly", Steps: func(tranche.Params) ([]tranche.Step, error) { return steps, nil }}, nil, nil)
	// Output:
	// prepare
	// alert: step upload: the server is down
	// exit code 1
	// upload
	// exit code 0
}

func ExampleParallel() {
	steps := []tranche.Step{
		tranche.Parallel{say("customers"), tranche.Sequence{say("products"), say("prices")}},
		say("orders"),
	}
	run(tranche.Job{Name: "nightly", Steps: func(tranche.Params) ([]tranche.Step, error) { return steps, nil }}, nil)
	// Unordered output:
	// customers
	// products
	// prices
	// orders
	// exit code 0
}

func ExampleChain() {
	positive := func(_ context.Context, cents int) (int, error) {
		if cents <= 0 {
			return 0, chunk.ErrFilter
		}
		return cents, nil
	}
	format := func(_ context.Context, cents int) (string, error) {
		return fmt.Sprintf("%d.%02d", cents/100, cents%100), nil
	}
	process := tranche.Chain(positive, format)

	fmt.Println(process(context.Background(), 1250))
	_, err := process(context.Background(), -1)
	fmt.Println(err)
	// Output:
	// 12.50 <nil>
	// record filtered
}

func ExampleForEach() {
	incoming, _ := os.MkdirTemp("", "incoming")
	defer os.RemoveAll(incoming) //nolint:errcheck // it is temporary
	for _, shop := range []string{"north", "south"} {
		_ = os.WriteFile(filepath.Join(incoming, shop+".csv"), []byte("shop,amount\n"+shop+",12.50\n"), 0o600)
	}
	type Sale struct{ Shop, Amount string }
	files := tranche.ForEach{
		Name: "files",
		List: func(context.Context) ([]string, error) { return filepath.Glob(filepath.Join(incoming, "*.csv")) },
		Do: func(path string) tranche.Step {
			return tranche.ChunkStep[Sale, Sale]{Name: "import", Reader: source.CSV[Sale]{Path: path}, Writer: sink.Table[Sale]{Name: "sales"}}
		},
	}
	report := tranche.TaskStep{Name: "report", Run: func(ctx context.Context, _ *sqlx.Tx) error {
		fmt.Println(tranche.Current(ctx).Earlier["files"].Written, "sales")
		return nil
	}}
	run(tranche.Job{Name: "sales", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{files, report}, nil }}, nil)
	// Output:
	// 2 sales
	// exit code 0
}
