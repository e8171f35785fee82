package expr

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A number is an int, a float64 that stands for its shortest decimal form, or a long
// where neither would be exact. So the usual ones are cheap, and suit the library's
// own functions.

// A long is a number as a fraction in lowest terms, so that equal ones are ==. The
// library can move it about, but refuses to calculate with it.
type long struct{ fraction string }

func (l long) String() string { return formatNumber(l) }

// MarshalJSON writes a small fraction that never ends as the nearest float.
func (l long) MarshalJSON() ([]byte, error) {
	if text, exact := formatRat(ratOf(l)); exact {
		return []byte(text), nil
	}
	return json.Marshal(approximate(l))
}

const (
	// floatDigits is how many decimal digits a float64 always keeps.
	floatDigits = 15
	floatLimit  = 1e15

	// maxDigits bounds a number, and maxBits is as much.
	maxDigits = 10_000
	maxBits   = maxDigits * 10 / 3
)

var errTooLong = fmt.Errorf("the number has more than the limit of %d digits", maxDigits)

func bitLength(x *big.Rat) int { return max(x.Num().BitLen(), x.Denom().BitLen()) }

// numberOf returns the cheapest number that is x.
func numberOf(x *big.Rat) (any, error) {
	switch bits := bitLength(x); {
	case x.IsInt() && x.Num().IsInt64():
		return int(x.Num().Int64()), nil
	case bits > maxBits:
		return nil, errTooLong
	case x.Num().BitLen() < 64 && bits < 1000: // within a float's range
		if places, finite := x.FloatPrec(); finite {
			if short, _ := x.Float64(); math.Abs(short)*math.Pow10(places) < floatLimit {
				return short, nil
			}
		}
	}
	return long{x.RatString()}, nil
}

// exactNumber reads the canonical text of a Decimal or a Float, with every digit.
func exactNumber(text string) (any, error) {
	if len(text) > maxDigits {
		return nil, errTooLong
	}
	value, err := strconv.ParseFloat(text, 64)
	if err == nil && len(text) <= floatDigits && math.Abs(value) < floatLimit {
		return value, nil
	}
	if exact, ok := new(big.Rat).SetString(text); ok {
		return numberOf(exact)
	}
	return value, err
}

// literalNumber reads a number as JSON and expressions write it.
func literalNumber(text string) (any, error) {
	if whole, err := strconv.Atoi(text); err == nil {
		return whole, nil
	}
	plain, err := parse.Style{Mark: parse.Point}.Append(nil, row.Decimal, row.Field{Text: []byte(text)})
	if err != nil {
		return nil, err
	}
	return exactNumber(string(plain))
}

// ratOf returns a new value, or nil for anything but a finite number.
func ratOf(value any) (exact *big.Rat) {
	switch value := value.(type) {
	case int:
		exact = big.NewRat(int64(value), 1)
	case int64:
		exact = big.NewRat(value, 1)
	case float64:
		if units, scale, ok := scaled(value); ok {
			return big.NewRat(int64(units), int64(scale))
		}
		exact, _ = new(big.Rat).SetString(strconv.FormatFloat(value, 'e', -1, 64))
	case long:
		exact, _ = new(big.Rat).SetString(value.fraction)
	}
	return exact
}

// approximate turns a long into a float64.
func approximate(value any) any {
	if is[long](value) {
		value, _ = ratOf(value).Float64()
	}
	return value
}

// comparands returns values that the library orders as a and b should be.
func comparands(a, b any) (x, y any) {
	if is[long](a) || is[long](b) {
		if x, y := ratOf(a), ratOf(b); x != nil && y != nil {
			return x.Cmp(y), 0
		}
	}
	return approximate(a), approximate(b)
}

// formatRat writes x unless it never ends, and is so small that a float says more.
func formatRat(x *big.Rat) (text string, ok bool) {
	const fewestPlaces = 6
	if places, finite := x.FloatPrec(); finite {
		return x.FloatString(places), true
	}
	if magnitude, _ := x.Float64(); math.Abs(magnitude) >= floatLimit/math.Pow10(fewestPlaces) {
		return x.FloatString(fewestPlaces), true
	}
	return "", false
}

// formatNumber writes a float64 or a long without an exponent.
func formatNumber(value any) string {
	short, isShort := value.(float64)
	if !isShort {
		exact := ratOf(value)
		if text, ok := formatRat(exact); ok {
			return text
		}
		short, _ = exact.Float64()
	}
	if math.IsInf(short, 0) {
		return string(row.AppendFloat(nil, short, 64))
	}
	// What is not exact, such as 1 / 3 or 2 ** 0.5, has noise past these digits.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(short, 'e', floatDigits-1, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
