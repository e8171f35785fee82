package expr

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/expr-lang/expr/vm"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// An Env holds the variables of one record, for one goroutine.
type Env struct {
	// Paths, unless it is nil, is told of the paths that are followed.
	Paths Paths

	values map[string]any
	// nested has the text of each variable that is an array or object of JSON.
	nested  map[string]string
	machine vm.VM
	scratch []byte
}

// envVariable holds the Env itself, for the functions that need it.
const envVariable = "the env"

// A Variable is a column as an [Env] knows it.
type Variable struct{ column, key string }

// VariableOf is not for each record, as it allocates.
func VariableOf(column string) Variable { return Variable{column, variable(column)} }

// SetNull makes a variable NULL.
func (e *Env) SetNull(v Variable) { e.set(v, nil) }

func (e *Env) set(v Variable, value any) {
	if e.values == nil {
		e.values, e.nested = map[string]any{envVariable: e}, map[string]string{}
	}
	delete(e.nested, v.column)
	e.values[v.key] = value
}

// Set gives a variable the value of a field that is not NULL.
func (e *Env) Set(v Variable, spec *parse.Spec, field row.Field) (err error) {
	var value any
	switch spec.Kind {
	case row.Integer:
		if n, ok := parse.CanonicalInteger(field.Text); ok {
			value = int(n)
		} else if e.scratch, err = spec.Append(e.scratch[:0], row.Integer, field); err == nil {
			value, err = strconv.Atoi(string(e.scratch))
		}
	case row.Decimal, row.Float:
		if e.scratch, err = spec.Append(e.scratch[:0], spec.Kind, field); err == nil {
			value, err = exactNumber(string(e.scratch))
		}
	case row.Boolean:
		value, err = parse.Bool(field.Text)
	case row.Date, row.Timestamp, row.Instant:
		value, err = timeOf(*spec, field.Text)
	default:
		value = string(field.Text)
	}
	e.set(v, value)
	if text, isText := value.(string); isText && (field.Form == row.JSONNested || spec.Kind == row.JSON && field.Form != row.JSONString && isNested(field.Text)) {
		e.nested[v.column] = text
	}
	return err
}

// EvalBool evaluates a condition. NULL is false.
func (e *Env) EvalBool(p *Program) (bool, error) {
	value, err := e.machine.Run(p.compiled, e.values)
	result, isBool := value.(bool)
	if err == nil && !isBool && value != nil {
		err = fmt.Errorf("the result is %v, not true or false", value)
	}
	return result, withoutSnippet(err)
}

// Eval returns the result as if a file had held it, for a column of the given kind.
// It lasts until the Env is next used.
func (e *Env) Eval(p *Program, kind row.Kind) (row.Field, error) {
	value, err := e.machine.Run(p.compiled, e.values)
	if err != nil {
		return row.Field{}, withoutSnippet(err)
	}
	switch value := value.(type) {
	case nil:
		return row.Field{}, nil
	case string:
		e.scratch = append(e.scratch[:0], value...)
		return row.Field{Text: e.scratch, Form: p.textForm}, nil
	case float64, long:
		return row.Field{Text: []byte(formatNumber(value)), Form: row.JSONLiteral}, nil
	case int, int64, bool:
		return row.Field{Text: fmt.Append(nil, value), Form: row.JSONLiteral}, nil
	case time.Duration, endless:
		return row.Field{Text: fmt.Append(nil, value), Form: row.JSONString}, nil
	case time.Time:
		if kind == row.Text || kind == row.JSON {
			return row.Field{Text: p.zone.appendAsText(nil, value), Form: row.JSONString}, nil
		}
		return row.Field{Text: appendTime(nil, value), Form: row.JSONString}, p.zone.checkFits(value, kind)
	default:
		text, err := json.Marshal(value)
		return row.Field{Text: text, Form: row.JSONNested}, err
	}
}

// AppendResult appends to a row.Line what [Env.Eval] has returned, if that is not NULL.
func (p *Program) AppendResult(line []byte, column parse.Spec, result row.Field) ([]byte, error) {
	if result.Form != p.textForm {
		column.Zone = p.result.given.Zone
		return column.AppendValue(line, result)
	}
	return read(p.result, result.Text, func(style parse.Style) ([]byte, error) {
		column.Style = style
		return column.AppendValue(line, result)
	})
}
