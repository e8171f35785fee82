package expr

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A textStyle is how to read the numbers and dates in a text. What is only inferred
// settles just those that the given style leaves open.
type textStyle struct{ given, inferred parse.Style }

// read tries the styles in turn. An assumed point settles nothing.
func read[T any](s textStyle, in func(parse.Style) (T, error)) (T, error) {
	value, err := in(s.given)
	if s.inferred.Mark == parse.AssumedPoint {
		s.inferred.Mark = ""
	}
	if err != nil && s.inferred != s.given {
		return in(s.inferred)
	}
	return value, err
}

// findStyles sets the style of each call that reads text, and returns the result's.
func (s *source) findStyles(input textStyle) (result textStyle) {
	s.styles = map[int]textStyle{}
	isLocal := func(node ast.Node) bool {
		return is[*ast.PointerNode](node) || is[*ast.IdentifierNode](node) && columnOf(node) == ""
	}
	ast.Find(s.root, func(node ast.Node) bool {
		if n, ok := node.(*ast.BuiltinNode); ok && len(n.Arguments) > 0 && (n.Name == "float" || n.Name == "int" || n.Name == "date") {
			origin := n.Arguments[0]
			if ast.Find(origin, isLocal) != nil {
				origin = s.root
			}
			s.styles[n.Location().From] = input.of(origin)
		}
		return false
	})
	return input.of(s.root)
}

// of returns the style of the text that a node gives. What the input shows of its own
// text says nothing of one that the expression has spelled anew.
func (s textStyle) of(node ast.Node) textStyle {
	if ast.Find(node, respells) == nil {
		return s
	}
	if s.given.Mark == parse.Comma && ast.Find(node, makesPoint) != nil {
		s.given.Mark = ""
		return textStyle{s.given, s.given}
	}
	s.inferred = s.given
	s.inferred.Mark = cmp.Or(s.given.Mark, parse.AssumedPoint)
	return s
}

var doubtfulLiteral = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$|^\d\d?[./-]\d\d?[./-]\d{4}`)

// respells reports whether a node writes separators, or takes a comma for no decimal mark.
func respells(node ast.Node) bool {
	separates := func(n ast.Node) bool { return strings.ContainsAny(textOf(n), ".,/") }
	switch n := node.(type) {
	case *ast.StringNode:
		return doubtfulLiteral.MatchString(n.Value)
	case *ast.BinaryNode:
		return n.Operator == "+" && (separates(n.Left) || separates(n.Right))
	case *ast.MemberNode:
		return n.Method
	case *ast.BuiltinNode:
		switch arguments := n.Arguments; n.Name {
		case "string", "toJSON":
			return true
		case "join":
			return separates(lastOf(arguments))
		case "split", "replace":
			return len(arguments) > 1 && textOf(arguments[1]) == "," || len(arguments) > 2 && separates(arguments[2])
		}
	}
	return false
}

func makesPoint(node ast.Node) bool {
	n, ok := node.(*ast.BuiltinNode)
	return ok && n.Name == "replace" && len(n.Arguments) > 2 && textOf(n.Arguments[1]) == "," && textOf(n.Arguments[2]) == "."
}

// styled splits the arguments of a function that gets its style first.
func styled(arguments []any) (style textStyle, value any) {
	style, _ = arguments[0].(textStyle)
	return style, arguments[1]
}

func toNumber(v ...any) (any, error) {
	style, value := styled(v)
	switch value := value.(type) {
	case int, long:
		return value, nil
	case int64:
		return int(value), nil
	case string:
		plain, err := read(style, func(s parse.Style) ([]byte, error) {
			if style.inferred.Mark == parse.AssumedPoint { // as in a column of decimals
				s.Mark = parse.AssumedPoint
			}
			return s.Append(nil, row.Decimal, row.Field{Text: []byte(value)})
		})
		if err != nil {
			return nil, err
		}
		return exactNumber(string(plain))
	}
	return callBuiltin("float", value)
}

func toInteger(v ...any) (any, error) {
	style, value := styled(v)
	text, isText := value.(string)
	if !isText {
		return round("int", value)
	}
	plain, err := read(style, func(s parse.Style) ([]byte, error) { return s.AppendInteger(nil, []byte(text)) })
	if err != nil {
		return nil, err
	}
	return literalNumber(string(plain))
}

// toText gets, after the value, the kind of the column that it is, if it is one.
func toText(v ...any) (any, error) {
	switch value := v[0].(type) {
	case float64:
		return formatNumber(value), nil
	case time.Time:
		if v[1] == row.Date {
			return string(row.AppendTime(nil, row.Date, value)), nil
		}
		return string(appendTime(nil, value)), nil
	}
	return callBuiltin("string", v[0])
}
