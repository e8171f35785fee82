package transfer_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

type generator = *rapid.Generator[string]

func matching(pattern string) generator { return rapid.StringMatching(pattern) }

func orOneOf(g generator, special ...string) generator {
	return rapid.OneOf(g, g, rapid.SampledFrom(special))
}

func floats[F float32 | float64](g *rapid.Generator[F], bits int) generator {
	text := rapid.Map(g, func(f F) string { return strconv.FormatFloat(float64(f), 'g', -1, bits) })
	return orOneOf(text, "NaN", "Infinity", "-Infinity", "-0", "1.234", "100.000")
}

func integers(limit int64) generator {
	return rapid.Map(rapid.Int64Range(-limit-1, limit), func(n int64) string { return strconv.FormatInt(n, 10) })
}

const (
	day   = `(19|20|00|99)[0-9][1-9]-(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])`
	clock = `([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?`
	zone  = `[+-](0[0-9]|1[0-2])(:30)?`
	point = `\(-?[0-9]{1,3}(\.[0-9]{1,3})?,[0-9]{1,3}\)`
)

var (
	anyText = rapid.OneOf(
		rapid.SampledFrom([]string{"", " ", `\N`, `\.`, "NULL", "null", "007", "1,5", "# a", "\ufeffa", `a\"b`, `C:\tmp\`, "01/02/2024"}),
		matching(`[a#=,;|"'{}() \t\r\n\\é]{0,8}`), matching(`[^\x00]{0,8}`))
	// A JSON null at the top is left out: JSON Lines has no way to tell it from NULL.
	anyJSON = orOneOf(rapid.Map(anyText, func(text string) string {
		quoted, _ := json.Marshal(text) // any text can be
		return string(quoted)
	}), "1.50", "12345678901234567890123", "true", "[]", "{}", `[1,[2,null]]`, `{"a":{"b":"\\"}}`)
)

// scalarTypes has, for each of PostgreSQL's own base types, input that it takes.
var scalarTypes = map[string]generator{
	"bool": rapid.SampledFrom([]string{"t", "f"}), "int2": integers(math.MaxInt16), "int4": integers(math.MaxInt32), "int8": integers(math.MaxInt64),
	"float4": floats(rapid.Float32(), 32), "float8": floats(rapid.Float64(), 64),
	"numeric": orOneOf(matching(`-?[0-9]{1,30}(\.[0-9]{1,30})?`), "NaN", "Infinity", "-Infinity", "1.234", "1e300"),
	"money":   matching(`-?[0-9]{1,15}(\.[0-9]{2})?`),
	"text":    anyText, "varchar": anyText, "bpchar": anyText, "name": anyText, "refcursor": anyText, `"char"`: matching(`[a ",\\]?`),
	"bytea": matching(`\\x([0-9a-f]{2}){0,5}`), "json": anyJSON, "jsonb": anyJSON,
	"date":        orOneOf(matching(day), "infinity", "-infinity", "0001-01-01", "0001-02-29 BC", "4713-01-01 BC", "5874897-12-31", "10000-01-01"),
	"timestamp":   orOneOf(matching(day+" "+clock), "infinity", "-infinity", "0044-03-15 12:00:00.5 BC", "294276-12-31 23:59:59.999999"),
	"timestamptz": orOneOf(matching(day+" "+clock+zone), "infinity", "0001-01-01 00:00+05", "9999-12-31 23:00-05", "0044-03-15 12:00+00 BC", "1800-01-01 00:00+00"),
	"time":        orOneOf(matching(clock), "24:00:00"), "timetz": orOneOf(matching(clock+zone), "24:00:00-15:59", "10:00+00:53:28"),
	"interval": matching(`-?[0-9]{1,3} years -?[0-9] mons -?[0-9]{1,4} days [+-]` + clock + `|[0-9]{1,3}\.[0-9]{3} seconds|[0-9]{1,4} hours`),
	"uuid":     matching(`[0-9a-f]{32}`), "bit(3)": matching(`[01]{3}`), "varbit": matching(`[01]{0,9}`),
	"inet": matching(`1[0-9]{2}(\.1[0-9]{2}){3}(/24)?|2001:db8::[0-9a-f]{1,4}`), "cidr": matching(`1[0-9]{2}\.0\.0\.0/8`),
	"macaddr": matching(`[0-9a-f]{12}`), "macaddr8": matching(`[0-9a-f]{16}`),
	"point": matching(point), "lseg": matching(`\[` + point + "," + point + `\]`), "box": matching(point + "," + point), "line": matching(`\{1,-?[0-9],[0-9]\.5\}`),
	"path": matching(`\[` + point + "(," + point + `){1,2}\]`), "polygon": matching(`\(` + point + "(," + point + `){2}\)`), "circle": matching("<" + point + `,[0-9]\.125>`),
	"xml": rapid.SampledFrom([]string{"", " ", "a &amp; b", `<a b="c,d">é` + "\n</a>"}), "jsonpath": rapid.SampledFrom([]string{"$.a[*]", `$ ? (@.b == "c,d")`, "1.5"}),
	"tsvector": rapid.SampledFrom([]string{"", "a:1,2 'b c':3A"}), "tsquery": rapid.SampledFrom([]string{"", "a & !'b c'"}),
	"oid": matching(`[1-9][0-9]{0,8}`), "xid": matching(`[1-9][0-9]{0,8}`), "xid8": matching(`[1-9][0-9]{0,15}`), "cid": matching(`[0-9]{1,8}`),
	"tid": matching(`\([0-9]{1,4},[0-9]{3}\)`), "pg_lsn": matching(`[0-9A-F]{1,4}/[0-9A-F]{1,8}`),
	"int2vector": matching(`([0-9]( [0-9]{3}){0,2})?`), "oidvector": matching(`([1-9]( [1-9][0-9]{2}){0,2})?`),
	"pg_snapshot": rapid.Just("10:20:10,14"), "txid_snapshot": rapid.Just("10:20:"), "aclitem": rapid.Just("=r/pg_monitor"),
	"regclass": rapid.Just("pg_class"), "regtype": rapid.Just("int4"), "regproc": rapid.Just("now"), "regprocedure": rapid.Just("left(text,int)"),
	"regoper": rapid.Just("||/"), "regoperator": rapid.Just("+(int,int)"), "regconfig": rapid.Just("english"), "regdictionary": rapid.Just("simple"),
	"regnamespace": rapid.Just("pg_catalog"), "regrole": rapid.Just("pg_monitor"), "regcollation": rapid.Just(`"C"`),
}

// rangeBounds has, for each range type, bounds in rising order.
var rangeBounds = map[string][]string{
	"int4": {"-5", "0", "1000"}, "int8": {"1", "234", "9007199254740993"}, "num": {"-1.50", "1.234", "1e40"},
	"date": {"0044-03-15 BC", "2024-01-02", "infinity"}, "ts": {"-infinity", "2024-01-02 03:04:05.5", "15000-01-01"},
	"tstz": {"1800-01-01 00:00+00", "2024-01-02 03:04+05", "2024-10-27 01:30+00"},
}

func ranges(bounds []string) generator {
	return orOneOf(rapid.Custom(func(t *rapid.T) string {
		lower := rapid.IntRange(0, len(bounds)).Draw(t, "lower")
		upper := rapid.IntRange(lower+1, len(bounds)+1).Draw(t, "upper")
		all := strings.Split(`,"`+strings.Join(bounds, `","`)+`",`, ",")
		return matching(`[\[(]`).Draw(t, "open") + all[lower] + "," + all[upper] + matching(`[\])]`).Draw(t, "close")
	}), "empty")
}

func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

func arrays(element generator, separator string) generator {
	return rapid.Custom(func(t *rapid.T) string {
		elements := rapid.SliceOfN(orOneOf(rapid.Map(element, quoted), "NULL"), 0, 3).Draw(t, "elements")
		list := "{" + strings.Join(elements, separator) + "}"
		if len(elements) == 0 {
			return list
		}
		return rapid.SampledFrom([]string{list, list, "{" + list + separator + list + "}", fmt.Sprintf("[0:%d]=%s", len(elements)-1, list)}).Draw(t, "shape")
	})
}

const ownTypes = `CREATE TYPE mood AS ENUM ('sad', 'a,b', ''); CREATE DOMAIN price AS numeric; CREATE DOMAIN fair_price AS price; CREATE DOMAIN days AS date[];
	CREATE TYPE entry AS (at timestamptz, cost money, note text, seen days)`

// allTypes adds ranges, some types of the user's own, and an array of each type.
func allTypes() map[string]generator {
	scalars := map[string]generator{"mood": rapid.SampledFrom([]string{"sad", "a,b", ""}), "fair_price": scalarTypes["numeric"], "days": arrays(scalarTypes["date"], ",")}
	scalars["entry"] = rapid.Custom(func(t *rapid.T) string {
		var parts []string
		for _, g := range []generator{scalarTypes["timestamptz"], scalarTypes["money"], anyText, scalars["days"]} {
			parts = append(parts, orOneOf(rapid.Map(g, quoted), "").Draw(t, "part"))
		}
		return "(" + strings.Join(parts, ",") + ")"
	})
	for name, g := range scalarTypes {
		scalars[name] = g
	}
	for name, bounds := range rangeBounds {
		scalars[name+"range"] = ranges(bounds)
		scalars[name+"multirange"] = rapid.Map(rapid.SliceOfN(ranges(bounds), 0, 2), func(list []string) string { return "{" + strings.Join(list, ",") + "}" })
	}
	all := map[string]generator{}
	for name, g := range scalars {
		all[name], all[name+"[]"] = g, arrays(g, ",")
	}
	all["box[]"] = arrays(scalars["box"], ";")
	for _, name := range []string{"json", "jsonb"} {
		all[name+"[]"] = arrays(orOneOf(anyJSON, "null"), ",")
	}
	return all
}
