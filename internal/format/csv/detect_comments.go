package csv

import (
	"bytes"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// phrase is the fewest words that are likelier a remark than a name, such as "# of items".
const phrase = 3

var useComments = errs.Comment.With(format.UsualComment)

// findComments returns those of the first lines that start with # and are no header,
// going by the table below them, and a warning if one is wide enough to be that.
func (s Sample) findComments(hints Hints) (comments []format.CommentLine, doubt, err error) {
	lines := format.LeadingComments(s.Text, []byte(format.UsualComment))
	if len(lines) == 0 {
		return nil, nil, nil
	}
	last := lines[len(lines)-1]
	below, err := s.after(last.LinesAbove + 1).bestTable(hints)
	if err != nil || len(below.rows) == 0 {
		return nil, nil, nil //nolint:nilerr // all the lines together may settle it
	}
	named, usual := below.namesValues(0), below.medianFilled()
	for i, line := range lines {
		r := below.sampleRow(line.Text)
		isRemark, isWide := format.IsRemark(r.raw), r.width() >= below.width || r.filled >= usual
		switch {
		case !isWide && (isRemark || named) && (r.filled <= 1 || below.isSpacedOtherwise(r)):
		case isRemark && named && below.width > 1 && (r.filled <= 1 || below.isSpacedOtherwise(r) && r.hasWords(phrase)):
			number := s.Line + int64(line.LinesAbove)
			doubt = errs.Errorf("line %d is left out as a comment; if that is right, %s says so, and if it is the header, add %s", number, useComments, headerOn(number))
		case isRemark && i < len(lines)-1 && format.IsRemark(last.Text):
			number := s.Line + int64(last.LinesAbove)
			return nil, nil, errs.Errorf("line %d may be a comment or the header: for a comment add %s, and for the header %s", number, below.adviceAbove(0, useComments), headerOn(number))
		default:
			return lines[:i], doubt, nil
		}
	}
	return lines, doubt, nil
}

// doubtHeader returns a warning if the header starts as a comment does, and the rows below
// it do not show that it is none.
func (s Sample) doubtHeader(t table, header int) error {
	r, next := t.rows[header], header+1
	mark := format.CommentPrefix(r.raw)
	if mark == "" || len(s.Comment) > 0 || next == len(t.rows) {
		return nil
	}
	var records [][]byte
	for _, below := range t.rows[next:] {
		if below.width() == t.width && !t.isSpacedOtherwise(below) && !format.IsRemark(below.raw) {
			records = append(records, below.raw)
		}
	}
	prefix := format.CommentPrefix(r.raw, records...)
	isName := r.width() > 1 && string(r.fields[0].Text) == mark
	switch {
	case t.isSpacedOtherwise(r), t.width == 1 && r.hasWords(2):
	case isName, prefix != mark:
		return nil
	case t.namesValues(next), mark == format.UsualComment && !t.startsWithData(next):
	default:
		return nil
	}
	line := s.Line + int64(r.linesAbove)
	advice := headerOn(line + 1)
	if prefix != "" {
		advice = errs.Comment.With(prefix)
	}
	return errs.Errorf("line %d is taken for the header; if it is a comment, add %s, and if not, %s says so", line, t.adviceAbove(next, advice), headerOn(line))
}

// adviceAbove completes the advice that leaves out all above row i.
func (t table) adviceAbove(i int, advice errs.Setting) errs.Setting {
	if t.startsWithData(i) {
		return both(advice, errs.NoHeader)
	}
	return advice
}

// hasWords reports whether some field has that many, besides the mark of a comment.
func (r sampleRow) hasWords(count int) bool {
	mark := format.CommentPrefix(r.raw)
	return slices.ContainsFunc(r.fields, func(f row.Field) bool { return len(bytes.Fields(bytes.TrimLeft(f.Text, mark))) >= count })
}

// isSpacedOtherwise reports whether a row has its delimiters as a sentence would, and the table does not.
func (t table) isSpacedOtherwise(r sampleRow) bool { return !t.Padded && t.isPadded(r) }
