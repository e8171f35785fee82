package load

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/infer"
)

// checkResults loads one record into a new table, with each expression as the last
// column. A result is its kind and value, or "bad" and a part of the error.
func checkResults(t *testing.T, record string, given flags, results map[string]string) {
	t.Helper()
	path := write(t, "in", record)
	for expression, want := range results {
		t.Run(expression, func(t *testing.T) {
			all := withAdvice(given, "")
			all["set"] = "result=" + expression
			l, err := run(t, path, "", all)
			require.NoError(t, err)
			if problem, bad := strings.CutPrefix(want, "bad "); bad {
				require.Empty(t, l.lines)
				require.Contains(t, l.rows[0], problem)
				return
			}
			_, kind, _ := strings.Cut(l.columns, "result ")
			require.Equal(t, want, kind+" "+l.rows[0][strings.LastIndex(l.rows[0], "|")+1:])
		})
	}
}

func TestExpressionsReachIntoJSON(t *testing.T) {
	const user = `{"id":1234567890123456789,"a b":"x","pay":0.123456789012345678901234567891,"at":"2024-01-31","org":{"n":5},"cut":"\ud800"}`
	results := map[string]string{
		"user.id":                      "integer 1234567890123456789",
		"user.id + 1":                  "integer 1234567890123456790",
		"user.pay":                     "decimal 0.123456789012345678901234567891",
		"user.at":                      "date 2024-01-31",
		`user["a b"]`:                  "text x",
		"user.org":                     `json {"n":5}`,
		"user?.org?.n":                 "integer 5",
		"fromJSON(user).id":            "text 1234567890123456789",
		"toJSON(fromJSON(user).pay)":   "text 0.123456789012345678901234567891",
		"[user.id, user.pay]":          "json [1234567890123456789,0.123456789012345678901234567891]",
		"tags[0] + tags[-1]":           "text ab",
		`"b" in tags`:                  "boolean true",
		`join(tags, "+")`:              "text a+b",
		"sum(items, .n * 2)":           "integer 6",
		"count(items, .ok)":            "integer 1",
		"map(items, .n)":               "json [1,2,null]",
		"tags[2]":                      `text \N`,
		"user.none.deeper":             `text \N`,
		"user.id.deeper":               `text \N`,
		"user.none + 1":                `text \N`,
		"upper(user.none)":             `text \N`,
		"user.none ?? 7":               "integer 7",
		"user.none > 1 or user.none":   "boolean false",
		`user.none ?? "1.234"`:         "text 1.234",
		"user.none == nil":             "boolean true",
		`user contains "a b"`:          "boolean true",
		"len(tags)":                    "integer 2",
		"tags[0:1]":                    `json ["a"]`,
		"concat(tags, tags)":           `json ["a","b","a","b"]`,
		"tags":                         `json ["a","b"]`,
		"name.first":                   `bad "Bo" is not JSON`,
		"user.cut":                     "bad half of a surrogate pair",
		`split(name, " ")[1]`:          "bad index out of range",
		`name == "Al" and name.x == 1`: "boolean false",
	}
	const items = `[{"n":1,"ok":true},{"n":2},{}]`
	checkResults(t, `{"name":"Bo","user":`+user+`,"tags":["a","b"],"items":`+items+"}\n", flags{"format": "jsonl"}, results)

	results["tags"], results["len(tags)"], results["tags[0:1]"] = `text ["a","b"]`, "integer 9", "text ["
	checkResults(t, "name\tuser\ttags\titems\nBo\t"+user+"\t"+`["a","b"]`+"\t"+items+"\n", flags{"delimiter": "tab"}, results)

	check(t, map[string]example{
		"an existing table": {
			text: `{"u":{"id":1234567890123456789,"s":"12"}}` + "\n" + `{"u":null}`, table: "id integer, s json",
			flags: flags{"set": "id=u.id\ns=u.s"}, rows: rows(`1234567890123456789|"12"`, `\N|\N`),
		},
		"mixed members": {text: `{"u":{"id":1}}` + "\n" + `{"u":{"id":"x"}}`, flags: flags{"set": "u=u.id"}, columns: "u text", rows: rows("1", "x")},
	})
}

func TestJSONListsAreLists(t *testing.T) {
	const record = `{"sizes":[10,12],"none":[],"o":{"a":1},"s":"[10,12]"}` + "\n"
	checkResults(t, record, flags{"format": "jsonl"}, map[string]string{
		"len(none) > 0":            "boolean false",
		"len(o)":                   "integer 1",
		"len(sizes) * 10 + len(s)": "integer 27",
		"len(sizes ?? none)":       "integer 2",
		"let l = sizes; len(l)":    "integer 2",
		"len(string(sizes))":       "integer 7",
		"sum(sizes[1:])":           "integer 12",
		"s[0:1]":                   "text [",
	})
	checkResults(t, record, flags{"format": "jsonl", "all-text": "true"}, map[string]string{"len(sizes)": "text 2", "sizes[:1]": "text [10]"})
	check(t, map[string]example{
		"a column of JSON": {text: "v;n\n[];1\n[1];2\n", table: "v json, n integer", flags: flags{"where": "len(v) > 0"}, rows: rows("filtered", "[1]|2")},
		"lists and texts":  {text: `{"v":[1]}` + "\n" + `{"v":"[1]"}`, flags: flags{"set": "v=len(v)"}, rows: rows("1", "3")},
	})
}

func TestAPathThatLeadsNowhereIsPointedOut(t *testing.T) {
	checkResults(t, "zip,n\n12345,1\n", flags{"all-text": "true"}, map[string]string{
		"zip[0]": "bad use a slice such as x[0:1]", "first(zip)": "bad is not a JSON object or array", "zip[0:1]": "text 1",
	})
	const text = `{"o":{"l":[{"a":1}]}}` + "\n" + `{"o":{"name":"x","nick":null,"l":[]}}` + "\n" + `{"o":5}`
	set := func(expression, table, warns string, want ...string) example {
		return example{text: text, table: table, flags: flags{"set": "o=" + expression}, warns: warns, rows: want}
	}
	const null = `\N`
	check(t, map[string]example{
		"a new table":     set("o.nme", "", "uses o.nme, which is missing up to record 3", null, null, null),
		"an existing one": set("o.l[0].b", "o text", "uses o.l[0].b,", null, null, null),
		"in a list":       set("count(o.l, .b == 1)", "o integer", "uses .b,", "0", "0", null),
		"in some records": set("o.name", "o text", "", null, "x", null),
		"there, but null": set("o.nick", "o text", "", null, null, null),
		"a condition":     {text: text, flags: flags{"where": `o.Name == "x"`}, warns: "uses o.Name,", rows: rows("filtered", "filtered", "filtered")},
	})
}

func TestExpressionsKeepEveryDigit(t *testing.T) {
	const long = "123456789012345.678901234567891"
	checkResults(t, "id,long,nan,none\n1234567890123456789,"+long+",NaN,\n", nil, map[string]string{
		"long == " + long: "boolean true",
		`len("é") + 123456789012345678901234567890`: "decimal 123456789012345678901234567891",
		"id == 1234567890123456789.0":               "boolean true",
		"1e-30 + 1e20":                              "decimal 100000000000000000000.000000000000000000000000000001",
		"id * 10 % 7":                               "integer 1",
		"-long % 10":                                "decimal -5.678901234567891",
		"id / 1 in [1234567890123456788]":           "boolean false",
		"long in [1, " + long + "]":                 "boolean true",
		"long in [123456789012345.67890123456789]":  "boolean false",
		"{a: long, b: [id / 1]}":                    `json {"a":` + long + `,"b":[1234567890123456789]}`,
		"(long ?? 0) + 1":                           "decimal 123456789012346.678901234567891",
		"string(sum([id, id * 9]))":                 "text 12345678901234567890",
		"float(mean([id, id + 1]))":                 "decimal 1234567890123456789.5",
		"float(median([id, 0, id + 2]))":            "decimal 1234567890123456789",
		"string(max([long, long + 1e-15]))":         "text 123456789012345.678901234567892",
		"sort([long + 1e-15, long])":                "json [" + long + ",123456789012345.678901234567892]",
		`sortBy([1, 2], long + # / 1e15, "desc")`:   "json [2,1]",
		"len(uniq([long, long * 1, long + 1e-15]))": "integer 2",
		"3 ** 40":                              "decimal 12157665459056928801",
		"2 ** -3":                              "decimal 0.125",
		"(-1) ** 999999999":                    "decimal -1",
		"2 ** 0.5":                             "decimal 1.4142135623731",
		"round(1.0001 ** 100000)":              "decimal 22015",
		"2 ** 999999999":                       "bad limit of 10000 digits",
		"1.5 ** 999999999":                     "bad not a finite number",
		"reduce(1..99, #acc * #acc, 3)":        "bad limit of 10000 digits",
		`string(int("123456789012345678901"))`: "text 123456789012345678901",
		"int(id * 10 / 10)":                    "integer 1234567890123456789",
		"id / 0 + len(none)":                   `decimal \N`,
		"float(nan) + long":                    "decimal NaN",
		"int(float(nan))":                      "bad is not a number",
		`-float("Infinity")`:                   "decimal -Infinity",
	})
}

func TestExpressionsReadTextAsTheFileWritesIt(t *testing.T) {
	const euros = "amt;list;plain;vat;due;day\n1.234 €;1.234,5 €;1,234 x;0,19;am 01.02.2024;31.01.2024\n"
	checkResults(t, euros, nil, map[string]string{
		`float(trim(amt, "€ "))`:                  "decimal 1234",
		`int(trim(amt, "€ "))`:                    "integer 1234",
		`let s = trim(amt, "€ "); float(s)`:       "decimal 1234",
		`float(replace(list, " €", ""))`:          "decimal 1234.5",
		`float(split(plain, " ")[0])`:             "decimal 1.234",
		`float(replace(plain[:5], ",", "."))`:     "decimal 1.234",
		`float(string(vat + 1.044))`:              "decimal 1.234",
		`float("1.234") + float(trim(amt, "€ "))`: "decimal 1235.234",
		`date(due[3:])`:                           "timestamp 2024-02-01 00:00:00",
		`int(trim(list, "€ "))`:                   "bad is not an integer",

		`float(replace(replace(trim(list, "€ "), ".", ""), ",", "."))`: "decimal 1234.5",
	})
	const trimmed = `v=trim(v, "kg ")`
	check(t, map[string]example{
		"a text result": {text: "v\n1.234 kg\n0,5 kg\n", table: "v decimal", flags: flags{"set": trimmed, "delimiter": ";"}, rows: rows("1234", "0.5")},
		"a point is not assumed for it": {
			text: "v\n1.234 kg\n", table: "v decimal", flags: flags{"set": trimmed}, advice: "--decimal ,", rows: rows("1234"),
		},
		"a locale in doubt": {text: "v;s\n1.234 kg;x\n", flags: flags{"set": `v=float(trim(v, "kg "))`}, advice: "--decimal .", rows: rows("1.234|x")},
		"a comma made a point": {
			text: "v;s\n1,234 kg;x\n", flags: flags{"set": `v=float(replace(trim(v, "kg "), ",", "."))`, "decimal": ","}, rows: rows(`line 2: --set 'v=float(replace(trim(v, "kg "), ",", "."))': "1.234" may have a decimal mark or a thousands separator; to read it with a decimal point, pass it through ` + withPoint("x")),
		},
		"its advice": {text: "v;s\n1,234 kg;x\n", flags: flags{"set": "v=" + withPoint(`replace(trim(v, "kg "), ",", ".")`), "decimal": ","}, rows: rows("1.234|x")},
		"an order in doubt": {
			text: "v\non 01/02/2024\n", table: "v date", flags: flags{"set": "v=date(v[3:])"}, advice: "--date-format %d/%m/%Y", rows: rows("2024-02-01"),
		},
		"a literal that is no date": {text: column("2024-01-31"), flags: flags{"where": `v > "2024-31-01"`}, refusal: "is not a date"},
	})
}

func withPoint(text string) string { return `fromJSON(replace(` + text + `, ",", ""))` }

func TestOnlyTheTextThatIsReadShowsItsStyle(t *testing.T) {
	const seats, kg = "seats,w,since,until\n\"Row 4,5\",1.250 kg,am 31/01/2024,am 01/02/2024\n", `trimSuffix(w, " kg")`
	checkResults(t, seats, nil, map[string]string{
		"seats != nil ? float(" + kg + ") : 0.0":               "decimal 1.25",
		`seats startsWith "Row" and float(` + kg + ") < 2":     "boolean true",
		"let s = seats; let x = " + kg + "; len(s) + float(x)": "decimal 8.25",
		`float(len(seats) > 0 ? ` + kg + ` : "0")`:             "decimal 1.25",
		"float(seats[4:]) + float(" + kg + ")":                 "bad may have a decimal mark",
		`since != nil ? date(until[3:]) : nil`:                 "bad day or the month",
		`date(since[3:]) < date(until[3:])`:                    "bad day or the month",
		`date(since[3:]).Day() + float(` + kg + `)`:            "decimal 32.25",
	})
	const euros, amt = "day;amt;fee;j\n2024-01-31;1.234 €;12,50;\"{\"\"p\"\":\"\"1.250\"\"}\"\n", `trim(amt, "€ ")`
	checkResults(t, euros, nil, map[string]string{
		`float(trim(string(amt), "€ "))`:                         "decimal 1234",
		"let a = " + amt + "; day.Year() < 2020 ? 0 : float(a)":  "decimal 1234",
		`map(split(amt, " ")[:1], float(#))`:                     "json [1234]",
		"float(fromJSON(j).p)":                                   "decimal 1.25",
		"let o = j; float(fromJSON(o).p)":                        "decimal 1.25",
		"float(j.p) + float(" + amt + ")":                        "decimal 1235.25",
		"float(j.q ?? " + amt + ")":                              "bad may have a decimal mark",
		`float(fee > 99 ? replace(amt, ",", ".") : ` + amt + ")": "bad may have a decimal mark",
	})
	into := func(set, advice, want string) example {
		return example{text: euros, table: "fee decimal, v decimal", flags: flags{"set": "v=" + set, "ignore-extra": "true"}, advice: advice, rows: rows("12.50|" + want)}
	}
	logged := into(amt, "", "1234")
	logged.logs = `column "amt" is taken to have a decimal comma within its text`
	check(t, map[string]example{
		"a comma is logged":   logged,
		"other marks written": into(`float(replace(`+amt+`, "-", "0,00"))`, "--decimal ,", "1234"),
		"a member, by commas": into("j.p", "--decimal ,", "1250"),
		"a member, by points": into(withPoint("j.p"), "", "1.25"),
	})
}

func TestExpressionsMindTheZone(t *testing.T) {
	const times = "at,wall,day\n2024-01-30T22:30-01:00,2024-03-31 02:30,2024-03-31\n"
	checkResults(t, times, nil, map[string]string{
		`at >= "2024-01-31"`: "boolean false",
		"string(at)":         "text 2024-01-30 23:30:00",
		`date(string(at), "2006-01-02 15:04:05")`:      "timestamptz 2024-01-30 23:30:00+00:00",
		`string(at.In(timezone("Asia/Tokyo")))`:        "text 2024-01-31 08:30:00+09:00",
		`date("10:30", "15:04")`:                       "bad has no year",
		"string(wall)":                                 "text 2024-03-31 02:30:00",
		`date(string(day), "2006-01-02", "Etc/GMT-1")`: "timestamptz 2024-03-30 23:00:00+00:00",
		`date(trim("02 Jan 24 10:00 EST"))`:            "bad two-digit year",
		`date(trim("02 Jan 24 10:00 UTC"))`:            "timestamptz 2024-01-02 10:00:00+00:00",
	})
	berlin := flags{"timezone": "Europe/Berlin"}
	checkResults(t, times, berlin, map[string]string{
		`at >= "2024-01-31"`:                                   "boolean true",
		`at in ["2024-01-31 00:30"]`:                           "boolean true",
		`at == date("2024-01-30T23:30:00Z")`:                   "boolean true",
		`string(at - date("2024-01-31"))`:                      "text 30m0s",
		"at.Day()":                                             "integer 31",
		"string(at)":                                           "text 2024-01-31 00:30:00+01:00",
		`day + duration("24h")`:                                "timestamp 2024-04-01 00:00:00",
		"day.Unix() % 86400":                                   "integer 82800",
		`date("31 1 2024", "2 1 2006")`:                        "timestamptz 2024-01-30 23:00:00+00:00",
		`date("2024-01-31 10:00") < date("2024-01-31T09:30Z")`: "boolean true",
	})
	const later, inTokyo = `v=v + duration("1h")`, `v=v.In(timezone("Asia/Tokyo"))`
	check(t, map[string]example{
		"a clock to an instant": {text: "v\n2024-01-31 10:00\n", table: "v timestamptz", flags: withAdvice(berlin, "--set '"+later+"'"), rows: rows("2024-01-31 10:00:00+00:00")},
		"a skipped time stays":  {text: "v\n2024-03-31 02:30\n", table: "v timestamp, w timestamp", flags: withAdvice(berlin, `--set 'w=v + duration("1m")'`), rows: rows("2024-03-31 02:30:00|2024-03-31 02:31:00")},
		"an instant to a clock": {text: column("2024-01-31T10:00Z"), table: "v timestamp", flags: withAdvice(berlin, "--set '"+later+"'"), rows: rows("2024-01-31 12:00:00")},
		"an offset is not lost": {text: column("2024-01-31T10:00+02:00"), table: "v timestamp", flags: flags{"set": later}, advice: "--timezone UTC", rows: rows("2024-01-31 09:00:00")},
		"UTC as text":           {text: column("2024-01-31T10:00+02:00"), table: "v text", flags: flags{"set": later}, rows: rows("2024-01-31 09:00:00")},
		"a named zone as text":  {text: column("2024-01-31T10:00+02:00"), table: "v text", flags: flags{"set": later, "timezone": "UTC"}, rows: rows("2024-01-31 09:00:00+00:00")},
		"a zone of its own":     {text: column("2024-01-31T10:00Z"), table: "v timestamp", flags: flags{"set": inTokyo}, advice: "--timezone Asia/Tokyo", rows: rows("2024-01-31 19:00:00")},
		"its clock":             {text: "v\n2024-01-31 10:00\n", table: "v timestamp", flags: flags{"set": inTokyo + `.Format("2006-01-02 15:04:05.999999")`}, rows: rows("2024-01-31 19:00:00")},
		"UTC has none to lose":  {text: column("2024-01-31T10:00Z"), table: "v timestamp", flags: flags{"set": later}, rows: rows("2024-01-31 11:00:00")},
		"the ends of time": {
			text: "v,s\ninfinity,\n-infinity,\n0044-03-15 BC,\n", table: "v date, s text", flags: flags{"where": `v > "0100-01-01 BC"`, "set": "s=string(v)"},
			rows: rows("infinity|infinity", "filtered", "0044-03-15 BC|0044-03-15 BC"),
		},
	})
}

func TestSQLIsTranslated(t *testing.T) {
	const text, out = "Full Name,amt\nBo,5\nO'Neil,7\nal.x,\n", "filtered"
	const bo, neil, al = "Bo|5", "O'Neil|7", `al.x|\N`
	examples := map[string]example{
		"an assignment": {text: text, flags: flags{"set": "amt=COALESCE(amt, 0)"}, refusal: "no function COALESCE", advice: "--set 'amt=(amt ?? 0)'", rows: rows(bo, neil, "al.x|0")},
		"a type":        {text: column("007"), flags: flags{"where": "v > 5"}, refusal: "with int(x)"},
		"its advice":    {text: column("007"), flags: flags{"where": "int(v) > 5 and float(v) > 5 and string(7) == v[2:]"}, rows: rows("007")},
		"two constants": {text: text, flags: flags{"where": `"full" == "full"`}, rows: rows(bo, neil, al)},
	}
	for _, c := range [][]string{
		{"amt = 5", "amt == 5", bo, out, out},
		{"amt <> 5", "amt != 5", out, neil, al},
		{"amt > 1 AND amt < 6 OR amt IS NULL", "amt > 1 and amt < 6 or amt == nil", bo, out, al},
		{"amt is not null", "amt != nil", bo, neil, out},
		{"NOT amt = 5 AND amt > 0", "not (amt == 5) and amt > 0", out, neil, out},
		{"amt IN (5, -1)", "amt in [5, -1]", bo, out, out},
		{"amt + 1 BETWEEN 7 AND 8", "amt + 1 >= 7 and amt + 1 <= 8", out, neil, out},
		{"full_name LIKE '_l.%'", `full_name matches "(?s)^.l\\..*$"`, out, out, al},
		{"full_name NOT ILIKE 'b%'", `full_name not matches "(?is)^b.*$"`, out, neil, al},
		{"LENGTH(full_name) = 2", "len(full_name) == 2", bo, out, out},
		{`"Full Name" = 'Bo'`, `$env["Full Name"] == "Bo"`, bo, out, out},
		{`"Full Name" == "Bo"`, `$env["Full Name"] == "Bo"`, bo, out, out},
		{"'amt' > 5", "amt > 5", out, neil, out},
		{"'Bo' = full_name", `"Bo" == full_name`, bo, out, out},
	} {
		examples[c[0]] = example{text: text, flags: flags{"where": c[0]}, refusal: "this is not SQL", advice: "--where '" + c[1] + "'", rows: c[2:]}
	}
	check(t, examples)
}

func TestDoubleQuotesInSQLMayNameAColumn(t *testing.T) {
	const text, out, al, bo = "First Name,Ship To,Bill To,st\nAl,x,x,y\nBo,y,z,Bo\n", "filtered", "Al|x|x|y", "Bo|y|z|Bo"
	examples := map[string]example{}
	for _, c := range [][]string{
		{`"Ship To" = "Bill To"`, `$env["Ship To"] == $env["Bill To"]`, al, out},
		{`"Ship To" == "Bill To"`, `$env["Ship To"] == $env["Bill To"]`, al, out},
		{`lower("First Name") = 'al'`, `lower($env["First Name"]) == "al"`, al, out},
		{`'Al' = "First Name"`, `"Al" == $env["First Name"]`, al, out},
		{`"st" = first_name`, `st == first_name`, out, bo},
		{`st = "y"`, `st == "y"`, al, out},
	} {
		examples[c[0]] = example{text: text, flags: flags{"where": c[0]}, refusal: "this is not SQL", advice: "--where '" + c[1] + "'", rows: c[2:]}
	}
	examples["a wrong first reading"] = example{text: text, flags: flags{"where": "st == y"}, refusal: "text needs quotes"}
	check(t, examples)

	_, err := run(t, write(t, "in.csv", text), "", flags{"where": `st LIKE "First Name"`})
	require.Error(t, err)
	require.NotContains(t, err.Error(), "so write")
}

// Planning stops early for a field that is plainly text, unless a value may be taken from it.
func TestTheLastRecordShowsHowDatesWithinTextAreWritten(t *testing.T) {
	path := write(t, "in.csv", "id,due\n"+strings.Repeat("1,by 01/02/2024\n", infer.Stride)+"2,by 13/02/2024\n")
	for _, c := range []struct{ kind, set, want string }{{"date", "due=due[3:]", "1|2024-02-01"}, {"text", "due=date(due[3:])", "1|2024-02-01 00:00:00"}} {
		l, err := run(t, path, "id integer, due "+c.kind, flags{"set": c.set})
		require.NoError(t, err)
		require.Equal(t, c.want, l.rows[0], c.set)
	}
}

func TestTheLastRecordShowsHowNumbersWithinCopiedTextAreWritten(t *testing.T) {
	path := write(t, "in.csv", "price\n"+strings.Repeat("1.250\n", 2*infer.Stride)+`"1.234,5"`+"\n")
	l, err := run(t, path, "price text, amount numeric", flags{"set": "amount=float(price)"})
	require.NoError(t, err)
	require.Contains(t, l.rows[0], `"1.250" may have a decimal mark or a thousands separator`)
}
