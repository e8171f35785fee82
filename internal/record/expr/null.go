package expr

import (
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
)

// A nullGuard gives NULL much the meaning that it has in SQL, where the library
// would fail: a calculation with it is NULL, and a comparison with it is false.
type nullGuard struct {
	// columns has, for a node, those that make it NULL. They are tested before any
	// operand is evaluated, so that none can fail.
	columns map[ast.Node][]string
	// temporaries counts the operands that are held in a variable, to be tested.
	temporaries int
}

func newNullGuard() *nullGuard { return &nullGuard{columns: map[ast.Node][]string{}} }

var conditionFunctions = []string{"all", "any", "none", "one", "filter", "count", "find", "findIndex", "findLast", "findLastIndex"}

func (g *nullGuard) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if columnOf(n) != "" {
			g.columns[n] = []string{n.Value}
		}
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			asCondition(&n.Node)
		} else {
			g.orNull(node, &n.Node)
		}
	case *ast.BinaryNode:
		g.visitBinary(node, n)
	case *ast.ConditionalNode:
		asCondition(&n.Cond)
	case *ast.BuiltinNode:
		if test, ok := lastOf(n.Arguments).(*ast.PredicateNode); ok && slices.Contains(conditionFunctions, n.Name) {
			asCondition(&test.Node)
		}
		g.orNull(node, placesOf(n.Arguments)...)
	case *ast.SliceNode:
		g.orNull(node, &n.Node, &n.From, &n.To)
	case *ast.MemberNode:
		if !n.Method && !n.Optional { // member itself passes NULL on
			g.columns[n] = slices.Concat(g.columns[n.Node], g.columns[n.Property])
		}
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok && !method.Optional {
			g.orNull(node, append([]*ast.Node{&method.Node}, placesOf(n.Arguments)...)...)
		}
	}
}

func (g *nullGuard) visitBinary(node *ast.Node, n *ast.BinaryNode) {
	switch n.Operator {
	case "+", "-", "*", "/", "%", "**", "^":
		g.orNull(node, &n.Left, &n.Right)
	case "<", "<=", ">", ">=", "contains", "startsWith", "endsWith", "matches":
		g.guard(node, &ast.BoolNode{Value: false}, &n.Left, &n.Right)
	case "and", "&&", "or", "||":
		asCondition(&n.Left)
		asCondition(&n.Right)
	}
}

func asCondition(node *ast.Node) {
	ast.Patch(node, &ast.BinaryNode{Operator: "??", Left: *node, Right: &ast.BoolNode{Value: false}})
}

// unsetVariable is never set, and so is a nil whose type the library cannot assume.
const unsetVariable = "the null"

func (g *nullGuard) orNull(node *ast.Node, operands ...*ast.Node) {
	columns := g.guard(node, &ast.IdentifierNode{Value: unsetVariable}, operands...)
	g.columns[*node] = columns
}

func (g *nullGuard) guard(node *ast.Node, fallback ast.Node, operands ...*ast.Node) (columns []string) {
	unlessNull := func(name string) ast.Node {
		isNull := &ast.BinaryNode{Operator: "==", Left: &ast.IdentifierNode{Value: name}, Right: &ast.NilNode{}}
		return &ast.ConditionalNode{Cond: isNull, Exp1: fallback, Exp2: *node}
	}
	for _, operand := range slices.Backward(operands) {
		if columns = append(columns, g.columns[*operand]...); needsTest(*operand) {
			g.temporaries++
			name, value := "operand "+strconv.Itoa(g.temporaries), *operand
			*operand = &ast.IdentifierNode{Value: name}
			ast.Patch(node, &ast.VariableDeclaratorNode{Name: name, Value: value, Expr: unlessNull(name)})
		}
	}
	slices.Sort(columns)
	columns = slices.Compact(columns)
	for _, column := range columns {
		ast.Patch(node, unlessNull(column))
	}
	return columns
}

// needsTest reports whether an operand may be NULL though no column is, as a missing member is.
func needsTest(operand ast.Node) bool {
	switch operand.(type) {
	case nil, *ast.NilNode, *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.ArrayNode, *ast.MapNode, *ast.PredicateNode:
		return false
	}
	return columnOf(operand) == ""
}

func placesOf(nodes []ast.Node) (places []*ast.Node) {
	for i := range nodes {
		places = append(places, &nodes[i])
	}
	return places
}

func lastOf(nodes []ast.Node) ast.Node {
	if len(nodes) == 0 {
		return nil
	}
	return nodes[len(nodes)-1]
}
