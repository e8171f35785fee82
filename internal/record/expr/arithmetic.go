package expr

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

type function = func(arguments ...any) (any, error)

// exactOperations replaces the library's arithmetic, in which 19.99 * 100 is less than
// 1999 and integers wrap around. It maps operators and built-ins to their replacements.
type exactOperations map[string]function

const (
	exactPrefix     = "exact "
	approximateName = "approximate"
)

func exactArithmetic(mark parse.DecimalMark) []expr.Option {
	e := exactOperations{
		approximateName: func(v ...any) (any, error) { return approximate(v[0]), nil },
		"abs":           absolute, "float": toNumber(mark), "string": toText,
		"min": minOrMax("min", runtime.Less), "max": minOrMax("max", runtime.More),
	}
	for operator := range operators {
		e[string(operator)] = func(v ...any) (any, error) { return calculate(operator, v[0], v[1]) }
	}
	for operator, compare := range map[string]func(a, b any) bool{
		"<": runtime.Less, "<=": runtime.LessOrEqual, ">": runtime.More, ">=": runtime.MoreOrEqual,
		"==": runtime.Equal, "!=": func(a, b any) bool { return !runtime.Equal(a, b) },
	} {
		e[operator] = func(v ...any) (any, error) { return compare(comparands(v[0], v[1])), nil }
	}
	for _, name := range []string{"int", "floor", "ceil", "round"} {
		e[name] = rounding(name)
	}
	options := []expr.Option{expr.Patch(e)}
	for name, f := range e {
		options = append(options, expr.Function(exactPrefix+name, f))
	}
	return options
}

func (e exactOperations) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		if n.Operator == "-" {
			patchCall(node, "*", &ast.IntegerNode{Value: -1}, n.Node)
		}
	case *ast.BinaryNode:
		if e[n.Operator] != nil && !is[*ast.NilNode](n.Right) {
			patchCall(node, n.Operator, n.Left, n.Right)
		} else if slices.Contains([]string{"**", "^", "%", "in"}, n.Operator) {
			wrapApproximate(&n.Left)
			wrapApproximate(&n.Right)
		}
	case *ast.BuiltinNode:
		if e[n.Name] != nil {
			patchCall(node, n.Name, n.Arguments...)
			return
		}
		for i := range n.Arguments {
			wrapApproximate(&n.Arguments[i])
		}
	case *ast.ArrayNode:
		for i := range n.Nodes {
			wrapApproximate(&n.Nodes[i])
		}
	case *ast.PairNode:
		wrapApproximate(&n.Value)
	}
}

func patchCall(node *ast.Node, name string, arguments ...ast.Node) {
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: exactPrefix + name}, Arguments: arguments})
}

// wrapApproximate keeps a *big.Rat from reaching the library.
func wrapApproximate(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.PredicateNode:
		wrapApproximate(&n.Node)
	case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.ArrayNode, *ast.ConstantNode:
	default:
		patchCall(node, approximateName, n)
	}
}

func callBuiltin(name string, arguments ...any) (any, error) {
	f := builtin.Builtins[builtin.Index[name]]
	if f.Fast != nil {
		return f.Fast(arguments[0]), nil
	}
	return f.Func(arguments...)
}

func rounding(name string) function {
	return func(v ...any) (any, error) {
		if short, ok := v[0].(float64); ok && math.Abs(short) < floatLimit {
			return callBuiltin(name, short)
		}
		x := ratOf(v[0])
		switch {
		case x == nil && is[float64](v[0]):
			return nil, fmt.Errorf("%s(%v) is not a number", name, v[0])
		case x == nil:
			return callBuiltin(name, v[0])
		}
		result := roundRat(name, x)
		if result.IsInt64() {
			return int(result.Int64()), nil
		}
		return new(big.Rat).SetInt(result), nil
	}
}

func absolute(v ...any) (any, error) {
	if runtime.Less(comparands(v[0], 0)) {
		return calculate('*', -1, v[0])
	}
	return v[0], nil
}

func minOrMax(name string, better func(a, b any) bool) function {
	return func(v ...any) (any, error) {
		if !slices.ContainsFunc(v, is[*big.Rat]) {
			return callBuiltin(name, v...)
		}
		best := v[0]
		for _, value := range v[1:] {
			if better(comparands(value, best)) {
				best = value
			}
		}
		return best, nil
	}
}

func toNumber(mark parse.DecimalMark) function {
	style := parse.Style{Mark: cmp.Or(mark, parse.AssumedPoint)}
	return func(v ...any) (any, error) {
		switch value := v[0].(type) {
		case int, *big.Rat:
			return value, nil
		case string:
			plain, err := style.Append(nil, row.Decimal, row.Field{Text: []byte(value)})
			if err != nil {
				return nil, err
			}
			return exactNumber(string(plain))
		}
		return callBuiltin("float", v[0])
	}
}

func toText(v ...any) (any, error) {
	switch value := v[0].(type) {
	case float64, *big.Rat:
		return formatNumber(value), nil
	case time.Time:
		return string(row.AppendTime(nil, row.Timestamp, value)), nil
	}
	return callBuiltin("string", v[0])
}
