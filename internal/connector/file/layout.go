package file

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// Format is a way to spell rows.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
)

// formatOf returns the named format, or else the one that path's extension means.
func formatOf(name, path string) (Format, error) {
	given := name != ""
	if !given {
		name = strings.TrimPrefix(filepath.Ext(path[:len(path)-len(compressionOf(path))]), ".")
	}
	switch strings.ToLower(name) {
	case "csv":
		return CSV, nil
	case "tsv":
		return TSV, nil
	case "jsonl", "ndjson":
		return JSONLines, nil
	}
	if given {
		return "", errs.Usage(fmt.Errorf("the format %q is not csv, tsv or jsonl", name))
	}
	return "", errs.Usage(fmt.Errorf("the name %s does not tell the format: end it in .csv, .tsv or .jsonl, or give the format (--format)", filepath.Base(path)))
}

// Layout is all that decides a file's bytes, apart from its rows.
type Layout struct {
	Format         Format       `json:"format"`
	Columns        []row.Column `json:"columns,omitempty"`
	NoHeader       bool         `json:"noHeader,omitempty"`
	EscapeFormulas bool         `json:"escapeFormulas,omitempty"`
}

func (l Layout) equal(other Layout) bool {
	return l.Format == other.Format && l.NoHeader == other.NoHeader && l.EscapeFormulas == other.EscapeFormulas && slices.Equal(l.Columns, other.Columns)
}

// Names lists the columns' names.
func (l Layout) Names() []string {
	names := make([]string, len(l.Columns))
	for i, column := range l.Columns {
		names[i] = column.Name
	}
	return names
}

func (l Layout) delimiter() byte {
	if l.Format == TSV {
		return '\t'
	}
	return ','
}

func (l Layout) header() (out []byte) {
	if l.Format == JSONLines || l.NoHeader {
		return nil
	}
	for i, column := range l.Columns {
		if i > 0 {
			out = append(out, l.delimiter())
		}
		out = l.appendCSV(out, []byte(column.Name), row.Text)
	}
	return append(out, '\n')
}

func (l Layout) appendLine(out []byte, line *row.Line) ([]byte, error) {
	if fields := bytes.Count(*line, []byte{'\t'}) + 1; fields != len(l.Columns) {
		return nil, fmt.Errorf("the row has %d fields for %d columns", fields, len(l.Columns))
	}
	asJSON := l.Format == JSONLines
	if asJSON {
		out = append(out, '{')
	}
	i := 0
	for text, valid := range line.Fields() {
		column := l.Columns[i]
		if i++; i > 1 {
			out = append(out, l.delimiter())
		}
		switch {
		case !utf8.Valid(text):
			return nil, &errs.ColumnError{Column: column.Name, Err: errors.New("the text is not UTF-8")}
		case asJSON:
			out = appendJSON(append(appendJSONString(out, column.Name), ':'), text, valid, column.Kind)
		case valid:
			out = l.appendCSV(out, text, column.Kind)
		}
	}
	if asJSON {
		out = append(out, '}')
	}
	return append(out, '\n'), nil
}

// appendCSV quotes the empty string, which tells it from NULL, and whatever else
// a reader might take for something other than text.
func (l Layout) appendCSV(out, text []byte, kind row.Kind) []byte {
	if l.EscapeFormulas && looksLikeFormula(text) && !isNumber(text, kind) {
		text = append([]byte{'\''}, text...)
	}
	plain := len(text) > 0 && text[0] != ' ' && text[len(text)-1] != ' ' && !bytes.ContainsAny(text, ",;\t\"\r\n") &&
		string(text) != `\.` && !bytes.HasPrefix(text, []byte("\ufeff"))
	if plain {
		return append(out, text...)
	}
	out = append(out, '"')
	for _, c := range text {
		if out = append(out, c); c == '"' {
			out = append(out, c)
		}
	}
	return append(out, '"')
}

func looksLikeFormula(text []byte) bool {
	text = bytes.TrimLeft(text, " ")
	return len(text) > 0 && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}

func isNumber(text []byte, kind row.Kind) bool {
	numeric := kind == row.Integer || kind == row.Decimal || kind == row.Float
	return numeric && len(text) > 0 && (text[0] == '-' || '0' <= text[0] && text[0] <= '9') && json.Valid(text)
}

// appendJSON falls back on a string for what JSON cannot hold, such as NaN.
func appendJSON(out, text []byte, valid bool, kind row.Kind) []byte {
	switch {
	case !valid:
		return append(out, "null"...)
	case isNumber(text, kind):
		return append(out, bytes.TrimSpace(text)...)
	case kind == row.Boolean && (string(text) == "true" || string(text) == "false"):
		return append(out, text...)
	case kind == row.JSON:
		if compact := bytes.NewBuffer(out); json.Compact(compact, text) == nil {
			return compact.Bytes()
		}
	}
	return appendJSONString(out, text)
}

func appendJSONString[S string | []byte](out []byte, text S) []byte {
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
