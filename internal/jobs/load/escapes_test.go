package load

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

const (
	escapeAdvice = "--escape backslash"
	quotedAdvice = "--escape backslash-quoted"
)

func TestBackslashEscapes(t *testing.T) {
	escaped, headless := flags{"escape": "backslash"}, flags{"escape": "backslash", "no-header": "true"}
	check(t, map[string]example{
		"MySQL with no enclosure": {
			text: "1\ta\\\tb\\\nc\t\\N\n2\t\"open\t\n3\tx\r\\\ny\t\\\\N\n4\t\\Z\t5\"\nbad\n", flags: headless,
			rows: rows(`1|a\tb\nc|\N`, `2|"open|`, `3|x\r\ny|\\N`, "4|\x1a|5\"", "line 7: "), logs: "quotes are text",
		},
		"MySQL with enclosure": {
			text: "1,\"a \\\"b\\\", c\\\\\",\\N\r\n2,\"x\\\r\ny\",\"\"\r\n3,\"\\\\N\",\"d\"\"e\"\r\n", flags: headless,
			rows: rows(`1|a "b", c\\|\N`, `2|x\r\ny|`, `3|\\N|d"e`),
		},
		"enclosure and tabs":     {text: "1\t\"a\"\n2\t\"b\"\n", flags: headless, rows: rows("1|a", "2|b"), warns: "quotes around fields are dropped"},
		"escaped quotes enclose": {text: "1\ta\n2\t\"b\\\"c\"\n3\td\n", flags: headless, rows: rows("1|a", `2|b"c`, "3|d"), warns: "dropped"},
		"or quotes as text":      {text: "1\t\"a\"\n2\t\"b\"\n", flags: headless, warns: "dropped", advice: "--no-quotes", rows: rows(`1|"a"`, `2|"b"`)},
		"only \\N is NULL":       {text: "a,b,c\n,\"x\",z\np,\"q\",\n", flags: escaped, rows: rows("|x|z", "p|q|")},
		"unless it is named":     {text: "a,b\n,x\n", flags: flags{"escape": "backslash", "null": "\n"}, rows: rows(`\N|x`)},
		"some quotes in CSV":     {text: "1,\"x,y\"\n2,q\\,r\n", flags: headless, warns: "dropped", advice: quotedAdvice, rows: rows("1|x,y", "2|q,r")},
		"or COPY with commas":    {text: "1,\"Emma\"\n2,q\\,r\n", flags: headless, warns: "dropped", advice: "--no-quotes", rows: rows(`1|"Emma"`, "2|q,r")},
		"quotes far down": {
			text: strings.Repeat("1\t\\N\n", 300) + "2\t\"a\"\n", flags: headless, warns: "line 301: its quotes are read as text", advice: quotedAdvice,
			rows: append(slices.Repeat(rows(`1|\N`), 300), "2|a"),
		},
		"a contradiction": {text: "a\n", flags: flags{"escape": "backslash-quoted", "no-quotes": "true"}, refusal: "contradicts"},
		"numbered bytes":  {text: "s\n\\101\\x42\\x4g\\303\\251\\xz\\q\\1011\n", flags: escaped, rows: rows("AB\x04géxzqA1")},
		"bytes that are no text": {
			text: "n\ts\n1\ta\\0\n2\t\\xff\n3\tx\\", flags: escaped,
			rows: rows(`line 2: column "s": in "a\x00", the text has a NUL`, `line 3: column "s": in "\xff"`, "line 4: the record ends in the middle"),
		},
		"the end marker":    {text: "s\nx\n\n\\.\n\nSELECT 1;\n", flags: escaped, rows: rows("x", "", `line 6: the record follows the \. on line 4`)},
		"empty texts":       {text: "a\tb\n\t\n", flags: escaped, rows: rows("|")},
		"a long delimiter":  {text: "a~|~b\nx\\~|~y~|~z\n", flags: flags{"escape": "backslash", "delimiter": "~|~"}, rows: rows("x~|~y|z")},
		"an unknown style":  {text: "a\n", flags: flags{"escape": "slash"}, refusal: "--escape is backslash, "},
		"a clash":           {text: "a\n", flags: flags{"escape": "backslash", "delimiter": `\`}, refusal: "cannot have a backslash"},
		"text after quotes": {text: "a,b\n\"x\",1\n\"y\",2\n\"z\" w,3\n", flags: escaped, advice: "--no-quotes", rows: rows(`"x"|1`, `"y"|2`, `"z" w|3`)},
	})
}

func TestEscapesAreNeverSilent(t *testing.T) {
	const refusal = "line 2 seems to have backslash escapes"
	const both = "n,s\n1,\"a \\\"b\\\" c\"\n2,\"d\\\\e\\f\"\n"
	check(t, map[string]example{
		"a quote before a comma": {text: "n,s,m\n1,\"\\\"no\\\", she said\",2\n", refusal: refusal, advice: escapeAdvice, rows: rows(`1|"no", she said|2`)},
		"a quote at the end":     {text: "n,s\n1,\"rod 3\\\"\"\n2,\"x\"\n", refusal: refusal, advice: escapeAdvice, rows: rows(`1|rod 3"`, "2|x")},
		"in the last row":        {text: "n,s\n1,\"rod 3\\\"\"\n", refusal: refusal, advice: escapeAdvice, rows: rows(`1|rod 3"`)},
		"a delimiter":            {text: "n,s\n1,a\\,b\n2,c\n", refusal: refusal, advice: escapeAdvice, rows: rows("1|a,b", "2|c")},
		"a line end":             {text: "n\ts\n1\ta\\\nb\n2\tc\n", refusal: refusal, advice: escapeAdvice, rows: rows(`1|a\nb`, "2|c")},
		"or text after all":      {text: "n,s\n1,a\\,b\n2,c\\d\n", refusal: refusal, advice: "--escape none", rows: rows("line 2: the record has 3 fields", `2|c\\d`)},
		"a NULL":                 {text: "n,s\n1,\\N\n", warns: "backslashes are read as text", advice: escapeAdvice, rows: rows(`1|\N`)},
		"a named NULL":           {text: "n,s\n1,\\N\n", flags: flags{"null": `\N`}, rows: rows(`1|\N`)},
		"COPY's line end":        {text: "n\ts\n1\ta\\nb\n", warns: "backslashes are read as text", advice: escapeAdvice, rows: rows(`1|a\nb`)},
		"or a user's name":       {text: "n\ts\n1\ta\\nb\n", warns: "backslashes are read as text", advice: "--escape none", rows: rows(`1|a\\nb`)},
		"the end marker":         {text: "n\ts\n1\tx\n2\ty\n\\.\n", advice: escapeAdvice, rows: rows("1|x", "2|y")},
		"one rule":               {text: both, warns: `\" is read as a quote and \\ as one backslash`, rows: rows(`1|a "b" c`, `2|d\\e\\f`)},
		"which can be named":     {text: "n,s\n1,d\\\\e\n", flags: flags{"escape": "pairs"}, rows: rows(`1|d\\e`)},
		"or only its quote":      {text: both, flags: flags{"escape": "quote"}, rows: rows(`1|a "b" c`, `2|d\\\\e\\f`)},
		"not in doubled quotes":  {text: both + `3,"""x \""y\"" \\"""` + "\n", warns: "is read as a quote", advice: "--escape pairs", rows: rows(`1|a "b" c`, `2|d\\e\\f`, `3|"x \\"y\\" \\\\"`)},
		"or all of them":         {text: both, warns: "is read as a quote", advice: escapeAdvice, rows: rows(`1|a "b" c`, "2|d\\\\e\f")},
		"or none":                {text: both, warns: "is read as a quote", advice: "--escape none", rows: rows(`1|a \\"b\\" c`, `2|d\\\\e\\f`)},
		"Windows paths":          {text: "a,b\n\"C:\\new\\\",D:\\temp\\\n\\\\nas\\x,\"a\\\"\"b\"\n", rows: rows(`C:\\new\\|D:\\temp\\`, `\\\\nas\\x|a\\"b`)},
		"the same with tabs":     {text: "a\tb\nC:\\temp\\new\t1\nlib\\b\t2\n", rows: rows(`C:\\temp\\new|1`, `lib\\b|2`)},
	})
}

func TestEscapesPastTheSampleAreNeverSilent(t *testing.T) {
	for tail, want := range map[string]string{`8,a\,b`: "8|a,b", `8,"a\", b"`: `8|a", b`, `8,\N`: `8|\N`, `8,"a\"b\\c"`: `8|a"b\\c`, `8,"a\""`: `8|a"`} {
		text := "n,s\n" + pastTheSample + tail + "\n"
		l, err := run(t, write(t, "in.csv", text), "n integer, s text", nil)
		require.Contains(t, fmt.Sprint(err, l.logged("WARN"), l.rows[len(l.rows)-1]), escapeAdvice, tail)
		last, warnings := lastRows(t, text, "n integer, s text", flags{"escape": "backslash"}, 1)
		require.Equal(t, rows(want), last)
		require.Empty(t, warnings)
	}
}

func TestEachFileHasItsOwnEscapesAndQuotes(t *testing.T) {
	load := func(given flags, first, second string) []string {
		l, err := run(t, write(t, "1", first)+"\n"+write(t, "2", second), "n integer, s text", given)
		require.NoError(t, err)
		return l.rows
	}
	const pairs, plain = "n,s\n" + `1,"a \"b\" \\c"`, "n,s\n" + `2,\\nas`
	require.Equal(t, rows(`1|a "b" \\c`, `2|\\\\nas`), load(nil, pairs, plain))
	require.Equal(t, rows(`2|\\\\nas`, `1|a "b" \\c`), load(nil, plain, pairs))
	require.Equal(t, rows(`1|\N`, "2|a"), load(flags{"escape": "backslash"}, "n\ts\n1\t\\N\n", "n\ts\n2\t\"a\"\n"))
}

func TestARestartKeepsEachFilesEscapes(t *testing.T) {
	const table, escaped, pair = "n integer, s text", `"a\"b",1` + "\n", `c\\d,2` + "\n"
	for _, c := range []struct{ before, after, want string }{{escaped, "", `2|c\\d`}, {"", escaped, `2|c\\\\d`}} {
		second := write(t, "2.csv", "s,n\n"+pair+c.before)
		files := write(t, "1.csv", "n,s\n0,x\n") + "\n" + second
		l, err := run(t, files, table, nil)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(second, []byte("s,n\n"+pair+c.after), 0o600))
		l = l.restart()
		require.NoError(t, l.run(t, files, table, nil))
		require.Equal(t, c.want, l.rows[1])
	}
}

func TestALoadOfTheFirstReleaseDetectsNothingNew(t *testing.T) {
	const table = "n integer, s text"
	files := write(t, "1.csv", "n,s\n0,x\n") + "\n" + write(t, "2.csv", "s,n\n"+`"a\"b\\c",1`)
	l, err := run(t, files, table, nil)
	require.NoError(t, err)
	stored := l.values.Stored()
	stored.Own[".input.shape"] = regexp.MustCompile(`,"Rules":\{.*?\}`).ReplaceAll(stored.Own[".input.shape"], nil)
	l.values.Reset(stored)
	for range 2 {
		l = l.restart()
		require.NoError(t, l.run(t, files, table, nil))
		require.Equal(t, rows("0|x", `1|a"b\\\\c`), l.rows)
	}
}

func TestWhatCopyWritesIsReadBack(t *testing.T) {
	url := testbed.Postgres(t)
	bin, err := server.PostgresBin()
	require.NoError(t, err)
	// Each value, which has up to three awkward characters, is followed by its hash.
	const query = `WITH s AS (SELECT string_to_table(E'aN.0x ,|"\\\t\r\n\b\f\013\001\032é', NULL) c UNION ALL VALUES (''), (NULL))
		SELECT v, md5(v) FROM (SELECT DISTINCT a.c || b.c || c.c v FROM s a, s b, s c) texts ORDER BY 2`
	for _, delimiter := range []string{"\t", "|", ","} {
		text, err := exec.CommandContext(t.Context(), filepath.Join(bin, "psql"), "-Xc", "COPY ("+query+") TO STDOUT (DELIMITER '"+delimiter+"')", url).Output()
		require.NoError(t, err)
		l, err := run(t, write(t, "in", string(text)), "v text, hash text", flags{"escape": "backslash", "no-header": "true"})
		require.NoError(t, err)
		require.Len(t, l.lines, bytes.Count(text, []byte{'\n'}))
		last := len(l.lines) - 1
		require.Equal(t, `\N|\N`, l.rows[last])
		for _, line := range l.lines[:last] {
			values := valuesOf(line)
			require.Equal(t, *values[1], fmt.Sprintf("%x", md5.Sum([]byte(*values[0]))), "%q", line)
		}
	}
}

func TestOnlyNewSyntaxNeedsANewWorker(t *testing.T) {
	for _, c := range []struct {
		text     string
		given    flags
		revision int
	}{
		{"# a\nn\x01s\n1\x01x\n", flags{"comment": "#"}, 1},
		{"n::s\n1::x\n", nil, 2},
		{"n,s\n1,x\n", flags{"escape": "backslash"}, 2},
		{"n,s\n1,\"a\\\"b\"\n", nil, 2},
	} {
		l, err := run(t, write(t, "in.csv", c.text), "n integer, s text", c.given)
		require.NoError(t, err)
		require.Equal(t, c.revision, l.values.Stored().Revision(), c.text)
	}
}
