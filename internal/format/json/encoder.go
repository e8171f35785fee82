package json

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/literal"
	"github.com/tranche/tranche/internal/record/row"
)

// Outputs implements [format.Writable].
func (Format) Outputs() []format.Output {
	return []format.Output{{
		Name: LinesName, Aliases: []string{"ndjson"},
		Takes:      []errs.Setting{errs.NoHeader, errs.EscapeFormulas}, // to no effect, as in the first release
		NewEncoder: func(o format.EncoderOptions) format.Encoder { return newEncoder(o.Columns) },
	}}
}

// encoder writes each row as an object on a line of its own.
type encoder struct {
	columns []row.Column
	// keys are what precedes each column's value.
	keys [][]byte
}

func newEncoder(columns []row.Column) encoder {
	e := encoder{columns: columns}
	before := "{"
	for _, column := range columns {
		e.keys, before = append(e.keys, append(AppendString([]byte(before), column.Name), ':')), ","
	}
	return e
}

func (encoder) Header() []byte { return nil }

func (e encoder) AppendRow(out []byte, line row.Line) ([]byte, error) {
	if err := format.CheckRow(line, e.columns); err != nil {
		return nil, err
	}
	i := 0
	for text, valid := range line.Fields() {
		out = append(out, e.keys[i]...)
		if array, ok := arrayOf(text, e.columns[i].Structure); ok {
			out = appendArray(out, array, e.columns[i].Structure.Parts[0].Kind)
		} else {
			out = AppendValue(out, text, valid, e.columns[i].Kind)
		}
		i++
	}
	return append(out, '}', '\n'), nil
}

// arrayOf takes apart a database's array, unless a JSON array would be read back as
// another: it has no bounds, and cannot tell elements that are JSON from its own syntax.
func arrayOf(text []byte, structure *row.Structure) (literal.Array, bool) {
	if structure == nil || structure.Kind != row.Array {
		return literal.Array{}, false
	}
	array, ok := literal.ParseArray(text, structure.Separator[0])
	isMistakable := func(item literal.Item) bool {
		return item.Nested != nil || string(bytes.TrimSpace(item.Element.Text)) == "null"
	}
	return array, ok && len(array.Bounds) == 0 && (structure.Parts[0].Kind != row.JSON || !slices.ContainsFunc(array.Items, isMistakable))
}

func appendArray(out []byte, array literal.Array, kind row.Kind) []byte {
	out = append(out, '[')
	for i, item := range array.Items {
		if i > 0 {
			out = append(out, ',')
		}
		switch element := item.Element; {
		case item.Nested != nil:
			out = appendArray(out, *item.Nested, kind)
		case kind == row.Boolean && element.Form != row.Absent:
			out = strconv.AppendBool(out, string(element.Text) == "t")
		default:
			out = AppendValue(out, element.Text, element.Form != row.Absent, kind)
		}
	}
	return append(out, ']')
}

// AppendValue appends a field's text. It falls back on a string for what JSON cannot hold, such as NaN.
func AppendValue(out, text []byte, valid bool, kind row.Kind) []byte {
	switch {
	case !valid:
		return append(out, "null"...)
	case format.IsNumber(text, kind):
		return append(out, bytes.TrimSpace(text)...)
	case kind == row.Boolean && (string(text) == "true" || string(text) == "false"):
		return append(out, text...)
	case kind == row.JSON:
		if compact := bytes.NewBuffer(out); json.Compact(compact, text) == nil {
			return compact.Bytes()
		}
	}
	return AppendString(out, text)
}

// AppendString appends text as a JSON string. It has its own escapes, such as \u000d where libraries write \r. They
// cannot change, as workers of different releases may write parts of one file.
func AppendString[S string | []byte](out []byte, text S) []byte {
	out = append(out, '"')
	plainFrom := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		switch out, plainFrom = append(out, text[plainFrom:i]...), i+1; c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, `\n`...)
		case '\t':
			out = append(out, `\t`...)
		default:
			out = fmt.Appendf(out, `\u%04x`, c)
		}
	}
	return append(append(out, text[plainFrom:]...), '"')
}
