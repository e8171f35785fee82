package format

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// visited is what a pass keeps of a file's records, to point out those that may be no data.
type visited struct {
	count int64
	// The last record's line, and the first lastLength of its bytes.
	lastLine   int64
	last       [64]byte
	lastLength int
	// Of the records that start with #, remark is the first that [IsRemark], and tagged
	// the first of the others, which tags counts.
	remark, tagged Record
	tags           int64
}

func (v *visited) see(record *Record) {
	v.count, v.lastLine, v.lastLength = v.count+1, record.Line, copy(v.last[:], record.Bytes)
	if len(record.Bytes) > 0 && record.Bytes[0] == UsualComment[0] {
		first := &v.remark
		if !IsRemark(record.Bytes) {
			first, v.tags = &v.tagged, v.tags+1
		}
		if first.Line == 0 {
			*first = Record{Bytes: bytes.Clone(record.Bytes), Line: record.Line}
		}
	}
}

// likelyComment returns a warning, if there is cause. Where most records start like
// #fff, those are values.
func (v *visited) likelyComment(header []byte) (line int64, warning error) {
	comment, keep := v.remark, v.tagged.Bytes
	if comment.Line == 0 && v.tags*2 <= v.count {
		comment, keep = v.tagged, nil
	}
	if comment.Line == 0 {
		return 0, nil
	}
	return comment.Line, errs.Errorf("it starts like a comment, but is read as a record; %w", commentAdvice(comment.Bytes, header, keep))
}

// likelyTotals returns a warning if the last record's first value is a word for a total.
func (v *visited) likelyTotals(layout Layout, footer int) (line int64, warning error) {
	if layout.Width < 2 {
		return 0, nil
	}
	fields, _ := layout.Syntax.HeaderFields(v.last[:v.lastLength]) // only its end can be at fault
	first := slices.IndexFunc(fields, func(f row.Field) bool { return len(bytes.TrimSpace(f.Text)) > 0 })
	if first < 0 || !slices.Contains([]string{"total", "totals", "grandtotal", "sum"}, row.Key(string(fields[first].Text))) {
		return 0, nil
	}
	return v.lastLine, errs.Errorf("it looks like a row of totals; %s leaves it out, and as much of every other file", errs.SkipFooter.With(strconv.Itoa(footer+1)))
}
