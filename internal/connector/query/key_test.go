package query

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func sampleValues() []any {
	return []any{int64(math.MinInt64), uint64(math.MaxUint64), 0.1, true, "", "a\xff", []byte{}, []byte{0}, time.Date(2026, 1, 31, 0, 0, 0, 1, time.UTC)}
}

func TestKeysRoundTrip(t *testing.T) {
	key, err := encodeKey(sampleValues())
	require.NoError(t, err)
	values, err := parseKey(key)
	require.NoError(t, err)
	require.Equal(t, sampleValues(), values)
	_, err = parseKey(key[:len(key)-1])
	require.ErrorIs(t, err, errDamagedKey)
}

func TestStoredKeysStayReadable(t *testing.T) {
	values, err := parseKey([]byte("i\x08\x00\x00\x00\x00\x00\x00\x00\x07s\x02ab"))
	require.NoError(t, err)
	require.Equal(t, []any{int64(7), "ab"}, values)
}

func FuzzParseKey(f *testing.F) {
	for _, value := range sampleValues() {
		key, err := encodeKey([]any{value, "x"})
		require.NoError(f, err)
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key []byte) {
		values, err := parseKey(key)
		if err != nil {
			return
		}
		canonical, err := encodeKey(values)
		if err != nil {
			return // a time zone that Go reads but will not write
		}
		again, err := parseKey(canonical)
		require.NoError(t, err)
		require.Len(t, again, len(values))
		for i, value := range values {
			switch value := value.(type) {
			case float64:
				require.Equal(t, math.Float64bits(value), math.Float64bits(again[i].(float64)))
			case time.Time:
				require.True(t, value.Equal(again[i].(time.Time)))
			default:
				require.Equal(t, value, again[i])
			}
		}
	})
}
