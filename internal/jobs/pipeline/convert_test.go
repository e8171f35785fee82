package pipeline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/codec"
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
