package parse

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
)

// DecimalMark is a column's decimal mark. If it is empty, 1,234 and 1.234 are refused.
type DecimalMark string

// The marks.
const (
	Point DecimalMark = "."
	Comma DecimalMark = ","
	// AssumedPoint is a point that nothing in the input has confirmed. No comma is
	// accepted, since it might show that the points were not decimal after all.
	AssumedPoint DecimalMark = "plain"
)

// Other returns Point for Comma, and Comma for any point.
func (m DecimalMark) Other() DecimalMark {
	if m == Comma {
		return Point
	}
	return Comma
}

// maxExponent bounds the zeros that an exponent may stand for.
const maxExponent = 1000

// A Number is the parts of a number's text.
type Number struct {
	Negative bool
	// Decorated is a plus, brackets or a trailing minus, which codes also have.
	Decorated bool
	// Whole may hold thousands separators.
	Whole, Fraction []byte
	Separator       string
	Separators      int
	Exponent        int
	// ExponentText includes the sign, if one is written.
	ExponentText []byte
}

// ScanNumber splits text that has the given decimal mark, if it has any.
func ScanNumber(text []byte, mark byte) (n Number, ok bool) {
	text = n.cutSign(text)
	end := n.scanWhole(text, mark)
	n.Whole, text = text[:end], text[end:]
	if len(text) > 0 && text[0] == mark {
		end = 1 + countDigits(text[1:])
		n.Fraction, text = text[1:end], text[end:]
	}
	if len(n.Whole)+len(n.Fraction) == 0 {
		return n, false
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		var err error
		n.ExponentText = text[1:]
		n.Exponent, err = strconv.Atoi(string(n.ExponentText))
		return n, err == nil && -maxExponent <= n.Exponent && n.Exponent <= maxExponent
	}
	return n, len(text) == 0
}

func (n *Number) cutSign(text []byte) []byte {
	last := len(text) - 1
	switch {
	case last < 1:
	case text[0] == '-':
		n.Negative, text = true, text[1:]
	case text[0] == '+':
		n.Decorated, text = true, text[1:]
	case text[0] == '(' && text[last] == ')':
		n.Negative, n.Decorated, text = true, true, text[1:last]
	case text[last] == '-':
		n.Negative, n.Decorated, text = true, true, text[:last]
	default:
		text, n.Negative = bytes.CutPrefix(text, []byte("\u2212"))
	}
	return text
}

var thousandsSeparators = [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}

// scanWhole returns the length of the digits before the decimal mark.
func (n *Number) scanWhole(text []byte, mark byte) int {
	end := countDigits(text)
	if end == 0 || end > 3 || end == len(text) || text[0] == '0' || text[end] == mark {
		return end
	}
	for _, separator := range thousandsSeparators {
		for {
			rest, found := bytes.CutPrefix(text[end:], []byte(separator))
			if !found || countDigits(rest) != 3 {
				break
			}
			n.Separator, n.Separators, end = separator, n.Separators+1, end+len(separator)+3
		}
		if n.Separators > 0 {
			break
		}
	}
	return end
}

// AppendTo appends the exact value, with no exponent and no needless zeros in
// front. Those behind the point are kept, as they show the precision.
func (n *Number) AppendTo(line []byte) []byte {
	var room [40]byte
	digits := room[:0]
	for _, c := range n.Whole {
		if isDigit(c) {
			digits = append(digits, c)
		}
	}
	digits = bytes.TrimLeft(append(digits, n.Fraction...), "0")
	scale := len(n.Fraction) - n.Exponent
	if n.Negative && len(digits) > 0 {
		line = append(line, '-')
	}
	whole := max(len(digits)-max(scale, 0), 0)
	if whole == 0 {
		line = append(line, '0')
	} else {
		line = appendZeros(append(line, digits[:whole]...), -scale)
	}
	if scale > 0 {
		line = append(appendZeros(append(line, '.'), scale-len(digits)), digits[whole:]...)
	}
	return line
}

func appendZeros(line []byte, count int) []byte {
	for range count {
		line = append(line, '0')
	}
	return line
}

// IsCanonicalInteger reports whether text is an Integer's canonical text.
func IsCanonicalInteger(text []byte) bool {
	if len(text) > 1 && text[0] == '-' && text[1] != '0' {
		text = text[1:]
	}
	return len(text) > 0 && len(text) <= 18 && countDigits(text) == len(text) && (text[0] != '0' || len(text) == 1)
}

// CanonicalInteger reads text that is canonical for an Integer, which it is in any style.
func CanonicalInteger(text []byte) (value int64, ok bool) {
	if !IsCanonicalInteger(text) {
		return 0, false
	}
	sign := int64(1)
	if text[0] == '-' {
		sign, text = -1, text[1:]
	}
	for _, digit := range text {
		value = 10*value + int64(digit-'0')
	}
	return sign * value, true
}

// isCanonicalDecimal reports whether text is a Decimal's canonical text.
func isCanonicalDecimal(text []byte) bool {
	point := bytes.IndexByte(text, '.')
	if point < 0 {
		return IsCanonicalInteger(text)
	}
	fraction := text[point+1:]
	return IsCanonicalInteger(text[:point]) && len(fraction) > 0 && countDigits(fraction) == len(fraction)
}

// HasMark reports whether text has a point or a comma.
func HasMark(text []byte) bool {
	return bytes.IndexByte(text, '.') >= 0 || bytes.IndexByte(text, ',') >= 0
}

func (s Style) appendNumber(line []byte, kind row.Kind, text []byte) ([]byte, error) {
	switch {
	case IsCanonicalInteger(text):
		return append(line, text...), nil
	case kind == row.Float:
		return s.appendFloat(line, text)
	case kind == row.Decimal && IsNonFinite(text):
		return append(line, text...), nil
	case kind == row.Decimal:
		n, err := s.parseNumber(text, "a number")
		return n.AppendTo(line), err
	}
	whole, err := s.AppendInteger(line, text)
	if err != nil {
		return nil, err
	}
	if _, err := strconv.ParseInt(string(whole[len(line):]), 10, 64); err != nil {
		return nil, Invalid(text, "is too large for an integer")
	}
	return whole, nil
}

// AppendInteger appends an integer of any size.
func (s Style) AppendInteger(line, text []byte) ([]byte, error) {
	if text = row.TrimSpace(text); IsCanonicalInteger(text) {
		return append(line, text...), nil
	}
	n, err := s.parseNumber(text, "an integer")
	if err != nil {
		return nil, err
	}
	start := len(line)
	line = n.AppendTo(line)
	whole, fraction, _ := bytes.Cut(line[start:], []byte{'.'})
	if len(bytes.TrimLeft(fraction, "0")) > 0 {
		return nil, Invalid(text, "is not an integer")
	}
	return line[:start+len(whole)], nil
}

func (s Style) appendFloat(line, text []byte) ([]byte, error) {
	if name := nonFinite(text); name != "" {
		return append(line, name...), nil
	}
	n, err := s.parseNumber(text, "a number")
	if err != nil {
		return nil, err
	}
	if n.Negative && !bytes.ContainsAny(n.Whole, "123456789") && !bytes.ContainsAny(n.Fraction, "123456789") {
		return append(line, "-0"...), nil
	}
	start := len(line)
	if line = n.AppendTo(line); n.ExponentText == nil && len(text) < 300 {
		return line, nil
	}
	value, _ := strconv.ParseFloat(string(line[start:]), 64)
	if math.IsInf(value, 0) || value == 0 && bytes.ContainsAny(line[start:], "123456789") {
		return nil, Invalid(text, "is out of range for a floating-point number")
	}
	return strconv.AppendFloat(line[:start], value, 'g', -1, 64), nil
}

// IsNonFinite reports whether text is a Decimal's canonical text for no finite number.
// Other spellings, such as nan, are more often a missing value.
func IsNonFinite(text []byte) bool {
	return string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity"
}

func nonFinite(text []byte) string {
	if len(text) < 3 || len(text) > len("-infinity") || !isLetter(text[len(text)-1]) {
		return ""
	}
	switch strings.ToLower(string(text)) {
	case "nan":
		return "NaN"
	case "inf", "+inf", "infinity", "+infinity":
		return "Infinity"
	case "-inf", "-infinity":
		return "-Infinity"
	}
	return ""
}

func (s Style) parseNumber(text []byte, wanted string) (Number, error) {
	n, isNumber, err := s.Mark.parse(text, text)
	if !isNumber {
		n, isNumber, err = s.parseAmount(text)
	}
	if !isNumber {
		return Number{}, Invalid(text, "is not "+wanted)
	}
	return n, err
}

// parse reports whether text is a number with either mark. Its errors quote value,
// of which text is a part.
func (m DecimalMark) parse(text, value []byte) (_ Number, isNumber bool, err error) {
	withPoint, pointFits := ScanNumber(text, '.')
	if pointFits && (m == Point || m == AssumedPoint && withPoint.Separator != ",") {
		return withPoint, true, nil
	}
	withComma, commaFits := ScanNumber(text, ',')
	switch {
	case commaFits && (m == Comma || !HasMark(text) || m == "" && !pointFits):
		return withComma, true, nil
	case pointFits && m == "" && !commaFits:
		return withPoint, true, nil
	case m == "" && pointFits, m == AssumedPoint && (pointFits || commaFits):
		err = Invalidf(value, "may have a decimal mark or a thousands separator; %w", MarkAdvice(text))
	case pointFits:
		err = Invalidf(value, "is not a number with a decimal comma, as the column's are; see %s", errs.Decimal)
	case commaFits:
		err = Invalidf(value, "is not a number with a decimal point, as the column's are; see %s", errs.Decimal)
	}
	return Number{}, err != nil, err
}
