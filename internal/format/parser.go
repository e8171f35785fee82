package format

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/format/json"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/row"
)

// A Selection is the fields that are wanted of each record, in order. A file may
// have them in any order.
type Selection struct {
	Names []row.Name `json:"names"`
	// Optional lists the names that a file may lack, by index.
	Optional []int `json:"optional,omitempty"`
	// IgnoreExtra passes over other fields. Otherwise they are an error, unless
	// they have no name and no value.
	IgnoreExtra bool `json:"ignore_extra,omitempty"`
	// Refused are JSON keys that must not be ignored, though they are not wanted.
	Refused []row.Name `json:"refused,omitempty"`
	// NeedsWhole, if set, reports whether a part of this value would pass for
	// another, so that a fixed-width line must not end inside it.
	NeedsWhole func(slot int, field cell.Field) bool `json:"-"`
}

// A Binding pairs a selection with a layout. Goroutines may share it.
type Binding struct {
	layout    Layout
	selection Selection
	// sources has the place in the record of each selected field, or -1.
	sources []int
	inOrder bool
	// empty has the places that must hold nothing.
	empty []int
	// slots has the index in the selection of each known JSON key.
	slots map[string]int
}

const extraAdvice = "add --ignore-extra to leave it out"

// Bind checks that files of this layout have the selected fields.
func (l Layout) Bind(selection Selection) (*Binding, error) {
	b := &Binding{layout: l, selection: selection}
	if l.Format == JSON {
		b.slots = map[string]int{}
		for slot, name := range selection.Names {
			b.slots[name.Title] = slot
		}
		return b, nil
	}
	b.sources, b.inOrder = slices.Repeat([]int{-1}, len(selection.Names)), len(l.Names) >= len(selection.Names)
	for place, slot := range row.Match(l.Names, selection.Names) {
		b.inOrder = b.inOrder && (slot == place || place >= len(selection.Names))
		switch {
		case slot >= 0:
			b.sources[slot] = place
		case selection.IgnoreExtra:
		case l.Names[place].Unnamed():
			b.empty = append(b.empty, place)
		default:
			return nil, fmt.Errorf("the column %q is not among %s; %s", l.Names[place], row.List(selection.Names), extraAdvice)
		}
	}
	for slot, place := range b.sources {
		if place < 0 && !slices.Contains(selection.Optional, slot) {
			return nil, fmt.Errorf("there is no column %q, only %s", selection.Names[slot], row.List(l.Names))
		}
	}
	return b, nil
}

// Direct reports whether the selection is just the fields of a delimited record,
// in order and as they are.
func (b *Binding) Direct() bool {
	l := &b.layout
	return l.Format == CSV && !l.Trim && b.inOrder && !slices.Contains(b.sources, -1) &&
		len(b.sources) > 0 && (len(b.sources) == l.Width || len(b.sources) == l.RowWidth)
}

// Lacks reports whether the file has no field for an optional name.
func (b *Binding) Lacks(slot int) bool { return b.layout.Format != JSON && b.sources[slot] < 0 }

// Title is what the file calls a selected field.
func (b *Binding) Title(slot int) string {
	if b.layout.Format == JSON || b.Lacks(slot) {
		return b.selection.Names[slot].String()
	}
	return b.layout.Names[b.sources[slot]].String()
}

// A Parser parses records for one goroutine.
type Parser struct {
	*Binding
	// Outliner is nil unless the records are delimited.
	*csv.Outliner
	all, selected []cell.Field
	// learnt has the slots of JSON keys that the binding does not know.
	learnt map[string]int
	seen   []bool
	// discover, if set, adds an unknown JSON key to the selection.
	discover func(key string) (slot int, err error)
}

// Parser returns a new parser.
func (b *Binding) Parser() *Parser {
	p := &Parser{Binding: b, all: make([]cell.Field, 0, len(b.layout.Names)), selected: make([]cell.Field, len(b.selection.Names))}
	if b.layout.Format == CSV {
		p.Outliner = b.layout.Outliner()
	}
	return p
}

// Parse returns the selected fields. The slice is reused by the next call; the
// texts are not.
func (p *Parser) Parse(record []byte) ([]cell.Field, error) {
	if ends := p.Ends(record); ends != nil && len(ends) <= cap(p.all) {
		all, start := p.all[:len(ends)], 0
		for i, end := range ends {
			all[i], start = csv.FieldOf(record[start:end]), end+1
		}
		p.all = all
		return p.trimmed(p.pick(record))
	}
	if err := CheckText(record); err != nil {
		return nil, p.blame(record, err)
	}
	return p.parse(record)
}

// blame finds the field that fails CheckText.
func (p *Parser) blame(record []byte, cause error) error {
	fields, _ := p.parse(record)
	for slot, field := range fields[:min(len(fields), len(p.selection.Names))] {
		if err := CheckText(field.Text); err != nil {
			return &errs.ColumnError{Column: p.Title(slot), Err: fmt.Errorf("in %s, %w", cell.Show(field.Text), err)}
		}
	}
	return cause
}

func (p *Parser) parse(record []byte) (_ []cell.Field, err error) {
	if p.layout.Format == JSON {
		return p.trimmed(p.parseObject(record))
	}
	if p.all, err = p.layout.appendFields(p.all[:0], record); err != nil {
		return nil, err
	}
	return p.trimmed(p.pick(record))
}

func (p *Parser) trimmed(fields []cell.Field, err error) ([]cell.Field, error) {
	if p.layout.Trim {
		for i := range fields {
			fields[i].Text = bytes.TrimSpace(fields[i].Text)
		}
	}
	return fields, err
}

// pick returns the selected ones among all of a row's fields.
func (p *Parser) pick(record []byte) ([]cell.Field, error) {
	l := &p.layout
	if count := len(p.all); count != l.Width && count != l.RowWidth {
		switch {
		case count > len(l.Names):
			return nil, fmt.Errorf("the record has %d fields, not %d; a field that holds the delimiter needs quotes", count, l.RowWidth)
		case !l.PadRows && count == 1:
			return nil, errs.Errorf("the record has 1 of %d fields, %s; see %s and %s", l.RowWidth, cell.Show(record), errs.SkipFooter, errs.PadRows)
		case !l.PadRows:
			return nil, errs.Errorf("the record has %d of %d fields; %s takes missing last fields as NULL", count, l.RowWidth, errs.PadRows)
		}
	}
	if l.Format == Fixed && !l.PadRows {
		if err := p.checkWhole(record); err != nil {
			return nil, err
		}
	}
	for len(p.all) < len(l.Names) {
		p.all = append(p.all, cell.Field{})
	}
	for _, place := range p.empty {
		if text := bytes.TrimSpace(p.all[place].Text); len(text) > 0 {
			return nil, fmt.Errorf("field %d has no name and no column, but holds %s; %s", place+1, cell.Show(text), extraAdvice)
		}
	}
	if p.inOrder {
		return p.all[:len(p.sources)], nil
	}
	for slot, place := range p.sources {
		if place >= 0 {
			p.selected[slot] = p.all[place]
		}
	}
	return p.selected, nil
}

// checkWhole refuses a fixed-width line that ends inside its last value.
func (p *Parser) checkWhole(record []byte) error {
	last, width := len(p.all)-1, 0
	for _, w := range p.layout.Widths {
		width += w
	}
	slot := slices.Index(p.sources, last)
	if slot < 0 || p.selection.NeedsWhole == nil || RuneOffset(record, width-1) < len(record) || !p.selection.NeedsWhole(slot, p.all[last]) {
		return nil
	}
	problem := fmt.Sprintf("may be cut short: the line ends before character %d; --pad-rows accepts lines that end early", width)
	return &errs.ColumnError{Column: p.Title(slot), Err: cell.Invalid(p.all[last].Text, problem)}
}

func (p *Parser) parseObject(record []byte) ([]cell.Field, error) {
	clear(p.selected)
	clear(p.seen)
	err := json.Members(record, func(key []byte, value cell.Field) error {
		slot, err := p.slot(key)
		if err == nil && slot < 0 {
			return nil
		}
		if err == nil {
			for len(p.seen) <= slot {
				p.seen = append(p.seen, false)
			}
			for len(p.selected) <= slot {
				p.selected = append(p.selected, cell.Field{})
			}
			if p.seen[slot] {
				err = errors.New("the record has this key twice")
			}
			p.selected[slot], p.seen[slot] = value, true
		}
		if err != nil {
			return &errs.ColumnError{Column: string(key), Err: err}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.selected, nil
}

// slot returns where a JSON key's value goes, or -1 if it is ignored.
func (p *Parser) slot(key []byte) (slot int, err error) {
	if slot, known := p.slots[string(key)]; known {
		return slot, nil
	}
	if slot, known := p.learnt[string(key)]; known {
		return slot, nil
	}
	name := row.Exactly([]string{string(key)})
	if p.discover != nil {
		slot, err = p.discover(string(key))
	} else if slot = row.Match(name, p.selection.Names)[0]; slot < 0 && row.Match(name, p.selection.Refused)[0] >= 0 {
		err = errors.New("the first records lack this key, so its column is not being written; load from a file, which can be read ahead")
	} else if slot < 0 && !p.selection.IgnoreExtra {
		err = errors.New("no column was planned for this key; " + extraAdvice)
	}
	if p.learnt == nil {
		p.learnt = map[string]int{}
	}
	if err == nil && len(p.learnt) < csv.MaxFields {
		p.learnt[string(key)] = slot
	}
	return slot, err
}
