package csv

import (
	"slices"
	"strconv"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// FindHeader is for a table that is no text, of which the sample is a copy with commas. It
// returns the line of the header, and perhaps a warning.
func FindHeader(sample Sample) (line int64, doubt, err error) {
	s, err := sample.detect(Hints{Delimiter: ",", Escape: NoEscape}, false)
	return sample.Line + int64(s.Lines), s.doubt, err
}

// findHeader passes over titles only on good evidence, since a wrong guess
// would drop rows.
func (t table) findHeader(advise adviser) (int, error) {
	if candidate := t.belowSparseRows(); candidate > 0 {
		switch sure, suspect := t.judgeTitles(candidate); {
		case sure:
			return candidate, nil
		case suspect:
			return 0, advise.eitherRow(candidate)
		}
	}
	if second := t.secondHeader(); second > 0 {
		return 0, advise.eitherRow(second)
	}
	if t.startsWithData(0) {
		return 0, errs.Errorf("line %d looks like data, not a header: add %s, or %s if it is the header", advise.line(0), advise.dataFrom(0), advise.headerAt(0))
	}
	return 0, nil
}

// judgeTitles says whether the rows above candidate are, or might be, titles.
func (t table) judgeTitles(candidate int) (sure, suspect bool) {
	first, below := t.rows[0], t.rows[candidate]
	_, unlike := t.contrast(candidate)
	named := t.allWords(candidate) && below.width() >= t.width-1
	thin := !slices.ContainsFunc(t.rows[:candidate], func(r sampleRow) bool { return r.width() > 1 && r.filled*2 >= t.width })
	single := !slices.ContainsFunc(t.rows[:candidate], func(r sampleRow) bool { return r.filled > 1 })
	sure = named && (below.afterBlank && (unlike > 0 || thin || single) || unlike > 0 && thin)
	suspect = below.afterBlank || first.filled == 1 && first.width() < t.width || named && (unlike > 0 || first.filled == 1 && t.width > 2)
	return sure, suspect
}

// secondHeader finds a row of names that follows an empty row and comes before
// any data, where the rows above are too full to be known for titles.
func (t table) secondHeader() int {
	for i := 1; i < min(maxTitles+1, len(t.rows)); i++ {
		like, unlike := t.contrast(i)
		if like > 0 {
			break
		}
		if r := t.rows[i]; r.afterBlank && unlike > 0 && r.filled == r.width() && t.allWords(i) {
			return i
		}
	}
	return 0
}

// startsWithData reports whether the rows from i on have no header. A lone row is judged
// as if others like it followed, though years may be names.
func (t table) startsWithData(i int) bool {
	if len(t.rows) == i+1 {
		return slices.ContainsFunc(t.rows[i].fields, func(f row.Field) bool { return !isEmpty(f) && classOf(f) != infer.Text && !isYear(f.Text) })
	}
	like, unlike := t.contrast(i)
	return like > 0 && unlike == 0
}

// belowSparseRows returns the first row that has too many values for a title,
// or 0 if there is none.
func (t table) belowSparseRows() int {
	usual := t.medianFilled()
	for i, r := range t.rows[:min(maxTitles+1, len(t.rows))] {
		few := r.filled <= 2 || r.filled*2 <= t.width
		if sparse := few && (r.width() < t.width || r.filled < usual); !sparse {
			return i
		}
	}
	return 0
}

// An adviser words the settings under which a table's rows are read again as they are now.
type adviser struct {
	sample        Sample
	hints         Hints
	table         table
	belowComments bool
}

func (a adviser) line(i int) int64 { return a.sample.Line + int64(a.table.rows[i].linesAbove) }

// eitherRow is the error for a first row that may be a title above row i.
func (a adviser) eitherRow(i int) error {
	first := a.headerAt(0)
	if a.table.rows[0].width() == 1 && a.table.width > 1 {
		first = errs.Delimiter.With("none")
		first.Flag, first.Field = first.Flag+", if the file has one column", first.Field+", if the file has one column"
	}
	if a.table.startsWithData(i) {
		return errs.Errorf("line %d may be the header, or a title above data that has none: for the header add %s, and for a title %s", a.line(0), first, a.dataFrom(i))
	}
	return errs.Errorf("the header may be line %d or line %d: for line %[2]d add %s, and for line %[1]d add %[4]s", a.line(0), a.line(i), a.headerAt(i), first)
}

func (a adviser) headerAt(i int) errs.Setting { return a.keepingDelimiter(i, headerOn(a.line(i))) }

func (a adviser) dataFrom(i int) errs.Setting {
	advice := errs.NoHeader
	if i > 0 {
		advice = both(headerOn(a.line(i)), advice)
	} else if a.belowComments {
		advice = both(useComments, advice)
	}
	a.hints.NoHeader = true
	return a.keepingDelimiter(i, advice)
}

// keepingDelimiter adds the delimiter to advice, unless the rows from i on show it too.
func (a adviser) keepingDelimiter(i int, advice errs.Setting) errs.Setting {
	if t, err := a.sample.after(a.table.rows[i].linesAbove).bestTable(a.hints); err == nil && t.delimiter() == a.table.delimiter() {
		return advice
	}
	return both(advice, a.table.setting())
}

// headerOn returns the setting which says that the header is on that line.
func headerOn(line int64) errs.Setting {
	if line == 1 {
		return errs.NoTitles
	}
	return errs.SkipLines.With(strconv.FormatInt(line-1, 10))
}

func both(a, b errs.Setting) errs.Setting {
	return errs.Setting{Flag: a.Flag + " " + b.Flag, Field: a.Field + " with " + b.Field}
}
