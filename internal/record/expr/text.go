package expr

import (
	"errors"
	"time"

	"github.com/expr-lang/expr/ast"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// A textStyle is how to read the numbers and dates in a text. What is only inferred
// settles just those that the given style leaves open.
type textStyle struct {
	given, inferred parse.Style
	// advice is for a doubtful number among decimal commas, which --decimal . would spoil.
	advice error
}

// read tries the styles in turn. An assumed point settles nothing.
func read[T any](s textStyle, text []byte, in func(parse.Style) (T, error)) (T, error) {
	value, err := in(s.given)
	if s.inferred.Mark == parse.AssumedPoint {
		s.inferred.Mark = ""
	}
	if err != nil && s.inferred != s.given {
		value, err = in(s.inferred)
	}
	fits := func(mark parse.DecimalMark) bool {
		s.inferred.Mark = mark
		_, err := in(s.inferred)
		return err == nil
	}
	if err != nil && s.advice != nil && fits(parse.Point) && fits(parse.Comma) {
		err = parse.Invalidf(text, "may have a decimal mark or a thousands separator; %w", s.advice)
	}
	return value, err
}

// TextColumns are those whose text an expression reads as numbers, reads as dates, and
// gives as its result. Only they show how such text is written.
type TextColumns struct{ Numbers, Dates, Result []string }

// TextColumnsOf parses text, given the kinds of its variables.
func TextColumnsOf(text string, kinds map[string]row.Kind) (c TextColumns, err error) {
	s, err := parseSource(text, kinds)
	if err != nil {
		return c, err
	}
	for _, reader := range s.readers() {
		if columns := s.flowTo(reader.Arguments[0]).columns; reader.Name == "date" {
			c.Dates = append(c.Dates, columns...)
		} else {
			c.Numbers = append(c.Numbers, columns...)
		}
	}
	c.Result = s.flowTo(s.root).columns
	return c, nil
}

// readers returns the calls that read text in a style.
func (s *source) readers() (calls []*ast.BuiltinNode) {
	ast.Find(s.root, func(node ast.Node) bool {
		if n, ok := node.(*ast.BuiltinNode); ok && isBuiltin(n, "float", "int", "date") {
			calls = append(calls, n)
		}
		return false
	})
	return calls
}

// findStyles sets the style of each call that reads text, and returns the result's.
func (s *source) findStyles(input textStyle) (result textStyle) {
	s.styles = map[int]textStyle{}
	for _, reader := range s.readers() {
		s.styles[reader.Location().From] = input.of(s.flowTo(reader.Arguments[0]))
	}
	return input.of(s.flowTo(s.root))
}

const pointAdvice = `to read it with a decimal point, pass it through fromJSON(replace(x, ",", ""))`

// of returns the style of a text. What the input shows of its own text says nothing
// of one that lies within JSON, or that the expression has spelled anew.
func (s textStyle) of(f flow) textStyle {
	mark := s.inferred.Mark
	switch {
	case !f.respelled:
		return s
	case mark == parse.Comma && f.pointed:
		s.advice = errors.New(pointAdvice)
	case mark == parse.Comma:
		s.advice = errs.Errorf("add %s to read it with a decimal comma, or, %s", errs.Decimal.With(","), pointAdvice)
	}
	mayHaveCommas := len(f.columns) > 0 && (mark == parse.Comma || mark == "")
	switch s.inferred = s.given; {
	case s.given.Mark == parse.Comma && f.pointed:
		s.given.Mark, s.inferred.Mark = "", ""
	case s.given.Mark == "" && !mayHaveCommas:
		s.inferred.Mark = parse.AssumedPoint
	}
	return s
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
		plain, err := read(style, []byte(value), func(s parse.Style) ([]byte, error) {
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
	plain, err := read(style, []byte(text), func(s parse.Style) ([]byte, error) { return s.AppendInteger(nil, []byte(text)) })
	if err != nil {
		return nil, err
	}
	return literalNumber(string(plain))
}

// toText gets, after the value, the kind of the column that it is, if it is one.
func (z zone) toText(v ...any) (any, error) {
	switch value := v[0].(type) {
	case float64:
		return formatNumber(value), nil
	case time.Time:
		if v[1] == row.Date {
			return string(row.AppendTime(nil, row.Date, value)), nil
		}
		return string(z.appendAsText(nil, value)), nil
	}
	return callBuiltin("string", v[0])
}
