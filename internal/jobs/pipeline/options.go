package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Options say how fields become columns. The zero value keeps every row and field.
type Options struct {
	// Table is the sink's table as the user named it. It is empty for a file.
	Table string
	// Upsert says that the sink updates rows, so that writing NULL to a column is not
	// the same as leaving it out.
	Upsert bool
	// IgnoreExtra leaves out the fields that the table has no column for.
	IgnoreExtra bool
	// AddColumns designs columns for them instead, which the sink must add.
	AddColumns bool
	// FieldsVary says that the options serve other inputs too, so that this one may lack
	// a field which is renamed or dropped.
	FieldsVary bool
	Renames    Renames
	// AllText infers no types for new columns.
	AllText     bool
	Nulls       row.Nulls
	Style       parse.Style
	Expressions Expressions
}

// Expressions filter records and compute columns.
type Expressions struct {
	where string
	sets  []assignment
	// variables are the names that they use.
	variables []string
}

// An assignment is part of the stored plan.
type assignment struct {
	Column string `json:"column"`
	Expr   string `json:"expr"`
}

func (a assignment) String() string         { return a.expression().String() }
func (a assignment) expression() expression { return expression{"--set", a.Column + "=", a.Expr} }
func condition(text string) expression      { return expression{"--where", "", text} }

// An expression is a flag with its value, which is a prefix and the expression's text.
type expression struct{ flag, prefix, text string }

func (e expression) String() string {
	return e.flag + " " + shell.Quote(e.prefix+e.text)
}

// refuse adds to an error the translation of a text that reads as SQL. Until the input's
// columns are known, a word in double quotes may be one. That reading comes first, as it
// is refused if it is wrong, while the other would select other records.
func (e expression) refuse(err error, known []row.Name) error {
	meant, literal := e, e
	var columns []string
	if meant.text, columns = expr.FromSQL(e.text, func(name string) bool { return known == nil || indexOf(name, known) >= 0 }); meant.text == "" {
		return fmt.Errorf("%s: %w", e, err)
	}
	advice := meant.String()
	literal.text, _ = expr.FromSQL(e.text, func(string) bool { return false })
	switch {
	case len(columns) == 1 && known == nil && literal.text != "" && !strings.Contains(e.text, "'"):
		advice += fmt.Sprintf(" if %q is a column, or %s if it is a text", columns[0], literal)
	case len(columns) > 0:
		advice += fmt.Sprintf(", which reads %s from the input; one that is a text keeps its quotes", row.List(row.Exactly(columns)))
	}
	if strings.Contains(meant.text, "not ") || strings.Contains(strings.ReplaceAll(meant.text, "!= nil", ""), "!=") {
		advice += " (unlike in SQL, != and not hold for NULL too)"
	}
	return fmt.Errorf("%s: %w; this is not SQL, so write %s", e, err, advice)
}

// ParseExpressions reads a condition, which may be empty, and assignments like COLUMN=EXPR.
func ParseExpressions(where string, sets []string) (e Expressions, err error) {
	for _, line := range sets {
		column, text, _ := strings.Cut(line, "=")
		set := assignment{strings.TrimSpace(column), strings.TrimSpace(text)}
		if set.Column == "" || set.Expr == "" {
			return e, fmt.Errorf("--set %q is not like COLUMN=EXPR", line)
		}
		if at := e.setOf(row.Name{Title: set.Column, Column: set.Column}); at >= 0 && isMetadata(e.sets[at].Column) == isMetadata(set.Column) {
			return e, fmt.Errorf("--set computes column %q twice", set.Column)
		}
		if err := e.addVariables(set.expression()); err != nil {
			return e, err
		}
		e.sets = append(e.sets, set)
	}
	if e.where = strings.TrimSpace(where); e.where != "" {
		err = e.addVariables(condition(e.where))
	}
	return e, err
}

func (e *Expressions) addVariables(given expression) error {
	variables, err := expr.Variables(given.text)
	if err != nil {
		return given.refuse(err, nil)
	}
	e.variables = append(e.variables, variables...)
	return nil
}

func (e *Expressions) isEmpty() bool { return e.where == "" && len(e.sets) == 0 }

// setOf returns the index of the assignment to a column, or -1.
func (e *Expressions) setOf(column row.Name) int {
	names := make([]string, len(e.sets))
	for i, set := range e.sets {
		if !isMetadata(set.Column) || strings.EqualFold(set.Column, column.Title) {
			names[i] = set.Column
		}
	}
	return row.Match([]row.Name{column}, row.Exactly(names))[0]
}

// uses reports whether an expression reads the field.
func (e *Expressions) uses(field row.Name) bool {
	return slices.ContainsFunc(e.variables, func(v string) bool { return indexOf(v, []row.Name{field}) == 0 })
}

// indexOf returns the index of the name that a user's word stands for, or -1.
// Punctuation usually means nothing, but _line is not the column line.
func indexOf(word string, among []row.Name) int {
	if isMetadata(word) {
		return slices.IndexFunc(among, func(name row.Name) bool { return strings.EqualFold(name.Title, word) })
	}
	return row.Match(row.Exactly([]string{word}), among)[0]
}
