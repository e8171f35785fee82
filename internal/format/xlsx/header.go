package xlsx

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/row"
)

// A shape is where the table lies in a sheet. It is stored, so fields may be added but not changed.
type shape struct {
	Header []byte `json:"sheetHeader,omitempty"`
	// Width is the number of columns, counting from A. The last may have no names.
	Width int `json:"sheetWidth"`

	// above is the number of the last row that is no record.
	above int64
	// padding is the least width of a record. It is the header's, which fixing a row cannot change.
	padding  int
	warnings []error
}

// A sample is a sheet's first rows, after those that are to be skipped.
type sample struct {
	rows []sheetRow
	// whole says that there are no more.
	whole bool
}

func (w *workbook) sample(of sheet, skip int64) (s sample, err error) {
	const maxRows, maxBytes = 200, 4 << 20
	size := 0
	err = w.scan(of, nil).rows(func(r *sheetRow) error {
		if len(s.rows) == maxRows || size > maxBytes && len(s.rows) > 1 {
			return errEnough
		}
		if r.number > skip {
			s.rows, size = append(s.rows, sheetRow{r.number, bytes.Clone(r.record), r.width}), size+len(r.record)
		}
		return nil
	})
	if s.whole = err == nil; errors.Is(err, errEnough) {
		err = nil
	}
	return s, err
}

// shape keeps to the known one where that fits, so that an edit cannot change the guess.
func (s sample) shape(o format.Options, stored json.RawMessage) (found shape, err error) {
	var known shape
	_ = json.Unmarshal(stored, &known) // there may be none, or another format's
	if o.NoHeader {
		found = shape{Width: known.Width, above: int64(o.SkipLines)}
		if found.Width == 0 {
			found.Width = max(s.width(), min(len(o.Columns), maxColumns))
		}
		found.padding = found.Width
	} else if found, err = s.belowHeader(o, known); err != nil {
		return found, err
	}
	if named := len(o.Columns); named > 0 && named != found.Width && named != found.padding {
		return found, fmt.Errorf("it has %d columns, counting from A, but %d are named", found.Width, named)
	}
	return found, nil
}

func (s sample) belowHeader(o format.Options, known shape) (found shape, err error) {
	if len(s.rows) == 0 {
		return found, format.ErrNoHeader
	}
	at := slices.IndexFunc(s.rows, func(r sheetRow) bool { return bytes.Equal(r.record, known.Header) })
	switch {
	case o.NoTitles || o.SkipLines > 0:
		at = 0
	case at < 0:
		if at, found.warnings, err = s.findHeader(o.SkipFooter); err != nil {
			return found, err
		}
	}
	header := s.rows[at]
	found.Header, found.above, found.padding = header.record, header.number, header.width
	if found.Width = (sample{rows: s.rows[at+1:]}).widen(header.width); bytes.Equal(found.Header, known.Header) {
		found.Width = max(found.Width, known.Width)
	}
	if at > 0 {
		found.warnings = append(found.warnings, errs.Errorf("all that is above row %d is left out as a title; if that is right, %s says so",
			header.number, errs.SkipLines.With(strconv.FormatInt(header.number-1, 10))))
	}
	return found, nil
}

// findHeader goes by the rules for CSV, and returns the header's index.
func (s sample) findHeader(footer int) (at int, warnings []error, err error) {
	line, doubt, err := csv.FindHeader(s.asText(footer))
	if err != nil {
		return 0, nil, err
	}
	if doubt != nil {
		warnings = append(warnings, doubt)
	}
	at = max(slices.IndexFunc(s.rows, func(r sheetRow) bool { return r.number == line }), 0)
	named, used := sample{rows: s.rows[at : at+1]}.columns(), sample{rows: s.rows[at+1:]}.columns()
	if number := s.rows[at].number; named*2 < used {
		return 0, nil, errs.Errorf("row %d names only %d of %d columns, so it may be a title: give %s the number of rows above the header, which for this one is %d",
			number, named, used, errs.SkipLines, number-1)
	}
	return at, warnings, nil
}

// columns counts those that most rows have a value in.
func (s sample) columns() int {
	return len(slices.DeleteFunc(s.filled(), func(count int) bool { return count*2 <= len(s.rows) }))
}

func (s sample) width() (width int) {
	for _, r := range s.rows {
		width = max(width, r.width)
	}
	return width
}

func (r sheetRow) fields() []row.Field {
	fields, _ := dialect.AppendFields(nil, r.record) // a scan has written it
	return fields
}

// filled counts the values of each column.
func (s sample) filled() []int {
	counts := make([]int, s.width())
	for _, r := range s.rows {
		for i, field := range r.fields() {
			counts[i] += min(len(field.Text), 1)
		}
	}
	return counts
}

// widen adds the columns with values that adjoin the header's. Any further off are notes.
func (s sample) widen(width int) int {
	for filled := s.filled(); width < len(filled) && filled[width] > 0; {
		width++
	}
	return width
}

// asText returns the rows as CSV, each on the line of its number. It leaves out the columns
// that are only margins or have a lone note, as they would make every row look sparse.
func (s sample) asText(footer int) csv.Sample {
	text := csv.Sample{Whole: true, Line: s.rows[0].number}
	if s.whole {
		text.Footer = footer
	}
	filled, line := s.filled(), text.Line
	least := min(slices.Max(filled), 2)
	for _, r := range s.rows {
		text.Text, line = append(text.Text, bytes.Repeat([]byte{'\n'}, int(r.number-line))...), r.number
		fields, separator := r.fields(), ""
		for i, count := range filled {
			if count < least {
				continue
			}
			if text.Text, separator = append(text.Text, separator...), ","; i < len(fields) && len(fields[i].Text) > 0 {
				text.Text = csv.AppendQuoted(text.Text, bytes.Join(bytes.Fields(fields[i].Text), []byte{' '}))
			}
		}
	}
	return text
}
