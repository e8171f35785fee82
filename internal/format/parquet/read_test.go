package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/parquet/column"
	"github.com/tranche/tranche/internal/record/row"
)

// The files in testdata are made by integration/peers/parquet.py.
func fixture(t *testing.T, name string) []byte {
	content, err := os.ReadFile(filepath.Join("testdata", name+".parquet"))
	require.NoError(t, err)
	return content
}

var pyarrowLayouts = []string{"snappy", "gzip-v2", "zstd-delta", "brotli-split", "lz4-int96", "none-small"}

func open(content []byte) (*file, error) {
	return openFile(io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

func records(content []byte) (all []string, err error) {
	f, err := open(content)
	if err == nil {
		err = f.readRows(0, f.rows, func(r *format.Record) error { all = append(all, string(r.Bytes)); return nil })
	}
	return all, err
}

// columnsOf gives, for each column, its type and then its values, with | between them.
func columnsOf(t *testing.T, content []byte) map[string]string {
	f, err := open(content)
	require.NoError(t, err)
	r := reader{file: f}
	require.NoError(t, r.describe(format.Options{}))
	binding, err := r.info.Layout.Bind(format.Selection{Names: r.info.Layout.Names})
	require.NoError(t, err)
	columns := map[string]string{}
	for _, c := range r.info.Columns {
		columns[c.Name] = c.Type
	}
	require.NoError(t, f.readRows(0, f.rows, func(record *format.Record) error {
		fields, err := binding.NewParser().Parse(record.Bytes)
		for i, field := range fields {
			if len(field.Text) == 0 && field.Form != row.Quoted {
				field.Text = []byte("NULL")
			}
			columns[r.info.Columns[i].Name] += "|" + string(field.Text)
		}
		return err
	}))
	return columns
}

func TestEveryTypeInEveryEncoding(t *testing.T) {
	const moments = "|1969-12-31 23:59:59.999|2026-03-29 02:30:00|1700-01-01 00:00:00|2262-01-01 00:00:00"
	want := map[string]string{
		"int8": "smallint|-128|127|1|7", "int16": "smallint|-32768|32767|1|7", "int32": "integer|-2147483648|2147483647|1|7",
		"int64": "bigint|-9223372036854775808|9223372036854775807|1|7", "uint8": "smallint|0|255|1|7", "uint16": "integer|0|65535|1|7",
		"uint32": "bigint|0|4294967295|1|7", "uint64": "numeric(20,0)|0|18446744073709551615|1|7", "flag": "boolean|true|false|true|true",
		"half": "real|0.5|-65504|0.25|0", "single": "real|1.5|-3.4028235e+38|Infinity|1e-45", "double": "double precision|1.234|NaN|-Infinity|5e-324",
		"small": "numeric(5,3)|1.234|-0.001|0.000|-99.999", "medium": "numeric(18,2)|9999999999999999.99|-1.00|0.10|-9999999999999999.99",
		"large": "numeric(38,10)|9999999999999999999999999999.9999999999|-9999999999999999999999999999.0000000000|-0.0000000001|922337203.6854775808",
		"huge":  fmt.Sprintf("numeric(76,0)|%s|-%[1]s|0|-9223372036854775809", strings.Repeat("9", 76)),
		"day":   "date|0001-01-01|9999-12-31|1969-12-31|2024-02-29", "clock_ms": "time|00:00:00|23:59:59.999|01:02:03|00:00:10.1",
		"clock_ns": "time|00:00:00|23:59:59.999999|01:02:03|12:00:00",
		"local_ms": "timestamp" + moments, "local_us": "timestamp" + moments, "local_ns": "timestamp" + moments,
		"instant": "timestamptz|1969-12-31 23:59:59.999+00:00|2026-03-29 02:30:00+00:00|1700-01-01 00:00:00+00:00|2262-01-01 00:00:00+00:00",
		"text":    "text|| a\tb\"c\\N\r\n|\\x41|Zoë 🙂", "bytes": `bytea|\x|\x00ff|\x5c783431|\x74657874`, "fixed": `bytea|\x6162|\x0000|\xff09|\x2222`,
		"id":       "uuid|00000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff|00000000-0000-0001-0000-000000000000|00000000-0000-0000-0123-456789abcdef",
		"document": `jsonb|{"a": [1, null]}|"text"|null|1.10`, "nothing": "|NULL|NULL|NULL|NULL",
		"numbers": `double precision[]|[1.234,null]|[]|["NaN"]|[1e+300]`, "words": `text[]|[""," a\tb\"c\\N\u000d\n","\\x41","Zoë 🙂"]|["NULL",null]|[]|["{,}"]`,
		"moments": `timestamptz[]|["1969-12-31T23:59:59.999+00:00","2026-03-29T02:30:00+00:00","1700-01-01T00:00:00+00:00","2262-01-01T00:00:00+00:00"]|[]|[null]|[]`,
		"blobs":   `bytea[]|["\\x00","\\x"]|[]|[null]|["\\x61"]`, "matrix": "jsonb|[[1],[2,3]]|[[],null]|[]|[[null]]",
		"point":   `jsonb|{"x":1.5,"tags":["a","b"]}|{"x":null,"tags":null}|{"x":0,"tags":[]}|{"x":-1,"tags":[null]}`,
		"points":  `jsonb|[{"x":1,"tags":["a"]},null,{"x":2,"tags":[]}]|[]|[null]|[]`,
		"by_name": `jsonb|{"a":[1,2],"\"":null}|{}|{"":[]}|{"z":[null]}`, "by_number": `jsonb|{"1":"a","-2":null}|{}|{"0":""}|{}`,
	}
	for _, layout := range pyarrowLayouts {
		got := columnsOf(t, fixture(t, "pyarrow-"+layout))
		require.Len(t, got, len(want))
		for name, values := range want {
			if strings.HasSuffix(layout, "int96") { // which has no zone
				values = strings.NewReplacer("timestamptz", "timestamp", "+00:00", "").Replace(values)
			}
			assert.Equal(t, values+"|NULL", got[name], "%s in %s", name, layout)
		}
	}
	assert.Equal(t, map[string]string{
		"id": "integer|1|2|3|4", "day": "date|infinity|0044-03-15 BC|NULL|NULL", "moment": "timestamp|-infinity|2026-01-31 10:00:00.123456|NULL|NULL",
		"span": "interval|14 mons 3 days 00:00:01.5|0 mons 0 days 100:00:00|NULL|NULL", "choice": "text|a|b|NULL|NULL",
		"anything": `jsonb|{"deep":{"tags":["x",null]},"n":1}|{"price":1.50,"on":"2026-01-31","n":"many"}|[1.5,true,"` + strings.Repeat("x", 70) + `"]|null`,
	}, columnsOf(t, fixture(t, "duckdb")))
}

func written[T any](t *testing.T, rows []T, options ...parquet.WriterOption) []byte {
	var content bytes.Buffer
	require.NoError(t, parquet.Write(&content, rows, options...))
	return content.Bytes()
}

func withFooter(t *testing.T, content []byte, edit func(*spec.FileMetaData)) []byte {
	f := file{content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))}
	_, err := f.readFooter()
	require.NoError(t, err)
	var metadata spec.FileMetaData
	require.NoError(t, thrift.Unmarshal(new(thrift.CompactProtocol), content[f.footer.Start:len(content)-trailerSize], &metadata))
	edit(&metadata)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &metadata)
	require.NoError(t, err)
	return append(binary.LittleEndian.AppendUint32(slices.Concat(content[:f.footer.Start], footer), uint32(len(footer))), magic...)
}

func TestTheListsOfOlderWriters(t *testing.T) {
	type pair struct{ A, B int32 }
	type wrapped struct{ Tag string }
	type legacy struct {
		Bare    []int32
		Numbers struct{ Element []int32 }
		Pairs   struct{ Element []pair }
		Avro    struct {
			Inner []wrapped `parquet:"array"`
		}
		Thrift struct {
			Inner []wrapped `parquet:"Thrift_tuple"`
		}
		Modern struct{ Bag []wrapped }
	}
	var one legacy
	one.Bare, one.Numbers.Element, one.Pairs.Element = []int32{1, 2}, []int32{3}, []pair{{4, 5}}
	one.Avro.Inner, one.Thrift.Inner, one.Modern.Bag = []wrapped{{"a"}}, []wrapped{{"b"}}, []wrapped{{"c"}}
	content := withFooter(t, written(t, []legacy{one, {}}), func(m *spec.FileMetaData) {
		for i, element := range m.Schema {
			if slices.Contains([]string{"Numbers", "Pairs", "Avro", "Thrift", "Modern"}, element.Name) {
				m.Schema[i].ConvertedType = thrift.New(deprecated.List)
			}
		}
	})
	assert.Equal(t, map[string]string{
		"Bare": "integer[]|[1,2]|[]", "Numbers": "integer[]|[3]|[]", "Pairs": `jsonb|[{"A":4,"B":5}]|[]`,
		"Avro": `jsonb|[{"Tag":"a"}]|[]`, "Thrift": `jsonb|[{"Tag":"b"}]|[]`, "Modern": `text[]|["c"]|[]`,
	}, columnsOf(t, content))
}

func TestRangesGiveEveryRowOnce(t *testing.T) {
	type item struct {
		N     int64    `parquet:",delta"`
		Word  *string  `parquet:",dict"`
		Words []string `parquet:",list"`
	}
	items, want := make([]item, 1000), make([]string, 1000)
	for n := range items {
		items[n], want[n] = item{N: int64(n * n), Words: slices.Repeat([]string{"w"}, n%4)}, fmt.Sprintf("%d %d\t", n+1, n*n)
		if word := fmt.Sprint("w", n%50); n%3 > 0 {
			items[n].Word, want[n] = &word, want[n]+word
		}
		want[n] += "\t" + []string{`[]`, `"[""w""]"`, `"[""w"",""w""]"`, `"[""w"",""w"",""w""]"`}[n%4]
	}
	for _, groupRows := range []int64{7, 450} {
		content := written(t, items, parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(200), parquet.DataPageVersion(int(groupRows%2+1)))
		f, err := open(content)
		require.NoError(t, err)
		for _, first := range []int64{0, 333} {
			var got []string
			ranges := f.rangesFrom(first, 30)
			require.Greater(t, len(ranges), 10)
			for _, rows := range ranges {
				only := make([]byte, len(content))
				for _, extent := range rows.Extents {
					copy(only[extent.Start:min(extent.End, int64(len(only)))], content[extent.Start:])
				}
				require.NoError(t, Format{}.ReadRows(io.NewSectionReader(bytes.NewReader(only), 0, int64(len(only))), rows.First, rows.Count, func(r *format.Record) error {
					got = append(got, fmt.Sprintf("%d %s", r.Line, r.Bytes))
					return nil
				}))
			}
			require.Equal(t, want[first:], got)
		}
	}
}

func allocatedBy(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestDamageIsAnErrorAndNeverChangesTheRowCount(t *testing.T) {
	for _, name := range []string{"pyarrow-none-small", "pyarrow-zstd-delta", "pyarrow-lz4-int96", "pyarrow-gzip-v2", "duckdb"} {
		whole := fixture(t, name)
		want, err := records(whole)
		require.NoError(t, err)
		noticed := 0
		for at := 0; at < len(whole); at += 3 {
			_, err := records(whole[:at])
			require.ErrorIs(t, err, errNoFooter)
			content := bytes.Clone(whole)
			content[at] ^= []byte{1, 0x80, 0xff, 0x10}[at%4]
			if got, err := records(content); err != nil {
				noticed++
			} else {
				require.Len(t, got, len(want), "%s, byte %d", name, at)
			}
		}
		assert.Positive(t, noticed)
	}
}

func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*.parquet")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if all, err := records(content); err == nil {
			opened, _ := open(content)
			require.Len(t, all, int(opened.rows))
		}
	})
}

// DuckDB writes each column of a row group as one page.
func TestManyColumnsOfLongPages(t *testing.T) {
	const columns, rows = 250, 122_880
	type item struct {
		N int64 `parquet:",dict"`
	}
	content := withFooter(t, written(t, make([]item, rows), parquet.PageBufferSize(8<<20)), func(m *spec.FileMetaData) {
		m.Schema[0].NumChildren.V = columns
		m.Schema = append(m.Schema[:1], slices.Repeat(m.Schema[1:], columns)...)
		m.RowGroups[0].Columns = slices.Repeat(m.RowGroups[0].Columns, columns)
	})
	f, err := open(content)
	require.NoError(t, err)
	assert.NoError(t, f.readRows(0, 1, func(r *format.Record) error {
		assert.Equal(t, strings.Repeat("\t0", columns)[1:], string(r.Bytes))
		return nil
	}))
}

func TestWhatWouldTakeTooMuchIsRefusedFirst(t *testing.T) {
	type item struct {
		Text string `parquet:",dict"`
	}
	small := written(t, []item{{"a"}}, parquet.Compression(&parquet.Zstd))
	withPage := func(edit func(*spec.PageHeader)) []byte {
		var header spec.PageHeader
		length, err := column.Unmarshal(small[len(magic):], &header)
		require.NoError(t, err)
		edit(&header)
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
		require.NoError(t, err)
		return slices.Concat(small[:len(magic)], encoded, small[len(magic)+length:])
	}
	for want, content := range map[string][]byte{
		"a page of each column takes more": withPage(func(h *spec.PageHeader) { h.UncompressedPageSize = 1 << 30 }),
		"limit of 512 MiB":                 withPage(func(h *spec.PageHeader) { h.DictionaryPageHeader.V.NumValues = 1 << 30 }),
		"a page is not 2 bytes":            withPage(func(h *spec.PageHeader) { h.UncompressedPageSize = 2 }),
		"1000 times its size": withFooter(t, small, func(m *spec.FileMetaData) {
			m.RowGroups[0].NumRows, m.RowGroups[0].Columns[0].MetaData.NumValues = 1<<40, 1<<40
		}),
		"footer cannot be decoded": []byte(magic + "\x29\xfc\xff\xff\xff\xff\x07" + "\x07\x00\x00\x00" + magic), // a schema of 2³¹ elements
		"encrypted":                []byte(encryptedMagic + "\x00\x00\x00\x00" + encryptedMagic),
		"it is encrypted": withFooter(t, small, func(m *spec.FileMetaData) {
			m.RowGroups[0].Columns[0].CryptoMetadata.Value = &spec.EncryptionWithFooterKey{}
		}),
		"only describes other":         withFooter(t, small, func(m *spec.FileMetaData) { m.RowGroups[0].Columns[0].FilePath = "part-0.parquet" }),
		"uses LZO":                     withFooter(t, small, func(m *spec.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.Codec = spec.LZO }),
		"more rows than its row group": withFooter(t, written(t, []item{{"a"}, {"b"}}), func(m *spec.FileMetaData) { m.NumRows, m.RowGroups[0].NumRows = 1, 1 }),
		"0 of its 1 rows":              withFooter(t, small, func(m *spec.FileMetaData) { m.RowGroups = m.RowGroups[:0] }),
	} {
		var err error
		assert.Less(t, allocatedBy(func() { _, err = records(content) }), uint64(8<<20), want)
		assert.ErrorContains(t, err, want)
	}

	f, err := open(written(t, slices.Repeat([]item{{strings.Repeat("x", 1<<20)}}, 400), parquet.Compression(&parquet.Zstd), parquet.SkipPageBounds("Text"), parquet.SkipPageStatistics("Text")))
	require.NoError(t, err)
	assert.ErrorIs(t, f.readRows(0, f.rows, func(*format.Record) error { return nil }), errExpansion)
}
