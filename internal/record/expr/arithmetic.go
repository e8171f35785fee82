package expr

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/expr-lang/expr/vm/runtime"
)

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
	case is[endless](a) && is[time.Duration](b) && (operator == '+' || operator == '-'):
		return a, nil
	case x == nil || y == nil:
		return operators[operator].library(approximate(a), approximate(b)), nil
	case operator == '/' && y.Sign() == 0:
		return nil, errZeroDivisor
	}
	return numberOf(operators[operator].exact(x, x, y))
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

// remainder has the sign of the dividend, as in SQL.
func remainder(v ...any) (any, error) {
	if a, ok := v[0].(int); ok {
		if b, ok := v[1].(int); ok && b != 0 {
			return a % b, nil
		}
	}
	x, y := ratOf(v[0]), ratOf(v[1])
	switch {
	case x == nil || y == nil:
		return nil, fmt.Errorf("%v %% %v needs two finite numbers", v[0], v[1])
	case y.Sign() == 0:
		return nil, errZeroDivisor
	}
	times := new(big.Rat).SetInt(roundRat("int", new(big.Rat).Quo(x, y)))
	return numberOf(x.Sub(x, y.Mul(y, times)))
}

// power is exact for a whole exponent. Only a fraction may fall back on floats when
// that takes too many digits, as with the daily interest of many years.
func power(v ...any) (any, error) {
	x, y := ratOf(v[0]), ratOf(v[1])
	if x != nil && y != nil && y.IsInt() {
		if y.Sign() < 0 && x.Sign() == 0 {
			return nil, errZeroDivisor
		} else if y.Sign() < 0 {
			x.Inv(x)
		}
		exponent := new(big.Int).Abs(y.Num())
		bits := new(big.Int).Mul(exponent, big.NewInt(int64(bitLength(x)-1)))
		if bits.Cmp(big.NewInt(maxBits)) <= 0 {
			result, err := numberOf(x.SetFrac(new(big.Int).Exp(x.Num(), exponent, nil), new(big.Int).Exp(x.Denom(), exponent, nil)))
			if err == nil || x.IsInt() {
				return result, err
			}
		} else if x.IsInt() {
			return nil, errTooLong
		}
	}
	result := runtime.Exponent(approximate(v[0]), approximate(v[1]))
	if x != nil && y != nil && (math.IsInf(result, 0) || math.IsNaN(result)) {
		return nil, fmt.Errorf("%v ** %v is not a finite number", v[0], v[1])
	}
	return result, nil
}

func absolute(v ...any) (any, error) {
	if runtime.Less(comparands(v[0], 0)) {
		return calculate('*', -1, v[0])
	}
	return v[0], nil
}

func rounding(name string) function {
	return func(v ...any) (any, error) { return round(name, v[0]) }
}

func round(name string, value any) (any, error) {
	if short, ok := value.(float64); ok && math.Abs(short) < floatLimit {
		return callBuiltin(name, short)
	}
	x := ratOf(value)
	switch {
	case x == nil && is[float64](value):
		return nil, fmt.Errorf("%s(%v) is not a number", name, value)
	case x == nil:
		return callBuiltin(name, value)
	}
	return numberOf(x.SetInt(roundRat(name, x)))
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
