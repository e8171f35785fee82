package csv

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// readEscaped reads the sample with [Backslash], and decides whether quotes enclose fields.
// COPY's never do, and it does not escape them; MySQL puts them around all of a column's
// values or none. So they are text unless an escape, a column or the rows' widths show
// otherwise, or the file is plain CSV with no stray quote.
func (s Sample) readEscaped(d Dialect) table {
	d = d.escaped()
	t := s.read(d)
	d.NoQuotes = true
	literal := s.read(d)
	isCSV := d.isCSV() && !t.unclosed && !slices.ContainsFunc(t.rows, hasBareQuote)
	if !isCSV && !slices.ContainsFunc(literal.rows, hasEscapedQuote) && !t.quotesAColumn() && literal.misfits(0) <= t.misfits(0) {
		return literal
	}
	return t
}

// isCSV reports whether the delimiter is one that usually comes with quotes.
func (d Dialect) isCSV() bool { return d.Delimiter == ',' || d.Delimiter == ';' }

// escapedQuote matches a quote after an odd number of backslashes.
var escapedQuote = regexp.MustCompile(`(^|[^\\])(\\\\)*\\"`)

func hasEscapedQuote(r sampleRow) bool {
	return bytes.Contains(r.raw, []byte(`\"`)) && escapedQuote.Match(r.raw)
}

func hasBareQuote(r sampleRow) bool {
	return r.broken || slices.ContainsFunc(r.fields, func(f row.Field) bool { return f.Form == row.Unquoted && bytes.IndexByte(f.Text, '"') >= 0 })
}

// quotesAColumn reports whether some column has quotes around all its values, a header aside.
func (t table) quotesAColumn() bool {
	if t.misfits(0) > len(t.rows)/2 || t.unclosed {
		return false
	}
	rows := t.rows[min(1, len(t.rows)/2):]
	for column := range t.width {
		has := func(form row.Form) bool {
			return slices.ContainsFunc(rows, func(r sampleRow) bool { return column < r.width() && r.fields[column].Form == form })
		}
		if has(row.Quoted) && !has(row.Unquoted) {
			return true
		}
	}
	return false
}

// doubtQuotes returns a warning for a record whose values depend on readEscaped's guess.
func (d Dialect) doubtQuotes(record []byte) error {
	enclosing := d
	enclosing.NoQuotes = false
	r := enclosing.sampleRow(record)
	quoted := slices.ContainsFunc(r.fields, func(f row.Field) bool { return f.Form == row.Quoted })
	switch {
	case d.NoQuotes && (quoted || hasEscapedQuote(r)):
		return errs.Errorf("its quotes are read as text; if they enclose fields, as MySQL's do, load the file with %s, and if not, %s says so", BackslashQuoted.setting(), errs.NoQuotes)
	case quoted && (!d.isCSV() || !hasEscapedQuote(r)):
		return errs.Errorf("the quotes around fields are dropped; if they are text, as where COPY wrote the file, add %s, and if not, %s says so", errs.NoQuotes, BackslashQuoted.setting())
	}
	return nil
}
