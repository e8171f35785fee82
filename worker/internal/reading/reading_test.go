package reading

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/worker/internal/attempt"
)

type pair struct{ A, B int }

func TestNoPartOfACountedPartitionIsGivenUnlessAllHasItsDigest(t *testing.T) {
	const header, records = "a,b\n", "1,2\n3,4\n"
	path := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, os.WriteFile(path, []byte(header+records), 0o600))
	in, err := input.Open(t.Context(), format.Options{Path: path}, nil)
	require.NoError(t, err)
	defer in.Close()
	var step chunkstep.Step
	require.NoError(t, chunkstep.Typed[pair, pair]{Reader: source.CSV[pair]{Path: path}, Writer: sink.Table[pair]{}}.Fill(&step))
	firstPart := func(told ...string) (checkpoint.Span, error) {
		whole := attempt.Chunk{Header: chunk.Header{Source: path, Format: in.Layout().JSON()}}
		for _, record := range told {
			whole.Span.Count, whole.Span.Digest = whole.Span.Count+1, whole.Span.Digest.Append(xxh3.HashString(record))
		}
		reference := fmt.Appendf(nil, `{"offset":%d,"hash":%d}`, len(header), xxh3.HashString(records))
		whole.Section = ledger.SectionID(whole.Header)
		whole.Partition = &partition.Partition{Reference: reference, Records: whole.Span.Count, Bytes: int64(len(records)), FirstLine: 2}
		reader := Step{Input: step.Input, Timeout: time.Minute}.New(t.Context(), whole)
		defer reader.Reset()
		part, err := reader.Part(t.Context(), ledger.Mark{}, 1)
		return part.Span, err
	}

	span, err := firstPart("1,2", "3,4")
	require.NoError(t, err)
	assert.Equal(t, checkpoint.Span{Count: 1, Digest: checkpoint.Digest(0).Append(xxh3.HashString("1,2"))}, span)
	for _, told := range [][]string{{"1,2", "3,5"}, {"1,2"}, {"1,2", "3,4", "5,6"}} {
		_, err := firstPart(told...)
		assert.ErrorIs(t, err, partition.ErrUnreachable, told)
	}
}
