package xlsx

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

func TestAValueIsTypedOnlyIfItIsExact(t *testing.T) {
	const isText, isTyped = true, false
	for _, c := range []struct {
		kind   row.Kind
		text   bool
		values []string
	}{
		{row.Integer, isTyped, []string{"0", "-999999999999999"}},
		{row.Integer, isText, []string{"1000000000000001", "n/a"}},
		{row.Decimal, isTyped, []string{"-0.000123456789012345", "1234567890123.45"}},
		{row.Decimal, isText, []string{"0.1234567890123456", "NaN", "1e-400"}},
		{row.Float, isTyped, []string{"0.30000000000000004", "1.5E+300"}},
		{row.Float, isText, []string{"-0", "5e-324", "1.7976931348623157e+308", "Infinity"}},
		{row.Boolean, isTyped, []string{"true", "false"}},
		{row.Date, isTyped, []string{"1900-03-01", "9999-12-31"}},
		{row.Date, isText, []string{"1900-02-28", "0044-03-15 BC", "infinity"}},
		{row.Timestamp, isTyped, []string{"2024-01-31 00:00:00", "9999-12-31 23:59:59.999"}},
		{row.Timestamp, isText, []string{"2024-01-31 13:05:59.000001", "2024-01-31 13:05:59+01:00"}},
		{row.Instant, isTyped, []string{"2024-01-31 13:05:59.5+00:00"}},
		{row.Clock, isTyped, []string{"00:00:00", "23:59:59.999"}},
		{row.Clock, isText, []string{"24:00:00", "13:05:59.0001"}},
		{row.Text, isText, []string{"007", "=1+1", "", " <&>\r\n\t\x01\uffff_x0041_ _x0041\x02", strings.Repeat("é", maxText)}},
	} {
		o := format.EncoderOptions{Columns: []row.Column{{Name: "v", Kind: c.kind, Structure: &row.Structure{Kind: c.kind}}}, OutputStyle: format.OutputStyle{Sheet: "P&L"}}
		for _, value := range c.values {
			draft, err := newEncoder(o).AppendRow(nil, row.AppendText(nil, value))
			require.NoError(t, err)
			assert.Equal(t, c.text, bytes.Contains(draft, []byte("inlineStr")), value)
			var file bytes.Buffer
			require.NoError(t, pack(t.Context(), &file, bytes.NewReader(append(newEncoder(o).Header(), draft...)), o, ""))
			got := read(t, format.File{Options: format.Options{Sheet: o.Sheet}}, save(t, file.Bytes()))
			require.NoError(t, got.err)
			assert.Equal(t, "2:"+value, strings.ReplaceAll(strings.Join(got.records, ""), `"`, ""))
		}
	}
}

func TestWhatASheetCannotHoldIsRefused(t *testing.T) {
	o, output := format.EncoderOptions{Columns: []row.Column{{Name: "v", Kind: row.Text}}}, Format{}.Outputs()[0]
	_, err := newEncoder(o).AppendRow(nil, row.Line(strings.Repeat("😀", maxText/2+1)))
	require.ErrorIs(t, err, errLongText)

	require.NoError(t, output.CheckRows(maxRows-1, o.OutputStyle))
	require.NoError(t, output.CheckRows(maxRows, format.OutputStyle{NoHeader: true}))
	require.ErrorContains(t, output.CheckRows(maxRows, o.OutputStyle), "1,048,575 rows")
	require.NoError(t, pack(t.Context(), io.Discard, strings.NewReader(strings.Repeat("\n", maxRows)), o, ""))
	require.ErrorContains(t, pack(t.Context(), io.Discard, strings.NewReader(strings.Repeat("\n", maxRows+1)), o, ""), "more rows")

	for _, name := range []string{"a/b", "'a", "history", strings.Repeat("a", 32)} {
		require.ErrorContains(t, output.CheckStyle(format.OutputStyle{Sheet: name}), "--sheet", name)
	}
}
