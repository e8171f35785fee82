package integration

import (
	"context"
	"errors"
	"math"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// This file is a user's program, on the public API, with a gate at each point
// where a test may want something to go wrong.

const envJobVersion = "JOB_VERSION"

type record = exact.Record

// Names that the processor does not let through.
const (
	unwanted = "unwanted"
	invalid  = "invalid"
)

func recordsJob() tranche.Job {
	return tranche.Job{
		Name: "records", Version: os.Getenv(envJobVersion),
		Params: []tranche.Param{
			{Name: "file", Type: tranche.Path, Default: inputFile},
			{Name: "table", Default: "records"},
			{Name: "day", Type: tranche.Date},
			{Name: "cutoff", Type: tranche.Time},
			{Name: "truncate", Type: tranche.Bool, Role: tranche.Shaping},
		},
		OnPanic: func(ctx context.Context, _ error) tranche.Recovery {
			tranche.Stop(ctx)
			_ = pass(ctx, atPanicHandler, 0)
			return tranche.CarryOn
		},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			table := sink.Table[record]{Name: p.String("table")}
			if p.Bool("truncate") {
				table.Mode = sink.Truncate
			}
			return []tranche.Step{tranche.ChunkStep[record, record]{
				Name: "import", ChunkSize: 10,
				Reader: gatedReader{source.CSV[record]{Path: p.String("file")}}, Process: vet, Writer: gatedWriter{table},
				ChunkHooks: tranche.ChunkHooks{After: func(ctx context.Context, c tranche.Chunk) { _ = pass(ctx, afterCommit, c.Position+1) }},
			}}, nil
		},
	}
}

func vet(ctx context.Context, r record) (record, error) {
	switch r.Name {
	case unwanted:
		return r, chunk.ErrFilter
	case invalid:
		return r, chunk.Reject(errors.New("the name is invalid"))
	}
	return r, pass(ctx, atProcess, r.ID)
}

type gatedReader struct{ source.CSV[record] }

func (g gatedReader) Read(ctx context.Context, feed *chunk.Feed[record]) error {
	if err := g.CSV.Read(ctx, feed); err != nil {
		return err
	}
	return pass(ctx, atEndOfInput, 0)
}

type gatedWriter struct{ sink.Table[record] }

func (g gatedWriter) Write(ctx context.Context, batch *chunk.Batch[record]) error {
	err := g.Table.Write(ctx, batch)
	for i := 0; i < len(batch.Items) && err == nil; i++ {
		err = pass(ctx, afterWrite, batch.Items[i].ID)
	}
	return err
}

func (g gatedWriter) Prepare(ctx context.Context, step *chunk.Control) error {
	if err := g.Table.Prepare(ctx, step); err != nil {
		return err
	}
	return pass(ctx, afterPrepare, 0)
}

func (g gatedWriter) Finish(ctx context.Context, step *chunk.Control) error {
	if err := pass(ctx, atFinish, 0); err != nil {
		return err
	}
	return g.Table.Finish(ctx, step)
}

// The flood is about 25 MB that take no time to read, and 1 ms for every four
// records to process.
const (
	floodRecords = 6000
	floodPadding = 4 << 10
)

type padded struct {
	Record  record
	Padding string
}

func floodJob() tranche.Job {
	step := tranche.ChunkStep[padded, record]{
		Name: "import", ChunkSize: 50, Reader: source.Func[padded](flood), Writer: sink.Table[record]{Name: "records"},
		Process: func(_ context.Context, p padded) (record, error) {
			if p.Record.ID%4 == 0 {
				time.Sleep(time.Millisecond)
			}
			return p.Record, nil
		},
	}
	return tranche.Job{Name: "flood", Steps: func(tranche.Params) ([]tranche.Step, error) { return []tranche.Step{step}, nil }}
}

// retainedBytes is the least of several looks, as one collection leaves what is pooled, and
// whatever other goroutines allocate while it runs.
func retainedBytes() int64 {
	least := int64(math.MaxInt64)
	for range 5 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		least = min(least, int64(memory.HeapAlloc))
	}
	return least
}

func flood(ctx context.Context, emit func(padded) error) error {
	padding := strings.Repeat("x", floodPadding)
	for i, r := range exact.Numbered(floodRecords) {
		if i%1000 == 0 {
			_ = pass(ctx, heapBytes, retainedBytes())
		}
		if err := emit(padded{r, padding}); err != nil {
			return err
		}
	}
	return nil
}
