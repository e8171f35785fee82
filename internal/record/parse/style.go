package parse

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
)

// Style is how one column writes its values. With the zero value, only those
// that can be read in one way are accepted.
type Style struct {
	Order DateOrder   `json:"order,omitempty"`
	Mark  DecimalMark `json:"mark,omitempty"`
	// Layout is a date format with % directives, which is tried first.
	Layout string `json:"layout,omitempty"`
	// LayoutLast tries the common formats first, as they were before the Layout was added.
	LayoutLast bool `json:"layout_last,omitempty"`
	// Zone is that of times which have none. If it is empty, they are in UTC.
	Zone string `json:"zone,omitempty"`
	// Currency is the one sign that numbers may have.
	Currency string `json:"currency,omitempty"`
}

// Settings are what a user may say of values. Any may be empty.
type Settings struct{ Decimal, DateFormat, Timezone, Currency string }

// NewStyle checks the settings, and returns the style that they imply.
func NewStyle(given Settings) (Style, error) {
	style, err := parseLayout(given.DateFormat)
	style.Mark, style.Zone, style.Currency = DecimalMark(given.Decimal), given.Timezone, strings.TrimSpace(given.Currency)
	switch {
	case err != nil:
	case style.Mark != "" && style.Mark != Point && style.Mark != Comma:
		err = fmt.Errorf("the decimal mark %q is not . or ,", given.Decimal)
	case strings.ContainsAny(style.Currency, "0123456789+-()%") || style.Currency != "" && strings.Trim(style.Currency, ".,") == "":
		err = fmt.Errorf("the currency %q is not a sign or a code, such as $ or CHF", given.Currency)
	case style.Zone != "":
		_, err = locationOf(style.Zone)
	}
	if err != nil {
		return Style{}, err
	}
	return style, nil
}

// RevisionStyles is the first in which workers know all of a [Style] and a [Spec].
const RevisionStyles = 2

// Revision is the oldest that a worker may have to follow the style; see jobctx.Revision.
func (s Style) Revision() int {
	if s.Zone != "" || s.LayoutLast || s.Currency != "" || isEpoch(s.Layout) || strings.Contains(s.Layout, "%y") {
		return RevisionStyles
	}
	return 1
}

// Refine settles what the style has left open by the added settings, so that any value
// which it has accepted keeps its meaning. Its error says how those were read.
func (s *Style) Refine(added Style) error {
	switch {
	case added.Mark == Comma && s.Mark != "" && s.Mark != Comma:
		return errors.New("with a decimal point")
	case added.Mark == Point && s.Mark == Comma:
		return errors.New("with a decimal comma")
	case added.Layout != "" && added.Order != "" && s.Order != "" && s.Order != added.Order:
		return fmt.Errorf("with the %s", s.Order)
	case added.Layout != "" && added.Order == "" && misreadsISO(added.Layout):
		return errors.New("with the year first and the day last")
	}
	s.Mark, s.Currency = cmp.Or(added.Mark, s.Mark), cmp.Or(s.Currency, added.Currency)
	if added.Layout != "" {
		s.Layout, s.LayoutLast, s.Order = added.Layout, true, cmp.Or(added.Order, s.Order)
	}
	return nil
}

func misreadsISO(layout string) bool {
	return strings.Contains(layout, "%m") && strings.Index(layout, "%d") < strings.Index(layout, "%m")
}

// Without returns the settings that earlier ones lack.
func (s Style) Without(earlier Style) Style {
	if earlier.Mark != "" {
		s.Mark = ""
	}
	if earlier.Currency != "" {
		s.Currency = ""
	}
	if earlier.Layout != "" {
		s.Layout, s.Order = "", ""
	}
	return s
}

// For returns what is known of how a source's column writes its values, given what the user has said.
func (s Style) For(source row.Column) Style {
	if source.IsFreeText() {
		return s
	}
	style := Style{Mark: Point, Zone: s.Zone}
	if money := source.Structure.Find(row.Money); money != nil {
		style.Mark, style.Currency = DecimalMark(money.Locale.Mark), money.Locale.Symbol
	}
	if spec := SpecOf(source); !spec.HasDates() { // a number may stand for a date
		style.Layout, style.Order = s.Layout, s.Order
	}
	return style
}
