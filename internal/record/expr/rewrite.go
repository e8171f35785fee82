package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/tranche/tranche/internal/record/row"
)

// The prefix keeps a column called date or count apart from the function.
const columnPrefix = "column "

func variable(name string) string { return columnPrefix + name }

// columnOf returns the column that a resolved node stands for, if any.
func columnOf(node ast.Node) string {
	if id, ok := node.(*ast.IdentifierNode); ok && strings.HasPrefix(id.Value, columnPrefix) {
		return id.Value[len(columnPrefix):]
	}
	return ""
}

// declarations collects the names of "let".
type declarations map[string]bool

func (d declarations) Visit(node *ast.Node) {
	if let, ok := (*node).(*ast.VariableDeclaratorNode); ok {
		d[let.Name] = true
	}
}

// columnResolver turns columns, whether written as name or $env["Some Name"], into
// variables. It also lets a date be compared with a text like "2026-01-31".
type columnResolver struct {
	declared declarations
	used     map[string]bool
	kinds    map[string]row.Kind
}

func (r *columnResolver) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "null" {
			ast.Patch(node, &ast.NilNode{})
		} else if n.Value != "$env" && !r.declared[n.Value] {
			r.use(node, n.Value)
		}
	case *ast.MemberNode:
		env, _ := n.Node.(*ast.IdentifierNode)
		if name, ok := n.Property.(*ast.StringNode); ok && env != nil && env.Value == "$env" {
			r.use(node, name.Value)
		}
	case *ast.BinaryNode:
		if slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, n.Operator) {
			r.asDate(n.Left, &n.Right)
			r.asDate(n.Right, &n.Left)
		} else if list, ok := n.Right.(*ast.ArrayNode); ok && n.Operator == "in" {
			for i := range list.Nodes {
				r.asDate(n.Left, &list.Nodes[i])
			}
		}
	case *ast.BuiltinNode:
		if n.Name == "string" && len(n.Arguments) == 1 && r.kinds[columnOf(n.Arguments[0])] == row.Date {
			format := &ast.MemberNode{Node: n.Arguments[0], Property: &ast.StringNode{Value: "Format"}, Method: true}
			ast.Patch(node, &ast.CallNode{Callee: format, Arguments: []ast.Node{&ast.StringNode{Value: time.DateOnly}}})
		}
	}
}

func (r *columnResolver) use(node *ast.Node, name string) {
	r.used[name] = true
	ast.Patch(node, &ast.IdentifierNode{Value: variable(name)})
}

func (r *columnResolver) asDate(column ast.Node, text *ast.Node) {
	kind := r.kinds[columnOf(column)]
	if _, isText := (*text).(*ast.StringNode); isText && kind.IsTime() {
		ast.Patch(text, &ast.BuiltinNode{Name: "date", Arguments: []ast.Node{*text}})
	}
}

// nullGuard gives NULL much the meaning that it has in SQL, where the library
// would fail: a calculation with it is NULL, and a comparison with it is false.
// It maps each node to the columns that make it NULL.
type nullGuard map[ast.Node][]string

func (g nullGuard) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if columnOf(n) != "" {
			g[n] = []string{n.Value}
		}
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			g.orFalse(&n.Node, n.Node)
		} else {
			g.orNull(node, n.Node)
		}
	case *ast.BinaryNode:
		g.visitBinary(node, n)
	case *ast.ConditionalNode:
		g.orFalse(&n.Cond, n.Cond)
	case *ast.BuiltinNode:
		g.orNull(node, n.Arguments...)
	case *ast.SliceNode:
		g.orNull(node, n.Node, n.From, n.To)
	case *ast.MemberNode:
		if !n.Method && !n.Optional {
			g.orNull(node, n.Node, n.Property)
		}
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok && !method.Optional {
			g.orNull(node, append([]ast.Node{method.Node}, n.Arguments...)...)
		}
	}
}

func (g nullGuard) visitBinary(node *ast.Node, n *ast.BinaryNode) {
	switch n.Operator {
	case "+", "-", "*", "/", "%", "**", "^":
		g.orNull(node, n.Left, n.Right)
	case "<", "<=", ">", ">=", "contains", "startsWith", "endsWith", "matches":
		g.orFalse(node, n.Left, n.Right)
	case "and", "&&", "or", "||":
		g.orFalse(&n.Left, n.Left)
		g.orFalse(&n.Right, n.Right)
	}
}

func (g nullGuard) orNull(node *ast.Node, operands ...ast.Node) {
	// A variable that is never set is a nil whose type the library cannot assume.
	columns := g.guard(node, &ast.IdentifierNode{Value: "unset"}, operands)
	g[*node] = columns
}

func (g nullGuard) orFalse(node *ast.Node, operands ...ast.Node) {
	g.guard(node, &ast.BoolNode{Value: false}, operands)
}

func (g nullGuard) guard(node *ast.Node, fallback ast.Node, operands []ast.Node) (columns []string) {
	for _, operand := range operands {
		columns = append(columns, g[operand]...)
	}
	slices.Sort(columns)
	columns = slices.Compact(columns)
	for _, column := range columns {
		isNull := &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: column}, Right: &ast.NilNode{}}
		ast.Patch(node, &ast.ConditionalNode{Cond: isNull, Exp1: fallback, Exp2: *node})
	}
	return columns
}
