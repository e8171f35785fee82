package csv

import (
	"slices"
	"strconv"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// findHeader passes over titles only on good evidence, since a wrong guess
// would drop rows.
func (t table) findHeader(firstLine int64) (int, error) {
	if candidate := t.belowSparseRows(); candidate > 0 {
		switch sure, suspect := t.judgeTitles(candidate); {
		case sure:
			return candidate, nil
		case suspect:
			return 0, t.ambiguousHeader(candidate, firstLine)
		}
	}
	if second := t.secondHeader(); second > 0 {
		return 0, t.ambiguousHeader(second, firstLine)
	}
	if t.startsWithData() {
		line := firstLine + int64(t.rows[0].linesAbove)
		return 0, errs.Errorf("line %d looks like data, not a header: add %s, or %s if it is the header", line, errs.NoHeader, headerOn(line))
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

func (t table) startsWithData() bool {
	if len(t.rows) == 1 {
		return !slices.ContainsFunc(t.rows[0].fields, func(f row.Field) bool { return classOf(f) == infer.Text || isYear(f.Text) })
	}
	like, unlike := t.contrast(0)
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

func (t table) ambiguousHeader(candidate int, firstLine int64) error {
	first, below := firstLine+int64(t.rows[0].linesAbove), firstLine+int64(t.rows[candidate].linesAbove)
	otherwise := headerOn(first)
	if t.rows[0].width() == 1 {
		otherwise = withValue(errs.Delimiter, "none, if the file has one column")
	}
	return errs.Errorf("the header may be line %d or line %d: for line %[2]d add %s, and for line %[1]d add %[4]s", first, below, headerOn(below), otherwise)
}

// headerOn returns the setting which says that the header is on that line.
func headerOn(line int64) errs.Setting {
	if line == 1 {
		return errs.NoTitles
	}
	return withValue(errs.SkipLines, strconv.FormatInt(line-1, 10))
}

func withValue(s errs.Setting, value string) errs.Setting {
	return errs.Setting{Flag: s.Flag + " " + value, Field: s.Field + " " + value}
}
