package chunkstep

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLoansDoNotOverlapUntilAReset(t *testing.T) {
	var a Arena
	var loans [][]byte
	for i := range 2 * maxBlocks {
		size := []int{1, blockSize, blockSize + 1}[i%3]
		loan := a.Take(size)
		require.Empty(t, loan)
		require.GreaterOrEqual(t, cap(loan), size)
		loans = append(loans, append(loan, bytes.Repeat([]byte{byte(i)}, cap(loan))...))
	}
	for i, loan := range loans {
		require.Equal(t, len(loan), bytes.Count(loan, []byte{byte(i)}))
	}
	require.Len(t, a.blocks, maxBlocks)
	a.Reset()
	require.Same(t, &loans[0][0], &a.Take(1)[:1][0])
}
