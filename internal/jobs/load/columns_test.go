package load

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/jobctx"
)

// lateKey is JSON Lines whose last record comes after a look ahead would have ended.
func lateKey(last string) (text string, rowsBefore func(row string) []string) {
	const count = 2500
	return strings.Repeat(`{"a":1}`+"\n", count) + last + "\n", func(row string) []string { return strings.Fields(strings.Repeat(row+" ", count)) }
}

func TestRenameAndDrop(t *testing.T) {
	const people, jsonl = "Cust No,Name,SSN\n1,Al,x\n", "in.jsonl"
	late, before := lateKey(`{"a":2,"secret":"x"}`)
	check(t, map[string]example{
		"a new table":          {text: people, flags: flags{"rename": "cust no=Customer Id", "drop": "ssn"}, columns: "customer_id integer, name text", rows: rows("1|Al")},
		"a table":              {text: people, table: "name text, id decimal, ssn text default", flags: flags{"rename": "Cust No=id", "drop": "SSN"}, columns: "id decimal, name text", rows: rows("1|Al")},
		"a swap":               {text: "a,b\n1,x\n", table: "a text, b integer", flags: flags{"rename": "a=b\nb=a"}, columns: "b integer, a text", rows: rows("1|x")},
		"a dropped one's name": {text: "id,key\nx,1\n", table: "id integer", flags: flags{"rename": "key=id", "drop": "id"}, rows: rows("1")},
		"a header with =":      {text: "a=b,c\n1,2\n", flags: flags{"rename": "a=b=x"}, columns: "x integer, c integer", rows: rows("1|2")},
		"an unnamed field":     {text: "a,,c\n1,2,3\n", table: "a integer, b integer, c integer", flags: flags{"rename": "column_2=b"}, rows: rows("1|2|3")},
		"a doubtful one goes":  {text: "a,day\n1,01/02/2024\n", flags: flags{"drop": "day"}, columns: "a integer", rows: rows("1")},
		"either name":          {text: people, flags: flags{"rename": "Cust No=id", "where": "id == cust_no", "set": "id=id + 1"}, columns: "id integer, name text, ssn text", rows: rows("2|Al|x")},
		"a dropped one is read": {
			text: people, flags: flags{"drop": "ssn\nname", "set": "name=name + ssn"}, columns: "cust_no integer, name text", rows: rows("1|Alx"),
		},
		"a name with two meanings": {
			text: "id,key\n7,1\n", flags: flags{"rename": "key=id", "drop": "id", "set": "was=id"}, rows: rows("1|7"), warns: `id is the input's "id"; for the column that is renamed to it, write key`,
		},
		"no header":           {text: "1,x,2\n", table: "a integer, b integer", flags: flags{"no-header": "true", "drop": "column_2"}, columns: "a integer, b integer", rows: rows("1|2")},
		"no header, renamed":  {text: "1,x\n", table: "column_2 text, id integer", flags: flags{"no-header": "true", "rename": "column_1=id"}, columns: "id integer, column_2 text", rows: rows("1|x")},
		"no header, computed": {text: "1,2\n", table: "a integer, n integer, b integer", flags: flags{"no-header": "true", "set": "n=a + b"}, columns: "a integer, b integer, n integer", rows: rows("1|2|3")},
		"fixed widths":        {text: "a b \n1 2 \n", flags: flags{"widths": "2,2", "rename": "b=c", "drop": "a"}, columns: "c integer", rows: rows("2")},

		"keys":               {name: jsonl, text: `{"a":1,"b":"x"}` + "\n" + `{"c":true,"a":2}`, flags: flags{"rename": "a=id", "drop": "b"}, columns: "id integer, c boolean", rows: rows(`1|\N`, "2|true")},
		"a key and a column": {name: jsonl, text: `{"a":1}`, table: "a integer default, b integer", flags: flags{"rename": "a=b"}, columns: "b integer", rows: rows("1")},
		"a late key": {
			name: jsonl, text: late, table: "a integer, secret text", flags: flags{"drop": "secret"}, columns: "a integer", rows: append(before("1"), "2"), warns: `no field for "secret"`,
		},
		"keys much alike": {name: jsonl, text: `{"ID":5}` + "\n" + `{"id":"x"}`, flags: flags{"drop": "id"}, columns: "id integer", rows: rows("5", `\N`)},

		"a typing error":   {text: people, flags: flags{"drop": "snn"}, refusal: `has no such column, only "Cust No", "Name", "SSN"`},
		"a missing key":    {name: jsonl, text: `{"a":1}`, flags: flags{"rename": "b=c"}, refusal: "--rename b=c: "},
		"a taken name":     {text: people, table: "name text", flags: flags{"rename": "ssn=name", "ignore-extra": "true"}, refusal: `--rename ssn=name: "Name" of`},
		"no such column":   {text: "a\n1\n", table: "a integer", flags: flags{"rename": "a=b"}, refusal: `has no column for "b"`},
		"nothing is left":  {text: "a\n1\n", flags: flags{"drop": "a"}, refusal: "--drop leaves no column"},
		"no new name":      {text: people, flags: flags{"rename": "name"}, refusal: "is not like OLD=NEW"},
		"one field, twice": {text: people, flags: flags{"rename": "name=n", "drop": "name"}, refusal: "--rename name=n and --drop name name the same column"},
	})
}

func TestAddColumns(t *testing.T) {
	add := flags{"add-columns": "true"}
	late, before := lateKey(`{"a":2,"b":1.5}`)
	check(t, map[string]example{
		"the refusal names the flags": {
			text: "a,Since,Score\n1,31/01/2024,1.5\n", table: "a text", refusal: "--rename OLD=NEW, leave it out with --drop NAME", advice: "--add-columns",
			columns: "a text, since date, score decimal", rows: rows("1|2024-01-31|1.5"),
		},
		"a computed column": {text: "a\n1\n", table: "a integer", flags: flags{"set": "b=a > 0"}, refusal: `no column "b"`, advice: "--add-columns", columns: "a integer, b boolean", rows: rows("1|true")},
		"a member of JSON": {
			name: "in.jsonl", text: `{"a":{"n":1}}`, table: "a json", flags: flags{"add-columns": "true", "set": "n=a.n"}, columns: "a json, n integer", rows: rows(`{"n":1}|1`),
		},
		"renamed and dropped": {text: "a,b,c\n1,2,3\n", table: "a integer", flags: flags{"add-columns": "true", "rename": "b=x", "drop": "c"}, columns: "a integer, x integer", rows: rows("1|2")},
		"all text":            {text: "a,b\n1,2\n", table: "a integer", flags: flags{"add-columns": "true", "all-text": "true"}, columns: "a integer, b text", rows: rows("1|2")},
		"a late key":          {name: "in.jsonl", text: late, table: "a integer", flags: add, columns: "a integer, b decimal", rows: append(before(`1|\N`), "2|1.5")},
		"a late key, without": {
			name: "in.jsonl", text: late, table: "a integer", advice: "--add-columns", columns: "a integer, b decimal", rows: append(before(`1|\N`), "2|1.5"),
		},

		"the wrong file":         {text: "x,y\n1,2\n", table: "a integer", flags: add, refusal: "--add-columns needs one in common"},
		"a value without a name": {text: "a,\n1,x\n", table: "a integer", flags: add, refusal: "--add-columns needs a name that is new"},
		"with --ignore-extra":    {text: "a\n1\n", flags: flags{"add-columns": "true", "ignore-extra": "true"}, refusal: "keep one"},
	})
}

// folderOf returns the glob for some files, which it reads in their order.
func folderOf(t *testing.T, texts ...string) string {
	folder := t.TempDir()
	for i, text := range texts {
		require.NoError(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i+1, ".csv")), []byte(text), 0o600))
	}
	return filepath.Join(folder, "*.csv")
}

func TestAColumnThatOnlySomeFilesHave(t *testing.T) {
	files := folderOf(t, "a,b\n1,x\n", "a,c,b\n2,2024-01-31,y\n", "a,b\n3,z\n")
	_, err := run(t, files, "a integer, b text", nil)
	require.ErrorContains(t, err, "--add-columns")

	for _, table := range []string{"", "a integer, b text", "a integer, b text, c date"} {
		l, err := run(t, files, table, flags{"add-columns": "true"})
		require.NoError(t, err)
		require.Equal(t, "a integer, b text, c date", l.columns)
		require.Equal(t, rows(`1|x|\N`, "2|y|2024-01-31", `3|z|\N`), l.rows)
		l.requireWarning(t, `only some of the files have "c"`)
	}

	l, err := run(t, files, "a integer, b text", flags{"drop": "c"})
	require.NoError(t, err)
	require.Equal(t, rows("1|x", "2|y", "3|z"), l.rows)

	// NULL would take the place of a default, or of what an upsert has just written.
	for table, mode := range map[string]string{"a integer, b text, c date default": "append", "a integer, b text": "upsert"} {
		_, err = run(t, files, table, flags{"add-columns": "true", "mode": mode})
		require.ErrorContains(t, err, `1.csv: there is no column "c"`)
	}
}

func TestFileAndLine(t *testing.T) {
	place := flags{"set": `source=split(_file, "/")[-1]` + "\nat=_line"}
	with := func(name, value string) flags { return flags{"set": place["set"], name: value} }
	check(t, map[string]example{
		"CSV":          {text: "Title\n\na,b\n1,\"x\ny\"\n\n2,z\n", flags: with("skip-lines", "2"), columns: "a integer, b text, source text, at integer", rows: rows(`1|x\ny|in.csv|4`, "2|z|in.csv|7")},
		"JSON Lines":   {name: "in.jsonl", text: `{"a":1}` + "\n\n" + `{"a":2}`, flags: place, rows: rows("1|in.jsonl|1", "2|in.jsonl|3")},
		"a JSON array": {name: "in.json", text: "[\n{\"a\":\n1},\n{\"a\":2}]", flags: place, rows: rows("1|in.json|2", "2|in.json|4")},
		"fixed widths": {name: "in.txt", text: "a b \n1 2 \n", flags: with("widths", "2,2"), rows: rows("1|2|in.txt|2")},
		"not NULL":     {text: "a,b\n2,x\n", flags: with("null", "2"), rows: rows(`\N|x|in.csv|2`)},
		"a filter":     {text: "a,b\n1,x\n2,y\n", flags: flags{"where": `_line > 2 && _file endsWith "in.csv"`}, rows: rows("filtered", "2|y")},
		"a table":      {name: "in.jsonl", text: `{"a":1}`, table: "at text, source text, a integer, b text", flags: place, rows: rows(`1|in.jsonl|1|\N`), warns: `no field for "b"`},
		"types": {
			text: "a,b\n1,x\n", flags: flags{"set": "n=_instance\nat=_started", "where": "false"}, columns: "a integer, b text, n integer, at timestamptz", rows: rows("filtered"),
		},
		"a real column wins":       {text: "a,_line\n1,x\n", flags: flags{"set": "at=_line"}, columns: "a integer, line text, at text", rows: rows("1|x|x")},
		"but not one much like it": {text: "a,Line\n1,70\n", flags: flags{"set": "_line=_line\nline=line + 1"}, columns: "a integer, line integer, _line integer", rows: rows("1|71|2")},
	})
}

func TestEachFileHasItsNameAndLines(t *testing.T) {
	files := folderOf(t, "a,b\n1,x\n2,y\n", "b,a\nz,3\n")
	l, err := run(t, files, "", flags{"set": "f=_file\nl=_line"})
	require.NoError(t, err)
	first, second := strings.Replace(files, "*", "1", 1), strings.Replace(files, "*", "2", 1)
	require.Equal(t, rows("1|x|"+first+"|2", "2|y|"+first+"|3", "3|z|"+second+"|2"), l.rows)
}

func TestAFileKeepsItsFirstName(t *testing.T) {
	const table = "a integer, f text"
	files, source := folderOf(t, "a\n1\n", "a\n2\n"), flags{"set": "f=_file"}
	named := func(n string) string { return strings.Replace(files, "*", n, 1) }
	l, err := run(t, files, table, source)
	require.NoError(t, err)
	for _, move := range [][2]string{{"2", "3"}, {"3", "4"}} {
		require.NoError(t, os.Rename(named(move[0]), named(move[1])))
		l = l.restart()
		require.NoError(t, l.run(t, files, table, source))
		require.Equal(t, rows("1|"+named("1"), "2|"+named("2")), l.rows)
	}
}

func TestOlderWorkersAreKeptFromNewPlans(t *testing.T) {
	path := write(t, "in.csv", "a,b\n1,2\n")
	for _, given := range []flags{{"set": "c=_line"}, {"where": "_instance == 0"}, {"drop": "a"}, {"rename": "a=c"}} {
		l, err := run(t, path, "", given)
		require.NoError(t, err)
		require.Equal(t, jobctx.RevisionNightly, l.values.Stored().Revision(), given)
	}
	l, err := run(t, path, "", nil)
	require.NoError(t, err)
	require.Equal(t, 1, l.values.Stored().Revision())
}
