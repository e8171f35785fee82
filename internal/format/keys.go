package format

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// Flattens reports whether the members of nested objects are fields. A key that is
// NULL may then stand for an object, rather than for a field.
func (l Layout) Flattens() bool {
	syntax, nests := l.Syntax.(interface{ Flattens() bool })
	return nests && syntax.Flattens()
}

// ErrSameFlatName is the error of a record in which flattening would lose a value.
var ErrSameFlatName = errs.Errorf("two of the record's keys flatten to this name, and their values differ; without %s, objects stay whole", errs.Flatten)

// A KeySelector picks the selected fields from records that name theirs. It serves
// one [Parser], which for each record calls Reset, then Set for each field, then
// Selected.
type KeySelector struct {
	*Binding
	selected []row.Field
	seen     []bool
	// matched caches the index of each key that is not exactly a selected name.
	matched map[string]keyMatch
}

type keyMatch struct {
	index int
	err   error
}

// NewKeySelector returns a selector for a keyed binding.
func NewKeySelector(b *Binding) KeySelector {
	return KeySelector{Binding: b, selected: make([]row.Field, len(b.selection.Names)), seen: make([]bool, len(b.selection.Names))}
}

// KeepsNUL is [Selection.KeepNUL], for a format that can escape one.
func (s *KeySelector) KeepsNUL() bool { return s.selection.KeepNUL }

// Reset starts a record.
func (s *KeySelector) Reset() {
	clear(s.selected)
	clear(s.seen)
}

// Set takes one of the record's fields.
func (s *KeySelector) Set(key []byte, value row.Field) error {
	index, err := s.indexOf(key)
	switch {
	case errors.Is(err, ErrUnplannedKey) && value.Form == row.Absent && s.layout.Flattens():
		return nil
	case err != nil:
		return &errs.ColumnError{Column: string(key), Err: err}
	case index < 0:
		return nil
	}
	for len(s.selected) <= index { // OnNewKey has added it
		s.selected, s.seen = append(s.selected, row.Field{}), append(s.seen, false)
	}
	switch first := s.selected[index]; {
	case !s.seen[index]:
	case !s.layout.Flattens():
		return &errs.ColumnError{Column: string(key), Err: errors.New("the record has this key twice")}
	case first.Form != value.Form || !bytes.Equal(first.Text, value.Text):
		return &errs.ColumnError{Column: string(key), Err: ErrSameFlatName}
	}
	s.selected[index], s.seen[index] = value, true
	return nil
}

// Selected returns the record's selected fields.
func (s *KeySelector) Selected() []row.Field { return s.trim(s.selected) }

// indexOf returns -1 for a key that is ignored.
func (s *KeySelector) indexOf(key []byte) (int, error) {
	if index, known := s.indexes[string(key)]; known {
		return index, nil
	}
	if m, known := s.matched[string(key)]; known {
		return m.index, m.err
	}
	if s.matched == nil {
		s.matched = map[string]keyMatch{}
	}
	index, err := s.selection.match(string(key))
	if len(s.matched) < MaxFields {
		s.matched[string(key)] = keyMatch{index, err}
	}
	return index, err
}

// ErrUnplannedKey is the error of a record that has a key which is not selected.
var ErrUnplannedKey = errors.New("no column was planned for this key; " + extraAdvice)

func (s *Selection) match(key string) (int, error) {
	if s.OnNewKey != nil {
		return s.OnNewKey(key)
	}
	if slices.ContainsFunc(s.Skipped, func(skipped row.Name) bool { return skipped.Title == key }) {
		return -1, nil // even if a selected name is much like it
	}
	name := row.Exactly([]string{key})
	switch index := row.Match(name, s.Names)[0]; {
	case index < 0 && row.Match(name, s.Refused)[0] >= 0:
		return 0, errors.New("the first records lack this key, so its column is not being written; load from a file, which can be read ahead")
	case index < 0 && !s.IgnoreExtra && !s.skips(name[0]):
		return 0, ErrUnplannedKey
	default:
		return index, nil
	}
}
