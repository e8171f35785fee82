// Package row is the vocabulary that Tranche's own sources and sinks share.
//
// A format splits a record into [Field] values, which are text as the input has
// it. Package parse turns each into the canonical text of its column's [Kind], and
// those make a [Line]. A Line is in PostgreSQL's COPY text format, so writing it
// to PostgreSQL is a copy of bytes. [Match] and [Find] pair up columns by name.
package row

import (
	"bytes"
	"iter"
)

// Line is a row's fields, escaped and joined by tabs, with no line end.
type Line []byte

// Kind is the type of a column, which decides how its fields are written.
type Kind string

// The kinds, with the canonical text that every source gives and every sink takes.
const (
	Text      Kind = "text"
	Integer   Kind = "integer"     // -12
	Decimal   Kind = "decimal"     // -12.50, exact
	Float     Kind = "float"       // -1.25e3
	Boolean   Kind = "boolean"     // true, false
	Date      Kind = "date"        // 2026-01-31
	Timestamp Kind = "timestamp"   // 2026-01-31 23:59:00.5
	Instant   Kind = "timestamptz" // 2026-01-31 23:59:00.5+00:00
	Bytes     Kind = "bytes"       // \x01ff, before escaping
	JSON      Kind = "json"
	// Other is any type that only the database can parse, such as uuid.
	Other Kind = "other"
)

// IsNumber reports whether k is Integer, Decimal or Float.
func (k Kind) IsNumber() bool { return k == Integer || k == Decimal || k == Float }

// IsTime reports whether k is Date, Timestamp or Instant.
func (k Kind) IsTime() bool { return k == Date || k == Timestamp || k == Instant }

// Column is a named, typed place in a row.
type Column struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Type is the exact PostgreSQL type, if the source knows it.
	Type string `json:"type,omitempty"`
	// Structure, if set, refines a Kind of Other.
	Structure *Structure `json:"structure,omitempty" db:"-"`
	// Unchecked says that the source does not hold its values to the Kind, as SQLite does not.
	Unchecked bool `json:"unchecked,omitempty" db:"-"`
}

// IsFreeText reports whether a source's values are as someone wrote them, rather than as a database does.
func (c Column) IsFreeText() bool {
	return c.Unchecked || c.Kind == Text || c.Kind == JSON || c.Kind == Bytes || c.Structure.Find(Text) != nil
}

// ColumnNames lists the columns' names.
func ColumnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// Null is the field that stands for NULL.
const Null = `\N`

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// AppendText appends text as one field. The caller adds the tabs.
func AppendText[S ~string | ~[]byte](line []byte, text S) []byte {
	if !mayNeedEscapes(text) {
		return append(line, text...)
	}
	plainFrom := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != 0 {
			line = append(append(line, text[plainFrom:i]...), '\\', escape)
			plainFrom = i + 1
		}
	}
	return append(line, text[plainFrom:]...)
}

// mayNeedEscapes looks for a backslash or a control character, a word at a time.
func mayNeedEscapes[S ~string | ~[]byte](text S) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	if len(text) < 8 {
		return true
	}
	var found uint64
	for i := 0; i < len(text); i += 8 {
		t := text[min(i, len(text)-8):][:8]
		word := uint64(t[0]) | uint64(t[1])<<8 | uint64(t[2])<<16 | uint64(t[3])<<24 | uint64(t[4])<<32 | uint64(t[5])<<40 | uint64(t[6])<<48 | uint64(t[7])<<56
		slashes := word ^ ones*'\\'
		found |= (word-ones*' ')&^word | (slashes-ones)&^slashes
	}
	return found&highs != 0
}

// Fields yields each field's text, and false for NULL. The text may share the
// line's memory.
func (l Line) Fields() iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		for field := range bytes.SplitSeq(l, []byte{'\t'}) {
			text, valid := []byte(nil), string(field) != Null
			if valid {
				text = Unescape(field)
			}
			if !yield(text, valid) {
				return
			}
		}
	}
}

var unescapes = [256]byte{'\\': '\\', 't': '\t', 'n': '\n', 'r': '\r'}

// Unescape returns the text of a line's field that is not NULL. It may share its memory.
func Unescape(field []byte) []byte {
	if bytes.IndexByte(field, '\\') < 0 {
		return field
	}
	text := make([]byte, 0, len(field))
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '\\' && i+1 < len(field) && unescapes[field[i+1]] != 0 {
			i++
			c = unescapes[field[i]]
		}
		text = append(text, c)
	}
	return text
}
