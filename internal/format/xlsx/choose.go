package xlsx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
)

// choose returns the named sheet, or else the one that an earlier launch chose, or the only
// one that is visible and has values.
func (w *workbook) choose(named, earlier string) (sheet, error) {
	if s, found := w.sheetNamed(named); found {
		return s, nil
	} else if named != "" {
		return s, errs.Errorf("it has no sheet %q; give %s one of %s", named, errs.Sheet, list(w.sheets))
	}
	if s, found := w.sheetNamed(earlier); found {
		return s, nil
	}
	if len(w.sheets) == 1 {
		return w.sheets[0], nil
	}
	var filled []sheet
	seen := map[string]bool{}
	for _, s := range w.sheets {
		if s.hidden || seen[partKey(s.part)] {
			continue
		}
		seen[partKey(s.part)] = true
		if err := w.scan(s, nil).rows(func(*sheetRow) error { return errEnough }); errors.Is(err, errEnough) {
			filled = append(filled, s)
		} else if err != nil {
			return s, err
		}
		if len(filled) > 1 {
			return s, errs.Errorf("several of its sheets have values; choose one of %s, as with %s", list(w.sheets), errs.Sheet.With(filled[0].name))
		}
	}
	if len(filled) == 0 {
		return sheet{}, errs.Errorf("%w; %s may name any of %s", format.ErrNoHeader, errs.Sheet, list(w.sheets))
	}
	return filled[0], nil
}

// errEnough ends a scan early, and is no failure.
var errEnough = errors.New("enough has been seen")

// sheetNamed ignores case, as a spreadsheet does.
func (w *workbook) sheetNamed(name string) (sheet, bool) {
	at := slices.IndexFunc(w.sheets, func(s sheet) bool { return strings.EqualFold(s.name, name) })
	if at < 0 || name == "" {
		return sheet{}, false
	}
	return w.sheets[at], true
}

func list(sheets []sheet) string {
	const most = 30
	var names []string
	for _, s := range sheets[:min(len(sheets), most)] {
		if names = append(names, fmt.Sprintf("%.100q", s.name)); s.hidden {
			names[len(names)-1] += " (hidden)"
		}
	}
	if len(sheets) > most {
		names = append(names, fmt.Sprintf("and %d more", len(sheets)-most))
	}
	return strings.Join(names, ", ")
}
