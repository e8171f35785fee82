package csv

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

var (
	useEscapes = Backslash.setting()
	useNone    = NoEscape.setting()
	errEscapes = errs.Errorf("the record seems to have backslash escapes, as MySQL and COPY write them; add %s", useEscapes)
)

// mayEscape reports whether nothing has said what a backslash means.
func (d Dialect) mayEscape() bool {
	return (d.Escape == "" || d.Escape == Pairs) && d.Delimiter != '\\'
}

func (d Dialect) escaped() Dialect {
	d.Escape = Backslash
	return d
}

// whyUnclosed explains a quote that is left open in the record that text starts with.
func (d Dialect) whyUnclosed(text []byte) error {
	if cut, err := d.escaped().Split(text, true); err == nil && d.mayEscape() && bytes.Contains(text[:cut.Length], []byte(`\"`)) {
		return errEscapes
	}
	return errUnclosed
}

// needsEscapes reports whether a bad record would start with a row of that width, if
// its backslashes were escapes.
func (d Dialect) needsEscapes(record []byte, width int) bool {
	if !d.mayEscape() || bytes.IndexByte(record, '\\') < 0 || windowsPath.Match(record) {
		return false
	}
	if string(record) == endOfCopy {
		return true
	}
	cut, _ := d.escaped().Split(record, true) // an empty row has too few fields
	escaped, err := d.escaped().AppendFields(nil, record[:cut.Length])
	plain, _ := d.AppendFields(nil, record)
	return err == nil && len(escaped) == width && len(plain) != width
}

// detectEscape refuses a sample whose rows line up only if backslashes are escapes. If
// they line up anyway, and quotes are escaped, it returns the rule for that.
func (s Sample) detectEscape(t table, header int, hints Hints) (Escape, error) {
	if hints.Escape != "" || !t.mayEscape() || bytes.IndexByte(s.Text, '\\') < 0 {
		return t.Escape, nil
	}
	escaped := s.readEscaped(t.Dialect)
	if header < len(escaped.rows) && escaped.misfits(header) == 0 && t.misfits(header) > 0 && !windowsPath.Match(s.Text) {
		if i := slices.IndexFunc(escaped.rows, func(r sampleRow) bool { return t.cutsEscape(r.raw) }); i >= 0 {
			return "", errs.Errorf("line %d seems to have backslash escapes, as MySQL and COPY write them: add %s, or %s if a backslash is text",
				s.Line+int64(escaped.rows[i].linesAbove), useEscapes, useNone)
		}
	}
	if slices.ContainsFunc(t.rows[min(header, len(t.rows)):], func(r sampleRow) bool { return t.escapesQuote(r.raw) }) {
		return Pairs, nil
	}
	return "", nil
}

// cutsEscape reports whether a record has a backslash before something that ends a field.
func (d Dialect) cutsEscape(record []byte) bool {
	return slices.ContainsFunc([]string{`"`, "\n", "\r", d.delimiter()}, func(end string) bool { return bytes.Contains(record, []byte(`\`+end)) })
}

// escapesQuote reports whether a record has a \" that the default rule reads as a quote.
// The end of "C:\dir\" is not one.
func (d Dialect) escapesQuote(record []byte) bool {
	if !bytes.Contains(record, []byte(`\"`)) {
		return false
	}
	d.Escape = ""
	read, _ := d.AppendFields(nil, record)
	d.Escape = NoEscape
	literal, _ := d.AppendFields(nil, record)
	return !slices.EqualFunc(read, literal, func(a, b row.Field) bool { return bytes.Equal(a.Text, b.Text) })
}

// misfits counts the rows from first on that are not as wide as it, or cannot be read.
func (t table) misfits(first int) (count int) {
	for _, r := range t.rows[min(first, len(t.rows)):] {
		if r.broken || r.width() != t.rows[first].width() {
			count++
		}
	}
	if t.unclosed {
		count++
	}
	return count
}

var (
	// copyEscapes matches text whose every backslash is one that COPY or MySQL would write.
	copyEscapes = regexp.MustCompile(`^(?s:[^\\]|\\[\\bfnrtvN0Z"])*$`)
	// windowsPath matches the start of C:\temp, but not of its escaped form.
	windowsPath = regexp.MustCompile(`\b[A-Za-z]:\\[^\\]`)
)

// An escapeWatch looks through a file that is read without [Backslash] for signs that it
// should be.
type escapeWatch struct {
	Dialect
	nullIsNamed bool
	// seen is what the records so far have had.
	seen format.WatchKind
}

// What a record's backslashes may be.
const (
	likeQuote format.WatchKind = 1 << iota
	likePair
	surelyText
	likeNull
	likeEscape
)

// backslashesOf spares itself the search for what is known, and returns that too.
func (d Dialect) backslashesOf(record []byte, known format.WatchKind) format.WatchKind {
	kind := known
	if kind&likeQuote == 0 && d.escapesQuote(record) {
		kind |= likeQuote
	}
	if bytes.Contains(record, []byte(`\\`)) {
		kind |= likePair
	}
	if kind&surelyText != 0 {
		return kind
	}
	fields, _ := d.AppendFields(nil, record) // a bad record is reported as such
	for _, field := range fields {
		switch text := field.Text; {
		case bytes.IndexByte(text, '\\') < 0:
		case string(text) == escapedNull:
			if field.Form == row.Unquoted {
				kind |= likeNull
			}
		case !copyEscapes.Match(text), windowsPath.Match(text):
			kind |= surelyText
		case field.Form == row.Unquoted && d.Delimiter == '\t':
			kind |= likeEscape
		}
	}
	return kind
}

func (w *escapeWatch) warn(record []byte) error {
	w.seen = w.backslashesOf(record, w.seen)
	if w.seen&likeQuote != 0 && w.seen&likePair != 0 {
		return errs.Errorf(`\" is read as a quote, but \\ as two backslashes; for one rule, load the file with %s, %s or %s`, Pairs.setting(), useEscapes, useNone)
	}
	if suspect := w.seen&likeEscape != 0 || w.seen&likeNull != 0 && !w.nullIsNamed; !suspect || w.seen&surelyText != 0 {
		return nil
	}
	return errs.Errorf("its backslashes are read as text; if MySQL or COPY wrote the file, load it with %s, and if not, %s says so", useEscapes, useNone)
}
