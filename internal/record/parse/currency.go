package parse

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// CutCurrency takes the currency out of an amount like -$7.25, (5 €) or US$ 3. That
// is known, which may be empty, or else any of Unicode's signs. If there is none
// beside the digits, it returns the text as it is.
func CutCurrency(text []byte, known string) (number []byte, currency string) {
	start, end := findCurrency(text, known)
	if start < 0 {
		return text, ""
	}
	if hasDigit(text[:start]) == hasDigit(text[end:]) {
		return text, ""
	}
	// Spaces may lie between the currency, the sign and the digits.
	number = slices.Concat(text[:start], text[end:])
	first, last := bytes.IndexAny(number, allDigits), bytes.LastIndexAny(number, allDigits)+1
	return slices.Concat(withoutSpaces(number[:first]), number[first:last], withoutSpaces(number[last:])), string(text[start:end])
}

func withoutSpaces(text []byte) []byte { return bytes.Join(bytes.Fields(text), nil) }

func findCurrency(text []byte, known string) (start, end int) {
	if start = bytes.Index(text, []byte(known)); known != "" && start >= 0 {
		end = start + len(known)
	} else if start = bytes.IndexFunc(text, isCurrencySign); start >= 0 {
		_, size := utf8.DecodeRune(text[start:])
		end = start + size
	} else {
		return -1, -1
	}
	if country := countryBeforeSign.Find(text[:start]); country != nil && !hasDigit(text[:start]) && text[start] == '$' {
		start -= len(country)
	}
	return start, end
}

// countryBeforeSign says whose dollar it is. A lone K, M, B or T may as well say thousands or more.
var countryBeforeSign = regexp.MustCompile(`([A-Z]{2,3}|[ACRSN])$`)

// isCurrencySign leaves out the signs of cents and the like, which are not the column's unit.
func isCurrencySign(r rune) bool {
	return unicode.Is(unicode.Sc, r) && !strings.ContainsRune("¢￠₥₰", r)
}

const allDigits = "0123456789"

func hasDigit(text []byte) bool { return bytes.ContainsAny(text, allDigits) }

// parseAmount reads a number that has a currency, and reports whether text is one.
func (s Style) parseAmount(text []byte) (n Number, isAmount bool, err error) {
	number, currency := CutCurrency(text, s.Currency)
	if currency == "" {
		return n, false, nil
	}
	switch n, isAmount, err = s.Mark.parse(number, text); {
	case !isAmount, currency == s.Currency:
	case s.Currency == "":
		err = Invalidf(text, "has a currency, unlike the column's first values; if all are in that one, add %s", errs.Currency.With(currency))
	default:
		err = Invalid(text, "is not in "+s.Currency+", as the column's amounts are")
	}
	return n, isAmount, err
}

// money writes an amount as a database with that locale reads it.
func (s Style) money(text []byte, locale row.MoneyLocale) ([]byte, error) {
	s.Currency = cmp.Or(s.Currency, locale.Symbol)
	n, err := s.parseNumber(text, "an amount")
	if err != nil {
		return nil, err
	}
	whole, fraction, _ := bytes.Cut(n.AppendTo(nil), []byte{'.'})
	switch {
	case len(bytes.Trim(fraction, "0")) == 0:
		return whole, nil
	case locale.Whole:
		return nil, Invalid(text, "has a fraction, which the database's currency (lc_monetary) has not")
	}
	return bytes.Join([][]byte{whole, fraction}, []byte(locale.Mark)), nil
}
