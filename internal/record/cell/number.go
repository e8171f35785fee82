package cell

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
)

// Mark is a column's decimal mark. If it is empty, 1,234 and 1.234 are refused.
type Mark string

// The marks.
const (
	Point Mark = "."
	Comma Mark = ","
	// Plain is a point that nothing in the input has confirmed. No comma is
	// accepted, since it might show that the points were not decimal after all.
	Plain Mark = "plain"
)

// maxExponent bounds the zeros that an exponent may stand for.
const maxExponent = 1000

// number is the parts of a number's text.
type number struct {
	negative bool
	// decorated is a plus, brackets or a trailing minus, which codes also have.
	decorated bool
	// whole may hold thousands separators.
	whole, fraction []byte
	separator       string
	separators      int
	exponent        int
	// exponentText includes the sign, if one is written.
	exponentText []byte
}

func parseNumber(text []byte, mark byte) (n number, ok bool) {
	text = n.cutSign(text)
	end := n.scanWhole(text, mark)
	n.whole, text = text[:end], text[end:]
	if len(text) > 0 && text[0] == mark {
		end = 1 + countDigits(text[1:])
		n.fraction, text = text[1:end], text[end:]
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return n, false
	}
	if len(text) > 1 && text[0]|0x20 == 'e' {
		var err error
		n.exponentText = text[1:]
		n.exponent, err = strconv.Atoi(string(n.exponentText))
		return n, err == nil && -maxExponent <= n.exponent && n.exponent <= maxExponent
	}
	return n, len(text) == 0
}

func (n *number) cutSign(text []byte) []byte {
	last := len(text) - 1
	switch {
	case last < 1:
	case text[0] == '-':
		n.negative, text = true, text[1:]
	case text[0] == '+':
		n.decorated, text = true, text[1:]
	case text[0] == '(' && text[last] == ')':
		n.negative, n.decorated, text = true, true, text[1:last]
	case text[last] == '-':
		n.negative, n.decorated, text = true, true, text[:last]
	default:
		text, n.negative = bytes.CutPrefix(text, []byte("\u2212"))
	}
	return text
}

var thousandsSeparators = [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"}

// scanWhole returns the length of the digits before the decimal mark.
func (n *number) scanWhole(text []byte, mark byte) int {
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
			n.separator, n.separators, end = separator, n.separators+1, end+len(separator)+3
		}
		if n.separators > 0 {
			break
		}
	}
	return end
}

// appendTo appends the exact value, with no exponent and no needless zeros in
// front. Those behind the point are kept, as they show the precision.
func (n *number) appendTo(line []byte) []byte {
	var room [40]byte
	digits := room[:0]
	for _, c := range n.whole {
		if isDigit(c) {
			digits = append(digits, c)
		}
	}
	digits = bytes.TrimLeft(append(digits, n.fraction...), "0")
	scale := len(n.fraction) - n.exponent
	if n.negative && len(digits) > 0 {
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

// isPlainInteger reports whether text is already an Integer's spelling.
func isPlainInteger(text []byte) bool {
	if len(text) > 1 && text[0] == '-' && text[1] != '0' {
		text = text[1:]
	}
	return len(text) > 0 && len(text) <= 18 && countDigits(text) == len(text) && (text[0] != '0' || len(text) == 1)
}

// PlainInteger reads text that is already an Integer's spelling, in any style.
func PlainInteger(text []byte) (value int64, ok bool) {
	if !isPlainInteger(text) {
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

// isPlainDecimal reports whether text is already a Decimal's spelling.
func isPlainDecimal(text []byte) bool {
	point := bytes.IndexByte(text, '.')
	if point < 0 {
		return isPlainInteger(text)
	}
	fraction := text[point+1:]
	return isPlainInteger(text[:point]) && len(fraction) > 0 && countDigits(fraction) == len(fraction)
}

func hasMark(text []byte) bool {
	return bytes.IndexByte(text, '.') >= 0 || bytes.IndexByte(text, ',') >= 0
}

func (m Mark) appendNumber(line []byte, kind row.Kind, text []byte) ([]byte, error) {
	switch {
	case isPlainInteger(text):
		return append(line, text...), nil
	case kind == row.Float:
		return m.appendFloat(line, text)
	case kind == row.Decimal:
		n, err := m.parse(text, "a number")
		return n.appendTo(line), err
	}
	whole, err := Style{Mark: m}.AppendWhole(line, text)
	if err != nil {
		return nil, err
	}
	if _, err := strconv.ParseInt(string(whole[len(line):]), 10, 64); err != nil {
		return nil, Invalid(text, "is too large for an integer")
	}
	return whole, nil
}

// AppendWhole appends an integer of any size.
func (s Style) AppendWhole(line, text []byte) ([]byte, error) {
	if text = trim(text); isPlainInteger(text) {
		return append(line, text...), nil
	}
	n, err := s.Mark.parse(text, "an integer")
	if err != nil {
		return nil, err
	}
	start := len(line)
	line = n.appendTo(line)
	whole, fraction, _ := bytes.Cut(line[start:], []byte{'.'})
	if len(bytes.TrimLeft(fraction, "0")) > 0 {
		return nil, Invalid(text, "is not an integer")
	}
	return line[:start+len(whole)], nil
}

func (m Mark) appendFloat(line, text []byte) ([]byte, error) {
	if name := nonFinite(text); name != "" {
		return append(line, name...), nil
	}
	n, err := m.parse(text, "a number")
	if err != nil {
		return nil, err
	}
	start := len(line)
	if line = n.appendTo(line); n.exponentText == nil && len(text) < 300 {
		return line, nil
	}
	value, _ := strconv.ParseFloat(string(line[start:]), 64)
	if math.IsInf(value, 0) || value == 0 && bytes.ContainsAny(line[start:], "123456789") {
		return nil, Invalid(text, "is out of range for a floating-point number")
	}
	return strconv.AppendFloat(line[:start], value, 'g', -1, 64), nil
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

const markAdvice = "say which with --decimal . or --decimal ,"

func (m Mark) parse(text []byte, wanted string) (number, error) {
	withPoint, pointFits := parseNumber(text, '.')
	if pointFits && (m == Point || m == Plain && withPoint.separator != ",") {
		return withPoint, nil
	}
	withComma, commaFits := parseNumber(text, ',')
	switch {
	case commaFits && (m == Comma || !hasMark(text) || m == "" && !pointFits):
		return withComma, nil
	case pointFits && m == "" && !commaFits:
		return withPoint, nil
	case m == "" && pointFits, m == Plain && (pointFits || commaFits):
		return number{}, Invalid(text, "may have a decimal mark or a thousands separator; "+markAdvice)
	case pointFits:
		return number{}, Invalid(text, "is not a number with a decimal comma, as the column's are; see --decimal")
	case commaFits:
		return number{}, Invalid(text, "is not a number with a decimal point, as the column's are; see --decimal")
	}
	return number{}, Invalid(text, "is not "+wanted)
}
