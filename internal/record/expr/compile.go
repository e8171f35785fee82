// Package expr evaluates the expressions of --where and --set over a record,
// with github.com/expr-lang/expr.
//
// [Compile] makes a [Program], which an [Env] evaluates once it has the record's
// values. The library's syntax tree is rewritten so that names are columns, NULL
// behaves much as in SQL, and arithmetic is exact.
package expr

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Variables parses text, and returns the names of the columns that it uses.
func Variables(text string) ([]string, error) {
	r, _, err := parseTree(text)
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(r.used)), nil
}

func parseTree(text string) (*columnResolver, ast.Node, error) {
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, nil, withoutSnippet(err)
	}
	r := &columnResolver{declared: declarations{}, used: map[string]bool{}}
	ast.Walk(&tree.Node, r.declared)
	ast.Walk(&tree.Node, r)
	return r, tree.Node, nil
}

// withoutSnippet drops the source line and pointer that the library puts under its messages.
func withoutSnippet(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(located.Message)
	}
	return err
}

// A Program is a compiled expression. Goroutines may share it.
type Program struct {
	// Kind is the result's, or Other if it depends on the record.
	Kind row.Kind
	// Copies names the variable that is the whole expression, if one is.
	Copies string
	// Variables must be set in an Env that evaluates the program.
	Variables []string

	compiled *vm.Program
}

// Compile checks text against the kinds of its variables. Mark, which may be
// empty, is how float() reads text.
func Compile(text string, kinds map[string]row.Kind, mark parse.DecimalMark) (*Program, error) {
	r, root, err := parseTree(text)
	if err != nil {
		return nil, err
	}
	r.kinds = kinds
	zeros := map[string]any{}
	for name := range r.used {
		zeros[variable(name)] = zeroOf(kinds[name])
	}
	// Types are checked as if nothing were NULL, and then the program that runs
	// is built without types, so that anything may be.
	typed, err := expr.Compile(text, expr.Env(zeros), expr.Patch(r), expr.Optimize(false))
	if err != nil {
		return nil, withoutSnippet(err)
	}
	p := &Program{Kind: resultKind(typed.Node()), Variables: slices.Sorted(maps.Keys(r.used))}
	zoned := slices.ContainsFunc(p.Variables, func(name string) bool { return kinds[name] == row.Instant })
	if p.Kind == row.Timestamp && (zoned || len(p.Variables) == 0) {
		p.Kind = row.Instant
	}
	if p.Copies = columnOf(root); p.Copies != "" {
		p.Kind = kinds[p.Copies]
	}
	options := []expr.Option{expr.Patch(r), expr.Timezone("UTC"), expr.Patch(nullGuard{}), expr.Optimize(false)}
	p.compiled, err = expr.Compile(text, append(options, exactArithmetic(mark)...)...)
	return p, withoutSnippet(err)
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
