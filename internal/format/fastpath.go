package format

import (
	"slices"

	"github.com/tranche/tranche/internal/record/row"
)

// A FastPath finds the fields of plain records in their own bytes, so that most of
// a record can be copied without being parsed. It serves one goroutine.
type FastPath interface {
	// FieldEnds returns the offset just past each field, or nil if the record is not
	// plain. The next call reuses the slice.
	//
	// In a plain record one byte lies between fields. A field is in quotes, or else
	// is UTF-8 with no quote, backslash or control character. [PlainField] reads it.
	FieldEnds(record []byte) []int
	// Parser is for the records that the caller gives up on. It does not try
	// FieldEnds again.
	Parser
}

// FastSyntax is implemented by a [Syntax] that has a fast path.
type FastSyntax interface {
	// NewFastPath returns nil if this syntax has no plain records.
	NewFastPath(*Binding) FastPath
}

// NewFastPath returns nil unless the syntax has one, and the selection is just a
// record's fields, in order and as they are.
func (b *Binding) NewFastPath() FastPath {
	l, count := &b.layout, len(b.positions)
	syntax, offered := l.Syntax.(FastSyntax)
	if !offered || l.Trim || !b.inOrder || slices.Contains(b.positions, -1) || count == 0 || count != l.Width && count != l.RowWidth {
		return nil
	}
	return syntax.NewFastPath(b)
}

// PlainField returns a field that [FastPath.FieldEnds] has found.
func PlainField(text []byte) row.Field {
	if last := len(text) - 1; last > 0 && text[0] == '"' {
		return row.Field{Text: text[1:last:last], Form: row.Quoted}
	}
	return row.Field{Text: text[:len(text):len(text)], Form: row.Unquoted}
}
