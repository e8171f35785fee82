package load

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/jobctx"
)

// semicolons is a file whose column v has the values, beside a number with a decimal comma.
func semicolons(values ...string) string {
	text := "v;n\n"
	for _, value := range values {
		text += `"` + strings.ReplaceAll(value, `"`, `""`) + "\";0,5\n"
	}
	return text
}

func TestPartsAreReadAsTheFileWritesThem(t *testing.T) {
	of := func(kind, value, want string) example {
		if !strings.HasPrefix(want, "line ") {
			want += "|0.5"
		}
		return example{text: semicolons(value), table: "v " + kind + ", n decimal", flags: flags{"date-format": "%d/%m/%Y"}, rows: rows(want)}
	}
	const bad = `line 2: column "v": `
	list := of("array:decimal", "{3,75}", "{3,75}")
	list.warns = "each comma is taken to start an element"
	check(t, map[string]example{
		"money":                        of("money", "7,25", "7.25"),
		"money with thousands":         of("money", "1.725", "1725"),
		"money in brackets":            of("money", "(3,10)", "-3.10"),
		"money that is none":           of("money", "7,2,5", bad+`"7,2,5" is not an amount`),
		"dates":                        of("array:date", "{03/04/2021,NULL}", `{"2021-04-03",NULL}`),
		"two dimensions":               of("array:integer", "[0:0][1:2]={{1.000, 2}}", `[0:0][1:2]={{"1000","2"}}`),
		"quoted decimals":              of("array:decimal", `{"3,75"}`, `{"3.75"}`),
		"a dump has points":            of("array:decimal", "{1.5, 2.125}", `{"1.5","2.125"}`),
		"commas that may be marks":     list,
		"a time would be lost":         of("array:date", `{"2021-04-03 10:00"}`, bad+`in "{\"2021-04-03 10:00\"}", "2021-04-03 10:00" has a time of day`),
		"no array":                     of("array:text", "a,b", bad+`"a,b" is not an array`),
		"JSON in a field":              of("array:text", `["a b",null,"NULL"]`, `{"a b",NULL,"NULL"}`),
		"a NUL in an element":          of("array:text", `["\u0000"]`, bad+"an element has a NUL"),
		"a range":                      of("range:date", "[03/04/2021,)", `["2021-04-03",)`),
		"an empty range":               of("range:decimal", "EMPTY", "empty"),
		"a range with bare commas":     of("range:decimal", "[1,5,2,5)", bad+`"[1,5,2,5)" is not a range`),
		"ranges":                       of("multirange:decimal", `{["1,5","2,5"), empty}`, `{["1.5","2.5"),empty}`),
		"a composite":                  of("composite:date+decimal+text+text", `(03/04/2021,"2,5", x,)`, `("2021-04-03","2.5"," x",)`),
		"a composite with bare commas": of("composite:decimal+text", "(2,5,x)", bad+`"(2,5,x)" is not a row of 2 values`),
		"an array of ranges":           of("array:range:date", `{"[03/04/2021,)"}`, `{"[\\"2021-04-03\\",)"}`),
		"a fraction of an interval":    of("interval", "2,5 days 01:00:00,250", "2.5 days 01:00:00.250"),
		"an ISO duration":              of("interval", "PT1.500S", "PT1.500S"),
		"days before a clock":          of("interval", "-2.00:30:00", "-2 days -00:30:00"),
		"a leading mark":               of("interval", "1 mon ,5 days", "1 mon 0.5 days"),
		"a short offset":               of("time", "100000+2", bad+`"100000+2" has a time zone`),
		"a bare clock":                 of("timetz", "1000", "1000 +00"),
		"a time of day":                of("time", "13:05:59,25", "13:05:59.25"),
		"a time of day with a zone":    of("time", "13:05+02", bad+`"13:05+02" has a time zone`),
		"a time of day with a date":    of("time", "2021-04-03 13:05", bad+`"2021-04-03 13:05" has a date`),
		"a spreadsheet's time of day":  of("time", "1899-12-30 13:05", "1899-12-30 13:05"),
		"a time of day is in UTC":      of("timetz", "13:05", "13:05 +00"),
	})
}

func TestPartsAreEvidence(t *testing.T) {
	check(t, map[string]example{
		"of their own order": {text: column("{03/04/2021} {04/30/2021}"), table: "v array:date", rows: rows(`{"2021-03-04"}`, `{"2021-04-30"}`)},
		"of no order":        {text: column("{03/04/2021}"), table: "v array:date", refusal: "the day or the month", advice: "--date-format %d/%m/%Y", rows: rows(`{"2021-04-03"}`)},
		"of no mark":         {text: "v;n\n2.500;x\n", table: "v money, n text", refusal: "thousands", advice: "--decimal ,", rows: rows("2500|x")},
		"of nothing": {
			text: semicolons("{1.125}"), table: "v array:decimal, n decimal", warns: "is taken to have a decimal point", advice: "--decimal ,", rows: rows(`{"1125"}|0.5`),
		},
		"a point is assumed":  {text: semicolons("[1.500,2.250)"), table: "v range:decimal, n decimal", warns: "decimal point", rows: rows(`["1.500","2.250")|0.5`)},
		"the database's sign": {text: column("$1,250 $7"), table: "v money", rows: rows("1250", "7")},
		"the database's mark": {text: column("1,250"), table: "v money", warns: "the database's decimal mark", advice: "--decimal ,", rows: rows("1.250")},
		"another's sign":      {text: column("¥500"), table: "v money", warns: "will show in $", advice: "--currency '¥'", rows: rows("500")},
		"against the flag":    {text: column("{2.5} {2.125}"), table: "v array:decimal", flags: flags{"decimal": ","}, rows: rows("{2.5}", "{2.125}")},
		"JSON has points": {
			name: "in.jsonl", text: `{"a":[[1.125],[null]],"b":[{"k":1},[2]],"m":1.125}`, table: "a array:decimal, b array:json, m money", flags: flags{"decimal": ","},
			rows: rows(`{{"1.125"},{NULL}}|{"{\\"k\\":1}","[2]"}|1.125`),
		},
	})
}

func TestCurrencies(t *testing.T) {
	amounts := column("£2,040.75 -£3.10 £-3.10 (£8.00) £_(8.00) 8.00-_£ 12")
	numbers := rows("2040.75", "-3.10", "-3.10", "-8.00", "-8.00", "-8.00", "12")
	check(t, map[string]example{
		"in a column of numbers": {text: amounts, table: "v decimal", rows: numbers, logs: "is in £"},
		"in a new table":         {text: amounts, advice: "--currency '£'", columns: "v decimal", rows: numbers},
		"among plain numbers":    {text: column("1 2 3_€"), advice: "--currency '€'", columns: "v integer", rows: rows("1", "2", "3")},
		"mixed":                  {text: column("$1 2_€ A$3 $4k 5$5"), table: "v integer", rows: rows("1", `line 3: column "v": "2 €" is not in $`, `line 4: column "v": "A$3" is not in $`, "line 5: ", "line 6: ")},
		"no units":               {text: column("50¢ T€_5 M$5 5_K€"), table: "v decimal", rows: rows("line 2: ", "line 3: ", "line 4: ", "line 5: ")},
		"one for each column":    {text: "a,b\nR$ 1,¥2\n", table: "a integer, b float", rows: rows("1|2")},
		"a code":                 {text: column("CHF-_1'000.50 2_CHF"), table: "v decimal", flags: flags{"currency": "CHF"}, rows: rows("-1000.50", "2")},
		"a doubtful mark":        {text: column("$1,200"), table: "v decimal", refusal: "to read it as 1200", advice: "--decimal .", rows: rows("1200")},
		"a unit":                 {text: "Net Weight\n5.5 kg\n", advice: `--set 'net_weight=float(trimSuffix(net_weight, " kg"))'`, columns: "net_weight decimal", rows: rows("5.5")},
		"no currency":            {text: column("1"), flags: flags{"currency": "1"}, refusal: "is not a sign or a code"},
	})
}

func TestZones(t *testing.T) {
	berlin, chicago := flags{"timezone": "Europe/Berlin"}, flags{"timezone": "America/Chicago"}
	instants := func(given flags, values string, want ...string) example {
		return example{text: column(values), table: "v timestamptz", flags: given, rows: want}
	}
	check(t, map[string]example{
		"winter and summer":       instants(chicago, "2023-02-01_08:00 2023-08-01_08:00 2023-08-01", "2023-02-01 14:00:00+00:00", "2023-08-01 13:00:00+00:00", "2023-08-01 05:00:00+00:00"),
		"an offset wins":          instants(chicago, "2023-02-01T08:00Z", "2023-02-01 08:00:00+00:00"),
		"a fixed offset":          instants(flags{"timezone": "+05:30"}, "2023-02-01_08:00", "2023-02-01 02:30:00+00:00"),
		"a region":                instants(nil, "2023-02-01_08:00_America/Toronto", "2023-02-01 13:00:00+00:00"),
		"as Go prints it":         instants(nil, "2023-02-01_08:00:00_-0600_CST", "2023-02-01 14:00:00+00:00"),
		"as Unix prints it":       instants(nil, "Wed_Feb_01_08:00:00_UTC_2023 2023-02-01_08:00:00-8", "2023-02-01 08:00:00+00:00", "2023-02-01 16:00:00+00:00"),
		"the repeated hour":       instants(berlin, "2023-10-29_02:30_CEST 2023-10-29_02:30_CET", "2023-10-29 00:30:00+00:00", "2023-10-29 01:30:00+00:00"),
		"another's abbreviation":  instants(berlin, "2023-02-01_08:00_CEST", `line 2: column "v": "2023-02-01 08:00 CEST" has the time zone CEST, which Europe/Berlin was not in`),
		"an abbreviation":         {text: column("2023-08-01_08:00_CEST"), table: "v timestamptz", advice: "--timezone Europe/Berlin", rows: rows("2023-08-01 06:00:00+00:00")},
		"a new table":             {text: "a,b,c\n2023-02-01 08:00,2023-02-01,2023-02-01 08:00 CET\n", flags: berlin, columns: "a timestamptz, b date, c timestamptz", rows: rows("2023-02-01 07:00:00+00:00|2023-02-01|2023-02-01 07:00:00+00:00")},
		"some have a zone":        {text: column("2023-02-01_08:00 2023-02-01_08:00+01"), advice: "--timezone UTC", rows: rows("2023-02-01 08:00:00+00:00", "2023-02-01 07:00:00+00:00")},
		"a column without one":    {text: column("2023-02-01_08:00 2023-02-01_08:00Z"), table: "v timestamp", flags: berlin, rows: rows("2023-02-01 08:00:00", "2023-02-01 09:00:00")},
		"an offset would be lost": {text: column("2023-02-01_08:00+03"), table: "v timestamp", advice: "--timezone UTC", rows: rows("2023-02-01 05:00:00")},
		"a local midnight":        {text: column("2023-01-31T23:00Z 2023-01-31T22:00Z"), table: "v date", flags: berlin, rows: rows("2023-02-01", "line 3: ")},
		"no zone":                 {text: column("x"), flags: flags{"timezone": "Local"}, refusal: "is not a name like Europe/Berlin"},
	})
}

func TestCountsFrom1970(t *testing.T) {
	check(t, map[string]example{
		"seconds":       {text: column("1500000000 1500000000.25"), table: "v timestamptz", advice: "--date-format %s", rows: rows("2017-07-14 02:40:00+00:00", "2017-07-14 02:40:00.25+00:00")},
		"milliseconds":  {text: column("1500000000123"), table: "v timestamp", advice: "--date-format %Q", rows: rows("2017-07-14 02:40:00.123")},
		"the wrong one": {text: column("1500000000123"), table: "v timestamp", flags: flags{"date-format": "%s"}, advice: "--date-format %Q", rows: rows("2017-07-14 02:40:00.123")},
		"too early": {
			text: column("1500000000 -1500"), table: "v timestamp", flags: flags{"date-format": "%Q"}, warns: "is far from the present",
			rows: rows("1970-01-18 08:40:00", "1969-12-31 23:59:58.5"),
		},
		"an id is no time": {
			text: "id,at\n7,1500000000\n", flags: flags{"date-format": "%s"}, warns: `"at" is taken for times`,
			columns: "id integer, at timestamptz", rows: rows("7|2017-07-14 02:40:00+00:00"),
		},
	})
}

func TestAdviceOnValues(t *testing.T) {
	follow := func(values, table, advice string, want ...string) example {
		return example{text: column(values), table: table, advice: advice, rows: want}
	}
	refused := func(values, advice string, want ...string) example {
		return example{text: column(values), refusal: advice, advice: advice, rows: want}
	}
	warned := func(e example) example {
		e.warns = e.advice
		return e
	}
	check(t, map[string]example{
		"a short year and a time":  follow("5/6/21_7:30 5/30/21_19:30", "v timestamp", "with --date-format %m/%d/%y", "2021-05-06 07:30:00", "2021-05-30 19:30:00"),
		"a short year, new table":  follow("30.5.21", "", "--date-format %d.%m.%y", "2021-05-30"),
		"a short year first":       follow("21-05-30", "v date", "--date-format %y-%m-%d", "2021-05-30"),
		"a short year and a month": follow("30-May-21", "v date", "--date-format %d-%b-%y", "2021-05-30"),
		"and a weekday":            follow("Sun,_May_30,_21", "v date", "--date-format '%a, %b %d, %y'", "2021-05-30"),
		"day first":                refused("05.06.2021", "--date-format %d.%m.%Y", "2021-06-05"),
		"month first":              refused("05-06-2021_10:00", "--date-format %m-%d-%Y", "2021-05-06 10:00:00"),
		"thousands":                refused("4,120 9", "--decimal .", "4120", "9"),
		"a decimal comma":          refused("4,120 9", "--decimal ,", "4.120", "9"),
		"an assumed point":         warned(follow("4.120", "", "--decimal ,", "4120")),
		"a list":                   {text: "a,b\n\"4,12\",1.5\n", advice: "--decimal ,", columns: "a decimal, b text", rows: rows("4.12|1.5")},
		"an address":               follow("1.200.000", "", "--decimal ,", "1200000"),
		"no value":                 follow("1 2 n/a", "", "--null n/a", "1", "2", `\N`),
		"empty text":               {text: "a,b\n1,x\n\"\",x\n", advice: "--null ''", rows: rows("1|x", `\N|x`)},
		"no value in quotes":       warned(example{text: column("none x"), flags: flags{"null": "none"}, advice: `--null '"none"'`, rows: rows(`\N`, "x")}),
		"NaN":                      warned(follow("NaN 1", "v decimal", "--null NaN", `\N`, "1")),
	})
}

func TestNoDigitIsLost(t *testing.T) {
	const long, float = "0.1000000000000000000000000007", "0.30000000000000004"
	check(t, map[string]example{
		"beside an exponent": {text: column(long + " 2e-35"), columns: "v decimal", rows: rows(long, "0."+strings.Repeat("0", 34)+"2")},
		"a long integer":     {text: column("9007199254740993 1e+40"), columns: "v decimal", rows: rows("9007199254740993", "1"+strings.Repeat("0", 40))},
		"after many floats": {
			text: column(strings.Repeat(float+" ", 1500) + "0.30000000000000005 2e-35"), columns: "v decimal",
			rows: append(slices.Repeat(rows(float), 1500), "0.30000000000000005", "0."+strings.Repeat("0", 34)+"2"),
		},
		"as floats are printed": {text: column("0.30000000000000004 2e-35"), columns: "v float", rows: rows("0.30000000000000004", "2e-35")},
		"in a column of floats": {text: column("9007199254740993"), table: "v float", rows: rows("9007199254740993"), warns: "which round"},
		"far years":             {text: column("0753-04-21_BC 12000-02-29"), table: "v date", rows: rows("0753-04-21 BC", "12000-02-29")},
		"are no sign of dates":  {text: column("0753-04-21_BC 12000-02-29"), columns: "v text", rows: rows("0753-04-21 BC", "12000-02-29")},
	})
}

func TestColumnsWithoutAField(t *testing.T) {
	ignoring := flags{"ignore-extra": "true"}
	check(t, map[string]example{
		"left NULL":     {text: "a\n1\n", table: "a integer, b text, c text default", warns: `no field for "b" of table t`, rows: rows("1")},
		"in JSON":       {name: "in.jsonl", text: `{"a":1}`, table: "a integer, b text", warns: `no field for "b"`, rows: rows(`1|\N`)},
		"in an upsert":  {text: "a\n1\n", table: "a integer, b text", flags: flags{"mode": "upsert"}, rows: rows("1")},
		"only left out": {text: "a,b\n1,x\n", table: "a integer", flags: ignoring, logs: `left out: "b"`, rows: rows("1")},
		"renamed": {
			text: "a,Unit Price\n1,2\n", table: "a integer, price integer", flags: ignoring, warns: `"Unit Price" is left out, and nothing fills "price"`,
			advice: "--rename unit_price=price", columns: "a integer, price integer", rows: rows("1|2"),
		},
		"extra":               {text: "a,b\n1,x\n", table: "a integer", refusal: "no column for", advice: "--ignore-extra", rows: rows("1")},
		"generated":           {text: "b,a\n4,2\n", table: "a integer, b integer generated", columns: "a integer", rows: rows("2"), logs: "is generated"},
		"generated, in JSON":  {name: "in.jsonl", text: `{"a":2,"b":4}`, table: "a integer, b integer generated", rows: rows("2")},
		"generated, by place": {text: "4,2\n", table: "b integer generated, a integer", flags: flags{"no-header": "true"}, rows: rows("2")},
	})
}

func TestARestartMayAddWhatABadRecordAsksFor(t *testing.T) {
	const plain = 3000 // more than are profiled
	for value, c := range map[string]struct{ table, advice, want string }{
		"$7":         {"v integer", "--currency '$'", "7"},
		"7,000":      {"v integer", "--decimal .", "7000"},
		"05/06/2021": {"v date", "--date-format %d/%m/%Y", "2021-06-05"},
		"1499990400": {"v date", "--date-format %s", "2017-07-14"},
	} {
		usual := map[string]string{"v integer": "1 ", "v date": "20210101 "}[c.table]
		path := write(t, "in.csv", column(strings.Repeat(usual, plain)+value))
		first, err := run(t, path, c.table, nil)
		require.NoError(t, err)
		require.Contains(t, first.rows[plain], c.advice)

		second := first.restart()
		require.NoError(t, second.run(t, path, c.table, withAdvice(nil, c.advice)))
		require.Equal(t, append(first.rows[:plain], c.want), second.rows)
	}
}

func TestARestartMayNotAddWhatWouldChangeCommittedValues(t *testing.T) {
	for advice, c := range map[string]struct{ values, table, refusal string }{
		"--decimal ,":            {"1.234", "v decimal", "with a decimal point"},
		"--decimal .":            {"0,5", "v decimal", "with a decimal comma"},
		"--date-format %m/%d/%Y": {"30/01/2021", "v date", "with the day first"},
		"--date-format %Y-%d-%m": {"2021-01-02", "v date", "with the year first"},
	} {
		path := write(t, "in.csv", column(c.values))
		first, err := run(t, path, c.table, nil)
		require.NoError(t, err)
		require.ErrorContains(t, first.restart().run(t, path, c.table, withAdvice(nil, advice)), c.refusal)
	}
}

func TestAPlanOfTheFirstReleaseStands(t *testing.T) {
	const plan = `{"selection":{"names":[{"title":"v","column":"v"},{"title":"n","column":"n"}]},"readings":[{"kind":"other"},{"kind":"decimal","mark":","}],
		"columns":[{"name":"v","kind":"other"},{"name":"n","kind":"decimal"}],"sources":[0,1],"style":{}}`
	l := &launch{values: jobctx.NewValues(jobctx.Stored{Own: jobctx.Entries{".load": []byte(plan)}}), committed: 1}
	require.NoError(t, l.run(t, write(t, "in.csv", "v;n\n{01/02/2024};1.000\n"), "v array:date, n decimal", nil))
	require.Equal(t, rows("{01/02/2024}|1000"), l.rows)
	require.Equal(t, 1, l.values.Stored().Revision())
}

func TestOnlyNewFeaturesNeedANewWorker(t *testing.T) {
	for _, c := range []struct {
		value, table string
		flags        flags
		revision     int
	}{
		{"1.5", "", nil, 1},
		{"30/01/2021", "v date", flags{"date-format": "%d/%m/%Y"}, 1},
		{"$1", "v decimal", nil, 2},
		{"1", "v money", nil, 2},
		{"2021-01-30", "v timestamptz", flags{"timezone": "Asia/Tokyo"}, 2},
		{"1", "", flags{"where": "v > 0"}, 2},
	} {
		l, err := run(t, write(t, "in.csv", column(c.value)), c.table, c.flags)
		require.NoError(t, err)
		require.Equal(t, c.revision, l.values.Stored().Revision(), c)
	}
}

func TestARemarkSettlesNoTextInSilence(t *testing.T) {
	const weights = `kg=float(trim(v, " kg"))`
	check(t, map[string]example{
		"a comma": {
			text: column("1.125_kg see_1,2"), table: "kg decimal", flags: flags{"where": `v endsWith "kg"`, "set": weights},
			advice: "--decimal .", rows: rows("1.125", "filtered"),
		},
		"a point": {
			text: column("1,125_kg see_1.2"), table: "kg decimal", flags: flags{"where": `v endsWith "kg"`, "set": weights},
			warns: "commas between thousands", advice: "--decimal ,", rows: rows("1.125", "filtered"),
		},
		"a date": {
			text: column("on_01/02/2024 lot_13/10/2024"), table: "d date", flags: flags{"where": `v startsWith "on"`, "set": "d=date(v[3:])"},
			warns: "day first within its text", advice: "--date-format %m/%d/%Y", rows: rows("2024-01-02", "filtered"),
		},
	})
}

func TestAnIndexPastTheExpressionsOwnListIsNoNULL(t *testing.T) {
	check(t, map[string]example{
		"a lookup": {text: column("1 2"), flags: flags{"set": `v=["a", "b"][v]`}, rows: rows("b", "line 3: ")},
	})
}
