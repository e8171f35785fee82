package xlsx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/location/unzip"
)

// The size of a sheet.
const maxRows, maxColumns = 1 << 20, format.MaxFields

// A sheetRow is a row that has a value.
type sheetRow struct {
	number int64
	// record is as [syntax] describes it, and has width fields.
	record []byte
	width  int
}

// A scan is one reading of a sheet, from its start.
type scan struct {
	*workbook
	part    *part
	strings sharedStrings
	// doubt, if set, is told of the cells and ranges that may not be read as they are meant.
	doubt func(row int64, kind doubtKind, cells string)

	row sheetRow
	// value and formatted are reused for each cell.
	value, formatted []byte
	// allowance is how many more bytes the records may have. Few bytes can stand for many, by
	// repeating a shared string or skipping columns.
	allowance int64
}

func (w *workbook) scan(s sheet, doubt func(int64, doubtKind, string)) *scan {
	const timesUnpacked = 5
	if doubt == nil {
		doubt = func(int64, doubtKind, string) {}
	}
	return &scan{
		workbook: w, part: w.openPart(s.part), doubt: doubt, allowance: timesUnpacked * unzip.Allowance(w.size),
		strings: sharedStrings{open: func() *part { return w.openPart(cmp.Or(w.strings, "xl/sharedStrings.xml")) }},
	}
}

// rows visits each row that has a value, until visit fails. It goes by the cells, and not by
// the size that the sheet claims.
func (s *scan) rows(visit func(*sheetRow) error) error {
	defer s.strings.close()
	p := s.part
	for name := range p.children() {
		switch name {
		case "sheetData":
			for name, e := range p.children() {
				if name == "row" && s.readRow(e) {
					p.err = visit(&s.row)
				}
			}
		case "mergeCells":
			for _, e := range p.children() {
				_, last, _ := strings.Cut(e.attr("ref"), ":")
				if _, number, ok := parseReference(last); ok {
					s.doubt(number, merged, e.attr("ref"))
				}
			}
		}
	}
	return p.finish()
}

// readRow reports whether the row has a value.
func (s *scan) readRow(e element) bool {
	p, r, previous := s.part, &s.row, s.row.number
	*r = sheetRow{number: previous + 1, record: r.record[:0]}
	numbered := e.attr("r") != ""
	if numbered {
		r.number, _ = strconv.ParseInt(e.attr("r"), 10, 64) // a bad one is out of order
	}
	column := 0
	for name, cell := range p.children() {
		if name != "c" {
			continue
		}
		column++
		if reference := cell.attr("r"); reference != "" {
			at, number, ok := parseReference(reference)
			if !numbered {
				r.number, numbered = number, true
			}
			if !ok || at < column || number != r.number {
				p.fail("the cell %.20q is out of place", reference)
			}
			column = at
		}
		if column > maxColumns {
			p.fail("row %d has more cells than a sheet holds", r.number)
		}
		if p.err == nil {
			s.readCell(cell, column)
		}
	}
	if r.number <= previous || r.number > maxRows {
		p.fail("the row after row %d is out of place", previous)
	}
	if s.allowance -= int64(len(r.record)); s.allowance < 0 {
		p.err = errors.New("its rows come to over 1,000 times its size, as those of a zip bomb do; if you trust it, save the sheet as CSV")
	}
	return p.err == nil && r.width > 0
}

// startField adds the commas that come before a column's field, counting from 1.
func (r *sheetRow) startField(column int) {
	r.record, r.width = append(r.record, commas[:column-max(r.width, 1)]...), column
}

var commas = bytes.Repeat([]byte{','}, maxColumns)

func (s *scan) readCell(e element, column int) {
	p, c := s.part, cell{kind: e.attr("t"), style: e.attr("s"), column: column}
	s.value = s.value[:0]
	for name := range p.children() {
		switch name {
		case "f":
			c.formula = true
		case "v":
			s.value, c.stored = p.appendText(s.value[:0]), true
		case "is":
			s.value, c.stored, c.kind = p.appendString(s.value[:0]), true, "inlineStr"
		}
	}
	if p.err == nil {
		p.err = s.addCell(c, s.value)
	}
	if len(s.row.record) > textfile.MaxRecord {
		p.err = fmt.Errorf("row %d is longer than the limit of %d MiB", s.row.number, textfile.MaxRecord>>20)
	}
}

// parseReference reads one like AB12.
func parseReference(text string) (column int, number int64, ok bool) {
	letters := 0
	for ; letters < min(len(text), 3) && (text[letters]|0x20)-'a' < 26; letters++ {
		column = column*26 + int((text[letters]|0x20)-'a') + 1
	}
	number, err := strconv.ParseInt(text[letters:], 10, 64)
	return column, number, err == nil && letters > 0
}

// columnName counts from 1, which is A.
func columnName(column int) (name string) {
	for ; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
