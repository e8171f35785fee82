package csv

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// doubtDelimiter returns a warning if the rows share a separator that the table does not
// split them at, or splits them in the middle of.
func (s Sample) doubtDelimiter(t table, hints Hints) error {
	switch {
	case hints.Delimiter == string(None), len(t.rows) < 2:
		return nil
	case t.width == 1 && (hints.NoHeader || t.rows[0].width() == 1):
		return s.doubtOneColumn(t, hints)
	case hints.Delimiter != "":
		return nil
	}
	for _, run := range s.candidates() {
		isControl := control.MatchString(run)
		surrounds := !hints.NoHeader && strings.Contains(run, t.delimiter()) && strings.Trim(run, usualDelimiters) != ""
		if run == t.delimiter() || !isUnusual(run) && !surrounds {
			continue
		}
		if tr := s.try(run, hints); tr.separates(hints) && (isControl || tr.width > 2 && (surrounds || !t.rivals(tr))) {
			return tr.suggestion()
		}
	}
	return nil
}

func (s Sample) doubtOneColumn(t table, hints Hints) error {
	if t.classBelow(-1, 0) != infer.Text {
		return nil
	}
	for _, run := range slices.Concat(s.candidates(), strings.Split(usualDelimiters+" ", "")) {
		tr := s.try(run, hints)
		switch isUsual := len(run) == 1 && strings.Contains(usualDelimiters, run); {
		case tr.separates(hints):
			return tr.suggestion()
		case isUsual && tr.first > 0 && tr.namesValues(tr.first):
			return errs.Errorf("it is read as one column; if the lines above its table are titles, add %s", headerOn(s.Line+int64(tr.rows[tr.first].linesAbove)))
		case isUsual && !hints.NoHeader && t.allHold(run):
			return errs.Errorf("it is read as one column, as each line is in quotes with its %q; remove the outer quotes, or add %s", run, errs.Delimiter.With("none"))
		}
	}
	if widths := t.alignedWidths(); widths != "" {
		return errs.Errorf("it is read as one column, but spaces line its values up; if they are fields, %s",
			errs.Setting{Flag: fmt.Sprintf("add --widths %s --pad-rows", widths), Field: "read it with source.Fixed"})
	}
	return nil
}

func (tr trial) suggestion() error {
	return errs.Errorf("its lines all have %q; if that is what separates their fields, add %s", tr.delimiter(), tr.setting())
}

// separates tells a delimiter from the space in a name or before a unit, and from the
// signs in values where no header has them too.
func (tr trial) separates(hints Hints) bool {
	switch {
	case !tr.even(), tr.first > 0, tr.rows[0].filled < 2:
		return false
	case tr.Delimiter == ' ':
		return tr.ragged(0) == 0 && tr.rows[0].filled == tr.width && (tr.width > 2 || classOf(tr.rows[len(tr.rows)-1].fields[1]) != infer.Text)
	}
	return !hints.NoHeader || bytes.Contains(signedValue.ReplaceAll(tr.rows[0].raw, nil), []byte(tr.delimiter()))
}

// signedValue matches the signs that are part of a URL, a time of day, an address or a path.
var signedValue = regexp.MustCompile(`.*://.*|\b\d\d?(:\d\d){1,2}\b|[@/\\]`)

// allHold reports whether every row has the text in it, and equally often.
func (t table) allHold(text string) bool {
	count := func(r sampleRow) int { return bytes.Count(r.raw, []byte(text)) }
	return count(t.rows[0]) > 0 && !slices.ContainsFunc(t.rows, func(r sampleRow) bool { return count(r) != count(t.rows[0]) })
}

// alignedWidths lists the widths of the columns that gaps through all rows mark off, if
// some row has several spaces together and none is in quotes.
func (t table) alignedWidths() string {
	const longest = 4 << 10
	var used []bool
	spaced := false
	for _, r := range t.rows {
		if len(r.raw) > longest || bytes.HasPrefix(r.raw, []byte{'"'}) {
			return ""
		}
		spaced = spaced || bytes.Contains(bytes.TrimSpace(r.raw), []byte("  "))
		for i, c := range bytes.Runes(r.raw) {
			if i == len(used) {
				used = append(used, false)
			}
			used[i] = used[i] || c != ' '
		}
	}
	var widths []string
	start := 0
	for i := slices.Index(used, true) + 1; i < len(used); i++ {
		if used[i] && !used[i-1] {
			widths, start = append(widths, strconv.Itoa(i-start)), i
		}
	}
	if !spaced || len(widths) == 0 {
		return ""
	}
	return strings.Join(append(widths, strconv.Itoa(len(used)-start)), ",")
}

// missingValue matches what is commonly written for want of a number.
var missingValue = regexp.MustCompile(`(?i)^\s*(#?n/?a|null|none|nil|nan|unknown|missing|\\N|[-?.]+)\s*$`)

// doubtUnits returns a warning if the row below the header has words, and only where all
// later rows have numbers or dates.
func (s Sample) doubtUnits(t table, header int, nulls row.Nulls) error {
	units := header + 1
	if units+2 >= len(t.rows) || t.width < 2 || t.rows[units].width() != t.width {
		return nil
	}
	if _, unlike := t.contrast(units); unlike == 0 || unlike < t.rows[units].filled || !t.allWords(units) {
		return nil
	}
	isUnit := func(f row.Field) bool { return !nulls.Has(f, row.Decimal) && !missingValue.Match(f.Text) }
	if !slices.ContainsFunc(t.rows[units].fields, isUnit) {
		return nil
	}
	for i := units + 1; i < len(t.rows); i++ {
		if t.allWords(i) {
			return nil
		}
	}
	var names []string
	for _, field := range t.rows[header].fields {
		names = append(names, string(field.Text))
	}
	advice := both(both(headerOn(s.Line+int64(t.rows[units+1].linesAbove)), errs.NoHeader), errs.Columns.With(string(AppendStrings(nil, names))))
	return errs.Errorf("line %d has only words, but is read as a record; if it gives units, add %s", s.Line+int64(t.rows[units].linesAbove), advice)
}
