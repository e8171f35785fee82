package load

import (
	"bytes"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/input"
	"github.com/tranche/tranche/internal/row"
	"github.com/tranche/tranche/internal/scope"
)

func TestIsPlainMissesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		record := rapid.SliceOfN(rapid.ByteRange(']', '~'), 8, 40).Draw(t, "record")
		require.True(t, isPlain(record))
		record[rapid.IntRange(0, len(record)-1).Draw(t, "at")] = rapid.SampledFrom([]byte("\x00\t\n\r\\\x80\xff")).Draw(t, "special")
		require.False(t, isPlain(record))
	})
}

// BenchmarkCustomers measures a record's reading and conversion together.
func BenchmarkCustomers(b *testing.B) {
	const count = 100_000
	var text strings.Builder
	text.WriteString("Index,Id,First,Last,Company,City,Country,Phone 1,Phone 2,Email,Day,Website\r\n")
	for i := range count {
		company := [...]string{"Delfi-Sol Group", "Kalomi and Sons", `"Nor, Pari and Tuve"`}[i%3]
		fmt.Fprintf(&text, "%d,%015x,Bafi,Gorha,%s,East Junkalo,Zanvetu Islands,555.010.%04d,555-010-0199x718,bafi.gorha%d@example.com,2021-04-23,https://www.example.com/\r\n", i, i*7919, company, i%10000, i)
	}
	const table = "index integer, id text, first text, last text, company text, city text, country text, phone_1 text, phone_2 text, email text, day date, website text"
	s, err := settingsOf(bindFlags(b, write(b, "in.csv", text.String()), nil))
	require.NoError(b, err)
	ctx := scope.WithValues(b.Context(), scope.NewValues(scope.Stored{}))
	f := files{settings: s, opened: new(atomic.Pointer[input.Input])}
	var convert func([]byte) (row.Line, error)
	var line row.Line
	for b.Loop() {
		require.NoError(b, lineReader{f}.Read(ctx, &chunk.Feed[row.Line]{
			Header: func(header chunk.Header) (err error) {
				require.NoError(b, new(launch).plan(ctx, f, table))
				convert, err = lineReader{}.Decode(ctx, header)
				return err
			},
			Raw: func(record chunk.Record) (err error) {
				line, err = convert(record.Bytes)
				return err
			},
		}))
	}
	require.True(b, bytes.HasPrefix(line, []byte("99999\t")))
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/record")
}
