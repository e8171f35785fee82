package csv

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/format"
)

func parseAll(d Dialect, text []byte) (records [][]string, err error) {
	for len(text) > 0 {
		cut, err := d.Split(text, true)
		if err != nil {
			return nil, err
		}
		fields, err := d.AppendFields(nil, text[:cut.Length])
		if err != nil {
			return nil, err
		}
		var record []string
		for _, field := range fields {
			record = append(record, string(field.Text))
		}
		if text = text[cut.Advance:]; cut.Length > 0 {
			records = append(records, record)
		}
	}
	return records, nil
}

func TestReadsWhatTheStandardLibraryWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		field := rapid.StringOf(rapid.RuneFrom([]rune("a ,;\t|\"\r\n\\é")))
		records := rapid.SliceOfN(rapid.SliceOfN(field, 2, 5), 1, 5).Draw(t, "records")
		delimiter := rapid.SampledFrom([]rune(",;\t|\x01é")).Draw(t, "delimiter")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma = delimiter
		require.NoError(t, w.WriteAll(records))

		got, err := parseAll(Dialect{}.delimitedBy(string(delimiter)), text.Bytes())
		require.NoError(t, err)
		require.Equal(t, records, got)
	})
}

func TestFieldLimit(t *testing.T) {
	d := Dialect{Delimiter: ','}
	fields, err := d.AppendFields(nil, bytes.Repeat([]byte{','}, format.MaxFields-1))
	require.NoError(t, err)
	require.Len(t, fields, format.MaxFields)
	_, err = d.AppendFields(nil, bytes.Repeat([]byte{','}, format.MaxFields))
	require.ErrorIs(t, err, errTooWide)
}

var seeds = []string{"a,b\n1,\"x\"\"\r\ny\"\n", "T\n\na;b\n1,5;2\r", "\"a\" b, \"c,d\"\n", "a,b,\n1,2\n\"", "\"a\\\"b\",\"\"x\"\n",
	"# a, b\n#c,d\n1,2\n", "a,,b\n\\N,,\\x4\\\r\n\\.\n", "a~|~b\n1~|~\"x\r\\\n\"\n", "a  b\n1  2\n"}

func FuzzParse(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed), false, uint8(5), uint8(0))
		f.Add([]byte(seed), false, uint8(5), uint8(5))
	}
	f.Fuzz(func(t *testing.T, text []byte, padded bool, seen, variant uint8) {
		d := Dialect{Padded: padded, Escape: []Escape{"", Backslash, NoEscape, Pairs}[variant%4]}.delimitedBy([]string{",", ",,", "~|~", "§"}[variant/4%4])
		whole, wholeErr := d.Split(text, true)
		early, err := d.Split(text[:min(int(seen), len(text))], false)
		require.NoError(t, err)
		if early.Advance > 0 {
			require.NoError(t, wholeErr)
			require.Equal(t, whole, early, "a record does not depend on how the text arrives")
		}

		got, err := parseAll(d, text)
		require.False(t, wholeErr == nil && whole.Advance == len(text) && err == errUnclosed, "Split and AppendFields agree on the quotes") //nolint:errorlint // never wrapped
		standard := csv.NewReader(bytes.NewReader(text))
		standard.FieldsPerRecord = -1
		if want, invalid := standard.ReadAll(); invalid == nil && d == (Dialect{Delimiter: ','}) && !bytes.ContainsRune(text, '\r') && len(text) < format.MaxFields {
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func FuzzDetect(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed, true, false, uint8(0), uint8(0), "")
		f.Add(seed, true, false, uint8(0), uint8(1), "#")
	}
	f.Fuzz(func(t *testing.T, text string, whole, noHeader bool, footer, escape uint8, comment string) {
		sample := Sample{Text: []byte(text), Whole: whole, Footer: int(footer % 3), Line: 1, Comment: []byte(comment)}
		shape, err := Detect(sample, Hints{NoHeader: noHeader, Escape: escapes[int(escape)%len(escapes)]})
		if err != nil || noHeader {
			return
		}
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
		firstLine, _, _ := strings.Cut(strings.ReplaceAll(string(shape.Header), "\r", "\n"), "\n")
		require.Equal(t, firstLine, lines[shape.Lines], "the header is where it is said to be")
		require.LessOrEqual(t, shape.Titles, maxTitles+len(format.LeadingComments(sample.Text, []byte(format.UsualComment))))
	})
}
