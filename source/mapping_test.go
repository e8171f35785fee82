package source_test

import (
	"database/sql/driver"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
	"github.com/tranche/tranche/source"
)

// These tests pin each way in which CSV maps a struct differently from Query and
// the writers, which use structs.Of.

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

func TestMappingsDifferOnTags(t *testing.T) {
	type unnamed struct {
		A int `csv:",optional" db:"x"`
		B int `csv:",optional" db:"-"`
	}
	assertReads(t, "x,a,b\n1,2,3\n", unnamed{A: 1})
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

func TestMappingsDifferOnEmbedding(t *testing.T) {
	assertUnreadable[*Inner](t, "is not a struct")
	assertColumns[*Inner](t, "n")

	type pointer struct{ *Inner }
	assertUnreadable[pointer](t, "only a plain struct can be embedded")
	assertColumns[pointer](t, "n")

	type foreignTag struct {
		Inner `json:"inner"`
	}
	assertUnreadable[foreignTag](t, "field Inner")
	assertColumns[foreignTag](t, "n")

	type unexportedLeftOut struct {
		inner `csv:"-"`
		A     int
	}
	assertReads(t, "n,a\n1,2\n", unexportedLeftOut{inner{1}, 2})
	assertColumns[unexportedLeftOut](t, "a")

	type leftOut struct {
		Inner `csv:"-"`
		A     int
	}
	type deeplyLeftOut struct{ leftOut }
	assertReads(t, "n,a\n1,2\n", leftOut{A: 2})
	assertReads(t, "n,a\n1,2\n", deeplyLeftOut{leftOut{Inner{1}, 2}})
	assertColumns[deeplyLeftOut](t, "a")

	type recursive struct {
		*recursive `csv:"-"`
		A          int
	}
	assertReads(t, "a\n1\n", recursive{recursive: nil, A: 1})
	assertColumns[recursive](t, "a")
}

func TestMappingsDifferOnHiding(t *testing.T) {
	type sameGoName struct {
		Inner
		N int `csv:"outer"`
	}
	assertReads(t, "n,outer\n1,2\n", sameGoName{N: 2})
	assertColumns[sameGoName](t, "n", "outer")

	type sameColumn struct {
		Inner
		Outer int `csv:"n"`
	}
	assertReads(t, "N,n\n1,2\n", sameColumn{Inner{1}, 2})
	assertColumns[sameColumn](t, "n")

	type ambiguous struct {
		Inner
		Twin
		A int
	}
	assertReads(t, "n,a\n1,2\n", ambiguous{A: 2})
	assertUnwritable[ambiguous](t, `both column "n"`)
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
