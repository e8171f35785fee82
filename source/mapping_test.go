package source_test

import (
	"database/sql/driver"
	"encoding/json"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// These tests pin how CSV and Fixed map a struct, beside Query and the writers, which
// use structs.Of.

func readCSV[T any](t *testing.T, text string) (item T, err error) {
	t.Helper()
	items, bad, err := decodeAll(t.Context(), source.CSV[T]{Path: fileOf(t, text), Delimiter: ","})
	if err != nil {
		return item, err
	}
	require.Empty(t, bad)
	require.Len(t, items, 1)
	return items[0], nil
}

func assertReads[T any](t *testing.T, text string, want T) {
	t.Helper()
	got, err := readCSV[T](t, text)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func assertUnreadable[T any](t *testing.T, problem string) {
	t.Helper()
	_, err := readCSV[T](t, "a\n1\n")
	assert.ErrorContains(t, err, problem)
}

func assertColumns[T any](t *testing.T, want ...string) {
	t.Helper()
	fields, err := structs.Of[T]("csv")
	require.NoError(t, err)
	assert.Equal(t, want, fields.Names())
}

func assertUnwritable[T any](t *testing.T, problem string) {
	t.Helper()
	_, err := structs.Of[T]("csv")
	assert.ErrorContains(t, err, problem)
}

func TestMappingOfTags(t *testing.T) {
	type unnamed struct {
		A int `csv:",optional" db:"x"`
		B int `csv:",optional" db:"-"`
	}
	assertReads(t, "x,a\n1,2\n", unnamed{A: 1})
	assertReads(t, "x,a,b\n1,2,3\n", unnamed{1, 3})
	assertReads(t, "z,A\n1,2\n", unnamed{A: 2})
	assertColumns[unnamed](t, "a", "b")

	type unknownOption struct {
		A int `csv:"a,string"`
	}
	assertUnreadable[unknownOption](t, `has the csv option "string"`)
	assertColumns[unknownOption](t, "a")

	type repeated struct {
		A int `csv:"x"`
		B int `csv:"x"`
	}
	assertReads(t, "x,x\n1,2\n", repeated{1, 2})
	assertUnwritable[repeated](t, `both column "x"`)
}

type (
	Inner struct{ N int }
	Twin  struct{ N int }
	inner struct{ N int }
)

func TestMappingOfEmbeddedStructs(t *testing.T) {
	assertUnreadable[*Inner](t, "is not a struct")
	assertColumns[*Inner](t, "n")

	type pointer struct{ *Inner }
	assertReads(t, "n,a\n1,2\n", pointer{&Inner{1}})
	assertReads(t, "n,a\n,2\n", pointer{})
	assertColumns[pointer](t, "n")

	assertUnreadable[struct{ *inner }](t, "field inner cannot be set")
	assertUnreadable[struct {
		*inner `json:"inner"`
	}](t, "field inner cannot be set")

	type foreignTag struct {
		Inner `json:"inner"`
	}
	assertReads(t, "n\n1\n", foreignTag{Inner{1}})
	assertColumns[foreignTag](t, "n")

	type unexportedLeftOut struct {
		inner `csv:"-"`
		A     int
	}
	assertReads(t, "n,a\n1,2\n", unexportedLeftOut{inner{}, 2})
	assertColumns[unexportedLeftOut](t, "a")

	type leftOut struct {
		Inner `csv:"-"`
		A     int
	}
	type deeplyLeftOut struct{ leftOut }
	assertReads(t, "n,a\n1,2\n", leftOut{A: 2})
	assertReads(t, "n,a\n1,2\n", deeplyLeftOut{leftOut{A: 2}})
	assertColumns[deeplyLeftOut](t, "a")

	type recursive struct {
		*recursive `csv:"-"`
		A          int
	}
	assertReads(t, "a\n1\n", recursive{recursive: nil, A: 1})
	assertColumns[recursive](t, "a")
}

func TestMappingOfHiddenFields(t *testing.T) {
	type sameGoName struct {
		Inner
		N int `csv:"outer"`
	}
	assertReads(t, "n,outer\n1,2\n", sameGoName{Inner{1}, 2})
	assertReads(t, "outer\n2\n", sameGoName{N: 2})
	assertColumns[sameGoName](t, "n", "outer")

	type sameColumn struct {
		Inner
		Outer int `csv:"n"`
	}
	assertReads(t, "N,n\n1,2\n", sameColumn{Inner{1}, 2})
	assertReads(t, "n\n2\n", sameColumn{Outer: 2})
	assertColumns[sameColumn](t, "n")

	type ambiguous struct {
		Inner
		Twin
		A int
	}
	assertReads(t, "a\n2\n", ambiguous{A: 2})
	_, err := readCSV[ambiguous](t, "n,a\n1,2\n")
	assert.ErrorContains(t, err, `column "n": it could be for field Inner.N or Twin.N`)
	assertUnwritable[ambiguous](t, `both column "n"`)
}

func TestAnEmbeddedPointerThatIsSetNeedsAllItsValues(t *testing.T) {
	type Pair struct{ A, B int }
	_, bad, err := decodeAll(t.Context(), source.CSV[struct{ *Pair }]{Path: fileOf(t, "a,b\n,1\n")})
	require.NoError(t, err)
	require.Len(t, bad, 1)
	assert.Contains(t, bad[0], `column "a": the value is missing`)
}

// inJob reads as a step would, and returns its warnings and the revision that it requires.
func inJob[T any](t *testing.T, reader chunk.Reader[T]) (items []T, warnings string, revision int) {
	t.Helper()
	var log strings.Builder
	values := jobctx.NewValues(jobctx.Stored{})
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))
	items, bad, err := decodeAll(jobctx.With(t.Context(), jobctx.Scope{Values: values, Logger: logger}), reader)
	require.NoError(t, err)
	require.Empty(t, bad)
	return items, log.String(), values.Stored().Revision()
}

func TestAnOptionalFieldWithoutItsColumn(t *testing.T) {
	type order struct {
		ID     int
		Amount int `csv:"amount,optional"`
	}
	for title, warns := range map[string]bool{"amt": true, "Amounts": true, "amuont": true, "price": false, "AMOUNT": false} {
		_, warnings, revision := inJob(t, source.CSV[order]{Path: fileOf(t, "id,"+title+"\n1,2\n")})
		assert.Equal(t, warns, strings.Contains(warnings, `field Amount stays zero, and its column \"`+title), title)
		assert.Equal(t, 1, revision)
	}
	type advised struct {
		ID     int
		Amount int `csv:"amt,optional"`
	}
	assertReads(t, "id,amt\n1,2\n", advised{1, 2})
}

func TestCSVReadsWhatFileWrites(t *testing.T) {
	type Address struct {
		ID   int     `csv:"address_id"`
		City *string `db:"town"`
	}
	type customer struct {
		ID       int
		Number   int     `csv:",optional" db:"cust_no"`
		Credit   float64 `csv:",omitempty" db:"-"`
		*Address `json:"address"`
		Inner
		Outer int `csv:"n"`
	}
	want := []customer{{1, 42, 1.5, &Address{7, new("Bern")}, Inner{}, 3}, {ID: 2, Address: &Address{ID: 8}}, {ID: 3}}
	path := filepath.Join(t.TempDir(), "customers.csv")
	step := writertest.Start[customer](t, writertest.Open(t, testbed.SQLite(t)), sink.File[customer]{Path: path})
	require.NoError(t, step.Write(0, want...))
	require.NoError(t, step.Finish())

	got, warnings, revision := inJob(t, source.CSV[customer]{Path: path})
	assert.Equal(t, want, got)
	assert.Empty(t, warnings)
	assert.Equal(t, 2, revision)
}

type (
	Head struct {
		N int `fixed:"1"`
	}
	Tail struct {
		N int `fixed:"2"`
	}
)

func assertFixed[T any](t *testing.T, reader source.Fixed[T], want T, wantRevision int) {
	t.Helper()
	reader.Path = fileOf(t, "123\n")
	got, _, revision := inJob(t, reader)
	assert.Equal(t, []T{want}, got)
	assert.Equal(t, wantRevision, revision)
}

func TestFixedFillsOrRefusesEveryTag(t *testing.T) {
	type embedded struct{ Head }
	assertFixed(t, source.Fixed[embedded]{}, embedded{Head{1}}, 1)
	assertFixed(t, source.Fixed[embedded]{Timezone: "Europe/Berlin"}, embedded{Head{1}}, 2)
	assertFixed(t, source.Fixed[embedded]{Currency: "$"}, embedded{Head{1}}, 2)

	type nested struct {
		Ends    struct{ First Head }
		_       string `fixed:"2"`
		Skipped *Tail  `fixed:"-"`
		N       int    `fixed:"3"`
		Next    *nested
	}
	assertFixed(t, source.Fixed[nested]{}, nested{Ends: struct{ First Head }{Head{1}}, N: 3}, 2)

	type ambiguous struct {
		Head
		Tail
	}
	assertFixed(t, source.Fixed[ambiguous]{}, ambiguous{Head{1}, Tail{2}}, 2)

	type foreignTag struct {
		Head `json:"head"`
	}
	assertFixed(t, source.Fixed[foreignTag]{}, foreignTag{Head{1}}, 2)

	type overridden struct {
		Head
		N int `fixed:"3"`
	}
	assertFixed(t, source.Fixed[overridden]{}, overridden{N: 3}, 1)

	assertFixedRefuses[struct{ Part *Head }](t, "field Part is a *source_test.Head, whose fixed tags would not be read")
	assertFixedRefuses[struct{ Parts [2]Head }](t, "field Parts is a [2]source_test.Head")
	assertFixedRefuses[struct {
		*inner `fixed:"prefix=1"`
	}](t, "field inner has fixed tags, but cannot be set")
}

func assertFixedRefuses[T any](t *testing.T, problem string) {
	t.Helper()
	_, _, err := decodeAll(t.Context(), source.Fixed[T]{Path: fileOf(t, "123\n")})
	assert.ErrorContains(t, err, problem)
}

// A level is written as its number, as it is not a struct, map, slice or array.
type level int

func (level) MarshalText() ([]byte, error) { return []byte("high"), nil }

func (l *level) UnmarshalText(text []byte) error {
	*l = level(len(text))
	return nil
}

type valueOnly struct{ N int }

func (v valueOnly) Value() (driver.Value, error) { return int64(v.N), nil }

func TestMappingsDifferOnTypes(t *testing.T) {
	kindOf := func(fields structs.Fields, err error) row.Kind {
		require.NoError(t, err)
		return fields[0].Kind
	}
	assertReads(t, "a\nhigh\n", struct{ A level }{4})
	assert.Equal(t, row.Integer, kindOf(structs.Of[struct{ A level }]("db")))

	assertReads(t, "a\n\\x41\n", struct{ A json.RawMessage }{json.RawMessage("A")})
	assert.Equal(t, row.JSON, kindOf(structs.Of[struct{ A json.RawMessage }]("db")))

	assertReads(t, "a\n2026-01-31\n", struct{ A time.Time }{midnight(2026, 1, 31)})
	assert.Equal(t, row.Instant, kindOf(structs.Of[struct{ A time.Time }]("db")))

	assertReads(t, "a\n1\n", struct{ A uintptr }{1})
	assertUnwritable[struct{ A uintptr }](t, "cannot be a column")

	assertUnreadable[struct{ A []string }](t, "cannot be read from text")
	assertUnreadable[struct{ A any }](t, "cannot be read from text")
	assertUnreadable[struct{ A valueOnly }](t, "cannot be read from text")
	assertColumns[struct {
		A []string
		B any
		C valueOnly
	}](t, "a", "b", "c")
}
