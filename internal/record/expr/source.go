package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/tranche/tranche/internal/record/row"
)

// A source is an expression that has been parsed. The library parses it anew for each
// compilation, so what is known of a node is kept by its offset in the text.
type source struct {
	text     string
	root     ast.Node
	resolver *columnResolver
	bindings bindings
	// numbers are the literals that a float64 would round.
	numbers map[int]any
	// styles say how each call of float, int and date reads text.
	styles map[int]textStyle
	// paths have the text of each member, and measured the columns that each len and slice may be given.
	paths    map[int]string
	measured map[int][]string
}

func parseSource(text string, kinds map[string]row.Kind) (*source, error) {
	s := &source{bindings: bindings{}, resolver: &columnResolver{declared: declarations{}, used: map[string]bool{}, implied: map[ast.Node]bool{}, kinds: kinds}}
	if err := s.findNumbers(text); err != nil {
		return nil, withoutSnippet(err)
	}
	tree, err := parser.Parse(s.text)
	if err != nil {
		return nil, withoutSnippet(err)
	}
	ast.Walk(&tree.Node, s.resolver.declared)
	ast.Walk(&tree.Node, s.resolver)
	ast.Walk(&tree.Node, s.bindings)
	s.root = tree.Node
	if unknown, ok := ast.Find(s.root, callsColumn).(*ast.CallNode); ok {
		return nil, fmt.Errorf("there is no function %s", columnOf(unknown.Callee))
	}
	return s, nil
}

func callsColumn(node ast.Node) bool {
	n, ok := node.(*ast.CallNode)
	return ok && columnOf(n.Callee) != ""
}

func (s *source) variables() []string { return slices.Sorted(maps.Keys(s.resolver.used)) }

// findJSON sets paths, and measured unless len and slices are to see JSON as text.
func (s *source) findJSON(asText bool) {
	s.paths, s.measured = map[int]string{}, map[int][]string{}
	ast.Find(s.root, func(node ast.Node) bool {
		if n, ok := node.(*ast.MemberNode); ok && !n.Method && s.readsJSON(n) {
			s.paths[n.Location().From] = strings.ReplaceAll(n.String(), columnPrefix, "")
		} else if operand := measuredBy(node); operand != nil && !asText {
			s.measured[node.Location().From] = s.textColumns(reach(*operand, s.bindings.choices))
		}
		return false
	})
}

// measuredBy returns the operand of len or of a slice, which take both lists and text.
func measuredBy(node ast.Node) *ast.Node {
	switch n := node.(type) {
	case *ast.SliceNode:
		return &n.Node
	case *ast.BuiltinNode:
		if isBuiltin(n, "len") {
			return &n.Arguments[0]
		}
	}
	return nil
}

var decimalLiteral = regexp.MustCompile(`^[\d.]+([eE][-+]?\d+)?$`)

// findNumbers sets the text, in which a zero of the same length stands for each of numbers.
func (s *source) findNumbers(text string) error {
	tokens, err := lexer.Lex(file.NewSource(text))
	if err != nil {
		return err
	}
	runes := []rune(text)
	s.numbers = map[int]any{}
	for _, token := range tokens {
		digits := strings.ReplaceAll(token.Value, "_", "")
		if _, err := strconv.Atoi(digits); token.Kind != lexer.Number || err == nil || !decimalLiteral.MatchString(digits) {
			continue
		}
		value, err := literalNumber(digits)
		if err != nil {
			return err
		}
		if !is[float64](value) {
			s.numbers[token.From] = value
			copy(runes[token.From:], []rune("0."+strings.Repeat("0", token.To-token.From-2)))
		}
	}
	s.text = string(runes)
	return nil
}
