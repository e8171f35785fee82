package expr

import (
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// bindings has the node that each use of a let's name, or of #, gets its value from.
type bindings map[ast.Node]ast.Node

// Visit sees inner scopes first, so theirs stand.
func (b bindings) Visit(node *ast.Node) {
	bind := func(scope, value ast.Node, isUse func(ast.Node) bool) {
		ast.Find(scope, func(use ast.Node) bool {
			if b[use] == nil && isUse(use) {
				b[use] = value
			}
			return false
		})
	}
	switch n := (*node).(type) {
	case *ast.VariableDeclaratorNode:
		bind(n.Expr, n.Value, func(use ast.Node) bool {
			name, ok := use.(*ast.IdentifierNode)
			return ok && name.Value == n.Name
		})
	case *ast.BuiltinNode:
		if len(n.Arguments) > 1 && is[*ast.PredicateNode](n.Arguments[1]) {
			bind(n.Arguments[1], n.Arguments[0], func(use ast.Node) bool { return is[*ast.PointerNode](use) })
		}
	}
}

// choices returns the nodes of which one is a node's value, unchanged.
func (b bindings) choices(node ast.Node) []ast.Node {
	switch n := node.(type) {
	case *ast.ConditionalNode:
		return []ast.Node{n.Exp1, n.Exp2}
	case *ast.BinaryNode:
		if n.Operator == "??" {
			return []ast.Node{n.Left, n.Right}
		}
	case *ast.VariableDeclaratorNode:
		return []ast.Node{n.Expr}
	case *ast.SequenceNode:
		return []ast.Node{lastOf(n.Nodes)}
	case *ast.ChainNode:
		return []ast.Node{n.Node}
	case *ast.PredicateNode:
		return []ast.Node{n.Node}
	}
	if value := b[node]; value != nil {
		return []ast.Node{value}
	}
	return nil
}

var (
	// textlessFunctions give a number, a time or a truth.
	textlessFunctions = strings.Fields(`float int date duration len indexOf lastIndexOf hasPrefix hasSuffix type
		all any none one count sum findIndex findLastIndex min max mean median abs floor ceil round`)
	// mergingFunctions may give the text of any argument. The others give only their first one's.
	mergingFunctions = strings.Fields("map reduce concat")
)

// parts returns the nodes whose text may be in a node's value.
func (b bindings) parts(node ast.Node) []ast.Node {
	switch n := node.(type) {
	case *ast.BinaryNode:
		if n.Operator == "+" {
			return []ast.Node{n.Left, n.Right}
		}
	case *ast.SliceNode:
		return []ast.Node{n.Node}
	case *ast.MemberNode:
		return []ast.Node{n.Node}
	case *ast.ArrayNode:
		return n.Nodes
	case *ast.MapNode:
		return n.Pairs
	case *ast.PairNode:
		return []ast.Node{n.Value}
	case *ast.BuiltinNode:
		switch {
		case slices.Contains(mergingFunctions, n.Name):
			return n.Arguments
		case n.Name == "replace" && len(n.Arguments) > 2:
			return []ast.Node{n.Arguments[0], n.Arguments[2]}
		case len(n.Arguments) > 0 && !slices.Contains(textlessFunctions, n.Name):
			return n.Arguments[:1]
		}
	}
	return b.choices(node)
}

// reach returns a node, and all that next leads to from it.
func reach(from ast.Node, next func(ast.Node) []ast.Node) []ast.Node {
	nodes := []ast.Node{from}
	for i := 0; i < len(nodes); i++ {
		for _, node := range next(nodes[i]) {
			if !slices.Contains(nodes, node) {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

// textColumns returns the columns among nodes that hold text.
func (s *source) textColumns(nodes []ast.Node) (columns []string) {
	for _, node := range nodes {
		if s.resolver.holdsText(node) {
			columns = append(columns, columnOf(node))
		}
	}
	return columns
}

// A flow says where the text of a value comes from.
type flow struct {
	// columns are those whose text is in it, other than by way of JSON or with a new point.
	columns []string
	// pointed says that the expression writes a decimal point. respelled says that, or that
	// the separators may in some other way not be the input's.
	pointed, respelled bool
}

func (s *source) flowTo(value ast.Node) (f flow) {
	f.columns = s.textColumns(reach(value, func(node ast.Node) []ast.Node {
		pointed := s.makesPoint(node)
		isForeign := pointed || s.readsJSON(node)
		f.pointed, f.respelled = f.pointed || pointed, f.respelled || isForeign || respells(node)
		if isForeign {
			return nil
		}
		return s.bindings.parts(node)
	}))
	return f
}

func (s *source) readsJSON(node ast.Node) bool {
	if n, ok := node.(*ast.MemberNode); ok {
		makesList := func(part ast.Node) bool { return is[*ast.ArrayNode](part) || isBuiltin(part, "split", "splitAfter") }
		return is[*ast.StringNode](n.Property) || !slices.ContainsFunc(reach(n.Node, s.bindings.parts), makesList)
	}
	return isBuiltin(node, "fromJSON")
}

func (s *source) makesPoint(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.StringNode:
		return doubtfulPoint.MatchString(n.Value)
	case *ast.BinaryNode:
		return n.Operator == "+" && (textOf(n.Left) == "." || textOf(n.Right) == ".")
	case *ast.BuiltinNode:
		switch arguments := n.Arguments; n.Name {
		case "string", "toJSON":
			return len(arguments) > 0 && len(s.textColumns(reach(arguments[0], s.bindings.parts))) == 0
		case "join":
			return textOf(lastOf(arguments)) == "."
		case "replace":
			return len(arguments) > 2 && textOf(arguments[1]) == "," && textOf(arguments[2]) == "."
		}
	}
	return false
}

var (
	doubtfulPoint   = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
	doubtfulLiteral = regexp.MustCompile(`^-?[1-9]\d{0,2},\d{3}$|^\d\d?[./-]\d\d?[./-]\d{4}`)
)

// respells reports whether a node writes separators, or takes a comma for no decimal mark.
func respells(node ast.Node) bool {
	separates := func(n ast.Node) bool { return strings.ContainsAny(textOf(n), ".,/") }
	switch n := node.(type) {
	case *ast.StringNode:
		return doubtfulLiteral.MatchString(n.Value)
	case *ast.BinaryNode:
		return n.Operator == "+" && (separates(n.Left) || separates(n.Right))
	case *ast.CallNode: // a method, such as Format
		return true
	case *ast.BuiltinNode:
		switch arguments := n.Arguments; n.Name {
		case "string", "toJSON": // of what may be a number as well as a text
			return len(arguments) > 0 && ast.Find(arguments[0], func(n ast.Node) bool { return is[*ast.ConditionalNode](n) || is[*ast.BinaryNode](n) }) != nil
		case "join":
			return separates(lastOf(arguments))
		case "split", "replace":
			return len(arguments) > 1 && textOf(arguments[1]) == "," || len(arguments) > 2 && separates(arguments[2])
		}
	}
	return false
}

func isBuiltin(node ast.Node, names ...string) bool {
	n, ok := node.(*ast.BuiltinNode)
	return ok && len(n.Arguments) > 0 && slices.Contains(names, n.Name)
}
