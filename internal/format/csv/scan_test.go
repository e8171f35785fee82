package csv

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

func TestEveryByteIsClassifiedAtEveryPlace(t *testing.T) {
	bit := func(set bool, at int) uint64 { return map[bool]uint64{true: 1 << at}[set] }
	for _, delimiter := range []byte(",\t\\\x7f") {
		for turn := range 256 {
			text, want := make([]byte, 4*blockSize), make([]block, 4)
			for i := range text {
				c, b, at := byte(i+turn), &want[i/blockSize], i%blockSize
				text[i] = c
				b.delimiters |= bit(c == delimiter, at)
				b.quotes |= bit(c == '"', at)
				b.special |= bit(c == '\\' || c < ' ' || c >= utf8.RuneSelf, at)
				b.nonASCII |= bit(c >= utf8.RuneSelf, at)
			}
			for _, kernel := range []func([]block, []byte, byte){classify, classifyByWords} {
				got := make([]block, len(want))
				kernel(got, text, delimiter)
				require.Equal(t, want, got)
			}
		}
	}
}

// checkScan holds the scanner to the general parser, and reports whether the
// record was plain.
func checkScan(t require.TestingT, d Dialect, record []byte) bool {
	s := scanner{delimiter: d.Delimiter}
	s.FieldEnds(bytes.Repeat([]byte("\",\x00\xff"), len(record))) // what it leaves in the buffers must not count
	ends := s.FieldEnds(record)
	if ends == nil {
		return false
	}
	var got []row.Field
	start := 0
	for _, end := range ends {
		field := format.PlainField(record[start:end])
		got, start = append(got, field), end+1
		require.True(t, utf8.Valid(field.Text))
		require.False(t, bytes.ContainsFunc(field.Text, func(r rune) bool { return (r < ' ' || r == '\\') && r != rune(d.Delimiter) }))
	}
	want, err := d.AppendFields(nil, record)
	require.NoError(t, err)
	require.Equal(t, want, got)
	return true
}

func TestPlainRecordsAreScanned(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := Dialect{Delimiter: rapid.SampledFrom([]byte(",;\t\\")).Draw(t, "delimiter")}
		// The low bits of ¬, ¢ and ܜ include those of a comma, a quote and a backslash.
		field := rapid.OneOf(rapid.StringMatching(`[a !#+\-\x7f¬¢ܜ]{0,40}`), rapid.StringMatching(`"[a,;¢]{0,70}"`))
		record := strings.Join(rapid.SliceOfN(field, 1, 20).Draw(t, "fields"), string(rune(d.Delimiter)))
		require.True(t, checkScan(t, d, []byte(record)))
	})
}

func TestOneOddByteAnywhereLeavesARecordToTheParser(t *testing.T) {
	for length := range 140 {
		for at := range length {
			for _, odd := range []byte("\x00\t\n\r\x1f\\\"\xac\xff") {
				record := bytes.Repeat([]byte{'a'}, length)
				record[at] = odd
				require.Nil(t, (&scanner{delimiter: ','}).FieldEnds(record), "%q", record)
			}
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{`1,"a,b",,"",é,last`, `"a""b",c,d`, `"a" ,"b",c`, `a"b","c",d`, `abc,def,"ghi`, `abc,def,"`, `"",""""`} {
		f.Add([]byte(seed), byte(','))
	}
	f.Fuzz(func(t *testing.T, record []byte, delimiter byte) {
		if _, err := ParseDelimiter(string([]byte{delimiter})); err == nil && len(record) < format.MaxFields {
			checkScan(t, Dialect{Delimiter: delimiter}, record)
		}
	})
}

func TestQuotesAreJudgedAcrossBlocks(t *testing.T) {
	for text, plain := range map[string]bool{`,"a,b",c`: true, `,""`: true, `"a",c`: false, `,"a"b,c`: false, `,"a""b"`: false, `,"a,b`: false} {
		for before := 1; before < 3*blockSize; before++ {
			record := strings.Repeat("x", before) + text
			require.Equal(t, plain, checkScan(t, Dialect{Delimiter: ','}, []byte(record)), record)
		}
	}
}
