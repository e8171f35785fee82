package load

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
)

// pastTheSample is more rows of two fields than detection sees.
var pastTheSample = strings.Repeat("7,plain\n", 50_000)

func lastRows(t *testing.T, text, table string, given flags, count int) (last []string, warnings string) {
	t.Helper()
	l, err := run(t, write(t, "in.csv", text), table, given)
	require.NoError(t, err)
	return l.rows[len(l.rows)-count:], l.logged("WARN")
}

func TestNamedComments(t *testing.T) {
	hash := flags{"comment": "#"}
	check(t, map[string]example{
		"anywhere": {
			text: "# a,\"b\n\n# c\nn,s\n# d,\"e\n1,\"x\n# kept\"\n#\nbad\n2,#y\n# end", flags: hash,
			rows: rows(`1|x\n# kept`, "line 9: the record has 1 of 2", "2|#y"), logs: "comment lines left out: 5",
		},
		"longer than a sample": {text: strings.Repeat("// a; b; c\r\n", 50_000) + "n,s\r\nbad\r\n1,x\r\n2,y\r\n", flags: flags{"comment": "//"}, rows: rows("line 50002: ", "1|x", "2|y")},
		"around a title":       {text: "# a\nRain\n# b\nn,mm\n1,2\n", flags: hash, columns: "n integer, mm integer", rows: rows("1|2"), warns: "is left out as a title", logs: "left out: 2"},
		"among skipped lines":  {text: "# a\nRain\n# b\nn,s\n1,x\n", flags: flags{"comment": "#", "skip-lines": "2"}, rows: rows("1|x")},
		"not in the footer":    {text: "n,s\n1,x\nend\n# a\n", flags: flags{"comment": "#", "skip-footer": "1"}, rows: rows("1|x")},
		"below a sep line":     {text: "sep=;\n# a\nn;s\n1;x\n", flags: hash, rows: rows("1|x")},
		"one column":           {text: "s\nx\n# a\n\ny\n", flags: hash, rows: rows("x", `\N`, "y")},
		"and nothing else":     {text: "# a \"b\n", flags: hash, refusal: "the file is empty"},
		"fixed width":          {text: "# a\nn s\n1 x\n# b\n2 y\n", flags: flags{"comment": "#", "widths": "2,1"}, rows: rows("1|x", "2|y"), logs: "left out: 2"},
		"JSON Lines":           {text: "# a\n{\"n\":1}\n# b\n{\"n\":2}\n", flags: hash, rows: rows("1", "2"), logs: "left out: 2"},
		"a JSON array":         {text: "// a\n[{\"n\":1},\n  // b\n{\"n\":2}]\n", flags: flags{"comment": "//"}, rows: rows("1", "2")},
		"a blank prefix":       {text: "n\n", flags: flags{"comment": " "}, refusal: "--comment cannot be blank"},
	})
}

func TestCommentsAboveTheHeaderAreDetected(t *testing.T) {
	const table, columns = "n,mm\n1,2.5\n2,3\n", "n integer, mm decimal"
	examples := map[string]example{}
	for name, comments := range map[string]string{
		"more than there are rows": strings.Repeat("# gauge\n", 300),
		"with an open quote":       "# sizes,\"in inches\n#\n",
		"with no space":            "#gauge=4\n#unit=mm\n\n",
		"with other delimiters":    "# a;b;c\n# d;e;f\n# g;h;i\n# j;k;l\n",
	} {
		examples[name] = example{text: comments + table, columns: columns, rows: rows("1|2.5", "2|3"), logs: "below comments"}
	}
	for name, comment := range map[string]string{"as wide as the table": "# read at the north gate, daily\n", "saved by a spreadsheet": "# gauge,\n"} {
		examples[name] = example{text: comment + table, columns: columns, rows: rows("1|2.5", "2|3"), warns: "line 1 is left out as a comment"}
	}
	examples["or the header"] = example{text: "# of units sold, price\nnone,low\n1,2\n", warns: "left out as a comment", advice: "--skip-lines 0", rows: rows("none|low", "1|2")}
	examples["over words"] = example{text: "# staff\n# HR, London\nname,city,job\nBo,Rome,cook\n", columns: "name text, city text, job text", rows: rows("Bo|Rome|cook")}
	examples["wider than words"] = example{
		text: "# staff\n# source: HR, London, 2024\nname,city\nBo,Rome\n", refusal: "fewer than", advice: "--skip-lines 2", columns: "name text, city text", rows: rows("Bo|Rome"),
	}
	examples["over a header with #"] = example{text: strings.Repeat("##k=<a,b>\n", 30) + "#CHROM\tPOS\n1\t5\n", columns: "chrom integer, pos integer", rows: rows("1|5")}
	check(t, examples)
}

func TestNumberSignsThatStartNoComment(t *testing.T) {
	check(t, map[string]example{
		"a column's name":     {text: "#,name\n1,Bo\n", columns: "column_1 integer, name text", rows: rows("1|Bo")},
		"the same over words": {text: "#,name\na,Bo\n1,Al\n2,Cy\n", rows: rows("a|Bo", "1|Al", "2|Cy")},
		"before a header":     {text: "# x, y\n1, 2\n3, 4\n", columns: "x integer, y integer", rows: rows("1|2", "3|4")},
		"a count":             {text: "# of items sold,price\n1,2\n", columns: "of_items_sold integer, price integer", rows: rows("1|2")},
		"one column":          {text: "# id\n1\n2\n", columns: "id integer", rows: rows("1", "2")},
		"a percentage":        {text: "% done,name\nlow,Bo\n", rows: rows("low|Bo")},
		"colours":             {text: "#hex,name\n#fff,white\n#000,black\nnone,clear\n", rows: rows("#fff|white", "#000|black", "none|clear")},
	})
}

func TestAHeaderThatMayBeACommentIsKept(t *testing.T) {
	const taken = "line 1 is taken for the header"
	check(t, map[string]example{
		"with a last delimiter": {text: "# no,town,\nBo,none\nAl,3\nCy,4\n", warns: taken, columns: "no text, town text", rows: rows("Bo|none", "Al|3", "Cy|4")},
		"and with spaces":       {text: "# no, town,\nBo,none\nAl,3\nCy,4\n", warns: taken, rows: rows("Bo|none", "Al|3", "Cy|4")},
		"over short rows":       {text: "#no,n,note\nBo,none\nAl,3\n", flags: flags{"pad-rows": "true"}, warns: taken, rows: rows(`Bo|none|\N`, `Al|3|\N`)},
		"of one column":         {text: "# of cars seen\nnone\n1\n2\n", warns: taken, columns: "of_cars_seen text", rows: rows("none", "1", "2")},
		"over a short tag":      {text: "#no,who,n\n#7,Bo\nx,Al,none\ny,Cy,3\n", warns: "line 2", rows: rows("line 2: ", "x|Al|none", "y|Cy|3")},
		"over tags":             {text: "#No,Who,N\n#7,Bo,1\nback,Al,none\nx,Cy,3\n", warns: "line 2", columns: "no text, who text, n text", rows: rows("#7|Bo|1", "back|Al|none", "x|Cy|3")},
		"spaced otherwise":      {text: "# x, y\n1,2\n3,4\n", warns: taken, advice: "--skip-lines 0", columns: "x integer, y integer", rows: rows("1|2", "3|4")},
	})
}

func TestLikelyCommentsAreNeverSilent(t *testing.T) {
	const advice = "--comment '#'"
	check(t, map[string]example{
		"or the header":         {text: "#made,today\nn,mm\n1,2\n", warns: "is taken for the header", advice: advice, columns: "n integer, mm integer", rows: rows("1|2")},
		"which it is":           {text: "#n,mm\nday,rain\n1,2\n", warns: "is taken for the header", advice: "--skip-lines 0", rows: rows("day|rain", "1|2")},
		"over words":            {text: "# made,today\nname,city\nBo,Rome\n", warns: "is taken for the header", advice: advice, rows: rows("Bo|Rome")},
		"with no space":         {text: "#made:today,noon\nname,city\nBo,Rome\n", warns: "is taken for the header", advice: advice, rows: rows("Bo|Rome")},
		"several of them":       {text: "# staff\n# 2024\nname\nBo\n", refusal: "line 2 may be a comment", advice: advice, rows: rows("Bo")},
		"over data":             {text: "# gauge\n1,2\n3,4\n", refusal: "looks like data", advice: advice + " --no-header", rows: rows("1|2", "3|4")},
		"prose over data":       {text: "# read at the gate, daily\n1,2\n3,4\n", warns: "is taken for the header", advice: advice + " --no-header", rows: rows("1|2", "3|4")},
		"below another":         {text: "# May 2021\n# Oslo, daily\n1,2\n3,4\n", warns: "line 2 is taken", advice: advice + " --no-header", rows: rows("1|2", "3|4")},
		"prose with no space":   {text: "#Made here, keep out\n1,2\n3,4\n", warns: "line 1 is taken", advice: advice + " --no-header", rows: rows("1|2", "3|4")},
		"over one number":       {text: "# May 2021\n1\n2\n", warns: "line 1 is taken", advice: advice + " --no-header", rows: rows("1", "2")},
		"with percent signs":    {text: "%% by Bo, today\ns,n\nx,1\n", warns: "line 1 is taken", advice: "--comment %", columns: "s text, n integer", rows: rows("x|1")},
		"with slashes":          {text: "//made,today\ns,n\nx,1\n", warns: "line 1 is taken", advice: "--comment //", rows: rows("x|1")},
		"with dashes":           {text: "-- by Bo, today\n-1,2\n3,4\n", warns: "add --comment -- --no-header", rows: rows("-1|2", "3|4")},
		"and that advice":       {text: "-- by Bo, today\n-1,2\n3,4\n", flags: flags{"comment": "--", "no-header": "true"}, columns: "column_1 integer, column_2 integer", rows: rows("-1|2", "3|4")},
		"a bad record":          {text: "a,b,c\n1,2,3\n#dry\n4,5,6\n", warns: "line 3", advice: advice, rows: rows("1|2|3", "4|5|6")},
		"as wide as a row":      {text: "a,b\nx,y\n#dry,windy\nz,w\n", warns: "line 3", advice: advice, rows: rows("x|y", "z|w")},
		"padded":                {text: "a,b\nx,y\n# dry\n", flags: flags{"pad-rows": "true"}, warns: "line 3", advice: advice, rows: rows("x|y")},
		"in one column":         {text: "a\nx\n# dry\ny\n", warns: "line 3", advice: advice, rows: rows("x", "y")},
		"above one column":      {text: "# gauge\nmm\n1\n2\n", warns: "is taken for the header", advice: advice, columns: "mm integer", rows: rows("1", "2")},
		"under a header with #": {text: "#name,city\nBo,Rome\n# gone\nAl,Oslo\n", warns: "line 3", advice: "--comment '# '", columns: "name text, city text", rows: rows("Bo|Rome", "Al|Oslo")},
		"among colours":         {text: "hex,name\n#fff,white\n# dark,ones\n#000,black\n", warns: "line 3", advice: "--comment '# '", rows: rows("#fff|white", "#000|black")},
		"just like the header":  {text: "# n,s\n1,x\n# dry\n2,y\n", warns: "remove it", rows: rows("1|x", `line 3: "# dry" is not a row of 2 fields; if it is a comment, remove it`, "2|y")},
		"fixed width":           {text: "# a\nn s\n1 x\n", flags: flags{"widths": "2,1"}, warns: "is taken for the header", advice: advice, rows: rows("1|x")},
		"fixed width, long":     {text: "# gauge\nn s\n1 x\n", flags: flags{"widths": "2,1"}, refusal: "too long for a header", advice: advice, rows: rows("1|x")},
		"JSON Lines":            {name: "in.jsonl", text: "{\"n\":1}\n# dry\n", warns: "line 2", advice: advice, rows: rows("1")},
	})
}

func TestUnusualDelimiters(t *testing.T) {
	examples, headless := map[string]example{}, flags{"no-header": "true"}
	table := func(delimiter string) string {
		return strings.ReplaceAll("n_s_m\n1_\"a_\nb\"_2\n__\n3__4\n5_c, d_6\n", "_", delimiter)
	}
	want := func(delimiter string) []string { return rows(`1|a`+delimiter+`\nb|2`, `3|\N|4`, "5|c, d|6") }
	for _, delimiter := range []string{"~|~", "||", "::", "|~|", "^^", "\x01", "\x1f"} {
		examples["detects "+delimiter] = example{text: table(delimiter), columns: "n integer, s text, m integer", rows: want(delimiter)}
	}
	for spelling, delimiter := range map[string]string{`\x02`: "\x02", `\001`: "\x01", `\u00a7`: "§", "→": "→", "<>": "<>", `\`: `\`, " | ": " | "} {
		examples["takes "+spelling] = example{text: table(delimiter), flags: flags{"delimiter": spelling}, rows: want(strings.ReplaceAll(delimiter, `\`, `\\`))}
	}
	check(t, examples)
	check(t, map[string]example{
		"below a title":       {text: "Stock\nn~|~s\n1~|~x\n2~|~y\n", columns: "n integer, s text", rows: rows("1|x", "2|y"), warns: "title"},
		"with no header":      {text: "1::Up, Up::5\n2::Go::4\n", refusal: "looks like data", advice: "--no-header --delimiter ::", rows: rows("1|Up, Up|5", "2|Go|4")},
		"empty columns":       {text: "1||a||b\n2||c||d\n", flags: headless, warns: "all have", rows: rows(`1|\N|a|\N|b`, `2|\N|c|\N|d`)},
		"or none":             {text: "1||a||b\n2||c||d\n", flags: headless, warns: "all have", advice: "--delimiter '||'", rows: rows("1|a|b", "2|c|d")},
		"paths":               {text: "a::b::c\nd::e::f\n", flags: headless, warns: "all have", rows: rows("a::b::c", "d::e::f")},
		"or fields":           {text: "1::a::2\n3::b, c::4\n", flags: headless, warns: "all have", advice: "--delimiter ::", rows: rows("1|a|2", "3|b, c|4")},
		"a control in values": {text: "1,a\x01b\x01\n2,c\x01d\x01\n", flags: headless, warns: "all have", rows: rows("1|a\x01b\x01", "2|c\x01d\x01")},
		"or commas in them":   {text: "1\x01a,b\n2\x01c,d\n", flags: headless, warns: "all have", advice: `--delimiter '\x01'`, rows: rows("1|a,b", "2|c,d")},
		"only one of them":    {text: "1::a\n2::b\n", refusal: "looks like data", advice: "--no-header --delimiter ::", rows: rows("1|a", "2|b")},
		"with short rows":     {text: "a~|~b~|~c\nx~|~y\np~|~q\n", refusal: "fewer than", advice: "--pad-rows", rows: rows(`x|y|\N`, `p|q|\N`)},
		"overlapping":         {text: "a||b\nx|||\"y\nz||w\n", flags: flags{"delimiter": "||"}, rows: rows(`x||"y`, "z|w")},
		"in values":           {text: "name\nstd::map\nstd::set\n", rows: rows("std::map", "std::set")},
		"in a field":          {text: "a::b,n\nc::d,1\n", columns: "a_b text, n integer", rows: rows("c::d|1")},
		"an empty column":     {text: "1||2\n3||4\n", flags: flags{"no-header": "true"}, rows: rows(`1|\N|2`, `3|\N|4`)},
		"a sign for a value":  {text: "1\t+\t2\t+\t3\n", flags: flags{"no-header": "true"}, rows: rows("1|+|2|+|3")},
		"the same with pipes": {text: "1|?|2|?|3|4\n", flags: flags{"no-header": "true"}, rows: rows("1|?|2|?|3|4")},
		"a sign in a header":  {text: "a$,b\n5$,x\n", table: "a text, b text", rows: rows("5$|x")},
		"not in UTF-8":        {text: "n\xa7s\n1\xa7x\n", flags: flags{"delimiter": "§"}, refusal: "needs its encoding", advice: "--encoding windows-1252", rows: rows("1|x")},
		"a misspelt name":     {text: "n\n", flags: flags{"delimiter": "tabs"}, refusal: "is not comma"},
		"a bad spelling":      {text: "n\n", flags: flags{"delimiter": `\x1`}, refusal: "has a backslash"},
		"too long":            {text: "n\n", flags: flags{"delimiter": strings.Repeat("~", 17)}, refusal: "at most 16 bytes"},
	})
}

func TestSharedSeparatorsAreNeverSilent(t *testing.T) {
	const warning = "its lines all have"
	examples := map[string]example{
		"a wrong delimiter":  {text: "n;s\n1;x\n", flags: flags{"delimiter": ","}, warns: warning, advice: "--delimiter semicolon", rows: rows("1|x")},
		"half of one":        {text: "n~|s~|m\n1~|x~|2\n", warns: warning, advice: "--delimiter '~|'", rows: rows("1|x|2")},
		"spaces":             {text: "s n\nx 1\ny 2\n", warns: warning, advice: "--delimiter space", rows: rows("x|1", "y|2")},
		"aligned":            {text: "name   n\nBo Li  1\nAl     22\n", warns: "line its values up", advice: "--widths 7,2 --pad-rows", rows: rows("Bo Li|1", "Al|22")},
		"many titles":        {text: strings.Repeat("Note\n", 30) + "n,s\n1,x\n", warns: "one column", advice: "--skip-lines 30", columns: "n integer, s text", rows: rows("1|x")},
		"lines in quotes":    {text: "\"n,s\"\n\"1,x\"\n", warns: "each line is in quotes", advice: "--delimiter none", rows: rows("1,x")},
		"names":              {text: "full name\nBo Li\nAl Wu\n", rows: rows("Bo Li", "Al Wu")},
		"addresses":          {text: "bo@example.com\nal@example.com\n", flags: flags{"no-header": "true"}, rows: rows("bo@example.com", "al@example.com")},
		"times":              {text: "2024-01-31 10:00:00\n2024-02-01 11:30:00\n", flags: flags{"no-header": "true"}, rows: rows("2024-01-31 10:00:00", "2024-02-01 11:30:00")},
		"times of day":       {text: "9:05\n17:45\n", flags: flags{"no-header": "true"}, table: "s text", rows: rows("9:05", "17:45")},
		"spaces in quotes":   {text: "\"May  1 10:00\"\n\"May  2 11:00\"\n", flags: flags{"no-header": "true"}, table: "s text", rows: rows("May  1 10:00", "May  2 11:00")},
		"one column is said": {text: "n:s\n1:x\n", flags: flags{"delimiter": "none"}, rows: rows("1:x")},
	}
	for delimiter, advice := range map[string]string{":": ":", "~": "'~'", "^": "'^'", "§": "'§'", "¦": "'¦'", "<|>": "'<|>'", "→": "'→'", "`": "'`'", "/": "/"} {
		text := strings.ReplaceAll("n_s_m\n1_x_2\n3_y_4\n", "_", delimiter)
		examples[advice] = example{text: text, warns: warning, advice: "--delimiter " + advice, rows: rows("1|x|2", "3|y|4")}
	}
	check(t, examples)
}

func TestAdviceOnTheHeaderLeadsToTheTable(t *testing.T) {
	check(t, map[string]example{
		"an inch mark":             {text: "n;part;m\n1;Pipe, lead 2\";3\n2;Tap, brass;4\n", rows: rows(`1|Pipe, lead 2"|3`, "2|Tap, brass|4")},
		"and commas in the header": {text: "n;part, kind;m;k\n1;Pipe, lead 2\";3;4\n", rows: rows(`1|Pipe, lead 2"|3|4`)},
		"a broken row":             {text: "n;s\n1;a, b\n2;c, d\n3;e, f\ng, h\n", rows: rows("1|a, b", "2|c, d", "3|e, f", "line 5: ")},
		"a title over words":       {text: "People\nname,city\nBo,Rome\n", refusal: "may be line 1", advice: "--skip-lines 1", columns: "name text, city text", rows: rows("Bo|Rome")},
		"a title over data":        {text: "Rain\n1,2\n3,4\n", refusal: "a title above data", advice: "--skip-lines 1 --no-header", rows: rows("1|2", "3|4")},
		"or one column":            {text: "Rain\n1,2\n3,4\n", refusal: "may be the header", advice: "--delimiter none", rows: rows("1.2", "3.4")},
		"a title that is sure":     {text: "Rain\n\nn,mm\n1,2\n", warns: "is left out as a title", advice: "--skip-lines 2", columns: "n integer, mm integer", rows: rows("1|2")},
		"a wide title":             {text: "Rain,by,day\nn,mm\n1,2\n3,4\n", refusal: "fewer than", advice: "--skip-lines 1", columns: "n integer, mm integer", rows: rows("1|2", "3|4")},
		"short rows":               {text: "a,b,c\n1,2\n3,4\n", refusal: "fewer than", advice: "--pad-rows", rows: rows(`1|2|\N`, `3|4|\N`)},
		"a short row":              {text: "a,b,c\n1,2,3\n4,5\n", advice: "--pad-rows", rows: rows("1|2|3", `4|5|\N`)},
		"a last line":              {text: "a,b\n1,2\n3,4\nEnd\n", advice: "--skip-footer 1", rows: rows("1|2", "3|4")},
		"numbers for names":        {text: "1,2\n3,4\n", refusal: "looks like data", advice: "--skip-lines 0", rows: rows("3|4")},
		"units": {text: "site,rain,wind\n,mm,km/h\nA,1,2\nB,3,4\n", warns: "gives units", advice: "--skip-lines 2 --no-header --columns site,rain,wind",
			columns: "site text, rain integer, wind integer", rows: rows("A|1|2", "B|3|4")},
		"NULLs for units":          {text: "a,b\nnix,nix\n1,2\n3,4\n", flags: flags{"null": "nix"}, rows: rows(`\N|\N`, "1|2", "3|4")},
		"missing values for units": {text: "a,b\n,N/A\n1,2\n3,4\n", table: "a integer, b text", rows: rows(`\N|N/A`, "1|2", "3|4")},
		"a lone row":               {text: "3 May 2021,Bakery,4.20\n", refusal: "looks like data", advice: "--no-header", rows: rows("2021-05-03|Bakery|4.20")},
		"a lone header":            {text: "land,2019,2020,\n", columns: "land text, 2019 text, 2020 text"},
		"either delimiter":         {text: "s;n, EUR\nx;1,5\n", refusal: "may be semicolon", advice: "--delimiter semicolon", rows: rows("x|1.5")},
		"an open quote":            {text: "a,b\n1,\"x\n", refusal: "never closed", advice: "--no-quotes", rows: rows(`1|"x`)},
		"ditto marks":              {text: "a,b\n1,x\n2,\"\n3,\"\n", warns: "quotes join", advice: "--no-quotes", rows: rows("1|x", `2|"`, `3|"`)},
		"a line that ends early":   {text: "s  n\na  12345\nc  12\n", flags: flags{"widths": "3,5"}, advice: "--pad-rows", rows: rows("a|12345", "c|12")},
		"a value with no name":     {text: "a,\n1,x\n", table: "a integer", refusal: "has no column", advice: "--ignore-extra", rows: rows("1")},
	})
}

func TestNamedColumnsNeedHeadersInOneOrder(t *testing.T) {
	first, named := write(t, "1.csv", "given,family\nBo,Li\n"), flags{"columns": "a,b"}
	swapped := first + "\n" + write(t, "2.csv", "Family,Given\nWu,Al\n")
	l, err := run(t, swapped, "", named)
	require.ErrorContains(t, err, `"Family" is its field 1, not 2 as in `+first+", and --columns goes by position")
	require.Empty(t, l.rows)

	_, err = run(t, write(t, "0.csv", "x,y\nCy,Ng\n")+"\n"+swapped, "", named)
	require.ErrorContains(t, err, "goes by position", "every earlier header counts")

	l, err = run(t, write(t, "1.csv", "s,2020,2021\nx,1,2\n")+"\n"+write(t, "2.csv", "s,2021,2022\nx,2,3\n"), "", flags{"columns": "s,before,now"})
	require.NoError(t, err)
	require.Equal(t, rows("x|1|2", "x|2|3"), l.rows)
	l.requireWarning(t, `"2021" is its field 2, not 3`)

	for files, given := range map[string]flags{swapped: nil, first + "\n" + write(t, "2.csv", "Vorname;Nachname\nAl;Wu\n"): named} {
		l, err = run(t, files, "", given)
		require.NoError(t, err)
		require.Equal(t, rows("Bo|Li", "Al|Wu"), l.rows)
	}
}

func TestAnAssumedCodePageIsAWarning(t *testing.T) {
	check(t, map[string]example{
		"wrong":           {text: encode(t, charmap.Windows1250, "s,n\nřeka,1\n"), warns: `"øeka"`, advice: "--encoding windows-1250", rows: rows("řeka|1")},
		"right":           {text: "s,n\ncaf\xe9,1\n", warns: `"café"`, advice: "--encoding windows-1252", rows: rows("café|1")},
		"by chance UTF-8": {text: "s\ncaf\xe9\nth\xe9\nCAF\xc9\xae\n", warns: "is assumed", advice: "--encoding windows-1252", rows: rows("café", "thé", "CAFÉ®")},
		"Cyrillic":        {text: encode(t, charmap.Windows1251, "s\nрека\n"), refusal: "neither UTF-8 nor", advice: "--encoding windows-1251", rows: rows("река")},
		"named":           {text: "s,n\ncaf\xe9,1\n", flags: flags{"encoding": "windows-1252"}, rows: rows("café|1")},
	})
	_, warnings := lastRows(t, "n,s\n"+pastTheSample+"8,caf\xe9\n", "n text, s text", nil, 1)
	require.Equal(t, 1, strings.Count(warnings, `Windows-1252 is assumed, which gives "café"`))
}

func TestTotalsArePointedOutInAnyFile(t *testing.T) {
	for _, table := range []string{"", "n text, s text"} {
		_, warnings := lastRows(t, "n,s\n"+pastTheSample+"\"Grand total:\",9\n\n", table, nil, 1)
		require.Equal(t, 1, strings.Count(warnings, "line 50002: it looks like a row of totals"))
	}
	check(t, map[string]example{
		"in a later column": {text: "n,s,m\n1,x,2\n,Total,2\n", warns: "totals", advice: "--skip-footer 1", rows: rows("1|x|2")},
		"above a footer":    {text: "s,m\nx,2\nSum,2\nEnd\n", flags: flags{"skip-footer": "1"}, warns: "totals", advice: "--skip-footer 2", rows: rows("x|2")},
		"fixed width":       {text: "s     m\nx     2\nTOTAL 2\n", flags: flags{"widths": "6,1"}, warns: "totals", advice: "--skip-footer 1", rows: rows("x|2")},
		"not last":          {text: "s,m\nTotal,2\nShell,3\n", rows: rows("Total|2", "Shell|3")},
	})
}
