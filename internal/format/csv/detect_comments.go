package csv

import (
	"bytes"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

var useComments = errs.Comment.With(format.UsualComment)

// findComments returns those of the first lines that start with # and are no header,
// going by the table below them, and a warning if the next such line may be a comment too.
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
	r, named := below.sampleRow(last.Text), below.namesValues(0)
	fits := r.width() == below.width && (r.filled > 1 || below.width == 1)
	isNumberSign := len(r.fields) > 1 && string(r.fields[0].Text) == format.UsualComment
	if named && (!fits || below.isProse(r)) {
		return lines, nil, nil
	}
	header := slices.IndexFunc(lines, func(line format.CommentLine) bool { return !below.isComment(line.Text) })
	isLast := header == len(lines)-1
	switch {
	case named && !isNumberSign, fits && below.isProse(r), header >= 0 && !isLast && format.IsRemark(lines[header].Text) && format.IsRemark(last.Text):
		line, advice := s.Line+int64(last.LinesAbove), useComments
		if below.startsWithData(0) {
			advice = both(advice, errs.NoHeader)
		}
		return nil, nil, errs.Errorf("line %d may be a comment or the header: for a comment add %s, and for the header %s", line, advice, headerOn(line))
	case header < 0:
		return lines, nil, nil
	case isLast && !isNumberSign && !below.startsWithData(0), !isLast && format.IsRemark(lines[header].Text):
		doubt = format.CommentAsHeader(lines[header].Text)
	}
	return lines[:header], doubt, nil
}

// isComment reports whether a line could be no header of the table, and looks like a comment.
func (t table) isComment(line []byte) bool {
	r := t.sampleRow(line)
	return format.IsRemark(line) && (r.filled <= 1 && t.width > 1 || t.isProse(r) || r.width() != t.width && t.isSpacedOtherwise(r))
}

// isProse reports whether a row has a phrase, and has any delimiters as a sentence would.
func (t table) isProse(r sampleRow) bool {
	const phrase = 3 // words, as "# of items" may name a column
	return format.IsRemark(r.raw) && (t.width == 1 || t.isSpacedOtherwise(r)) &&
		slices.ContainsFunc(r.fields, func(f row.Field) bool {
			return len(bytes.Fields(bytes.TrimLeft(f.Text, format.UsualComment))) >= phrase
		})
}

func (t table) isSpacedOtherwise(r sampleRow) bool { return !t.Padded && t.isPadded(r) }
