package csv

import (
	"bytes"
	"slices"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location/textfile"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

const sampleRows = 200

// A Sample is the start of a file.
type Sample struct {
	Text []byte
	// Whole says that Text is all of the file, whose last Footer rows are no data.
	Whole  bool
	Footer int
	// Line is the number of the first line.
	Line int64
	// Comment starts the lines that are no rows.
	Comment []byte
}

// after returns the sample without its first lines.
func (s Sample) after(lines int) Sample {
	for range lines {
		cut, _ := textfile.Lines(s.Text, true) // it never fails
		s.Text = s.Text[cut.Advance:]
	}
	s.Line += int64(lines)
	return s
}

// sampleRow is a row of a sample that is not blank.
type sampleRow struct {
	raw        []byte
	fields     []row.Field
	linesAbove int
	afterBlank bool
	// broken says that fields has only those before a fault.
	broken bool
	// filled counts the fields that are not empty.
	filled int
}

func (r sampleRow) width() int { return len(r.fields) }

// table is a sample as one dialect reads it.
type table struct {
	Dialect
	rows []sampleRow
	// width is the commonest among the later rows, which are below any title.
	width int
	// unclosed says that the rows end at a quote that is never closed.
	unclosed bool
}

func (s Sample) read(d Dialect) table {
	t, split := table{Dialect: d}, format.WithoutComments(d.Split, s.Comment)
	text, lines, afterBlank := s.Text, 0, false
	for len(t.rows) < sampleRows {
		cut, err := split(text, s.Whole)
		if t.unclosed = err != nil; t.unclosed || cut.Advance == 0 || d.Escape == Backslash && string(text[:cut.Length]) == endOfCopy {
			break
		}
		r := d.sampleRow(text[:cut.Length])
		r.linesAbove, r.afterBlank = lines, afterBlank
		if text, lines = text[cut.Advance:], lines+cut.Lines; cut.Skip {
			continue
		}
		if afterBlank = format.IsBlank(r.raw, d.delimiter()) || r.filled == 0 && len(r.fields) > 1 && d.Escape != Backslash; !afterBlank {
			t.rows = append(t.rows, r)
		}
	}
	if s.Whole && len(text) == 0 && len(t.rows) > 0 {
		t.rows = t.rows[:max(len(t.rows)-s.Footer, 1)]
	}
	t.width = mostCommonWidth(t.rows[len(t.rows)/2:])
	return t
}

func (d Dialect) sampleRow(raw []byte) sampleRow {
	fields, err := d.AppendFields(nil, raw) // a broken row counts as a short one
	r := sampleRow{raw: raw, fields: fields, broken: err != nil}
	for _, field := range fields {
		if !isEmpty(field) {
			r.filled++
		}
	}
	return r
}

func isEmpty(field row.Field) bool { return len(bytes.TrimSpace(field.Text)) == 0 }

func mostCommonWidth(rows []sampleRow) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		w := r.width()
		if counts[w]++; counts[w] > counts[width] || counts[w] == counts[width] && w > width {
			width = w
		}
	}
	return width
}

// ragged counts the rows of an unusual width, from row first on.
func (t table) ragged(first int) (count int) {
	for _, r := range t.rows[max(first, 0):] {
		if r.width() != t.width {
			count++
		}
	}
	return count
}

func (t table) medianFilled() int {
	var filled []int
	for _, r := range t.rows[len(t.rows)/2:] {
		filled = append(filled, r.filled)
	}
	slices.Sort(filled)
	return filled[len(filled)/2]
}

// isPadded reports whether a space follows each delimiter of the row.
func (t table) isPadded(r sampleRow) bool {
	padded := t.Dialect
	padded.Padded = true
	fields, err := padded.AppendFields(nil, r.raw)
	return err == nil && len(fields) > 1 && t.Delimiter != ' ' && bytes.Count(r.raw, []byte(t.delimiter()+" ")) >= len(fields)-1
}

// classOf tells numbers, dates, true and false from all else.
func classOf(field row.Field) infer.Class {
	switch class := infer.Classify(field.Text); class {
	case infer.Number, infer.Time:
		return class
	case infer.Code:
		return infer.Number
	case infer.Boolean:
		if len(bytes.TrimSpace(field.Text)) >= len("true") { // y, n and no are also names
			return class
		}
	default:
	}
	return infer.Text
}

// classBelow is the class of most of a column's values below row i.
func (t table) classBelow(i, column int) infer.Class {
	counts, values := map[infer.Class]int{}, 0
	for _, r := range t.rows[i+1 : min(i+21, len(t.rows))] {
		if column < r.width() && !isEmpty(r.fields[column]) {
			counts[classOf(r.fields[column])]++
			values++
		}
	}
	for class, count := range counts {
		if count*2 > values {
			return class
		}
	}
	return infer.Text
}

// allWords reports whether row i has no number and no date.
func (t table) allWords(i int) bool {
	return !slices.ContainsFunc(t.rows[i].fields, func(f row.Field) bool { return !isEmpty(f) && classOf(f) != infer.Text })
}

// namesValues reports whether row i is words above numbers or dates, as only a header is.
func (t table) namesValues(i int) bool {
	_, unlike := t.contrast(i)
	return unlike > 0 && t.allWords(i)
}

// contrast counts the columns of numbers or dates in which row i is like the
// rows below it, and those in which it is not. A year may well name a column
// of other numbers.
func (t table) contrast(i int) (like, unlike int) {
	for column, field := range t.rows[i].fields {
		below := t.classBelow(i, column)
		switch {
		case below == infer.Text, isEmpty(field):
		case classOf(field) != below:
			unlike++
		case !isYear(field.Text), column < t.rows[i+1].width() && isYear(t.rows[i+1].fields[column].Text):
			like++
		}
	}
	return like, unlike
}

func isYear(text []byte) bool {
	return len(text) == 4 && "1900" <= string(text) && string(text) < "2100" && len(bytes.Trim(text, "0123456789")) == 0
}
