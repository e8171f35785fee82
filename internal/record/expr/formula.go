// Package expr evaluates the expressions of --where and --set over a record,
// with github.com/expr-lang/expr.
package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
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

func parseTree(text string) (*renamer, ast.Node, error) {
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, nil, oneLine(err)
	}
	r := &renamer{declared: declarations{}, used: map[string]bool{}}
	ast.Walk(&tree.Node, r.declared)
	ast.Walk(&tree.Node, r)
	return r, tree.Node, nil
}

// oneLine drops the picture that the library draws under its messages.
func oneLine(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return errors.New(located.Message)
	}
	return err
}

// A Formula is a compiled expression. Goroutines may share it.
type Formula struct {
	// Kind is the result's, or Other if it depends on the record.
	Kind row.Kind
	// Copies names the variable that is the whole expression, if one is.
	Copies string
	// Variables must be set in a Record that evaluates the formula.
	Variables []string

	program *vm.Program
}

// Compile checks text against the kinds of its variables. Mark, which may be
// empty, is how float() reads text.
func Compile(text string, kinds map[string]row.Kind, mark parse.DecimalMark) (*Formula, error) {
	r, root, err := parseTree(text)
	if err != nil {
		return nil, err
	}
	r.kinds = kinds
	examples := map[string]any{}
	for name := range r.used {
		examples[variable(name)] = example(kinds[name])
	}
	// Types are checked as if nothing were NULL, and then the program that runs
	// is built without types, so that anything may be.
	typed, err := expr.Compile(text, expr.Env(examples), expr.Patch(r), expr.Optimize(false))
	if err != nil {
		return nil, oneLine(err)
	}
	f := &Formula{Kind: resultKind(typed.Node()), Variables: slices.Sorted(maps.Keys(r.used))}
	zoned := slices.ContainsFunc(f.Variables, func(name string) bool { return kinds[name] == row.Instant })
	if f.Kind == row.Timestamp && (zoned || len(f.Variables) == 0) {
		f.Kind = row.Instant
	}
	if f.Copies = columnOf(root); f.Copies != "" {
		f.Kind = kinds[f.Copies]
	}
	options := []expr.Option{expr.Patch(r), expr.Timezone("UTC"), expr.Patch(nullGuard{}), expr.Optimize(false)}
	f.program, err = expr.Compile(text, append(options, exactArithmetic(mark)...)...)
	return f, oneLine(err)
}

func example(kind row.Kind) any {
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

// A Record holds the variables of one record, for one goroutine.
type Record struct {
	values  map[string]any
	machine vm.VM
	scratch []byte
}

// SetNull makes a variable NULL.
func (r *Record) SetNull(name string) { r.set(name, nil) }

func (r *Record) set(name string, value any) {
	if r.values == nil {
		r.values = map[string]any{}
	}
	r.values[variable(name)] = value
}

// Set gives a variable the value of a field that is not NULL.
func (r *Record) Set(name string, reading parse.Spec, field row.Field) (err error) {
	var value any
	switch reading.Kind {
	case row.Integer:
		if r.scratch, err = reading.Append(r.scratch[:0], row.Integer, field); err == nil {
			value, err = strconv.Atoi(string(r.scratch))
		}
	case row.Decimal, row.Float:
		if r.scratch, err = reading.Append(r.scratch[:0], reading.Kind, field); err == nil {
			value, err = parseNumber(string(r.scratch))
		}
	case row.Boolean:
		value, err = parse.Bool(field.Text)
	case row.Date, row.Timestamp, row.Instant:
		var at time.Time
		if at, err = reading.Time(field.Text); reading.Kind == row.Date {
			at = time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), time.UTC)
		}
		value = at.UTC()
	default:
		value = string(field.Text)
	}
	r.set(name, value)
	return err
}

// Holds evaluates a condition. NULL does not hold.
func (r *Record) Holds(f *Formula) (bool, error) {
	value, err := r.machine.Run(f.program, r.values)
	holds, isBool := value.(bool)
	if err == nil && !isBool && value != nil {
		err = fmt.Errorf("the result is %v, not true or false", value)
	}
	return holds, oneLine(err)
}

// Eval returns the result as if a file had held it.
func (r *Record) Eval(f *Formula) (row.Field, error) {
	value, err := r.machine.Run(f.program, r.values)
	if err != nil {
		return row.Field{}, oneLine(err)
	}
	switch value := value.(type) {
	case nil:
		return row.Field{}, nil
	case string:
		return row.Field{Text: []byte(value), Form: row.Quoted}, nil
	case float64, *big.Rat:
		return row.Field{Text: []byte(formatNumber(value)), Form: row.JSONLiteral}, nil
	case int, int64, bool:
		return row.Field{Text: fmt.Append(nil, value), Form: row.JSONLiteral}, nil
	case time.Duration:
		return row.Field{Text: []byte(value.String()), Form: row.JSONString}, nil
	case time.Time:
		return row.Field{Text: row.AppendTime(nil, row.Timestamp, value), Form: row.JSONString}, nil
	default:
		text, err := json.Marshal(value)
		return row.Field{Text: text, Form: row.JSONNested}, err
	}
}
