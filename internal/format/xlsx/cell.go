package xlsx

import (
	"bytes"
	"math"
	"regexp"
	"strconv"

	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A cell is what the sheet says of a value.
type cell struct {
	kind, style string
	column      int
	// stored says that it has a value, though that may be empty.
	formula, stored bool
}

var errorCode = regexp.MustCompile(`^#[A-Z0-9/_]{1,30}[!?]?$`)

// addCell adds a cell's field to the row, unless it is empty.
func (s *scan) addCell(c cell, value []byte) error {
	isText := c.kind == "inlineStr" || c.kind == "str"
	if !isText {
		value = bytes.TrimSpace(value)
	}
	switch {
	case c.formula && (!c.stored || len(value) == 0 && !isText):
		s.addBare(c, []byte(uncalculated))
	case len(value) == 0 && (c.formula || !c.stored || !isText): // "" is how a formula leaves its cell empty
	case isText:
		s.addText(c, unescape(value))
	case c.kind == "s":
		index, err := strconv.ParseUint(string(value), 10, 31)
		if err != nil {
			return s.badCell(c, value)
		}
		text, err := s.strings.get(int(index))
		s.addText(c, text)
		return err
	case c.kind == "b":
		truth, ok := parse.ScanBool(value)
		if !ok {
			return s.badCell(c, value)
		}
		s.addBare(c, strconv.AppendBool(s.formatted[:0], truth))
	case c.kind == "e" && errorCode.Match(value):
		s.addBare(c, value)
	case c.kind == "e":
		s.addBare(c, []byte("#ERROR!"))
	case c.kind == "d":
		s.addISOTime(c, value)
	default:
		s.addNumber(c, value)
	}
	return nil
}

func (s *scan) reference(c cell) string {
	return columnName(c.column) + strconv.FormatInt(s.row.number, 10)
}

func (s *scan) badCell(c cell, value []byte) error {
	return damaged("the cell %s holds %s, which is not of its type", s.reference(c), parse.Excerpt(value))
}

func (s *scan) addBare(c cell, text []byte) {
	s.row.startField(c.column)
	s.row.record = append(s.row.record, text...)
}

func (s *scan) addText(c cell, text []byte) {
	s.row.startField(c.column)
	s.row.record = csv.AppendQuoted(s.row.record, text)
}

func (s *scan) styleOf(c cell) numberStyle {
	if index, _ := strconv.Atoi(c.style); 0 <= index && index < len(s.styles) { // with none it is the first
		return s.styles[index]
	}
	return plainNumber
}

// addISOTime writes the time as that of a number would be, so that saving it as one changes no record.
func (s *scan) addISOTime(c cell, value []byte) {
	if at, ok := row.ParseTime(string(value)); ok && len(value) <= len("2026-01-31T23:59:00.000") && !bytes.ContainsAny(value[len("2026-01-31"):], "Z+-") {
		serial, _ := serialOf(at)
		style := s.styleOf(c)
		if style < date {
			style = date
		}
		if text, ok := from1899.appendTime(s.formatted[:0], serial, style); ok {
			value = text
		}
	}
	s.addText(c, value)
}

func (s *scan) addNumber(c cell, value []byte) {
	number, err := strconv.ParseFloat(string(value), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		s.addText(c, value) // as some programs write NaN
		return
	}
	if c.formula && number == 0 && s.recalculates {
		s.doubt(s.row.number, placeholder, s.reference(c))
	}
	switch style := s.styleOf(c); {
	case style >= date:
		var isTime bool
		if s.formatted, isTime = s.calendar.appendTime(s.formatted[:0], number, style); isTime {
			s.addText(c, s.formatted)
			return
		}
	case style == zeroPadded:
		s.doubt(s.row.number, padded, s.reference(c))
	}
	// The shortest text, as Excel writes 1.1 as 1.1000000000000001.
	switch size := math.Abs(number); {
	case size >= 1e15 && len(bytes.Trim(value, "-0123456789")) == 0: // a program may write more digits than a float has
	case size == 0:
		value = []byte{'0'}
	case 1e-20 <= size && size < 1e15:
		value = strconv.AppendFloat(s.formatted[:0], number, 'f', -1, 64)
	default:
		value = strconv.AppendFloat(s.formatted[:0], number, 'E', -1, 64)
	}
	s.addBare(c, value)
}
