package load

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

var awkwardText = rapid.StringOf(rapid.RuneFrom([]rune("ab ,;|\t\"\r\n\\N.#é😀")))

// drawRows gives rows of id, note, day and amount, all but the id nullable.
func drawRows(t *rapid.T) (rows [][]*string) {
	day := rapid.Map(rapid.Int64Range(0, 4e9), func(s int64) string { return time.Unix(s, 0).UTC().Format(time.DateOnly) })
	for id := range rapid.IntRange(1, 8).Draw(t, "rows") {
		rows = append(rows, []*string{
			new(strconv.Itoa(id)),
			rapid.Ptr(awkwardText, true).Draw(t, "note"),
			rapid.Ptr(day, true).Draw(t, "day"),
			rapid.Ptr(rapid.StringMatching(`-?[1-9][0-9]{0,25}\.[0-9]{2}`), true).Draw(t, "amount"),
		})
	}
	return rows
}

func asDelimited(t *rapid.T, rows [][]*string) string {
	delimiter := rapid.SampledFrom([]string{",", ";", "\t", "|"}).Draw(t, "delimiter")
	lines := []string{strings.Join([]string{"id", "note", "day", "amount"}, delimiter)}
	for _, values := range rows {
		fields := make([]string, len(values))
		for i, value := range values {
			if value == nil {
				continue
			}
			if fields[i] = *value; *value == "" || strings.ContainsAny(*value, delimiter+"\"\r\n") || rapid.Bool().Draw(t, "quoted") {
				fields[i] = `"` + strings.ReplaceAll(*value, `"`, `""`) + `"`
			}
		}
		lines = append(lines, strings.Join(fields, delimiter))
	}
	return strings.Join(lines, rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end"))
}

func asJSON(t *rapid.T, rows [][]*string) string {
	var objects []string
	indent := rapid.Bool().Draw(t, "indent")
	for _, values := range rows {
		object := struct {
			ID        *json.Number
			Note, Day *string
			Amount    *json.Number
		}{(*json.Number)(values[0]), values[1], values[2], (*json.Number)(values[3])}
		text, err := json.Marshal(object)
		if indent {
			text, err = json.MarshalIndent(object, "", "\t")
		}
		require.NoError(t, err)
		objects = append(objects, string(text))
	}
	if rapid.Bool().Draw(t, "array") {
		return "[" + strings.Join(objects, ",") + "]"
	}
	return strings.Join(objects, "\n")
}

func TestWhatIsWrittenIsReadBack(outer *testing.T) {
	path := write(outer, "in", "")
	rapid.Check(outer, func(t *rapid.T) {
		want := drawRows(t)
		format := asDelimited
		if rapid.Bool().Draw(t, "json") {
			format = asJSON
		}
		text := format(t, want)
		if rapid.Bool().Draw(t, "utf-16") {
			text = encode(outer, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text)
		}
		if rapid.Bool().Draw(t, "gzip") {
			text = gzipped(outer, text)
		}
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))

		l, err := run(outer, path, rapid.SampledFrom([]string{"", "id integer, note text, day date, amount decimal"}).Draw(t, "table"), nil)
		require.NoError(t, err)
		var got [][]*string
		for _, line := range l.lines {
			got = append(got, valuesOf(line))
		}
		require.Equal(t, want, got, "%q", l.rows)
	})
}

// FuzzFile checks that any file is refused or gives well-formed lines.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{"sep=;\nT\n\na;b\n1,5;\"x\"\n", `[{"a":1,"A":{"b":2}},{"":"x"}]`, "a\n\n1\n", "\xff\xfea\x00,\x00b\x00", "a,,\n\xe9,2\n"} {
		for option := range uint8(6) {
			f.Add([]byte(seed), option)
		}
	}
	options := []flags{nil, {"no-header": "true"}, {"widths": "2,1,3", "pad-rows": "true"}, {"skip-footer": "1", "trim": "true", "null": "x"}, {"skip-lines": "1"}, {"set": "b=a"}}
	path := write(f, "in", "")
	f.Fuzz(func(t *testing.T, text []byte, option uint8) {
		require.NoError(t, os.WriteFile(path, text, 0o600))
		for _, table := range []string{"", "a decimal, b text"} {
			l, _ := run(t, path, table, options[int(option)%len(options)])
			for _, line := range l.lines {
				require.True(t, utf8.Valid(line) && !strings.ContainsAny(string(line), "\x00\r\n"), "%q", line)
				if l.columns != "" {
					require.Len(t, valuesOf(line), strings.Count(l.columns, ", ")+1)
				}
			}
		}
	})
}
