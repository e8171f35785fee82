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
)

// maxCandidates bounds the unusual delimiters that are tried.
const maxCandidates = 8

var (
	// signs matches a run of the characters that delimiters are made of. It leaves out
	// those of numbers, dates and prose, NUL, line ends, and DOS's end of file.
	signs = regexp.MustCompile(`[|~^:;,@#*!$&=<>\x01-\x09\x0e-\x19\x1c-\x1f§¦¬¶·•þ‖│]+`)
	// control matches a delimiter that text never holds.
	control = regexp.MustCompile(`^[\x01-\x08\x0e-\x1f]+$`)
)

// candidates returns the runs of signs in the sample's first lines.
func (s Sample) candidates() (runs []string) {
	const longest = 4 << 10
	for _, r := range s.read(Dialect{Delimiter: None, NoQuotes: true}).rows {
		for _, run := range signs.FindAll(r.raw[:min(len(r.raw), longest)], maxCandidates) {
			if len(run) <= maxDelimiter && !slices.Contains(runs, string(run)) {
				runs = append(runs, string(run))
			}
		}
		if len(runs) >= maxCandidates || r.linesAbove >= maxTitles {
			break
		}
	}
	return runs
}

// even reports whether nearly all rows have one width, from the first that has the delimiter.
func (tr trial) even() bool {
	return tr.first >= 0 && tr.width > 1 && tr.rows[tr.first].width() == tr.width && tr.ragged*4 <= len(tr.rows)-tr.first
}

// unusualTable finds a delimiter that can be little else: a control character, or
// signs that read the same backwards, such as ~|~ and ::. It is given what the usual
// delimiters make of the sample.
func (s Sample) unusualTable(hints Hints, usual table) (table, bool) {
	for _, run := range s.candidates() {
		backwards := []byte(run)
		slices.Reverse(backwards)
		isControl := control.MatchString(run)
		// Repeated commas, semicolons and tabs are empty fields.
		if !isControl && (len(run) == 1 || run != string(backwards) || strings.Trim(run, ",;\t") == "") {
			continue
		}
		tr := s.try(run, hints)
		if !tr.even() || usual.width > 1 && tr.first > slices.IndexFunc(usual.rows, func(r sampleRow) bool { return r.width() == usual.width }) {
			continue
		}
		rivalled := usual.width > 1 && usual.misfits(0) == 0 && !strings.Contains(run, usual.delimiter())
		// A repeated sign may be part of a value, as in fe80::1, or enclose an empty one.
		mixed := strings.Trim(run, run[:1]) != "" && strings.ContainsAny(run, usualDelimiters)
		if isControl || !rivalled && (mixed || tr.first == 0 && (!hints.NoHeader || tr.width > 2)) {
			return tr.table, true
		}
	}
	return table{}, false
}

// doubtDelimiter returns a warning if the rows share a separator that the table
// does not split them at, or splits them in the middle of.
func (s Sample) doubtDelimiter(t table, hints Hints) string {
	single := t.width == 1 && (hints.NoHeader || t.rows[0].width() == 1)
	if hints.Delimiter == string(None) || hints.Delimiter != "" && !single || len(t.rows) < 2 || single && t.classBelow(-1, 0) != infer.Text {
		return ""
	}
	for _, run := range append(s.candidates(), " ") {
		if run == t.delimiter() || !single && !strings.Contains(run, t.delimiter()) {
			continue
		}
		switch tr := s.try(run, hints); {
		case !single && tr.even() && tr.first == 0 && tr.width > 2 && strings.Trim(run, ",;\t") != "",
			single && tr.even() && tr.first == 0 && tr.separates(hints):
			return fmt.Sprintf("its lines all have %q; if that is what separates their fields, add %s", run, tr.setting())
		case single && tr.first > 0 && strings.Contains(usualDelimiters, run) && tr.namesValues(tr.first):
			return fmt.Sprintf("it is read as one column; if the lines above its table are titles, add %s", headerOn(s.Line+int64(tr.rows[tr.first].linesAbove)))
		case single && len(run) == 1 && strings.Contains(usualDelimiters, run) && !hints.NoHeader && t.allHold(run):
			return fmt.Sprintf("it is read as one column, as each line is in quotes with its %q; remove the outer quotes, or add %s", run, errs.Delimiter.With("none"))
		}
	}
	if widths := t.alignedWidths(); single && widths != "" {
		return fmt.Sprintf("it is read as one column, but spaces line its values up; if they are fields, add --widths %s %s", widths, errs.PadRows)
	}
	return ""
}

// separates tells a delimiter from the space in a name or before a unit, and from the signs in addresses
// where no header has them too.
func (tr trial) separates(hints Hints) bool {
	switch {
	case tr.Delimiter == ' ':
		last := tr.rows[len(tr.rows)-1].fields
		return tr.ragged == 0 && !slices.ContainsFunc(tr.rows[0].fields, isEmpty) && (tr.width > 2 || classOf(last[1]) != infer.Text)
	case hints.NoHeader:
		return tr.delimiter() != "@" && !bytes.Contains(tr.rows[0].raw, []byte("://"))
	}
	return true
}

// allHold reports whether every row's first field has the text in it, and equally often.
func (t table) allHold(text string) bool {
	count := func(r sampleRow) int { return bytes.Count(r.raw, []byte(text)) }
	return count(t.rows[0]) > 0 && !slices.ContainsFunc(t.rows, func(r sampleRow) bool { return count(r) != count(t.rows[0]) })
}

// alignedWidths lists the widths of the columns that gaps through all rows mark off, if
// some row has several spaces together.
func (t table) alignedWidths() string {
	const longest = 4 << 10
	var used []bool
	spaced := false
	for _, r := range t.rows {
		if len(r.raw) > longest {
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
