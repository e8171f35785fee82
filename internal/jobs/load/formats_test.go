package load

import (
	"bytes"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"
)

func encode(t testing.TB, e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func gzipped(t testing.TB, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return b.String()
}

func zstdCompressed(t testing.TB, text string) string {
	w, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	defer w.Close()
	return string(w.EncodeAll([]byte(text), nil))
}

func TestEveryFormGivesTheCleanTable(t *testing.T) {
	const (
		header = "Id,Full Name,Amount,Day,Paid\n"
		first  = "1,\"Zoë, A\",1234.50,2024-01-31,true\n"
		second = "2,Bo,-0.25,2024-02-01,false\n"
		clean  = header + first + second
	)
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	delimit := func(d string) string { return replace(", ", ", ", ",", d) }
	object := func(separator string) string {
		return strings.ReplaceAll(`{_"Id":1,_"Full Name":"Zo\u00eb, A","Amount":1234.50,"Day":"2024-01-31","Paid":true_}`, "_", separator)
	}
	const other = `{"Paid":false,"Day":"2024-02-01","Amount":-0.25,"Full Name":"Bo","Id":2}`
	forms := map[string]string{
		"clean":                  clean,
		"CRLF":                   replace("\n", "\r\n"),
		"CR":                     replace("\n", "\r"),
		"mixed line ends":        replace("true\n", "true\r", "Paid\n", "Paid\r\n"),
		"no last line end":       strings.TrimSuffix(clean, "\n"),
		"DOS end of file":        clean + "\x1a",
		"semicolons":             delimit(";"),
		"tabs":                   delimit("\t"),
		"pipes":                  delimit("|"),
		"spaces after commas":    delimit(", "),
		"sep line":               "sep=:\n" + delimit(":"),
		"BOM":                    "\ufeff" + clean,
		"UTF-16LE":               encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
		"UTF-16BE without a BOM": encode(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
		"Latin-1":                encode(t, charmap.ISO8859_1, clean),
		"gzip":                   gzipped(t, clean),
		"gzip in two members":    gzipped(t, header+first) + gzipped(t, second),
		"zstd of UTF-16":         zstdCompressed(t, encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean)),
		"title":                  "Payments\n" + clean,
		"title from a sheet":     "\"Payments, 2024\",,,,\n,,,,\n" + clean,
		"title with a comma":     "Payments, 2024\n" + delimit(";"),
		"export details":         "Exported by,Bo\nOn,2024-03-01\n\n" + clean,
		"group names":            "Who,,What,,\n" + clean,
		"empty rows":             "\n" + header + "\n" + first + "  \n,,,,\n" + second + "\n\n",
		"header variations":      " ID ,FULL_NAME,amount.,\"Day\",paid?\n" + first + second,
		"last delimiter":         replace("\n", ",\n"),
		"last delimiter in rows": replace("e\n", "e,\n"),
		"last delimiter in head": replace("Paid\n", "Paid,\n"),
		"all quoted":             `"Id","Full Name","Amount","Day","Paid"` + "\n" + `"1","Zoë, A","1234.50","2024-01-31","true"` + "\n" + second,
		"decimal comma":          strings.NewReplacer("1234.50", "1.234,50", "0.25", "0,25").Replace(delimit(";")),
		"thousands commas":       replace("1234.50", `"1,234.50"`),
		"thousands spaces":       replace("1234.50", "1\u00a0234.50"),
		"brackets":               replace("-0.25", "(0.25)"),
		"exponents":              replace("1234.50", "1.23450E+03", "-0.25", "-2.5e-1"),
		"day first":              replace("2024-01-31", "31/01/2024", "2024-02-01", "01/02/2024"),
		"month first":            replace("2024-01-31", "1/31/2024", "2024-02-01", "2/1/2024"),
		"month names":            replace("2024-01-31", "31-Jan-2024", "2024-02-01", `"February 1st, 2024"`),
		"yes and no":             replace("true", "Yes", "false", "NO"),
		"JSON Lines":             object("") + "\r\n\n" + other,
		"JSON array":             "[\n" + object("\n  ") + ",\n" + other + "\n]\n",
		"indented JSON":          object("\n  ") + "\n" + other,
	}
	const columns = "id integer, full_name text, amount decimal, day date, paid boolean"
	const title = "left out as a title"
	warnings := map[string]string{
		"Latin-1": "Windows-1252 is assumed", "title": title, "title from a sheet": title, "title with a comma": title, "export details": title, "group names": title,
	}
	examples := map[string]example{}
	for name, text := range forms {
		e := example{text: text, warns: warnings[name], columns: columns, rows: rows("1|Zoë, A|1234.50|2024-01-31|true", "2|Bo|-0.25|2024-02-01|false")}
		examples[name+" creates"] = e
		e.table = columns
		examples[name+" appends"] = e
	}
	check(t, examples)
}

func TestQuotesAndText(t *testing.T) {
	check(t, map[string]example{
		"line ends in quotes": {text: "a,b\r\n\"x\r\ny\nz\",1\r\nq\r\n", rows: rows(`x\r\ny\nz|1`, "line 5: the record has 1 of 2 fields")},
		"empty is not NULL":   {text: "a,b,c\nx,,\"\"\n", rows: rows(`x|\N|`)},
		"COPY's own signs":    {text: "a,b\n\\.,\\N\n#x,a\tb\n", rows: rows(`\\.|\\N`, `#x|a\tb`), warns: "--comment '#'"},
		"stray quotes": {
			text: "a,b\n5\" nail,x\n\"Big\" Jim,x\n\"12\" pipe\",x\n\"say \"hi\" now\",x\n\"a \\\"b\\\"\",x\n\"a\"\"b\" ,x\n",
			rows: rows(`5" nail|x`, `"Big" Jim|x`, `12" pipe|x`, `say "hi" now|x`, `a "b"|x`, `a"b|x`), warns: `\" is read as a quote`,
		},
		"a lost quote does not merge rows": {text: "a,b,c\n1,\"x,y\n2,p,q\n3,\"z\",w\n4,r,s\n", rows: rows("line 2: a quoted field runs over", "4|r|s"), warns: "quotes join lines"},
		"unclosed quote":                   {text: "a,b\n1,x\n2,\"y\n3,z\n", refusal: "line 3: a quote is opened and never closed"},
		"spaces are kept":                  {text: "a,b\n x , 1 \n", rows: rows(" x |1")},
		"trim":                             {text: "a,b\n x , \n", flags: flags{"trim": "true"}, rows: rows(`x|\N`)},
		"nulls":                            {text: "a,b\nNA,\"NA\"\n\"NA\",2\n-,-\n", flags: flags{"null": "NA\n-"}, columns: "a text, b integer", rows: rows(`\N|\N`, "NA|2", `\N|\N`), warns: `keeps "NA"`},
		"quotes for NULL":                  {text: "a,b\nx,\"\"\n", flags: flags{"null": ""}, rows: rows(`x|\N`)},
		"empty text among numbers":         {text: "a,b\n\"\",\"\"\n1,\"2\"\n", columns: "a text, b integer", rows: rows(`|\N`, "1|2"), logs: "--null ''"},
		"no-quotes":                        {text: "a\tb\n\"x\t\"y\"\nz\"\t\"\n", flags: flags{"no-quotes": "true"}, rows: rows(`"x|"y"`, `z"|"`)},
		"NUL":                              {text: "a,b\nlong enough,x\x00\n", rows: rows(`line 2: column "b": in "x\x00", the text has a NUL`)},
	})
}

func TestEncodings(t *testing.T) {
	filler := strings.Repeat("x,y\n", 100_000)
	tail := func(text string) []string {
		l, err := run(t, write(t, "in.csv", text), "a text, b text", nil)
		require.NoError(t, err)
		return l.rows[len(l.rows)-1:]
	}
	require.Equal(t, rows("€ café|y"), tail("a,b\n"+filler+"\x80 caf\xe9,y\n"))
	require.Equal(t, rows("café|y"), tail("a,b\n"+filler+"café,y\n"))
	require.Contains(t, tail("a,b\ncafé,y\n" + filler + "caf\xe9,y\n")[0], "not valid UTF-8")
	require.Contains(t, tail("a,b\ncaf\xe9,y\n" + filler + "café,y\n")[0], "is in UTF-8, but the text before it is in Windows-1252")

	russian, nihongo := encode(t, charmap.Windows1251, "a,b\nПривет,мир\n"), encode(t, japanese.ShiftJIS, "a,b\n代表,ソース\n")
	check(t, map[string]example{
		"Cyrillic":        {text: russian, refusal: "--encoding"},
		"Cyrillic, named": {text: russian, flags: flags{"encoding": "windows-1251"}, rows: rows("Привет|мир")},
		"Shift JIS":       {text: nihongo, refusal: "--encoding"},
		"Shift JIS, named": {text: nihongo + "\x81,x\n", flags: flags{"encoding": "shift_jis"},
			rows: rows("代表|ソース", "line 3: the record is not valid shift_jis")},
		"Mac":              {text: encode(t, charmap.Macintosh, "a,b\ncafé,x\n"), refusal: "--encoding"},
		"broken UTF-16":    {text: "\xff\xfea\x00\n\x00\x00\xd8\n\x00\x3d\xd8\x00\xde", rows: rows(`line 2: column "a"`, "😀")},
		"workbook":         {text: "PK\x03\x04....", refusal: "xlsx"},
		"cut-off gzip":     {text: gzipped(t, "a,b\n1,2\n")[:20], refusal: "cut short"},
		"unknown encoding": {text: "a\n", flags: flags{"encoding": "klingon"}, refusal: `"klingon" is not known`},
	})
}

func TestHeaders(t *testing.T) {
	long := strings.Repeat("é", 40)
	check(t, map[string]example{
		"awkward names": {
			text:    "a,A,,a 2,xmin,#," + long + "," + long + "x\nq,q,q,q,q,q,q,q\n",
			columns: "a text, a_3 text, column_3 text, a_2 text, xmin_ text, column_6 text, " + long[:62] + " text, " + long[:60] + "_2 text",
			rows:    rows("q|q|q|q|q|q|q|q"),
		},
		"a name that PostgreSQL cut":      {text: long + ",b\nx,y\n", table: long[:62] + " text, b text", rows: rows("x|y")},
		"names that differ in signs":      {text: "p%,p$\nx,y\n", table: "p$ text, p% text", columns: "p% text, p$ text", rows: rows("x|y")},
		"years as names":                  {text: "land,2019,2020\nx,1,2\n", columns: "land text, 2019 integer, 2020 integer", rows: rows("x|1|2")},
		"an unnamed index":                {text: ",v\n0,x\n1,y\n", columns: "column_1 integer, v text", rows: rows("0|x", "1|y")},
		"unknown column":                  {text: "a,b\n1,2\n", table: "a text", refusal: `has no column for "b"`},
		"ignore-extra":                    {text: "b,a\n1,2\n", table: "a text", flags: flags{"ignore-extra": "true"}, rows: rows("2"), logs: `left out: "b"`},
		"nothing matches":                 {text: "b,c\n1,2\n", table: "a text", flags: flags{"ignore-extra": "true"}, refusal: "has no column for"},
		"a value without a name":          {text: "a,\n1,x\n", table: "a text", refusal: `has no column for "column_2"`},
		"header only":                     {text: "a,b\n", columns: "a text, b text"},
		"empty":                           {text: "\n", refusal: "the file is empty"},
		"empty without a header":          {text: "", table: "a text", flags: flags{"no-header": "true", "columns": "a"}},
		"data for a header":               {text: "1,x\n2,y\n", refusal: "add --no-header, or --skip-lines 0"},
		"numbers for a header":            {text: "1,x\n2,y\n", flags: flags{"skip-lines": "0"}, columns: "1 integer, x text", rows: rows("2|y")},
		"no-header":                       {text: "1,x\n", flags: flags{"no-header": "true"}, columns: "column_1 integer, column_2 text", rows: rows("1|x")},
		"no-header by position":           {text: "1,x\n", table: "n integer, s text", flags: flags{"no-header": "true", "where": "n == 1"}, rows: rows("1|x")},
		"no-header, too few":              {text: "1,x\n", table: "n integer, s text, u text", flags: flags{"no-header": "true"}, refusal: "--columns"},
		"columns rename":                  {text: "a,b\n1,x\n", flags: flags{"columns": "N, S"}, columns: "n integer, s text", rows: rows("1|x")},
		"too few columns named":           {text: "a,b\n1,x\n", flags: flags{"columns": "n"}, refusal: "2 fields, but 1 columns"},
		"skip lines and footer":           {text: "x,\"y\na,b\n1,2\nend\n\n", flags: flags{"skip-lines": "1", "skip-footer": "1"}, rows: rows("1|2")},
		"totals are pointed out":          {text: "a,b\nx,1\nTotal,1\n", rows: rows("x|1", "Total|1"), warns: "--skip-footer 1"},
		"a short header is no title":      {text: "a,b\n1,2,3\n4,5,6\n", rows: rows("line 2: the record has 3 fields, not 2", "line 3: the record has 3")},
		"nor when the rows are words":     {text: "a,b\nx,y,z\np,q,3\nr,s,4\n", refusal: "the header may be line 1 or line 2"},
		"a title over words":              {text: "People\nname,city\nBo,Rome\nAl,Oslo\n", refusal: "for line 2 add --skip-lines 1"},
		"sparse rows are no titles":       {text: "a,b,c\nx,,\n\np,q,r\ns,t,u\n", rows: rows(`x|\N|\N`, "p|q|r", "s|t|u")},
		"names over numbers, after a gap": {text: "a,b,c\nx,,\n\np,q,r\n1,2,3\n", refusal: "may be line 1 or line 4"},
		"nor are two words above a gap":   {text: "name,city\nBo,Rome\n\nAl,Oslo,Norway\nJo,Bern,CH\nKi,a,b\n", refusal: "may be line 1 or line 4"},
		"a title as wide as the table":    {text: "Report;2024\n\nid;n\n1;2\n3;4\n", refusal: "may be line 1 or line 3"},
		"truths for a header":             {text: "Bo,true\nAl,false\n", refusal: "--no-header"},
		"a year for a header":             {text: "2019,Bo\n2020,Al\n", refusal: "--no-header"},
		"a lone row of numbers":           {text: "1,2,3\n", refusal: "--no-header"},
		"joined files":                    {text: "a,b\n1,x\na,b\n2,y\n\ufeffa,b\n", columns: "a integer, b text", rows: rows("1|x", "line 3: the record repeats the header", "2|y", "line 5: the record repeats")},
		"a web page":                      {text: "<!DOCTYPE html>\n<p>Not found</p>\n", refusal: "a web page"},
		"a shifted row":                   {text: "a,b,c\n1,x,y\n2,Doe, J,\n3,x,y\n", rows: rows("1|x|y", "line 3: the record has 4 fields", "3|x|y")},
		"mostly short rows":               {text: "a;b;c\n1;2\n3;4\n5;6;7\n", refusal: "--pad-rows"},
		"pad-rows":                        {text: "a;b;c\n1;2\n3\n5;6;7\n", flags: flags{"pad-rows": "true"}, rows: rows(`1|2|\N`, `3|\N|\N`, "5|6|7")},
	})
}

func TestDelimiters(t *testing.T) {
	check(t, map[string]example{
		"one column":                   {text: "a\nx\n\ny, z\nw\nv\n\n", rows: rows("x", `\N`, "y, z", "w", "v"), logs: "one column"},
		"one column of decimal commas": {text: "amount\n1,5\n2,5\n", refusal: "--delimiter none"},
		"the same, said":               {text: "amount\n1,5\n2,5\n", flags: flags{"delimiter": "none"}, columns: "amount decimal", rows: rows("1.5", "2.5")},
		"either":                       {text: "name;price, EUR\nx;1,5\n", refusal: "may be semicolon or comma"},
		"more semicolons":              {text: "id;name;price, EUR\n1;x;1,5\n", rows: rows("1|x|1.5")},
		"lists in a field":             {text: "id,tags\n1,a;b;c\n2,d;e;f\n", rows: rows("1|a;b;c", "2|d;e;f")},
		"commas only in quotes":        {text: "\"a,b\";c\n\"x,y\";z\n", columns: "a_b text, c text", rows: rows("x,y|z")},
		"brackets are not JSON":        {text: "[id],[n]\n1,x\n", columns: "id integer, n text", rows: rows("1|x")},
		"fixed width": {
			text: "id name  n\n1  Zoë  12\n\n2        3\n3  Al\n4  Bo    5 x\n", flags: flags{"widths": "3,5,2"}, columns: "id integer, name text, n integer",
			rows: rows("1|Zoë|12", `2|\N|3`, "line 5: the record has 2 of 3", `line 6: "x" lies beyond`),
		},
		"fixed width, cut inside a number": {
			text: "id     n\né  12345\nb  -\nc  12", flags: flags{"widths": "3,5", "null": "-"},
			rows: rows("é|12345", `b|\N`, `line 4: column "n": "12" may be cut short`),
		},
		"fixed width, with lines that may end early": {
			text: "id n\na  12345\nc  12\n", flags: flags{"widths": "3,5", "pad-rows": "true"}, rows: rows("a|12345", "c|12"),
		},
		"fixed width, ending in a whole date": {text: "n  day\n1  2026-01-31\n", flags: flags{"widths": "3,12"}, rows: rows("1|2026-01-31")},
		"fixed width, ending in text":         {text: "n  name\n1  Al\n", flags: flags{"widths": "3,5"}, rows: rows("1|Al")},
	})
}

func TestJSON(t *testing.T) {
	const name = "in.jsonl"
	late := strings.Repeat(`{"a":1}`+"\n", 5000) + `{"a":2,"b":3}`
	for table, want := range map[string]string{"": "2|3", "a integer, b integer default": "2|3", "a integer, b integer, c text default": "2|3"} {
		l, err := run(t, write(t, name, late), table, nil)
		require.NoError(t, err)
		require.Equal(t, "a integer, b integer", l.columns)
		require.Equal(t, rows(`1|\N`, want), l.rows[4999:])
	}
	check(t, map[string]example{
		"kinds": {
			text:    `{"n":12345678901234567890.10,"zip":"0123","s":"12","e":"","o":{"k": [1, "\n"]}}` + "\n" + `{"o":"<x>","s":null}`,
			columns: "n decimal, zip text, s text, e text, o json",
			rows:    rows(`12345678901234567890.10|0123|12||{"k":[1,"\\n"]}`, `\N|\N|\N|\N|"<x>"`),
		},
		"numbers keep their point": {text: `{"n":1.234}`, table: "n decimal", flags: flags{"decimal": ","}, rows: rows("1.234")},
		"bad lines": {
			text: `{"a":1}` + "\n" + `{"a":` + "\n[1]\n" + `{"a":1,"a":2}` + "\n" + `{"a":"\u0000"}` + "\n" + `{"a":"\ud800"}`,
			rows: rows("1", "line 2: the record is not JSON", `line 3: "[1]" is not a JSON object`, `line 4: column "a": the record has this key twice`,
				`line 5: column "a": the text has a NUL`, `line 6: column "a": the text has half`),
		},
		"unknown key":         {text: `{"a":1,"b":2}`, table: "a integer", refusal: `has no column for "b"`},
		"ignored key":         {text: `{"A":1,"b":2}`, table: "a integer", flags: flags{"ignore-extra": "true"}, rows: rows("1")},
		"array cut short":     {text: `[{"a":1},{"a":2}`, refusal: "cut short"},
		"array and more":      {text: "[{\"a\":1}]\n[{\"a\":2}]", refusal: "line 2: there is more text"},
		"a missing comma":     {text: `[{"a":1} {"a":2}]`, refusal: "a comma is missing"},
		"objects over lines":  {text: "{\"a\":\n1}\n{\"a\":\n2}\n", rows: rows("1", "2")},
		"objects on one line": {text: `{"a":1} {"a":2}`, rows: rows("1", "2")},
		"empty array":         {text: "[]", table: "a integer default"},
		"empty JSON Lines":    {name: name, table: "a integer"},
	})
}

func TestSeveralFiles(t *testing.T) {
	first := write(t, "1.csv", "a,day\n1,01/02/2024\n")
	l, err := run(t, first+"\n"+write(t, "2.csv.gz", gzipped(t, "DAY|A\n13/02/2024|2.5\n"))+"\n"+write(t, "3.jsonl", `{"a":3}`), "", nil)
	require.NoError(t, err)
	require.Equal(t, "a decimal, day date", l.columns)
	require.Equal(t, rows("1|2024-02-01", "2.5|2024-02-13", `3|\N`), l.rows)

	for text, refusal := range map[string]string{"a\n1\n": `2.csv: there is no column "day"`, "a,day,c\n1,,x\n": `2.csv: the column "c" is not among`, "": "2.csv: the file is empty"} {
		l, err = run(t, first+"\n"+write(t, "2.csv", text), "a text, day text", nil)
		require.ErrorContains(t, err, refusal)
		require.Empty(t, l.rows, "refused before any record")
	}
}

func TestFilesFromDifferentPlacesShareNoEvidence(t *testing.T) {
	for _, c := range []struct{ commas, semicolons, table, refusal string }{
		{"1.234", "0,5", "", "--decimal"},
		{"0.5", "1.234", "v decimal, s text", "--decimal"},
		{"1", "1.234", "", "--decimal"},
		{"01/02/2024", "13/02/2024", "", "--date-format"},
		{"02/13/2024", "01/02/2024", "v date, s text", "--date-format"},
	} {
		first, second := "v,s\n"+strings.Repeat(c.commas+",x\n", 2500), "v;s\n"+c.semicolons+";x\n"
		_, err := run(t, write(t, "1.csv", first)+"\n"+write(t, "2.csv", second), c.table, nil)
		require.ErrorContains(t, err, c.refusal, c)
	}
}

func TestRestartFollowsAWidenedColumn(t *testing.T) {
	path := write(t, "in.csv", "n,code,day\n1,1,13/02/2024\n5.5,A5,01/02/2024 10:00\n")
	given := flags{"set": "half=n / 2"}
	l, err := run(t, path, "n integer, code integer, day date, half integer", given)
	require.NoError(t, err)
	again := l.restart()
	require.NoError(t, again.run(t, path, "n decimal, code text, day timestamp, half decimal", given))
	require.Equal(t, rows("1|1|2024-02-13 00:00:00|0.5", "5.5|A5|2024-02-01 10:00:00|2.75"), again.rows)

	require.ErrorContains(t, l.restart().run(t, path, "n text, code text, day date, half decimal", given), "mismatched types")
}

func TestLinesThatAreNotRecordsAreNamed(t *testing.T) {
	check(t, map[string]example{
		"a footer":      {text: "a,b\n1,2\n3,4\nTotal,6\nEnd\n", flags: flags{"skip-footer": "2"}, rows: rows("1|2", "3|4"), logs: "starts on line 4"},
		"only a footer": {text: "a,b\n1,2\n", flags: flags{"skip-footer": "3"}, logs: "starts on line 2"},
		"ditto marks":   {text: "a,b\n1,x\n2,\"\n3,\"\n", rows: rows("1|x", `2|\n3,`), warns: "line 3: quotes join lines"},
	})
	l, err := run(t, write(t, "in.csv", "a,b\n1,\"x\ny\"\n"), "", nil)
	require.NoError(t, err)
	require.NotContains(t, l.log.String(), "quotes join")
}

func TestFake(t *testing.T) {
	l, err := run(t, "fake:3000", "", nil)
	require.NoError(t, err)
	require.Equal(t, "id integer, name text, age integer, time timestamp", l.columns)
	require.Len(t, l.lines, 3000)
	seeded, err := run(t, "fake:1:7", "", nil)
	require.NoError(t, err)
	require.NotEqual(t, l.rows[0], seeded.rows[0])
	_, err = run(t, "fake:many", "", nil)
	require.ErrorContains(t, err, "is not like fake:1000")
}

func TestRestartDoesNotGuessAgain(t *testing.T) {
	const table = "n integer, day date"
	l, err := run(t, write(t, "in.csv", "Title\nn,day\n1,01/02/2024\nx,13/02/2024\n2,02/02/2024\n"), table, nil)
	require.NoError(t, err)

	// The line that was deleted held the only evidence for the order.
	again := l.restart()
	require.NoError(t, again.run(t, write(t, "in.csv", "Title\nn,day\n1,01/02/2024\n3,02/13/2024\n"), table, nil))
	require.Equal(t, "1|2024-02-01", again.rows[0])
	require.Contains(t, again.rows[1], "is not a date with the day first")

	l, err = run(t, write(t, "in.csv", "Title\na,b\nx,1\n"), "a text, b text", nil)
	require.NoError(t, err)
	again = l.restart()
	require.NoError(t, again.run(t, write(t, "in.csv", "Title\na,b\nx,one\n"), "a text, b text", nil))
	require.Equal(t, rows("x|one"), again.rows)
}

func TestRejectsCanBeLoaded(t *testing.T) {
	for _, text := range []string{
		encode(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "sep=;\r\nTitle\r\n\r\nn;s\r\n1;a\r\nx;\"é\r\n\"\r\n"),
		"n,s\n1,a\nx,\"\xe9\r\n\"\n",
		"[{\"n\":1},\n {\n  \"n\":\"x\",\n  \"s\":\"é\\r\\n\"\n }]",
	} {
		l, err := run(t, write(t, "in", text), "n integer, s text", nil)
		require.NoError(t, err)
		require.Len(t, l.rejects, 1)
		l, err = run(t, write(t, "rejects", string(l.header.Bytes)+"\n"+string(l.rejects[0])+"\n"), "n text, s text", nil)
		require.NoError(t, err)
		require.Equal(t, rows(`x|é\r\n`), l.rows)
	}
}
