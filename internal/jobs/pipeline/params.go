package pipeline

import (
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

// StyleParams say how text writes its values. A word in backquotes is what the
// flag's help calls its value.
func StyleParams() []tranche.Param {
	text := func(name, help string) tranche.Param {
		return tranche.Param{Name: name, Role: tranche.Shaping, Help: help}
	}
	return []tranche.Param{
		text("null", "a `TEXT` that stands for NULL, such as N/A (repeatable)"),
		text("decimal", "the decimal `MARK`: . or , (default: detected)"),
		text("currency", "the `SIGN` or code that amounts may have, such as $ or CHF (default: an existing column's first)"),
		text("date-format", "the `FORMAT` of dates, such as %d/%m/%Y, or %s for seconds since 1970 (default: detected)"),
		text("timezone", "the `ZONE` of times that have none, such as Europe/Berlin (default: UTC)"),
	}
}

// Repeatable reports whether a parameter holds several values, one on each line.
func Repeatable(param string) bool { return param == "null" || param == "set" }

// ReadStyle takes the values of [StyleParams].
func (o *Options) ReadStyle(p Values) (err error) {
	if p.Has("null") {
		o.Nulls = strings.Split(p.String("null"), "\n")
	}
	o.Style, err = parse.NewStyle(parse.Settings{
		Decimal: p.String("decimal"), DateFormat: p.String("date-format"), Timezone: p.String("timezone"), Currency: p.String("currency"),
	})
	return err
}
