package expr

import (
	"fmt"
	"slices"
	"strings"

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
// variables. It also lets a date be compared with a text like "2026-01-31", and a
// column of JSON stand for its list or object.
type columnResolver struct {
	declared declarations
	used     map[string]bool
	kinds    map[string]row.Kind
	// reachesIn says that a column is read as JSON without a call of fromJSON.
	reachesIn bool
	// implied are the calls of fromJSON that it has added.
	implied map[ast.Node]bool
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
		} else if !n.Method && r.holdsText(n.Node) {
			r.reachesIn = true
		}
	case *ast.BinaryNode:
		if slices.Contains(comparisons, n.Operator) {
			r.asDate(n.Left, &n.Right)
			r.asDate(n.Right, &n.Left)
		} else if list, ok := n.Right.(*ast.ArrayNode); ok && n.Operator == "in" {
			for i := range list.Nodes {
				r.asDate(n.Left, &list.Nodes[i])
			}
		} else if n.Operator == "in" {
			r.asJSON(&n.Right)
		}
	case *ast.BuiltinNode:
		if len(n.Arguments) > 0 && slices.Contains(collectionFunctions, n.Name) || len(n.Arguments) == 1 && slices.Contains(aggregateFunctions, n.Name) {
			r.asJSON(&n.Arguments[0])
		}
		for i := 0; n.Name == "concat" && i < len(n.Arguments); i++ {
			r.asJSON(&n.Arguments[i])
		}
	}
}

func (r *columnResolver) use(node *ast.Node, name string) {
	r.used[name] = true
	ast.Patch(node, &ast.IdentifierNode{Value: variable(name)})
}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">="}

// These take a list or an object, and no text. The aggregates take numbers too.
var (
	collectionFunctions = strings.Fields(`all any none one filter map find findIndex findLast findLastIndex count sum groupBy sortBy reduce
		join first last get take keys values toPairs fromPairs reverse uniq flatten sort`)
	aggregateFunctions = []string{"min", "max", "mean", "median"}
)

func (r *columnResolver) holdsText(node ast.Node) bool {
	column := columnOf(node)
	return column != "" && is[string](zeroOf(r.kinds[column]))
}

func (r *columnResolver) asJSON(node *ast.Node) {
	if r.holdsText(*node) {
		r.reachesIn = true
		ast.Patch(node, &ast.BuiltinNode{Name: "fromJSON", Arguments: []ast.Node{*node}})
		r.implied[*node] = true
	}
}

// textOf returns the value of a literal text, or else the empty one.
func textOf(node ast.Node) string {
	if literal, ok := node.(*ast.StringNode); ok {
		return literal.Value
	}
	return ""
}

func (r *columnResolver) asDate(column ast.Node, text *ast.Node) {
	kind := r.kinds[columnOf(column)]
	if _, isText := (*text).(*ast.StringNode); isText && kind.IsTime() {
		ast.Patch(text, &ast.BuiltinNode{Name: "date", Arguments: []ast.Node{*text}})
	}
}

// Reference returns what an expression must call a column.
func Reference(column string) string {
	if s, err := parseSource(column, nil); err == nil && columnOf(s.root) == column {
		return column
	}
	return fmt.Sprintf("$env[%q]", column)
}
