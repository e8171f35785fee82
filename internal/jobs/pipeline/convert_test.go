package pipeline

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/codec"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// FuzzDirectConversion holds the fast path to the general one.
func FuzzDirectConversion(f *testing.F) {
	for _, seed := range []string{`1,x,1.50,2024-02-29,2024-01-31 10:00:00,y`, `"-1","a,b",-0.0,,,""`, ",\"a\tb\n\",,,,é", `1,"a""b",1,,,\`, "1,x"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	p := &plan{storedPlan: storedPlan{Selection: format.Selection{Names: row.Names(strings.Split("a,b,c,d,e,f", ","))}, Specs: []parse.Spec{
		{Kind: row.Integer}, {Kind: row.Text}, {Kind: row.Decimal, Style: parse.Style{Mark: parse.Point}}, {Kind: row.Date}, {Kind: row.Timestamp}, {Kind: row.Text},
	}}}
	f.Fuzz(func(t *testing.T, text string, tabs bool) {
		dialect := csv.Dialect{Delimiter: ','}
		if tabs {
			dialect.Delimiter, text = '\t', strings.ReplaceAll(text, ",", "\t")
		}
		cut, err := dialect.Split([]byte(text), true)
		if err != nil {
			return
		}
		binding, err := format.Layout{Format: csv.Name, Syntax: dialect, Width: 6, RowWidth: 6, Names: p.Selection.Names}.Bind(p.Selection)
		require.NoError(t, err)
		c, record := p.converter(binding, nil), []byte(text[:cut.Length])
		require.Len(t, c.shortcuts, 6)
		if direct, done := c.appendDirectly(nil, record); done {
			parsed, err := c.appendParsed(nil, record)
			require.NoError(t, err)
			require.Equal(t, string(parsed), string(direct))
		}
	})
}

func TestTheStoredNamesOfAFieldsPartsStay(t *testing.T) {
	require.Equal(t, []string{"Form", "Text"}, codec.Fields[[]row.Field]())
}

// FuzzShortTransformation holds the transformer to the plan's general path, in its bad records too.
func FuzzShortTransformation(f *testing.F) {
	for _, seed := range []string{
		`1,x,1.50,2024-02-29,2024-01-31 10:00:00,y`, `"-1","a,b",-0.0,,,""`, ",\"a\tb\n\",,,,é", `1,"a""b",1,,,\`, "1,x", `7,,x,,,`, `01, a ,+1,2024-2-3,2024-01-31T10:00:00,`,
		`1,x,1,2023-02-29,,`, "1,\x00,,,,", "1,,,,,a\x00", `x,,,,,`, `1,,,,,,`, "2,NULL,,,,NULL", "1,\xff,,,,",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, nulls bool) {
		p := &plan{storedPlan: storedPlan{
			Selection: format.Selection{Names: row.Names(strings.Split("a,b,c,d,e,f", ","))},
			Specs: []parse.Spec{
				{Kind: row.Integer}, {Kind: row.Text}, {Kind: row.Decimal, Style: parse.Style{Mark: parse.Point}}, {Kind: row.Date}, {Kind: row.Timestamp}, {Kind: row.Text},
				{Kind: row.Integer},
			},
			Metadata: &metadata{Variables: []string{lineVariable}},
			Where:    "a != 7", Sets: []assignment{{Column: "f", Expr: "upper(f)"}, {Column: "g", Expr: lineVariable + " + a"}},
			Variables: map[string]int{"a": 0, "f": 5, lineVariable: 6},
			Columns:   []row.Column{5: {Kind: row.Text}, 6: {Kind: row.Integer}},
			Origins:   []origin{fromField(0), fromField(1), fromField(2), fromField(3), fromField(4), fromSet(0), fromSet(1)},
		}}
		if nulls {
			p.Nulls = row.Nulls{"NULL"}
		}
		dialect := csv.Dialect{Delimiter: ','}
		cut, err := dialect.Split([]byte(text), true)
		if err != nil {
			return
		}
		_, err = p.compiled()
		require.NoError(t, err)
		binding, err := format.Layout{Format: csv.Name, Syntax: dialect, Width: 6, RowWidth: 6, Names: p.Selection.Names}.Bind(p.selection())
		require.NoError(t, err)
		record, describe := []byte(text[:cut.Length]), p.Metadata.describer("")

		var want row.Line
		wantPhase := tally.Read
		fields, wantErr := binding.NewParser().Parse(record)
		if wantErr = advise(wantErr); wantErr == nil {
			wantPhase = tally.Process
			want, wantErr = p.transform(describe(slices.Clip(fields), 3))
		}
		short := transformer{converter: p.converter(binding, nil), describe: describe}
		require.Len(t, short.shortcuts, 6)
		line, phase, err := short.process(record, 3)
		require.Equal(t, fmt.Sprintf("%q %v %v", want, wantPhase, wantErr), fmt.Sprintf("%q %v %v", line, phase, err))
	})
}
