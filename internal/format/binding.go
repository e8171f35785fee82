package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A Selection is the fields that are wanted of each record, in order. A file may
// have them in any order. It is stored, so fields may be added but not changed.
//
// In this package a field's index is in the selection, and its position in the record.
type Selection struct {
	Names []row.Name `json:"names"`
	// Optional lists the names that a file may lack, by index.
	Optional []int `json:"optional,omitempty"`
	// IgnoreExtra skips other fields. Otherwise they are an error, unless they have
	// no name and no value.
	IgnoreExtra bool `json:"ignore_extra,omitempty"`
	// Skipped are fields that are ignored even without IgnoreExtra.
	Skipped []row.Name `json:"skipped,omitempty"`
	// Refused are keys that must not be ignored, though they are not wanted.
	Refused []row.Name `json:"refused,omitempty"`

	// MustBeComplete, if set, reports whether the start of this value would pass for
	// another, so that a record must not end inside it.
	MustBeComplete func(index int, field row.Field) bool `json:"-"`
	// WantsText, if set, reports whether a field that is declared as bytes is to be given
	// as the text that those are. Otherwise it is in hexadecimal.
	WantsText func(index int) bool `json:"-"`
	// KeepNUL lets fields with a NUL through, to a caller that may remove it and checks
	// what it writes.
	KeepNUL bool `json:"-"`
	// OnNewKey, if set, gives an index to each key that is not among Names.
	OnNewKey func(key string) (index int, err error) `json:"-"`
}

func (s *Selection) skips(name row.Name) bool { return row.Match([]row.Name{name}, s.Skipped)[0] >= 0 }

// A Binding pairs a selection with a layout. Goroutines may share it.
type Binding struct {
	layout    Layout
	selection Selection

	// indexes has, for a keyed layout, the index of each selected key.
	indexes map[string]int

	// positions has, for any other, the position of each selected field, or -1.
	positions []int
	// inOrder says that the selected fields are the record's first ones.
	inOrder bool
	// unnamed has the positions that must hold nothing.
	unnamed []int
}

const extraAdvice = "add --ignore-extra to leave it out"

// ErrExtraColumn marks the error of a file that has a column which is not selected.
var ErrExtraColumn = errors.New("a column is not selected")

// Bind checks that files of this layout have the selected fields.
func (l Layout) Bind(selection Selection) (*Binding, error) {
	b := &Binding{layout: l, selection: selection}
	if l.Keyed() {
		b.indexes = map[string]int{}
		for index, name := range selection.Names {
			b.indexes[name.Title] = index
		}
		return b, nil
	}
	b.positions, b.inOrder = slices.Repeat([]int{-1}, len(selection.Names)), len(l.Names) >= len(selection.Names)
	for position, index := range row.Match(l.Names, selection.Names) {
		b.inOrder = b.inOrder && (index == position || position >= len(selection.Names))
		switch {
		case index >= 0:
			b.positions[index] = position
		case selection.IgnoreExtra, selection.skips(l.Names[position]):
		case l.Names[position].Unnamed():
			b.unnamed = append(b.unnamed, position)
		default:
			return nil, errs.Mark(ErrExtraColumn, fmt.Errorf("the column %q is not among %s; %s", l.Names[position], row.List(selection.Names), extraAdvice))
		}
	}
	for index, position := range b.positions {
		if position < 0 && !slices.Contains(selection.Optional, index) {
			return nil, fmt.Errorf("there is no column %q, only %s", selection.Names[index], row.List(l.Names))
		}
	}
	return b, nil
}

// NewParser returns a parser for one goroutine.
func (b *Binding) NewParser() Parser {
	parser := b.layout.Syntax.NewParser(b)
	if indexes := b.bytesAsText(); indexes != nil {
		return textParser{parser, b, indexes}
	}
	return parser
}

// RowWidth is the layout's.
func (b *Binding) RowWidth() int { return b.layout.RowWidth }

// IgnoresExtra is the selection's IgnoreExtra.
func (b *Binding) IgnoresExtra() bool { return b.selection.IgnoreExtra }

// Lacks reports whether the file has no field for an optional name.
func (b *Binding) Lacks(index int) bool { return b.positions != nil && b.positions[index] < 0 }

// Title is what the file calls a selected field.
func (b *Binding) Title(index int) string {
	if b.positions == nil || b.Lacks(index) {
		return b.selection.Names[index].String()
	}
	return b.layout.Names[b.positions[index]].String()
}

// ParseText calls parseRecord for a record that must pass [CheckText]. If it does
// not, the error names the field at fault.
func (b *Binding) ParseText(record []byte, parseRecord func([]byte) ([]row.Field, error)) ([]row.Field, error) {
	fault := b.checkText(record)
	fields, err := parseRecord(record)
	if fault == nil {
		return fields, err
	}
	return nil, cmp.Or(b.CheckFields(fields), fault)
}

// CheckFields holds selected fields to [CheckText], for a parser whose escapes can give any byte.
func (b *Binding) CheckFields(fields []row.Field) error {
	for index, field := range fields[:min(len(fields), len(b.selection.Names))] {
		if err := b.checkText(field.Text); err != nil {
			return &errs.ColumnError{Column: b.Title(index), Err: fmt.Errorf("in %s, %w", parse.Excerpt(field.Text), err)}
		}
	}
	return nil
}

func (b *Binding) checkText(text []byte) error {
	if err := CheckText(text); !b.selection.KeepNUL || !errors.Is(err, ErrNUL) {
		return err
	}
	return nil
}

var errNotUTF8 = errs.Errorf("the text is not valid UTF-8; if the whole file is in another encoding, name it with %s", errs.Encoding)

// ErrNUL is what [CheckText] says of a NUL.
var ErrNUL = errors.New("the text has a NUL byte, which a database cannot store")

// CheckText refuses what no database would store as text.
func CheckText(text []byte) error {
	if !utf8.Valid(text) {
		return errNotUTF8
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return ErrNUL
	}
	return nil
}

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
	if !offered || l.Trim || b.bytesAsText() != nil || !b.inOrder || slices.Contains(b.positions, -1) || count == 0 || count != l.Width && count != l.RowWidth {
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
