package expr

import (
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/expr-lang/expr/vm/runtime"
)

// A number is an int, a float64 that stands for its shortest decimal form,
// or a *big.Rat where neither would be exact. So the usual ones are cheap, and
// suit the library's own functions.

const (
	// floatDigits is how many decimal digits a float64 always keeps.
	floatDigits = 15
	floatLimit  = 1e15
)

// exactNumber reads what strconv.ParseFloat does, with every digit.
func exactNumber(text string) (any, error) {
	value, err := strconv.ParseFloat(text, 64)
	if err == nil && (len(text) <= floatDigits && math.Abs(value) < floatLimit || value == 0) {
		return value, nil
	}
	if err == nil {
		if exact, ok := new(big.Rat).SetString(text); ok {
			return exact, nil
		}
	}
	return value, err
}

// ratOf returns nil for anything but a finite number.
func ratOf(value any) (exact *big.Rat) {
	switch value := value.(type) {
	case int:
		exact = big.NewRat(int64(value), 1)
	case float64:
		exact, _ = new(big.Rat).SetString(strconv.FormatFloat(value, 'e', -1, 64))
	case *big.Rat:
		exact = value
	}
	return exact
}

// approximate turns a *big.Rat, which the library does not know, into a float64.
func approximate(value any) any {
	if exact, ok := value.(*big.Rat); ok {
		value, _ = exact.Float64()
	}
	return value
}

// scaled returns a number of few digits as whole units and the power of ten that
// they are divided by.
func scaled(value any) (units, scale float64, ok bool) {
	switch value := value.(type) {
	case int:
		return float64(value), 1, math.Abs(float64(value)) < floatLimit
	case float64:
		for scale = 1; scale <= 1e8; scale *= 10 {
			if units = math.Round(value * scale); units/scale == value {
				return units, scale, math.Abs(units) < floatLimit
			}
		}
	}
	return 0, 0, false
}

// calculateFast spares most records the cost of a big.Rat. Whole numbers below
// floatLimit are exact in a float64, and so is all that it does with them.
func calculateFast(operator byte, a, b any) (result any, ok bool) {
	x, xScale, xOK := scaled(a)
	y, yScale, yOK := scaled(b)
	var units float64
	scale := max(xScale, yScale)
	switch operator {
	case '+':
		units = x*(scale/xScale) + y*(scale/yScale)
	case '-':
		units = x*(scale/xScale) - y*(scale/yScale)
	case '*':
		units, scale = x*y, xScale*yScale
	default:
		return nil, false
	}
	if !xOK || !yOK || math.Abs(units) >= floatLimit {
		return nil, false
	}
	if is[int](a) && is[int](b) {
		return int(units), true
	}
	return units / scale, true
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

var errZeroDivisor = errors.New("division by zero")

// operators has each arithmetic operator for rationals, and as the library has it.
var operators = map[byte]struct {
	exact   func(result, x, y *big.Rat) *big.Rat
	library func(a, b any) any
}{
	'+': {(*big.Rat).Add, runtime.Add},
	'-': {(*big.Rat).Sub, runtime.Subtract},
	'*': {(*big.Rat).Mul, runtime.Multiply},
	'/': {(*big.Rat).Quo, func(a, b any) any { return runtime.Divide(a, b) }},
}

// calculate applies an operator exactly. It leaves text and times to the library.
func calculate(operator byte, a, b any) (any, error) {
	if result, ok := calculateFast(operator, a, b); ok {
		return result, nil
	}
	x, y := ratOf(a), ratOf(b)
	switch {
	case x == nil || y == nil:
		return operators[operator].library(approximate(a), approximate(b)), nil
	case operator == '/' && y.Sign() == 0:
		return nil, errZeroDivisor
	}
	result := operators[operator].exact(new(big.Rat), x, y)
	if operator != '/' && is[int](a) && is[int](b) && result.Num().IsInt64() {
		return int(result.Num().Int64()), nil
	}
	return result, nil
}

// comparands returns values that the library orders as a and b should be.
func comparands(a, b any) (x, y any) {
	if is[*big.Rat](a) || is[*big.Rat](b) {
		if x, y := ratOf(a), ratOf(b); x != nil && y != nil {
			return x.Cmp(y), 0
		}
	}
	return approximate(a), approximate(b)
}

// roundRat rounds as the function of that name does: int, floor, ceil or round.
func roundRat(function string, x *big.Rat) *big.Int {
	quotient, rest := new(big.Int).QuoRem(x.Num(), x.Denom(), new(big.Int))
	sign := rest.Sign()
	if function == "floor" && sign < 0 || function == "ceil" && sign > 0 ||
		function == "round" && rest.Lsh(rest, 1).CmpAbs(x.Denom()) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

// formatNumber writes a float64 or a *big.Rat without an exponent.
func formatNumber(value any) string {
	if exact, ok := value.(*big.Rat); ok {
		if places, finite := exact.FloatPrec(); finite {
			return exact.FloatString(places)
		}
		const fewestPlaces = 6
		if magnitude, _ := exact.Float64(); math.Abs(magnitude) >= floatLimit/math.Pow10(fewestPlaces) {
			return exact.FloatString(fewestPlaces)
		}
	}
	// What is not exact, such as 1 / 3 or 1.1 ** 2, has noise past these digits.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(runtime.ToFloat64(approximate(value)), 'e', floatDigits-1, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
