package infer

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

func (p *Profile) observeNumber(field row.Field, text []byte, at Position) Class {
	literal := field.Form == row.JSONLiteral
	if literal {
		p.literals++
	}
	if parse.IsCanonicalInteger(text) {
		p.checkPrecision(text, text, at)
		return Number
	}
	if p.Kind == row.Decimal && string(text) == "NaN" {
		p.notANumber.note(text, at)
	}
	class := p.observeDigits(text, text, literal, at)
	if class != Text || p.Kind == "" && p.Given.Currency == "" {
		return class
	}
	var symbol string
	if money := p.Structure.Find(row.Money); money != nil {
		symbol = money.Locale.Symbol
	}
	number, currency := parse.CutCurrency(text, cmp.Or(p.Given.Currency, symbol))
	if currency == "" || p.Given.Currency != "" && currency != p.Given.Currency {
		return Text
	}
	if class = p.observeDigits(number, text, false, at); class != Text && !p.amount.seen() {
		p.amount.note(text, at)
		p.currency = currency
	}
	return class
}

// observeDigits takes a number, and the value that has it.
func (p *Profile) observeDigits(text, value []byte, literal bool, at Position) Class {
	n, pointFits := parse.ScanNumber(text, '.')
	withComma, commaFits := parse.ScanNumber(text, ',')
	if !literal && parse.HasMark(text) {
		if p.Structure == nil { // a database's own dump has points in these, whatever the rest of the file has
			pointFits, commaFits = pointFits && p.Given.Mark != parse.Comma, commaFits && p.Given.Mark != parse.Point
		}
		p.mark.note(pointFits, commaFits, value, at)
		if pointFits && commaFits {
			if n.Separator == "," {
				p.ambiguousComma.note(value, at)
			} else {
				p.ambiguousPoint.note(value, at)
			}
			if n.Decorated && text[0] == '+' {
				return Code
			}
			return Number
		}
	}
	if !pointFits {
		if n = withComma; !commaFits {
			return Text
		}
	}
	const shownInFull = 11 // digits, beyond which a spreadsheet uses an exponent
	if n.Exponent >= shownInFull && n.Exponent <= 30 && len(n.Fraction) < n.Exponent && bytes.Contains(text, []byte("E+")) {
		p.roundedID.note(text, at)
	}
	var room [40]byte
	exact := n.AppendTo(room[:0])
	p.checkPrecision(exact, value, at)
	return p.observeParts(&n, exact, literal)
}

// checkPrecision notes a number that a float would not give back. In a column that
// is a float already, only an integer's digits are expected to last.
func (p *Profile) checkPrecision(exact, value []byte, at Position) {
	const alwaysKept = 15
	if len(exact) <= alwaysKept || p.inexact.seen() || p.Kind != "" && (p.Kind != row.Float || len(bytes.Trim(value, "-0123456789")) > 0) {
		return
	}
	var room [40]byte
	float, _ := strconv.ParseFloat(string(exact), 64) // one that is out of range differs too
	if !bytes.Equal(bytes.Trim(strconv.AppendFloat(room[:0], float, 'f', -1, 64), "0."), bytes.Trim(exact, "0.")) {
		p.inexact.note(value, at)
	}
}

func (p *Profile) observeParts(n *parse.Number, exact []byte, literal bool) Class {
	canonical := parse.Style{Mark: parse.Point}
	integer := n.Fraction == nil && n.ExponentText == nil
	switch {
	case len(n.Whole) > 1 && n.Whole[0] == '0', n.Fraction != nil && len(n.Fraction) == 0, integer && n.Decorated && n.Separators == 0:
		return Code
	case !literal && n.Fraction == nil && !integer && n.ExponentText[0] != '+' && n.ExponentText[0] != '-': // 12E45
		return Code
	case integer:
		if _, err := canonical.Append(nil, row.Integer, row.Field{Text: exact}); err != nil || n.Decorated && !n.Negative {
			return Code
		}
		if n.Separators >= 2 && (n.Separator == "." || n.Separator == " ") {
			p.addressLike++
		}
	case n.Exponent < -30 || n.Exponent > 30:
		if _, err := canonical.Append(nil, row.Float, row.Field{Text: exact}); err != nil {
			return Code
		}
		p.needsFloat = true
	default:
		p.fraction = p.fraction || bytes.IndexByte(exact, '.') >= 0 || len(exact) > 18
	}
	return Number
}
