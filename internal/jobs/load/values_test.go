package load

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// column is a file with one column, v, whose values are separated by spaces.
func column(values string) string {
	return "v\n\"" + strings.ReplaceAll(strings.ReplaceAll(values, " ", "\"\n\""), "_", " ") + "\"\n"
}

func TestInference(t *testing.T) {
	examples := map[string]example{}
	for values, want := range map[string]string{
		"1 -2 0":                        "integer 1 -2 0",
		"9223372036854775807":           "integer 9223372036854775807",
		"1 2.50":                        "decimal 1 2.50",
		"1.234 2.000 0.5":               "decimal 1.234 2.000 0.5",
		"1,234 1,234,567":               "integer 1234 1234567",
		"1,234 0,5":                     "decimal 1.234 0.5",
		"1.234 0,5":                     "decimal 1234 0.5",
		"1.5e300 1":                     "float 1.5e+300 1",
		"Y n":                           "boolean true false",
		"TRUE":                          "boolean true",
		"2024-01-31 2024-01-31T01:02":   "timestamp 2024-01-31_00:00:00 2024-01-31_01:02:00",
		"1/31/2024_12:05_AM":            "timestamp 2024-01-31_00:05:00",
		"2024-01-31T23:00:00.50-02:00":  "timestamptz 2024-02-01_01:00:00.5+00:00",
		"Wed,_31_Jan_2024_10:00:00_GMT": "timestamptz 2024-01-31_10:00:00+00:00",
		"03.03.2024":                    "date 2024-03-03",
	} {
		kind, results, _ := strings.Cut(want, " ")
		e := example{text: column(values), columns: "v " + kind}
		for result := range strings.SplitSeq(results, " ") {
			e.rows = append(e.rows, strings.ReplaceAll(result, "_", " "))
		}
		examples[values] = e
	}
	for values, note := range map[string]string{
		"1 2 007": `"007"`, "1 9223372036854775808": "", "+4915112345678": "", "12E45 13E22": "", "F F": "", "NO": "", "1. 2.": "",
		"$5.00": "currency", "5_kg": "unit", "1 2 n/a": "--null", "192.168.100.200": "address", "555_123_456": "phone", "1.5 1,5": "both", "2024-01-31 2024-02-01 2024-02-31": "2024-02-31",
		"13/01/2024 01/13/2024": "both", "31/01/24": "two-digit year", "2024-01-31T00:00:00Z 2024-01-31": "zone", "2024-01-31T00:00:00.1234567": "microseconds",
	} {
		e := example{text: column(values), columns: "v text", logs: note}
		for value := range strings.SplitSeq(values, " ") {
			e.rows = append(e.rows, strings.ReplaceAll(value, "_", " "))
		}
		examples[values] = e
	}
	check(t, examples)
}

func TestAmbiguity(t *testing.T) {
	check(t, map[string]example{
		"day or month":             {text: column("01/02/2024"), refusal: `column "v": "01/02/2024" (`},
		"day or month, in a table": {text: column("01/02/2024"), table: "v date", refusal: "--date-format %d/%m/%Y"},
		"as text it is no matter":  {text: column("01/02/2024"), table: "v text", rows: rows("01/02/2024")},
		"all-text":                 {text: column("01/02/2024"), flags: flags{"all-text": "true"}, columns: "v text", rows: rows("01/02/2024")},
		"both orders":              {text: column("13/01/2024 01/13/2024"), table: "v date", refusal: "has the day first, but"},
		"another column settles":   {text: "a,b\n01/02/2024,02/13/2024\n", rows: rows("2024-01-02|2024-02-13"), logs: "has the month first"},
		"date-format": {
			text: column("01/02/2024 01.02.2024_00:00 2024-02-01 02/13/2024"), table: "v date", flags: flags{"date-format": "%d/%m/%Y"},
			rows: rows("2024-02-01", "2024-02-01", "2024-02-01", `line 5: column "v": "02/13/2024" is not a date`),
		},
		"a format outranks ISO":   {text: column("2024-01-02 2024-01-31"), table: "v date", flags: flags{"date-format": "%Y-%d-%m"}, rows: rows("2024-02-01", "line 3: ")},
		"two-digit years":         {text: column("01/02/68 01/02/69"), flags: flags{"date-format": "%m/%d/%y"}, rows: rows("2068-01-02", "1969-01-02")},
		"1.234 is not silent":     {text: column("1.234 2.000"), columns: "v decimal", rows: rows("1.234", "2.000"), warns: "add --decimal ,"},
		"a shortened id":          {text: column("1.23457E+17"), rows: rows("123457000000000000"), warns: "has dropped its last digits"},
		"mostly NULL":             {text: "v\nNULL\nNULL\n5\n", columns: "v text", rows: rows("NULL", "NULL", "5"), logs: "--null"},
		"NULL in quotes":          {text: column("N/A x"), flags: flags{"null": "N/A"}, rows: rows("N/A", "x"), warns: `add --null '"N/A"'`},
		"NULL with its quotes":    {text: column("N/A x") + "N/A\n", flags: flags{"null": `"N/A"`}, rows: rows(`\N`, "x", `\N`)},
		"serial dates":            {text: "Due date\n45322\n", rows: rows("45322"), warns: "a spreadsheet's dates"},
		"a list beside a decimal": {text: "a,b\n\"1,2\",1.5\n", columns: "a text, b decimal", rows: rows("1,2|1.5"), logs: "may be a list"},
		"a bad format":            {text: column("x"), flags: flags{"date-format": "DD/MM/YYYY"}, refusal: "needs a year, a month and a day"},
		"1,234":                   {text: column("1,234"), refusal: "--decimal"},
		"1,234 with a point":      {text: column("1,234"), flags: flags{"decimal": "."}, columns: "v integer", rows: rows("1234")},
		"1,234 with a comma":      {text: column("1,234"), flags: flags{"decimal": ","}, columns: "v decimal", rows: rows("1.234")},
		"1.234 and semicolons":    {text: "a;b\n1.234;x\n", refusal: "--decimal"},
		"1.000 as an integer":     {text: column("1.000"), table: "v integer", refusal: "--decimal"},
	})
}

func TestEvidenceFarDown(t *testing.T) {
	for table, first := range map[string]string{"v date": "01/02/2024", "v timestamp": "", "": "01/02/2024"} {
		l, err := run(t, write(t, "in.csv", "n,v\n"+strings.Repeat("1,"+first+"\n", 9000)+"1,01/02/2024\n1,01/13/2024\n"), strings.Replace(table, "v", "n text, v", 1), nil)
		require.NoError(t, err)
		require.Contains(t, l.rows[9000], "1|2024-01-02")
	}
	l, err := run(t, write(t, "in.csv", "v\n"+strings.Repeat("13/01/2024\n", 9000)+"01/13/2024\n"), "v date", nil)
	require.NoError(t, err)
	require.Contains(t, l.rows[9000], "is not a date with the day first")
}

func TestValuesForATable(t *testing.T) {
	examples := map[string]example{}
	for _, c := range [][3]string{
		{"integer", "007", "7"}, {"integer", "12.0", "12"}, {"integer", "1e3", "1000"}, {"integer", "-0", "0"}, {"integer", "5-", "-5"},
		{"integer", "1.5", "!is not an integer"}, {"integer", "9223372036854775808", "!is too large"}, {"integer", "1_2", "!is not an integer"},
		{"decimal", "−.50", "-0.50"}, {"decimal", "1'234.5", "1234.5"}, {"decimal", "nan", "!is not a number"}, {"decimal", "$5", "5"},
		{"float", "-inf", "-Infinity"}, {"float", "1e999", "!is out of range"}, {"float", "1e-999", "!is out of range"},
		{"boolean", "OFF", "false"}, {"boolean", "2", "!is not true or false"},
		{"date", "20240229", "2024-02-29"}, {"date", "2023-02-29", "!is not a date"}, {"date", "31.02.2024", "!is not a date"},
		{"date", "45322", "!is not a date"}, {"date", "2024-01-31_10:00", "!has a time of day"}, {"date", "31/01/24", "!has a two-digit year"},
		{"timestamp", "2024-01-31T23:59:59.9999996Z", "2024-02-01 00:00:00"}, {"timestamp", "2024-01-31T10:00+01", "!has a time zone"},
		{"timestamp", "2024-01-31_24:00:01", "!is not a date"}, {"timestamp", "2024-01-31_24:00", "2024-02-01 00:00:00"}, {"timestamptz", "2024-01-31", "2024-01-31 00:00:00+00:00"},
		{"bytes", `\x01FF`, `\\x01ff`}, {"bytes", `\xz`, "!is not hexadecimal"}, {"json", "[1]", "[1]"}, {"json", "[1", "!is not JSON"},
		{"other", "_", `\N`},
	} {
		want := c[2]
		if problem, bad := strings.CutPrefix(want, "!"); bad {
			want = `line 2: column "v": "` + strings.NewReplacer("_", " ", `\`, `\\`).Replace(c[1]) + `" ` + problem
		}
		examples[c[0]+" "+c[1]] = example{text: column(c[1]), table: "v " + c[0], rows: rows(want)}
	}
	check(t, examples)
}

func TestExpressions(t *testing.T) {
	const people = "Full Name,Age,Date,Price,Ok\nBo,17,2024-01-31,1.10,true\nAl,40,2024-03-01,2,false\n,,,,\" \"\nJo,,,,\n"
	const table = "full_name text"
	where := func(expr string, want ...string) example {
		return example{text: people, table: table, flags: flags{"where": expr, "ignore-extra": "true"}, rows: want}
	}
	set := func(expr, kind string, want ...string) example {
		return example{text: people, table: "v " + kind, flags: flags{"set": "v=" + expr, "ignore-extra": "true"}, rows: want}
	}
	refused := func(f flags, refusal string) example { return example{text: people, flags: f, refusal: refusal} }
	const out, null = "filtered", `\N`
	check(t, map[string]example{
		"comparison":          where("age >= 18", out, "Al", out, out),
		"NULL on one side":    where(`age > 18 or FullName == "Jo"`, out, "Al", out, "Jo"),
		"is NULL":             where(`age == nil && $env["Full Name"] != null`, out, out, out, "Jo"),
		"a default":           where("(age ?? 99) > 50", out, out, null, "Jo"),
		"booleans":            where("not ok", out, "Al", null, "Jo"),
		"dates":               where(`date < "2024-02-01" or date == date("2024-03-01")`, "Bo", "Al", out, out),
		"functions of NULL":   where(`len(full_name) == 2 and lower(full_name) startsWith "b"`, "Bo", out, out, out),
		"arithmetic":          set("price * 3", "decimal", "3.3", "6", null, null),
		"methods":             set("date.Year() - age", "integer", "2007", "1984", null, null),
		"date arithmetic":     set(`date + duration("24h")`, "date", "2024-02-01", "2024-03-02", null, null),
		"a copy is exact":     set("price", "decimal", "1.10", "2", null, null),
		"a result is checked": set("age / 2", "integer", `line 2: --set 'v=age / 2': "8.5" is not an integer`, "20", null, null),
		"division by zero":    set("price / 0", "decimal", "line 2: ", "line 3: ", null, null),
		"a new table": {
			text: "a,b\n2,x\n", flags: flags{"set": "a=a / 4\nBig One=upper(b) + \"\\t\"\nlist=[a, b]"},
			columns: "a decimal, b text, big_one text, list json", rows: rows(`0.5|x|X\t|[2,"x"]`),
		},
		"instants are in UTC": {
			text: "a\n2024-01-01T10:00+02:00\n", flags: flags{"set": "b=a + duration(\"1h\")\nc=a.Hour()"},
			columns: "a timestamptz, b timestamptz, c integer", rows: rows("2024-01-01 08:00:00+00:00|2024-01-01 09:00:00+00:00|8"),
		},
		"text with a decimal comma": {
			text: "n;s\n1.200 €;x\n0,5 €;x\n", flags: flags{"set": `n=float(trim(n, "€ "))`, "decimal": ","}, columns: "n decimal, s text", rows: rows("1200|x", "0.5|x"),
		},
		"text with a doubtful comma": {
			text: column("$1,200"), flags: flags{"set": `v=float(trim(v, "$ "))`}, rows: rows(`line 2: --set 'v=float(trim(v, "$ "))': "1,200" may have a decimal mark`),
		},
		"fixing a column": {text: "n\n$5\n", table: "n integer", flags: flags{"set": `n=trimPrefix(n, "$")`}, rows: rows("5")},
		"a used field is no extra": {
			text: "n,keep\n1,a\nbad,b\n", table: "n integer", flags: flags{"where": `keep == "a"`}, rows: rows("1", out),
		},
		"syntax":         refused(flags{"where": "age >"}, "--where 'age >': unexpected token"),
		"unknown column": refused(flags{"where": "agee > 1"}, `uses "agee"`),
		"wrong types":    refused(flags{"where": "full_name > 1"}, "mismatched types"),
		"no condition":   refused(flags{"where": "age + 1"}, "gives integer, not true or false"),
		"no assignment":  refused(flags{"set": "age"}, "COLUMN=EXPR"),
		"set twice":      refused(flags{"set": "a=1\nA=2"}, "twice"),
		"unknown target": {text: people, table: table, flags: flags{"set": "v=1", "ignore-extra": "true"}, refusal: `has no column "v"`},
	})
}

func TestArithmeticIsExact(t *testing.T) {
	const text = "price,long,id,day\n19.99,12345678901234567.89,9223372036854775807,2024-01-31\n"
	examples := map[string]example{}
	for expr, want := range map[string]string{
		"int(price * 100)":          "integer 1999",
		"price + 100000 - 100019":   "decimal 0.99",
		"0.1 + 0.2 == 0.3":          "boolean true",
		"round(1.005 * 100) / 100":  "decimal 1.01",
		"price / 3 * 3":             "decimal 19.99",
		"price / 3":                 "decimal 6.66333333333333",
		"long / 7":                  "decimal 1763668414462081.127143",
		"long + 0.01":               "decimal 12345678901234567.9",
		"abs(-long)":                "decimal 12345678901234567.89",
		"long - 0.01 < long":        "boolean true",
		"max(0, long)":              "decimal 12345678901234567.89",
		"max(0, price)":             "decimal 19.99",
		"floor(-long)":              "decimal -12345678901234568",
		"ceil(long)":                "decimal 12345678901234568",
		"round(-5 / 2)":             "decimal -3",
		"int(id / 10)":              "integer 922337203685477580",
		"(id - 1) % 10":             "integer 6",
		"id * 2 / 2":                "decimal 9223372036854775807",
		"float(string(long))":       "decimal 12345678901234567.89",
		"string(price * 1000000)":   "text 19990000",
		"string(day)":               "text 2024-01-31",
		`day in ["2024-01-31"]`:     "boolean true",
		"price / 2 in [9.995]":      "boolean true",
		"-(price ?? 0)":             "decimal -19.99",
		"(price ?? 0) * 2":          "decimal 39.98",
		"id < 0 ? 0 : price":        "decimal 19.99",
		"map([1, 2], # / 4)":        "json [0.25,0.5]",
		"1.1 ** 2":                  "decimal 1.21",
		`day - 24 * duration("1h")`: "timestamp 2024-01-30 00:00:00",
	} {
		kind, value, _ := strings.Cut(want, " ")
		examples[expr] = example{
			text: text, flags: flags{"set": "price=" + expr + "\nlong=1\nid=1\nday=1"},
			columns: "price " + kind + ", long integer, id integer, day integer", rows: rows(value + "|1|1|1"),
		}
	}
	examples["overflow"] = example{
		text: text, table: "id integer", flags: flags{"set": "id=id + 1", "ignore-extra": "true"},
		rows: rows(`line 2: --set 'id=id + 1': "9223372036854775808" is too large`),
	}
	check(t, examples)
}
