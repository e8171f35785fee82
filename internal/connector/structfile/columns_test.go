package structfile

import (
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
)

// drawStruct draws from so few names that fields often hide or contend with each other.
func drawStruct(t *rapid.T, depth int) reflect.Type {
	tag := func(values ...string) reflect.StructTag {
		return reflect.StructTag(rapid.SampledFrom(values).Draw(t, "tag"))
	}
	var fields []reflect.StructField
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"A", "B", "AB", "Ab", "CustNo"}), 1, 3, rapid.ID).Draw(t, "names") {
		field := reflect.StructField{Name: name, Type: reflect.TypeFor[int]()}
		if depth < 2 && rapid.IntRange(0, 3).Draw(t, "embedded") == 0 {
			field.Anonymous, field.Type = true, drawStruct(t, depth+1)
			field.Tag = tag(``, `json:"x"`, `csv:"-"`, `db:"-"`, `csv:",inline" db:"a"`)
			if rapid.Bool().Draw(t, "pointer") {
				field.Type = reflect.PointerTo(field.Type)
			}
		} else {
			field.Tag = tag(``, ``, `csv:"a"`, `csv:"A"`, `csv:"b,optional"`, `csv:"A B"`, `csv:",optional"`, `csv:""`, `csv:"-"`) + " " +
				tag(``, ``, `db:"a"`, `db:"b"`, `db:"cust_no"`, `db:"-"`)
		}
		fields = append(fields, field)
	}
	return reflect.StructOf(fields)
}

func TestEveryWrittenColumnReturnsToItsField(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := drawStruct(t, 0)
		written, err := structs.OfType(shape, "csv")
		if err != nil || len(written) == 0 {
			t.Skip("sink.File refuses it")
		}
		header := row.Names(written.Names())
		c, err := item{Type: shape}.columns()
		require.NoError(t, err)
		c, err = c.in(header)
		require.NoError(t, err)

		record := make([]row.Field, len(c.targets))
		for position, target := range row.Match(header, c.selection.Names) {
			require.GreaterOrEqual(t, target, 0, "column %q of %s", header[position], shape)
			record[target] = row.Field{Text: []byte(strconv.Itoa(position + 1)), Form: row.Unquoted}
		}
		filler := structs.Filler{Targets: c.targets, Styles: make([]parse.Style, len(record)), Lacks: func(target int) bool {
			require.Contains(t, c.selection.Optional, target)
			return true
		}}
		item := reflect.New(shape).Elem()
		_, err = filler.Fill(item, record)
		require.NoError(t, err)
		for position, field := range written {
			require.EqualValues(t, position+1, item.FieldByIndex(field.Index).Int(), "field %s of %s", field.Path, shape)
		}
	})
}
