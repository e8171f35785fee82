package reading

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	library "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/ext/parquet"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/cutter"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/worker/internal/attempt"
)

// outlet stands for a manager, and keeps the last partition.
type outlet struct {
	partition.FileOutlet
	attempt.Chunk
}

func (*outlet) TakesPartitions() (bool, error) { return true, nil }
func (*outlet) Surveyor() *partition.Surveyor  { return nil }

func (o *outlet) Partition(p partition.Partition) error {
	o.Head.Partition, o.Span.Count, o.Section = &p, p.Records, ledger.SectionID(o.Header)
	return nil
}

func TestAPinnedPartitionGoesOnFromTheMarkWhileItsBytesStay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.parquet")
	require.NoError(t, library.WriteFile(path, []pair{{1, 2}, {3, 4}, {5, 6}}))
	source, manager := parquet.Reader[pair]{Path: path}, new(outlet)
	ctx := jobctx.With(t.Context(), jobctx.Scope{Reader: &jobctx.ReaderLink{Outlet: manager, Access: partition.Granted}})
	require.NoError(t, source.Read(ctx, &chunk.Feed[pair]{Header: func(h chunk.Header) error { manager.Header = h; return nil }}))
	var step chunkstep.Step
	require.NoError(t, chunkstep.Typed[pair, pair]{Reader: source, Writer: sink.Table[pair]{}}.Fill(&step))
	partAt := func(ctx context.Context, position int64) (attempt.Chunk, error) {
		reader := Step{Input: step.Input, Timeout: time.Minute}.New(ctx, manager.Chunk)
		defer reader.Reset()
		return reader.Part(ctx, ledger.Mark{Position: position}, 1)
	}

	for position, record := range []string{"1\t2", "3\t4", "5\t6"} {
		part, err := partAt(t.Context(), int64(position))
		require.NoError(t, err)
		require.EqualValues(t, position+1, part.Span.End())
		require.Equal(t, checkpoint.Digest(0).Append(cutter.HasherFor(manager.Header).Hash([]byte(record))), part.Span.Digest)
	}
	overstated := *manager.Head.Partition
	overstated.Records++
	told := manager.Head
	manager.Head.Partition, manager.Span.Count = &overstated, overstated.Records
	_, err := partAt(t.Context(), 2)
	require.ErrorIs(t, err, partition.ErrUnreachable)

	manager.Head = told
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	_, err = partAt(t.Context(), 0)
	require.ErrorIs(t, err, partition.ErrUnreachable)
}
