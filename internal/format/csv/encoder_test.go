package csv

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// Stored headers were written by encoding/csv, and a restart compares them.
func TestAppendStringsWritesWhatTheStandardLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("a ,;\t\"\r\n\\.é\u00a0")), 0, 3, -1), 0, 4).Draw(t, "texts")
		var want bytes.Buffer
		require.NoError(t, csv.NewWriter(&want).WriteAll([][]string{texts}))
		require.Equal(t, want.String(), string(AppendStrings(nil, texts))+"\n")
	})
}

func TestAppendLineQuotesOnlyWhatItMust(t *testing.T) {
	line := row.Line("\\N\t\t a;b \t\"x\"\ta,b\ta\\nb\t\xff")
	require.Equal(t, `,"", a;b ,"""x""","a,b",`+"\"a\nb\",\xff", string(AppendLine(nil, line)))
}

func TestBlocksAreEncodedAsSingleFieldsAre(t *testing.T) {
	pieces := []string{
		"a", "12", "-", "=", " ", ",", ";", `"`, "#", "|", "é", "\xff", "\x1a", "\r", "\n", "\ufeff",
		`\N`, `\\`, `\t`, `\n`, `\.`, `\`, strings.Repeat("x", 29), strings.Repeat("y", 62),
	}
	field := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		fields := rapid.SliceOfN(field, 1, 8).Draw(t, "fields")
		options := format.EncoderOptions{OutputStyle: format.OutputStyle{NoHeader: true, EscapeFormulas: rapid.Bool().Draw(t, "formulas")}}
		for range max(1, len(fields)+rapid.SampledFrom([]int{0, 0, 0, 0, 0, -1, 1}).Draw(t, "surplus")) {
			options.Columns = append(options.Columns, row.Column{Kind: rapid.SampledFrom([]row.Kind{row.Text, row.Integer}).Draw(t, "kind")})
		}
		e, line := newEncoder(options, rapid.SampledFrom([]string{",", "\t", ";", "|", " ", "||"}).Draw(t, "delimiter")), row.Line(strings.Join(fields, "\t"))
		used := bytes.Repeat([]byte("\t\"\xff"), rapid.IntRange(1, 300).Draw(t, "room"))
		got, err := e.AppendRow(used[:2], line)
		if require.Equal(t, format.CheckRow(line, options.Columns), err); err == nil {
			require.Equal(t, string(e.appendRow([]byte("\t\""), line, false)), string(got))
		}
	})
}
