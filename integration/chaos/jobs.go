package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	_ "github.com/tranche/tranche/ext/parquet"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// envAsTranche makes this program the one under test.
const envAsTranche = "CHAOS_AS_TRANCHE"

// runTrancheIfAsked does not return in a manager or a worker.
func runTrancheIfAsked() {
	if os.Getenv(envAsTranche) != "" {
		cli.Main(all()...)
	}
}

// all are those of the stock binary, and three that a user might write.
func all() []tranche.Job {
	return append(jobs.Jobs(), newJob("steps", stepsInOrder), newJob("parallel", stepsInParallel), newJob("partitions", stepOfPartitions))
}

func newJob(name string, steps func(roundName) []tranche.Step) tranche.Job {
	return tranche.Job{
		Name: name, Params: []tranche.Param{{Name: "round", Required: true}},
		Steps: func(p tranche.Params) ([]tranche.Step, error) { return steps(roundName(p.String("round"))), nil },
	}
}

// rowCount is what the last counting task found.
const rowCount = chunk.Value[int64]("rows")

// stepsInOrder takes its Else only if an outcome or a value was lost in a restart.
func stepsInOrder(r roundName) []tranche.Step {
	return []tranche.Step{
		countStep(r, "begin", "imported"),
		importStep(r, "import", sink.Table[record]{Name: r.table("imported")}),
		countStep(r, "count", "imported"),
		tranche.If{
			Cond: func(ctx context.Context, earlier map[string]tranche.Outcome) (bool, error) {
				rows, _ := rowCount.Get(ctx)
				return rows == earlier["import"].Written, nil
			},
			Then: deriveStep(r, "imported"),
			Else: countStep(r, "mismatch", "imported"),
		},
		countStep(r, "end", "derived"),
	}
}

func stepsInParallel(r roundName) []tranche.Step {
	return []tranche.Step{
		tranche.Parallel{
			tranche.Sequence{
				importStep(r, "replace", sink.Table[record]{Name: r.table("replaced"), Mode: sink.Truncate, Atomic: true}),
				deriveStep(r, "replaced"),
			},
			importStep(r, "import", sink.Table[record]{Name: r.table("imported")}),
		},
		countStep(r, "end", "derived"),
	}
}

func stepOfPartitions(r roundName) []tranche.Step {
	step := importStep(r, "import", sink.Table[record]{Name: r.table("imported")})
	step.Reader = dealt{source.CSV[record]{Path: r.file()}}
	return []tranche.Step{step}
}

// dealt is a chunk.Partitioner that deals a file's lines out by their last digit. One
// partition gets none.
type dealt struct{ source.CSV[record] }

func (dealt) Partitions(context.Context) ([]string, error) {
	return []string{"0123", "4", "none", "5", "6", "789"}, nil
}

func (d dealt) ReadPartition(ctx context.Context, digits string, feed *chunk.Feed[record]) error {
	hand := *feed
	hand.Raw = func(r chunk.Record) error {
		if !strings.ContainsRune(digits, '0'+rune(r.Line%10)) {
			return nil
		}
		return feed.Raw(r)
	}
	return d.Read(ctx, &hand)
}

// countStep adds a table's size to the journal, so a task that ran twice or out
// of turn shows.
func countStep(r roundName, name, table string) tranche.Step {
	return tranche.TaskStep{Name: name, Run: func(ctx context.Context, tx *sqlx.Tx) error {
		var rows int64
		err := tx.GetContext(ctx, &rows, `INSERT INTO `+r.table("journal")+` SELECT count(*), $1::text FROM `+r.table(table)+` RETURNING id`, name)
		if err != nil {
			return err
		}
		return rowCount.Set(ctx, rows)
	}}
}

func importStep(r roundName, name string, to sink.Table[record]) tranche.ChunkStep[record, record] {
	return tranche.ChunkStep[record, record]{
		Name: name, Reader: source.CSV[record]{Path: r.file()}, Writer: to,
		Process: func(_ context.Context, in record) (record, error) {
			switch in.Name {
			case unwanted:
				return in, chunk.ErrFilter
			case invalid:
				return in, chunk.Reject(errors.New("the name is invalid"))
			}
			return in, nil
		},
	}
}

func deriveStep(r roundName, from string) tranche.Step {
	return tranche.ChunkStep[record, record]{
		Name: "derive", Reader: source.Query[record]{Table: r.table(from), Key: []string{"id"}}, Writer: sink.Table[record]{Name: r.table("derived")},
		Process: func(_ context.Context, in record) (record, error) { return record{ID: -in.ID, Name: in.Name}, nil },
	}
}
