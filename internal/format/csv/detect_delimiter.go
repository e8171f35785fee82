package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// A trial is a sample as one delimiter reads it, with how badly that fits.
type trial struct {
	table
	// misfits counts the rows without the delimiter below the first that has it,
	// and the fields with quotes out of place.
	misfits int
	// first is the first row that has the delimiter, or -1.
	first int
}

func (tr trial) compare(other trial) int {
	return cmp.Or(cmp.Compare(tr.misfits, other.misfits), cmp.Compare(tr.first, other.first), cmp.Compare(tr.ragged(tr.first), other.ragged(other.first)))
}

func (s Sample) try(delimiter string, hints Hints) trial {
	t := hints.read(s, delimiter, false)
	if len(t.rows) > 0 && t.isPadded(t.rows[len(t.rows)/2]) {
		t = hints.read(s, delimiter, true)
	}
	tr := trial{table: t, first: slices.IndexFunc(t.rows, func(r sampleRow) bool { return r.width() > 1 })}
	for _, r := range t.rows[max(tr.first, 0):] {
		if r.width() <= 1 || r.cutsQuotes() {
			tr.misfits++
		}
	}
	return tr
}

// cutsQuotes finds the halves of a quoted field that was cut at a delimiter which is
// not the file's. A quote after a digit that closes nothing means inches.
func (r sampleRow) cutsQuotes() bool {
	opened := false
	for _, f := range r.fields {
		if f.Form != row.Unquoted || bytes.Count(f.Text, []byte{'"'})%2 == 0 {
			continue
		}
		before, isLast := bytes.CutSuffix(f.Text, []byte{'"'})
		if inches := len(bytes.TrimRight(before, "0123456789")) < len(before); isLast && (opened || !inches) {
			return true
		}
		opened = !isLast
	}
	return false
}

// explains reports whether the trial makes whole rows of the other's supposed title and header.
func (tr trial) explains(other trial) bool {
	return tr.first == 0 && other.first > 0 && other.first < len(tr.rows) && tr.ragged(0)*2 < len(tr.rows) &&
		!slices.ContainsFunc(tr.rows[:other.first+1], func(r sampleRow) bool { return r.width() != tr.width })
}

func (s Sample) bestTable(hints Hints) (table, error) {
	if hints.Delimiter != "" {
		return s.try(hints.Delimiter, hints).table, nil
	}
	t, err := s.usualTable(hints)
	if unusual, found := s.unusualTable(hints, t); found && !hints.Legacy {
		return unusual, nil
	}
	return t, err
}

// usualDelimiters are in the order of how rare they are in text.
const usualDelimiters = "\t;|,"

func (s Sample) usualTable(hints Hints) (table, error) {
	var trials []trial
	for delimiter := range strings.SplitSeq(usualDelimiters, "") {
		if !bytes.Contains(s.Text, []byte(delimiter)) {
			continue
		}
		if tr := s.try(delimiter, hints); tr.first == 0 || tr.first > 0 && tr.first <= maxTitles && tr.width > 1 {
			trials = append(trials, tr)
		}
	}
	// A delimiter that only the first row has is the last resort.
	if slices.ContainsFunc(trials, func(tr trial) bool { return tr.width > 1 }) {
		trials = slices.DeleteFunc(trials, func(tr trial) bool { return tr.width <= 1 && tr.misfits*2 > len(tr.rows) })
	}
	if len(trials) == 0 {
		return s.try(string(None), hints).table, nil
	}
	slices.SortStableFunc(trials, trial.compare)
	if i := slices.IndexFunc(trials, func(tr trial) bool { return tr.explains(trials[0]) }); i >= 0 {
		return trials[i].table, nil
	}
	if len(trials) == 1 || trials[0].compare(trials[1]) < 0 {
		return trials[0].table, nil
	}
	switch rarer, commoner := trials[0], trials[1]; {
	case rarer.width > commoner.width, rarer.Delimiter == '\t' && commoner.width < 2*rarer.width:
		return rarer.table, nil
	case commoner.width >= 2*rarer.width:
		return commoner.table, nil
	default:
		return table{}, errs.Errorf("the delimiter may be %s or %s; say which with %s or %s", rarer.Dialect, commoner.Dialect, rarer.setting(), commoner.setting())
	}
}
