// Package expr evaluates the expressions of --where and --set over a record,
// with github.com/expr-lang/expr.
//
// [Compile] makes a [Program], which an [Env] evaluates once it has the record's
// values. The library's syntax tree is rewritten so that names are columns, NULL
// behaves much as in SQL, arithmetic is exact, and text is read as the input writes it.
package expr

import (
	"cmp"
	"errors"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Variables parses text, and returns the names of the columns that it uses.
func Variables(text string) ([]string, error) {
	s, err := parseSource(text, nil)
	if err != nil {
		return nil, err
	}
	return s.variables(), nil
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
	// ReachesIn says that it takes values from a column's JSON, as user.id does.
	ReachesIn bool
	// FollowsPaths says that it has something to tell [Env.Paths].
	FollowsPaths bool
	// Variables must be set in an Env that evaluates the program.
	Variables []string

	compiled *vm.Program
	zone     zone
	// result is how a text that it gives is read, and textForm what such a text counts as.
	result   textStyle
	textForm row.Form
}

// An Input is what is known of the records.
type Input struct {
	// Kinds are those of the variables.
	Kinds map[string]row.Kind
	// Numbers and dates within texts are read in the style that the user has Given, and
	// then in the Inferred one.
	Given, Inferred parse.Style
	// JSONAsText has len and slices see the text of an array or object, as the first release did.
	JSONAsText bool
}

// Compile checks text against its input.
func Compile(text string, in Input) (*Program, error) {
	s, err := parseSource(text, in.Kinds)
	if err != nil {
		return nil, err
	}
	s.findJSON(in.JSONAsText)
	p := &Program{Copies: columnOf(s.root), FollowsPaths: len(s.paths) > 0, Variables: s.variables(), textForm: row.Quoted}
	if p.zone, err = zoneOf(in.Given); err != nil {
		return nil, err
	}
	if p.result = s.findStyles(textStyle{given: in.Given, inferred: in.Inferred}); s.resolver.reachesIn && is[*ast.MemberNode](s.root) {
		p.textForm = row.JSONString
	}
	// Types are checked as if nothing were NULL, and then the program that runs
	// is built without types, so that anything may be.
	if p.Kind, err = s.check(in.Kinds); err != nil {
		return nil, err
	}
	p.ReachesIn = s.resolver.reachesIn
	r := newReplacer(s, in.Kinds, p.zone)
	options := []expr.Option{
		expr.Patch(s.resolver), expr.Patch(newNullGuard()), expr.Optimize(false),
		expr.Env(map[string]any{}), expr.AllowUndefinedVariables(), // so that variables are read without reflection
	}
	p.compiled, err = expr.Compile(s.text, append(options, r.options()...)...)
	return p, withoutSnippet(cmp.Or(r.err, err))
}
