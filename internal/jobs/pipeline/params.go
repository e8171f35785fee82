package pipeline

import (
	"errors"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/record/parse"
)

// Values are a job's parameters, as tranche.Params or as the engine has them.
type Values interface {
	Has(name string) bool
	String(name string) string
	Int(name string) int64
	Bool(name string) bool
}

// text declares a parameter. A word in backquotes is what the flag's help calls its value.
func text(name, help string) tranche.Param {
	return tranche.Param{Name: name, Role: tranche.Shaping, Help: help}
}

// TransformParams are those of every pipeline.
func TransformParams() []tranche.Param {
	return []tranche.Param{
		text("where", "keep only the records for which `EXPR` holds, such as 'age >= 18'"),
		text("set", "compute a column, as `COLUMN=EXPR` (repeatable)"),
		text("rename", "give one of the input's columns another name, as `OLD=NEW` (repeatable)"),
		text("drop", "leave out the input's `COLUMN` (repeatable)"),
	}
}

// TableParams are those of a pipeline that writes to a table. They include [TransformParams].
func TableParams() []tranche.Param {
	return append([]tranche.Param{
		text("null", "a `TEXT` that stands for NULL, such as N/A (repeatable)"),
		text("decimal", "the decimal `MARK`: . or , (default: detected)"),
		text("currency", "the `SIGN` or code that amounts may have, such as $ or CHF (default: an existing column's first)"),
		text("date-format", "the `FORMAT` of dates, such as %d/%m/%Y, or %s for seconds since 1970 (default: detected)"),
		text("timezone", "the `ZONE` of times that have none, such as Europe/Berlin (default: UTC)"),
		{Name: "add-columns", Type: tranche.Bool, Role: tranche.Shaping, Help: "add to the table, as nullable, the columns that it lacks"},
	}, TransformParams()...)
}

// Repeatable reports whether a parameter holds several values, one on each line.
func Repeatable(param string) bool {
	return param == "null" || param == "set" || param == "rename" || param == "drop"
}

// ReadTransforms takes the values of [TransformParams].
func (o *Options) ReadTransforms(p Values) error {
	var expressionErr, renameErr error
	o.Expressions, expressionErr = ParseExpressions(p.String("where"), linesOf(p.String("set")))
	o.Renames, renameErr = ParseRenames(linesOf(p.String("rename")), linesOf(p.String("drop")))
	return errors.Join(expressionErr, renameErr)
}

func linesOf(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == '\n' })
}

// ReadTableParams takes the values of [TableParams].
func (o *Options) ReadTableParams(p Values) (err error) {
	if o.AddColumns = p.Bool("add-columns"); o.AddColumns && o.IgnoreExtra {
		return errors.New("--add-columns adds the columns that --ignore-extra leaves out; keep one, and leave out single columns with --drop")
	}
	if p.Has("null") {
		o.Nulls = strings.Split(p.String("null"), "\n")
	}
	o.Style, err = parse.NewStyle(parse.Settings{
		Decimal: p.String("decimal"), DateFormat: p.String("date-format"), Timezone: p.String("timezone"), Currency: p.String("currency"),
	})
	return errors.Join(err, o.ReadTransforms(p))
}
