package json

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// Outputs implements [format.Writable].
func (Format) Outputs() []format.Output {
	return []format.Output{{
		Name: LinesName, Aliases: []string{"ndjson"},
		NewEncoder: func(o format.EncoderOptions) format.Encoder { return encoder{o.Columns} },
	}}
}

// encoder writes each row as an object on a line of its own.
type encoder struct{ columns []row.Column }

func (encoder) Header() []byte { return nil }

func (e encoder) AppendRow(out []byte, line row.Line) ([]byte, error) {
	if err := format.CheckRow(line, e.columns); err != nil {
		return nil, err
	}
	out = append(out, '{')
	i := 0
	for text, valid := range line.Fields() {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, e.columns[i].Name), ':')
		out = appendValue(out, text, valid, e.columns[i].Kind)
		i++
	}
	return append(out, '}', '\n'), nil
}

// appendValue falls back on a string for what JSON cannot hold, such as NaN.
func appendValue(out, text []byte, valid bool, kind row.Kind) []byte {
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
	return appendString(out, text)
}

// appendString has its own escapes, such as \u000d where libraries write \r. They
// cannot change, as workers of different releases may write parts of one file.
func appendString[S string | []byte](out []byte, text S) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c == '\t':
			out = append(out, `\t`...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
