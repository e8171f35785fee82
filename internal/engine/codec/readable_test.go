package codec

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readable[T any](t *testing.T, item T) string {
	c, err := New[T]()
	require.NoError(t, err)
	var encoded bytes.Buffer
	require.NoError(t, c.Encode(&encoded, &item))
	return string(Readable(encoded.Bytes()))
}

func TestReadable(t *testing.T) {
	type order struct {
		ID    uint64 `json:"id"`
		At    time.Time
		Parts map[int][]float64
	}
	assert.Equal(t, `{"At":"2026-01-31T00:00:00Z","Parts":{"1":[0.5,"NaN"]},"id":18446744073709551615}`, //nolint:testifylint // JSONEq would round the id
		readable(t, order{math.MaxUint64, time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC), map[int][]float64{1: {0.5, math.NaN()}}}))
	assert.Equal(t, "a\tb\xff", readable(t, []byte("a\tb\xff")))
}
