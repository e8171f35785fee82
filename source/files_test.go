package source_test

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/source"
)

func fileOf(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "in.txt")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// decodeAll returns a reader's items, and the errors of its bad records.
func decodeAll[T any](ctx context.Context, reader chunk.Reader[T]) (items []T, bad []string, err error) {
	var parse func([]byte) (T, error)
	keep := func(item T) error {
		items = append(items, item)
		return ctx.Err()
	}
	err = reader.Read(ctx, &chunk.Feed[T]{
		Item: keep,
		Header: func(header chunk.Header) (err error) {
			parse, err = reader.(chunk.Decoder[T]).Decode(ctx, header)
			return err
		},
		Raw: func(record chunk.Record) error {
			item, problem := parse(bytes.Clone(record.Bytes))
			if problem == nil {
				return keep(item)
			}
			bad = append(bad, fmt.Sprintf("%d: %v", record.Line, problem))
			return nil
		},
	})
	return items, bad, err
}

func midnight(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

type scanned struct{ from any }

func (s *scanned) Scan(from any) error {
	s.from = from
	return nil
}

func TestCSVFillsEveryType(t *testing.T) {
	type base struct{ CustomerID uint64 }
	type record struct {
		base
		Name    string `csv:"Full name" db:"other"`
		Small   int8   `db:"tiny"`
		Price   float64
		Paid    *bool
		Day     time.Time
		Seen    sql.NullTime
		Count   sql.Null[int]
		Note    sql.NullString
		Address netip.Addr
		Raw     scanned
		Blob    []byte
		Later   int      `csv:",optional"`
		Skipped chan int `csv:"-"`
	}
	path := fileOf(t, "Report\n\nextra;customer_id;FULL NAME;tiny;price;paid;day;seen;count;note;address;raw;blob\n"+
		"x;18446744073709551615;Zo\xeb;-5;1.234,5;yes;01.02.2024;13.02.2024;1.000;\"\";10.0.0.1;r;\\x01\n"+
		"x;2;;0;0;-;2024-02-02;;;;;;\n"+
		"x;3;;128;0;;2024-02-02;;;;;;\n"+
		"x;4;;;0;;2024-02-02;;;;;;\n"+
		"x;5;;0;0;;31.02.2024;;;;;;\n"+
		"x;6\n")
	items, bad, err := decodeAll(t.Context(), source.CSV[record]{Path: path, Null: []string{"-"}})
	require.NoError(t, err)
	require.Equal(t, []record{{
		base: base{1<<64 - 1}, Name: "Zoë", Small: -5, Price: 1234.5, Paid: new(true), Day: midnight(2024, 2, 1),
		Seen: sql.NullTime{Time: midnight(2024, 2, 13), Valid: true}, Count: sql.Null[int]{V: 1000, Valid: true}, Note: sql.NullString{Valid: true},
		Address: netip.MustParseAddr("10.0.0.1"), Raw: scanned{"r"}, Blob: []byte{1},
	}, {base: base{2}, Day: midnight(2024, 2, 2)}}, items)
	require.Equal(t, []string{
		`6: column "tiny": "128" is out of range for int8`,
		`7: column "tiny": the value is missing; a field that may be empty needs a pointer or an sql.Null type`,
		`8: column "day": "31.02.2024" is not a date`,
		`9: the record has 2 of 13 fields; PadRows takes missing last fields as NULL`,
	}, bad)
}

type dated struct {
	N   int
	Day time.Time
}

func TestCSVRefusals(t *testing.T) {
	for text, problem := range map[string]string{"n\n1\n": `there is no column "Day", only "n"`, "n,day\n1,01/02/2024\n": "say which with DateFormat"} {
		_, _, err := decodeAll(t.Context(), source.CSV[dated]{Path: fileOf(t, text)})
		require.ErrorContains(t, err, problem)
	}
	_, _, err := decodeAll(t.Context(), source.CSV[struct{ M map[int]int }]{Path: "unread"})
	require.ErrorIs(t, err, errs.ErrUsage)
	require.ErrorContains(t, err, "field M")
}

func TestCSVNormalizesNumbersForTypesThatParseThemselves(t *testing.T) {
	type price struct {
		Exact *big.Rat `csv:",number"`
		Text  string   `csv:",optional,number"`
	}
	items, bad, err := decodeAll(t.Context(), source.CSV[price]{Path: fileOf(t, "exact;text\n1.234;-1.234,50\n;0,5\n1;x\n"), Decimal: ","})
	require.NoError(t, err)
	require.Len(t, items, 2)
	require.Equal(t, "1234 -1234.50", items[0].Exact.RatString()+" "+items[0].Text)
	require.Equal(t, price{nil, "0.5"}, items[1])
	require.Equal(t, []string{`4: column "text": "x" is not a number`}, bad)

	_, _, err = decodeAll(t.Context(), source.CSV[struct {
		N int `csv:",optinal"`
	}]{Path: "unread"})
	require.ErrorIs(t, err, errs.ErrUsage)
	require.ErrorContains(t, err, `"optinal"`)
}

func TestCSVWithoutAHeader(t *testing.T) {
	items, _, err := decodeAll(t.Context(), source.CSV[dated]{Path: fileOf(t, "1\t01/02/24\n"), NoHeader: true, DateFormat: "%m/%d/%y"})
	require.NoError(t, err)
	require.Equal(t, []dated{{1, midnight(2024, 1, 2)}}, items)
}

func TestCSVKeepsItsStylesOverARestart(t *testing.T) {
	ctx := jobctx.WithValues(t.Context(), jobctx.NewValues(jobctx.Stored{}))
	const start = "n,day\n1,01/02/2024\n"
	for _, rest := range []string{"x,13/02/2024\n", ""} {
		items, _, err := decodeAll(ctx, source.CSV[dated]{Path: fileOf(t, start+rest)})
		require.NoError(t, err)
		require.Equal(t, []dated{{1, midnight(2024, 2, 1)}}, items)
	}
	_, _, err := decodeAll(ctx, source.CSV[dated]{Path: fileOf(t, start+"2,02/13/2024\n")})
	require.ErrorContains(t, err, "an earlier run read it with the day first")
}

func TestJSON(t *testing.T) {
	type record struct{ N int }
	for _, text := range []string{"{\"n\":1}\n{\"n\":\"x\"}\nnull\n{\"n\":2}", "[{\"n\":1},\n{\"n\":\"x\"},\nnull,{\n\"n\":2}]"} {
		items, bad, err := decodeAll(t.Context(), source.JSON[record]{Path: fileOf(t, text)})
		require.NoError(t, err)
		require.Equal(t, []record{{1}, {2}}, items)
		require.Equal(t, []string{`2: column "N": a JSON string does not fit int`, "3: the record is null"}, bad)
	}
	lists, _, err := decodeAll(t.Context(), source.JSON[[]int]{Path: fileOf(t, "[1]\n[2,3]\n"), Lines: true})
	require.NoError(t, err)
	require.Equal(t, [][]int{{1}, {2, 3}}, lists)
}

type (
	opening struct {
		Day time.Time `fixed:"2-9"`
	}
	payment struct {
		Name  string `fixed:"2-5"`
		Cents int64  `fixed:"6-10"`
		Note  string `fixed:"11-20"`
	}
	closing struct {
		Count int `fixed:"2"`
	}
	settlementLine struct {
		Opening *opening `fixed:"prefix=H"`
		Payment *payment `fixed:"prefix=D"`
		Closing *closing `fixed:"prefix=T"`
	}
)

func TestFixed(t *testing.T) {
	items, bad, err := decodeAll(t.Context(), source.Fixed[settlementLine]{Path: fileOf(t, "H20260131\r\nDZo\xeb 00125 hi\r\n\r\nDBo  0007-\r\nDAl  001\r\nX\r\nT2\r\n")})
	require.NoError(t, err)
	require.Equal(t, []settlementLine{
		{Opening: &opening{midnight(2026, 1, 31)}}, {Payment: &payment{"Zoë", 125, "hi"}}, {Payment: &payment{"Bo", -7, ""}}, {Closing: &closing{2}},
	}, items)
	require.Equal(t, []string{`5: column "Cents": "001" is cut short: the line ends before character 10`, `6: "X" starts with none of ["H" "D" "T"]`}, bad)

	_, _, err = decodeAll(t.Context(), source.Fixed[struct {
		N int `fixed:"5-1"`
	}]{Path: "unread"})
	require.ErrorIs(t, err, errs.ErrUsage)
}

type lastField[T any] struct {
	Value T `fixed:"1-19"`
}

func parseLast[T any](t *testing.T, line string) (T, error) {
	parse, err := source.Fixed[lastField[T]]{}.Decode(t.Context(), chunk.Header{})
	require.NoError(t, err)
	item, err := parse([]byte(line))
	return item.Value, err
}

func requireWhole[T any](t *testing.T, part, rest string) {
	t.Helper()
	_, err := parseLast[T](t, part+rest)
	require.NoError(t, err)
	_, err = parseLast[T](t, part)
	require.ErrorContains(t, err, "is cut short")
}

func TestFixedTakesAPartOfTextOnly(t *testing.T) {
	requireWhole[time.Time](t, "2026-01-31", " 23:59:58")
	requireWhole[sql.NullTime](t, "2026-01-31 23:59", ":58")
	requireWhole[big.Rat](t, "           12", "345.50")
	requireWhole[*big.Rat](t, "           12", "345.50")
	requireWhole[sql.Null[big.Rat]](t, "           12", "345.50")

	text, err := parseLast[sql.NullString](t, "short")
	require.NoError(t, err)
	require.Equal(t, sql.NullString{String: "short", Valid: true}, text)
	absent, err := parseLast[*time.Time](t, " ")
	require.NoError(t, err)
	require.Nil(t, absent)

	parse, err := source.Fixed[lastField[*time.Time]]{Null: []string{"N/A"}}.Decode(t.Context(), chunk.Header{})
	require.NoError(t, err)
	marked, err := parse([]byte("N/A"))
	require.NoError(t, err)
	require.Nil(t, marked.Value)
}

func FuzzFixed(f *testing.F) {
	f.Add([]byte("DZoë 00125 hi"))
	parse, err := source.Fixed[settlementLine]{}.Decode(f.Context(), chunk.Header{})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, line []byte) {
		if item, err := parse(line); err == nil && line[0] == 'D' {
			require.Equal(t, string(bytes.Trim([]byte(string([]rune(string(line))[1:5])), " ")), item.Payment.Name)
		}
	})
}

func TestFakeIsWhatLoadReads(t *testing.T) {
	want, _, err := decodeAll(t.Context(), source.Fake{Rows: 5000, Seed: 7})
	require.NoError(t, err)
	require.Len(t, want, 5000)
	got, _, err := decodeAll(t.Context(), source.CSV[source.FakeRow]{Path: "fake:5000:7"})
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func BenchmarkCSVDecode(b *testing.B) {
	type customer struct {
		Index                                                              int64
		ID, First, Last, Company, City, Country, Phone1, Phone2, Mail, Web string
		Day                                                                time.Time
	}
	const line = `123456,00000003a45cdc0,Bafi,Gorha,Kalomi and Sons,East Junkalo,Zanvetu Islands,555.010.3456,555-010-0199x718,bafi.gorha@example.com,2021-04-23,https://www.example.com/`
	path := fileOf(b, "Index,Id,First,Last,Company,City,Country,Phone 1,Phone 2,Mail,Day,Web\n")
	b.Run("default", func(b *testing.B) { benchmarkDecode(b, source.CSV[customer]{Path: path}, line) })
	b.Run("null", func(b *testing.B) { benchmarkDecode(b, source.CSV[customer]{Path: path, Null: []string{"N/A"}}, line) })
}

func BenchmarkFixedDecode(b *testing.B) {
	const line = "DBafi00125for March "
	benchmarkDecode(b, source.Fixed[payment]{Path: fileOf(b, line)}, line)
}

func benchmarkDecode[T any](b *testing.B, reader chunk.Reader[T], line string) {
	var parse func([]byte) (T, error)
	require.NoError(b, reader.Read(b.Context(), &chunk.Feed[T]{
		Header: func(header chunk.Header) (err error) {
			parse, err = reader.(chunk.Decoder[T]).Decode(b.Context(), header)
			return err
		},
		Raw: func(chunk.Record) error { return nil },
	}))
	record := []byte(line)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := parse(record); err != nil {
			b.Fatal(err)
		}
	}
}
