package expr

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"

	"github.com/tranche/tranche/internal/record/row"
)

// check has the library check the types, and returns the result's kind.
func (s *source) check(kinds map[string]row.Kind) (row.Kind, error) {
	if column := columnOf(s.root); column != "" {
		return kinds[column], nil
	}
	zeros, zoned := map[string]any{}, len(s.resolver.used) == 0 || ast.Find(s.root, namesZone) != nil
	for name := range s.resolver.used {
		zeros[variable(name)], zoned = zeroOf(kinds[name]), zoned || kinds[name] == row.Instant
	}
	typed, err := expr.Compile(s.text, expr.Env(zeros), expr.Patch(s.resolver), expr.Patch(standIns{s}), expr.Optimize(false))
	if err != nil {
		return "", fmt.Errorf("%w; text becomes a number with int(x) or float(x), and a number text with string(x)", withoutSnippet(err))
	}
	kind := resultKind(typed.Node())
	if kind == row.Timestamp && zoned {
		return row.Instant, nil
	}
	return kind, nil
}

func namesZone(node ast.Node) bool {
	n, ok := node.(*ast.BuiltinNode)
	return ok && (n.Name == "timezone" || n.Name == "date" && len(n.Arguments) == 3)
}

// standIns replaces what only this package allows by something of the same type.
type standIns struct{ *source }

func (s standIns) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.MemberNode:
		if !n.Method {
			s.resolver.asJSON(&n.Node)
		}
	case *ast.SliceNode:
		if slices.ContainsFunc(s.measured[n.Location().From], func(column string) bool { return s.resolver.kinds[column] == row.JSON }) {
			s.resolver.reachesIn = true
			n.Node = &ast.BuiltinNode{Name: "fromJSON", Arguments: []ast.Node{n.Node}}
		}
	case *ast.BinaryNode:
		if n.Operator == "%" && (resultKind(n.Left) == row.Decimal || resultKind(n.Right) == row.Decimal) {
			n.Operator = "*"
		}
	}
}

func zeroOf(kind row.Kind) any {
	switch kind {
	case row.Integer:
		return 0
	case row.Decimal, row.Float:
		return 0.0
	case row.Boolean:
		return false
	case row.Date, row.Timestamp, row.Instant:
		return time.Time{}
	default:
		return ""
	}
}

// resultKind also knows a mixture of integers and decimals, as in price ?? 0,
// which has no type in the library.
func resultKind(node ast.Node) row.Kind {
	kind := kindOf(node.Type())
	var parts []ast.Node
	switch n := node.(type) {
	case *ast.ConditionalNode:
		parts = []ast.Node{n.Exp1, n.Exp2}
	case *ast.VariableDeclaratorNode:
		parts = []ast.Node{n.Expr}
	case *ast.UnaryNode:
		parts = []ast.Node{n.Node}
	case *ast.BinaryNode:
		parts = []ast.Node{n.Left, n.Right}
	case *ast.BuiltinNode:
		if slices.Contains([]string{"min", "max", "abs"}, n.Name) {
			parts = n.Arguments
		}
	}
	decimals := 0
	for _, part := range parts {
		if of := resultKind(part); of == row.Decimal {
			decimals++
		} else if of != row.Integer {
			return kind
		}
	}
	if decimals > 0 && (kind == row.Other || kind == row.Integer) {
		return row.Decimal
	}
	return kind
}

func kindOf(t reflect.Type) row.Kind {
	switch t.Kind() {
	case reflect.Int:
		return row.Integer
	case reflect.Float64:
		return row.Decimal
	case reflect.Bool:
		return row.Boolean
	case reflect.String:
		return row.Text
	case reflect.Slice, reflect.Map:
		return row.JSON
	default:
		if t == reflect.TypeFor[time.Time]() {
			return row.Timestamp
		}
		return row.Other
	}
}
