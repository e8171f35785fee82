package parse

import (
	"fmt"
	"strings"
)

// Style is how one column writes its values. With the zero value, only those
// that can be read in one way are accepted.
type Style struct {
	Order DateOrder   `json:"order,omitempty"`
	Mark  DecimalMark `json:"mark,omitempty"`
	// Layout is a date format with % directives, which is tried first.
	Layout string `json:"layout,omitempty"`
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

// Revision is the oldest that a worker may have to follow the style; see jobctx.Revision.
func (s Style) Revision() int {
	if s.Zone != "" || s.Currency != "" || isEpoch(s.Layout) || strings.Contains(s.Layout, "%y") {
		return 2
	}
	return 1
}
