package load

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
)

// BenchmarkCustomers measures a record's reading and conversion together.
func BenchmarkCustomers(b *testing.B) { benchmarkCustomers(b, nil) }

func BenchmarkExpressions(b *testing.B) {
	benchmarkCustomers(b, flags{"where": "index % 100 != 0", "set": "email=upper(email)"})
}

func benchmarkCustomers(b *testing.B, given flags) {
	const count = 100_000
	var text strings.Builder
	text.WriteString("Index,Id,First,Last,Company,City,Country,Phone 1,Phone 2,Email,Day,Website\r\n")
	for i := range count {
		company := [...]string{"Delfi-Sol Group", "Kalomi and Sons", `"Nor, Pari and Tuve"`}[i%3]
		fmt.Fprintf(&text, "%d,%015x,Bafi,Gorha,%s,East Junkalo,Zanvetu Islands,555.010.%04d,555-010-0199x718,bafi.gorha%d@example.com,2021-04-23,https://www.example.com/\r\n", i, i*7919, company, i%10000, i)
	}
	const table = "index integer, id text, first text, last text, company text, city text, country text, phone_1 text, phone_2 text, email text, day date, website text"
	s, err := settingsOf(bindFlags(b, write(b, "in.csv", text.String()), given))
	require.NoError(b, err)
	ctx := jobctx.WithValues(b.Context(), jobctx.NewValues(jobctx.Stored{}))
	rows := (*Launch)(nil).pipeline(s)
	var convert func([]byte, int64) (row.Line, error)
	var line row.Line
	for b.Loop() {
		require.NoError(b, rows.Source.Read(ctx, &chunk.Feed[row.Line]{
			Header: func(header chunk.Header) (err error) {
				require.NoError(b, new(launch).plan(ctx, rows, table))
				convert, err = converterOf(ctx, rows, header)
				return err
			},
			Raw: func(record chunk.Record) (err error) {
				if line, err = convert(record.Bytes, record.Line); errors.Is(err, chunk.ErrFilter) {
					return nil
				}
				return err
			},
		}))
	}
	require.True(b, bytes.HasPrefix(line, []byte("99999\t")))
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/record")
}
