package format

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A RowSelector picks the selected fields from records that have theirs in the
// layout's order. It serves one [Parser].
type RowSelector struct {
	*Binding
	// Row is all of the current record's fields. The parser refills it, and then
	// calls Select.
	Row []row.Field

	selected []row.Field
}

// NewRowSelector returns a selector for a binding that is not keyed.
func NewRowSelector(b *Binding) RowSelector {
	return RowSelector{Binding: b, Row: make([]row.Field, 0, len(b.layout.Names)), selected: make([]row.Field, len(b.selection.Names))}
}

// Select returns the selected fields of Row, which came from record.
func (s *RowSelector) Select(record []byte) ([]row.Field, error) {
	l := &s.layout
	if count := len(s.Row); count != l.Width && count != l.RowWidth {
		switch {
		case (count > len(l.Names) || !l.PadRows) && (IsRemark(record) || count == 1 && bytes.HasPrefix(record, []byte(UsualComment))):
			return nil, errs.Errorf("%s is not a row of %d fields; %w", parse.Excerpt(record), l.RowWidth, commentAdvice(record, []byte(l.Names[0].Title)))
		case count > len(l.Names):
			return nil, fmt.Errorf("the record has %d fields, not %d; a field that holds the delimiter needs quotes", count, l.RowWidth)
		case !l.PadRows && count == 1:
			return nil, errs.Errorf("the record has 1 of %d fields, %s; if it is the last, %s leaves it out, and if it is a row, %s takes the rest as NULL",
				l.RowWidth, parse.Excerpt(record), errs.SkipFooter.With("1"), errs.PadRows)
		case !l.PadRows:
			return nil, errs.Errorf("the record has %d of %d fields; %s takes missing last fields as NULL", count, l.RowWidth, errs.PadRows)
		}
	}
	for len(s.Row) < len(l.Names) {
		s.Row = append(s.Row, row.Field{})
	}
	for _, position := range s.unnamed {
		if text := bytes.TrimSpace(s.Row[position].Text); len(text) > 0 {
			return nil, fmt.Errorf("field %d has no name and no column, but holds %s; %s", position+1, parse.Excerpt(text), extraAdvice)
		}
	}
	if s.inOrder {
		return s.trim(s.Row[:len(s.positions)]), nil
	}
	for index, position := range s.positions {
		if position >= 0 {
			s.selected[index] = s.Row[position]
		}
	}
	return s.trim(s.selected), nil
}

// MustBeComplete reports whether the record must not end inside the field of Row at
// position, and if so returns its title. See [Selection.MustBeComplete].
func (s *RowSelector) MustBeComplete(position int) (title string, needed bool) {
	index := slices.Index(s.positions, position)
	if index < 0 || s.layout.PadRows || s.selection.MustBeComplete == nil || !s.selection.MustBeComplete(index, s.Row[position]) {
		return "", false
	}
	return s.Title(index), true
}

func (b *Binding) trim(fields []row.Field) []row.Field {
	if b.layout.Trim {
		for i := range fields {
			fields[i].Text = bytes.TrimSpace(fields[i].Text)
		}
	}
	return fields
}
