package csv

import (
	"regexp"
	"slices"
	"strings"
)

// maxCandidates bounds the unusual delimiters that are tried.
const maxCandidates = 8

var (
	// signs matches a run of the characters that delimiters are made of: all but those
	// of words and numbers, brackets, quotes, line ends, and bytes that are not text.
	signs = regexp.MustCompile(`[^\pL\pM\pN\pZ\p{Ps}\p{Pe}\p{Pi}\p{Pf}"'._\-\r\n\x00\x1a\x{fffd}]+`)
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
	return tr.first >= 0 && tr.width > 1 && tr.rows[tr.first].width() == tr.width && tr.ragged(tr.first)*4 <= len(tr.rows)-tr.first
}

// isUnusual reports whether a run of signs can be little else than a delimiter: a control
// character, or signs that read the same backwards, such as ~|~ and ::.
func isUnusual(run string) bool {
	backwards := []byte(run)
	slices.Reverse(backwards)
	// What starts and ends with a comma, semicolon or tab is fields, as in ,?,
	return control.MatchString(run) || len(run) > 1 && run == string(backwards) && !strings.ContainsAny(run[:1], ",;\t")
}

// unusualTable finds such a delimiter, given what the usual ones make of the sample.
func (s Sample) unusualTable(hints Hints, usual table) (table, bool) {
	for _, run := range s.candidates() {
		if !isUnusual(run) {
			continue
		}
		if tr := s.try(run, hints); tr.beats(usual, hints) {
			return tr.table, true
		}
	}
	return table{}, false
}

// beats reports whether an unusual delimiter is the file's.
func (tr trial) beats(usual table, hints Hints) bool {
	run := tr.delimiter()
	usualStart := slices.IndexFunc(usual.rows, func(r sampleRow) bool { return r.width() == usual.width })
	encloses := !strings.ContainsAny(run[:1], usualDelimiters) && strings.ContainsAny(run, usualDelimiters)
	switch {
	case usual.width > 1 && tr.first > usualStart, usual.rivals(tr):
		return false
	case control.MatchString(run), encloses:
		return tr.even() || tr.first == 0 && tr.width > 1
	}
	// Any other run may be part of a value, as in fe80::1, or enclose one, as in a||b.
	// Only a header that has it too shows otherwise.
	return !hints.NoHeader && tr.even() && tr.first == 0
}

// rivals reports whether the table's delimiter fits nearly all rows, and is more than a
// part of the trial's.
func (t table) rivals(tr trial) bool {
	return t.width > 1 && t.ragged(0)*4 <= len(t.rows) && t.width-1 != (tr.width-1)*strings.Count(tr.delimiter(), t.delimiter())
}
