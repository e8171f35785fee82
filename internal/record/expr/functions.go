package expr

import (
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/tranche/tranche/internal/record/row"
)

type function = func(arguments ...any) (any, error)

// A replacer has this package's functions called in place of the library's, in
// which 19.99 * 100 is less than 1999, integers wrap around, and JSON has only floats.
type replacer struct {
	source *source
	kinds  map[string]row.Kind
	zone   zone
	// functions are by the operator or built-in that they replace, or by a name of their own.
	functions map[string]function
	err       error
}

// The prefix keeps a replacement apart from the library's function.
const replacedPrefix = "exact "

func newReplacer(s *source, kinds map[string]row.Kind, z zone) *replacer {
	f := map[string]function{
		"abs": absolute, "float": toNumber, "int": toInteger, "floor": rounding("floor"), "ceil": rounding("ceil"), "round": rounding("round"),
		"**": power, "^": power, "%": remainder, "log2": approximately("log2"), "type": approximately("type"),
		"sum": sum, "mean": mean, "median": median, "min": extreme(runtime.Less), "max": extreme(runtime.More),
		"sort": z.sort, "sortBy": z.sortPairs, "in": z.isIn,
		"fromJSON": fromJSON, "member": member, "unpack": unpack,
		"string": z.toText, "date": z.toTime, "now": z.now, "instant": func(v ...any) (any, error) { return z.instant(v[0]), nil },
		"constant": func(v ...any) (any, error) { return v[0], nil },
	}
	for operator := range operators {
		f[string(operator)] = func(v ...any) (any, error) {
			a, b := z.alike(v[0], v[1])
			return calculate(operator, a, b)
		}
	}
	for operator, compare := range map[string]func(a, b any) bool{
		"<": runtime.Less, "<=": runtime.LessOrEqual, ">": runtime.More, ">=": runtime.MoreOrEqual,
		"==": runtime.Equal, "!=": func(a, b any) bool { return !runtime.Equal(a, b) },
	} {
		f[operator] = func(v ...any) (any, error) { return compare(z.comparands(v[0], v[1])), nil }
	}
	return &replacer{source: s, kinds: kinds, zone: z, functions: f}
}

func (r *replacer) options() []expr.Option {
	options := []expr.Option{expr.Patch(r)}
	for name, f := range r.functions {
		options = append(options, expr.Function(replacedPrefix+name, f))
	}
	return options
}

func (r *replacer) Visit(node *ast.Node) {
	if operand, columns := measuredBy(*node), r.source.measured[(*node).Location().From]; operand != nil && columns != nil {
		*operand = call("unpack", &ast.IdentifierNode{Value: envVariable}, constant(columns), *operand)
	}
	switch n := (*node).(type) {
	case *ast.FloatNode:
		if value, isLong := r.source.numbers[n.Location().From]; isLong {
			ast.Patch(node, constant(value))
		}
	case *ast.UnaryNode:
		switch n.Operator {
		case "-":
			ast.Patch(node, call("*", &ast.IntegerNode{Value: -1}, n.Node))
		case "+":
			ast.Patch(node, n.Node)
		}
	case *ast.BinaryNode:
		if r.functions[n.Operator] != nil && !is[*ast.NilNode](n.Right) && !r.libraryIsExact(n) {
			ast.Patch(node, call(n.Operator, n.Left, n.Right))
		}
	case *ast.MemberNode:
		if !n.Method {
			ast.Patch(node, r.member(r.source.paths[n.Location().From], n.Node, n.Property))
		}
	case *ast.CallNode:
		r.visitMethod(n)
	case *ast.BuiltinNode:
		if r.source.resolver.implied[n] {
			ast.Patch(node, r.member("", n.Arguments[0]))
		} else if r.functions[n.Name] != nil {
			ast.Patch(node, r.replacement(n))
		}
	}
}

// libraryIsExact spares the commonest conditions a call, which costs more than they do.
func (r *replacer) libraryIsExact(n *ast.BinaryNode) bool {
	if divisor, ok := n.Right.(*ast.IntegerNode); ok && n.Operator == "%" {
		return divisor.Value != 0 && r.alwaysIs(row.Integer, n.Left)
	}
	both := func(kind row.Kind) bool { return r.alwaysIs(kind, n.Left) && r.alwaysIs(kind, n.Right) }
	return slices.Contains(comparisons, n.Operator) && (both(row.Integer) || both(row.Text))
}

// alwaysIs reports whether a node that has been visited can only be of that kind, or NULL.
func (r *replacer) alwaysIs(kind row.Kind, node ast.Node) bool {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return kind == row.Integer
	case *ast.StringNode:
		return kind == row.Text
	case *ast.BinaryNode:
		return kind == row.Integer && n.Operator == "%"
	case *ast.ConditionalNode:
		return r.alwaysIs(kind, n.Exp1) && r.alwaysIs(kind, n.Exp2)
	case *ast.IdentifierNode:
		columnKind, isColumn := r.kinds[columnOf(n)]
		return n.Value == unsetVariable || isColumn && columnKind == kind
	}
	return false
}

// member makes one call of a whole path.
func (r *replacer) member(text string, from ast.Node, keys ...ast.Node) ast.Node {
	if start, isCall := from.(*ast.CallNode); isCall && calls(start, "member") {
		from, keys = start.Arguments[2], slices.Concat(start.Arguments[3:], keys)
	}
	p := path{text: text, inJSON: r.kinds[columnOf(from)] == row.JSON}
	return call("member", append([]ast.Node{&ast.IdentifierNode{Value: envVariable}, constant(p), from}, keys...)...)
}

// instantMethods are those of a time that depend on which moment it is.
var instantMethods = []string{"In", "UTC", "Unix", "UnixMilli", "UnixMicro", "UnixNano", "Before", "After", "Equal", "Compare", "Sub"}

func (r *replacer) visitMethod(n *ast.CallNode) {
	if method, ok := n.Callee.(*ast.MemberNode); ok && r.zone.style.Zone != "" && slices.Contains(instantMethods, textOf(method.Property)) {
		method.Node = call("instant", method.Node)
		for i, argument := range n.Arguments {
			n.Arguments[i] = call("instant", argument)
		}
	}
}

func (r *replacer) replacement(n *ast.BuiltinNode) ast.Node {
	arguments := n.Arguments
	switch n.Name {
	case "date":
		if len(arguments) == 1 && is[*ast.StringNode](arguments[0]) {
			at, err := r.zone.literal(textOf(arguments[0]))
			if err != nil {
				r.err = err
			}
			return constant(at)
		}
		fallthrough
	case "float", "int":
		arguments = append([]ast.Node{constant(r.source.styles[n.Location().From])}, arguments...)
	case "string":
		arguments = append(arguments, constant(r.kinds[columnOf(arguments[0])]))
	case "sum":
		if len(arguments) == 2 {
			arguments = []ast.Node{&ast.BuiltinNode{Name: "map", Arguments: arguments}}
		}
	case "sortBy":
		if key, ok := arguments[1].(*ast.PredicateNode); ok {
			key.Node = &ast.ArrayNode{Nodes: []ast.Node{key.Node, &ast.PointerNode{}}}
			arguments = append([]ast.Node{&ast.BuiltinNode{Name: "map", Arguments: arguments[:2]}}, arguments[2:]...)
		}
	}
	return call(n.Name, arguments...)
}

func call(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: replacedPrefix + name}, Arguments: arguments}
}

func calls(n *ast.CallNode, name string) bool {
	callee, ok := n.Callee.(*ast.IdentifierNode)
	return ok && callee.Value == replacedPrefix+name
}

// constant hides the value's type from the library's checks.
func constant(value any) ast.Node { return call("constant", &ast.ConstantNode{Value: value}) }

func callBuiltin(name string, arguments ...any) (any, error) {
	f := builtin.Builtins[builtin.Index[name]]
	if f.Fast != nil {
		return f.Fast(arguments[0]), nil
	}
	return f.Func(arguments...)
}

func approximately(name string) function {
	return func(v ...any) (any, error) { return callBuiltin(name, approximate(v[0])) }
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}
