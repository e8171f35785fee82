package format

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// bytesAsText lists the selected fields that the file declares as bytes, and that are wanted as text.
// Some writers declare all their text so.
func (b *Binding) bytesAsText() (indexes []int) {
	if b.selection.WantsText == nil || !slices.Contains(b.layout.Kinds, row.Bytes) {
		return nil
	}
	for index, position := range b.positions {
		if position >= 0 && b.layout.Kinds[position] == row.Bytes && b.selection.WantsText(index) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// A textParser gives the bytes of some fields in place of their hexadecimal.
type textParser struct {
	Parser
	binding *Binding
	indexes []int
}

func (p textParser) Parse(record []byte) ([]row.Field, error) {
	fields, err := p.Parser.Parse(record)
	for i := 0; i < len(p.indexes) && err == nil; i++ {
		field := &fields[p.indexes[i]]
		if len(field.Text) == 0 { // it is NULL
			continue
		}
		text, fault := parse.Bytes(field.Text)
		if fault = errors.Join(fault, p.binding.checkText(text)); fault != nil {
			err = &errs.ColumnError{Column: p.binding.Title(p.indexes[i]), Err: fmt.Errorf("the bytes %s are not text; store them as bytes", parse.Excerpt(field.Text))}
		}
		if field.Text = text; len(text) == 0 {
			field.Form = row.Quoted
		}
	}
	return fields, err
}
