package load

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/location/textfile"
)

func TestRoot(t *testing.T) {
	const name, both = "in.json", `[{"id":1},{"id":2}]`
	rooted := func(root, text string, want ...string) example {
		return example{name: name, text: text, flags: flags{"root": root}, rows: want}
	}
	refused := func(root, text, refusal, advice string) example {
		return example{name: name, text: text, flags: flags{"root": root}, refusal: refusal, advice: advice, rows: rows("1", "2")}
	}
	warned := func(text, advice string, want ...string) example {
		return example{name: name, text: text, warns: "read as one record", advice: advice, rows: want}
	}
	var items, ids []string
	for id := range 13000 {
		items, ids = append(items, fmt.Sprintf(`{"id":%d%30s}`, id, "")), append(ids, fmt.Sprint(id))
	}
	check(t, map[string]example{
		"nested":                 rooted("data.items", `{"items":[{"id":0}],"data":{"n":2,"s":"]}\"","items":`+both+`,"more":{}},"z":null}`, "1", "2"),
		"a page on each line":    rooted("items", `{"items":`+both+"}\r\n"+`{"items":[]}`+"\r\n"+`{"items":[{"id":3}]}`, "1", "2", "3"),
		"an array of pages":      rooted("items", `[{"items":`+both+`}, {"items":[{"id":3}]}]`, "1", "2", "3"),
		"a bad item":             rooted("items", "{\"items\":[\n{\"id\":1},\n7,\n{\"id\":x}]}", "1", `line 3: "7" is not a JSON object`, "line 4: the record is not JSON"),
		"a missing path":         refused("rows", `{"meta":{"links":[{}]},"data":{"items":`+both+`}}`, "has no rows", "--root data.items"),
		"a key with a dot":       refused("odata.value", `{"odata.value":`+both+`}`, "has no odata.value", `--root 'odata\.value'`),
		"not an array":           refused("data", `{"data":{"items":`+both+`}}`, "data is not an array", "--root data.items"),
		"no arrays":              refused("items", `{"error":{"code":429}}`, "first paths are error, error.code", ""),
		"a page without it":      refused("items", `{"items":`+both+"}\n"+`{"items":null}`, "line 2: in the JSON object, items is not an array", ""),
		"a repeated key":         refused("items", `{"items":`+both+`,"items":[]}`, "the key items twice", ""),
		"a repeated parent":      refused("a.items", `{"a":{"items":`+both+`},"a":{}}`, "the key a twice", ""),
		"cut within":             refused("items", `{"items":[{"id":1},`, "cut short", ""),
		"cut after":              refused("items", `{"items":`+both+`,"next":"x`, "cut short", ""),
		"cut before":             refused("items", `{"n":1,"next":"x`, "cut short before items; it has no array of objects for --root, and its first paths are n, next", ""),
		"empty":                  refused("items", "\n", "is empty", ""),
		"unnamed":                warned(`{"v":"2","items":`+both+"}\n", "--root items", "1", "2"),
		"an item on each line":   warned(`{"v":"2","items":[`+"\n"+strings.Join(items, ",\n")+"\n]}", "--root items", ids...),
		"all on one line":        warned(`{"v":"2","items":[`+strings.Join(items, ",")+"]}", "--root items", ids...),
		"indented":               warned("{\n \"items\": [\n  "+strings.Join(items, ",\n  ")+"\n ]\n}\n", "--root items", ids...),
		"a long first line":      {name: name, text: `{"s":"` + strings.Repeat("x", 9<<20) + "\",\n\"id\":1}", table: "id integer", flags: flags{"ignore-extra": "true"}, warns: "name that with --root", rows: rows("1")},
		"as one record":          {name: name, text: `{"v":"2","items":` + both + "}", warns: "--root items", rows: rows("2|" + both)},
		"records with arrays":    {name: name, text: strings.Repeat(`{"items":`+both+"}\n", 2), rows: rows(both, both)},
		"one line, on purpose":   {text: `{"items":` + both + "}", flags: flags{"format": "jsonl"}, rows: rows(both)},
		"unnamed and cut":        {name: name, text: `{"items":[` + "\n" + strings.Join(items[:3], ",\n"), refusal: "cut short"},
		"not JSON":               {text: "a,b\n1,2\n", flags: flags{"root": "items"}, refusal: "is not read as JSON"},
		"a comment above":        {name: name, text: "// saved today\n[\n{\"id\":1},\n{\"id\":2}\n]", advice: "--comment //", rows: rows("1", "2")},
		"a value like a comment": {text: `{"color":"#fff","items":` + both + "}\n# the end", flags: flags{"root": "items", "comment": "#"}, rows: rows("1", "2")},
		"arrays on lines": {
			name: name, text: "[1]\n" + `{"id":1}`, refusal: "more text after", advice: "--format jsonl", rows: rows(`line 1: "[1]" is not a JSON object`, "1"),
		},
	})
}

func TestAnEnvelopeMayBeLongerThanARecord(t *testing.T) {
	text := `{"items":[{"id":1}],"blob":"` + strings.Repeat("x", textfile.MaxRecord+10) + `"}`
	check(t, map[string]example{"long": {name: "in.json", text: text, refusal: "longer than the limit", advice: "--root items", rows: rows("1")}})
}

func TestFlatten(t *testing.T) {
	const events = `{"id":1,"actor":null}` + "\n" + `{"id":2,"actor":{"login":"bo","org":{"id":1234567890123456789},"tags":[{"a":1}]}}` + "\n" + `{"id":3,"actor":{ },"note":null}`
	flat := flags{"flatten": "true"}
	nested := func(depth int) string {
		return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) + "\n"
	}
	check(t, map[string]example{
		"a new table": {
			text: events, flags: flat, columns: "id integer, actor_login text, actor_org_id integer, actor_tags json, note text",
			rows: rows(`1|\N|\N|\N|\N`, `2|bo|1234567890123456789|[{"a":1}]|\N`, `3|\N|\N|\N|\N`),
		},
		"only null objects": {text: `{"id":1,"actor":null}`, flags: flat, table: "id integer, actor_login text", warns: "left NULL", rows: rows(`1|\N`)},
		"a value elsewhere": {text: `{"a":{"b":1}}` + "\n" + `{"a":2}`, flags: flat, columns: "a_b integer, a integer", rows: rows(`1|\N`, `\N|2`)},
		"one name for two":  {text: `{"a_b":1}` + "\n" + `{"a_b":1,"a":{"b":2}}`, flags: flat, rows: rows("1", `line 2: column "a_b": two of the record's keys flatten to this name, and their values differ; without --flatten, objects stay whole, and --set COLUMN=KEY.MEMBER`)},
		"equal values":      {text: `{"user_id":1,"user":{"id":1}}`, flags: flat, columns: "user_id integer", rows: rows("1")},
		"different ones":    {text: `{"user_id":1,"user":{"id":2}}`, flags: flags{"set": "user=user.id"}, rows: rows("1|2")},
		"a column for the object": {
			text: `{"id":1,"meta":{"a":2}}` + "\n" + `{"id":2,"meta":{}}`, table: "id integer, meta json", flags: flags{"flatten": "true", "ignore-extra": "true"},
			warns: `nothing fills "meta" of table t, as --flatten`, rows: rows(`1|\N`, `2|\N`),
		},
		"without the flag":  {text: `{"id":1,"meta":{"a":2}}`, table: "id integer, meta json", rows: rows(`1|{"a":2}`)},
		"the depth":         {text: nested(32) + nested(33), flags: flat, rows: rows("1", "line 2: the objects at")},
		"no object is left": {text: events, flags: flags{"flatten": "true", "set": "who=actor.login"}, refusal: `uses "actor"`},
		"not JSON":          {text: "a,b\n1,2\n", flags: flat, refusal: "is not read as JSON"},
	})
}

func TestJSONRejectsLoadWithTheSameFlags(t *testing.T) {
	given := flags{"root": `data.a\.b`, "flatten": "true"}
	text := `{"data":{"a.b":[{"o":{"n":1}},` + "\n" + `{"o":` + "\n" + `{"n":"x"}},{"o":{"n":"x"}}]}}`
	first, err := run(t, write(t, "in.json", text), "o_n integer", given)
	require.NoError(t, err)
	fixed := bytes.ReplaceAll(bytes.Join(first.rejects, []byte("\n")), []byte(`"x"`), []byte("2"))
	second, err := run(t, write(t, "rejects.json", string(fixed)), "o_n integer", given)
	require.NoError(t, err)
	require.Equal(t, rows("2", "2"), second.rows)
}

func TestNULsCanBeRemoved(t *testing.T) {
	const lines, fix = `{"s":"a\u0000b","n":1}` + "\n" + `{"s":"c","n":2}`, `--set 's=replace(s,"\u0000","")'`
	set := func(set string, want ...string) example {
		return example{text: lines, flags: flags{"set": set}, rows: want}
	}
	check(t, map[string]example{
		"JSON":         {text: lines, advice: fix, columns: "s text, n integer", rows: rows("ab|1", "c|2")},
		"CSV":          {text: "s,n\nlong enough,1\nand a\x00b,2\n", advice: fix, rows: rows("long enough|1", "and ab|2")},
		"a number":     {text: `{"s":"1\u00002"}` + "\n" + `{"s":"3"}`, table: "s integer", advice: fix, rows: rows("12", "3")},
		"an odd name":  {text: `{"2 b":"\u0000x"}` + "\n" + `{"2 b":"y"}`, advice: `--set '2_b=replace($env["2_b"],"\u0000","")'`, rows: rows("x", "y")},
		"left in":      set("n=n + 1", `line 1: column "s": the text has a NUL`, "c|3"),
		"only renamed": set("s=n\nn=s", `line 1: --set 'n=s': column "s": the text has a NUL`, "2|c"),
		"computed":     set("s=upper(s)", `line 1: --set 's=upper(s)': the text has a NUL`, "C|2"),
		"in a member":  {text: `{"o":{"s":"\u0000"}}`, flags: flags{"set": "o=o.s"}, rows: rows(`line 1: --set 'o=o.s': the text has a NUL`)},
		"in a key":     {text: `{"a":1}` + "\n" + `{"\u0000":1}`, flags: flags{"set": "a=a"}, rows: rows("1", "line 2: in the key")},
	})
}
