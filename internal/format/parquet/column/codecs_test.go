package column

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	spec "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
)

func TestTheOlderLZ4IsReadWithOrWithoutHadoopsFrames(t *testing.T) {
	plain := bytes.Repeat([]byte("a page "), 40)
	block := make([]byte, lz4.CompressBlockBound(len(plain)))
	n, err := lz4.CompressBlock(plain, block, nil)
	require.NoError(t, err)
	frame := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(len(plain))), uint32(n)), block[:n]...)
	for copies, stored := range [][]byte{block[:n], slices.Concat(frame, frame)} {
		want := bytes.Repeat(plain, copies+1)
		got, err := decompress(spec.Lz4, new([]byte), stored, len(want))
		require.NoError(t, err)
		require.Equal(t, want, got)
		_, err = decompress(spec.Lz4, new([]byte), stored[:len(stored)-1], len(want))
		require.ErrorIs(t, err, ErrDamaged)
	}
}
