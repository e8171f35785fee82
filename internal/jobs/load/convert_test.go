package load

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/row"
)

// FuzzDirectConversion holds the fast path to the general one.
func FuzzDirectConversion(f *testing.F) {
	for _, seed := range []string{`1,x,1.50,2024-02-29,2024-01-31 10:00:00,y`, `"-1","a,b",-0.0,,,""`, ",\"a\tb\n\",,,,é", `1,"a""b",1,,,\`, "1,x"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	p := &plan{Selection: format.Selection{Names: row.Names(strings.Split("a,b,c,d,e,f", ","))}, Readings: []cell.Reading{
		{Kind: row.Integer}, {Kind: row.Text}, {Kind: row.Decimal, Style: cell.Style{Mark: cell.Point}}, {Kind: row.Date}, {Kind: row.Timestamp}, {Kind: row.Text},
	}}
	f.Fuzz(func(t *testing.T, text string, tabs bool) {
		dialect := csv.Dialect{Delimiter: ','}
		if tabs {
			dialect.Delimiter, text = '\t', strings.ReplaceAll(text, ",", "\t")
		}
		cut, err := dialect.Split([]byte(text), true)
		if err != nil {
			return
		}
		binding, err := format.Layout{Format: format.CSV, Dialect: dialect, Width: 6, RowWidth: 6, Names: p.Selection.Names}.Bind(p.Selection)
		require.NoError(t, err)
		c, record := p.converter(binding.Parser(), nil), []byte(text[:cut.Length])
		require.Len(t, c.shortcuts, 6)
		if direct, done := c.appendDirectly(nil, record); done {
			c.parser.Outliner = nil
			parsed, err := c.appendParsed(nil, record)
			require.NoError(t, err)
			require.Equal(t, string(parsed), string(direct))
		}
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
	ctx := jobctx.WithValues(b.Context(), jobctx.NewValues(jobctx.Stored{}))
	f := files{settings: s, opened: new(opened)}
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
