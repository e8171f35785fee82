// Package script runs a user's own SQL, with a job file's parameters bound to it.
package script

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
)

// An Arg is the value of a :name.
type Arg struct {
	Type param.Type `json:"type"`
	// Text is in the type's canonical form, or nil for NULL.
	Text *string `json:"text"`
}

// Args are by name. With none, a statement is sent as it is, colons and all.
type Args map[string]Arg

// ParseArgs reads what [Args.String] wrote.
func ParseArgs(text string) (args Args, err error) {
	if text != "" {
		if err = json.Unmarshal([]byte(text), &args); err != nil {
			err = fmt.Errorf("the arguments of the SQL are not as a job file gives them: %w", err)
		}
	}
	return args, err
}

// String is the arguments as the value of a job's parameter, which is empty for none.
func (a Args) String() string {
	if len(a) == 0 {
		return ""
	}
	text, _ := json.Marshal(a) // texts and numbers always encode
	return string(text)
}

// Bind replaces each :name in one statement by a placeholder, and returns their values.
func (a Args) Bind(statement string) (query string, values []any, err error) {
	return a.BindAs(statement, sqldb.NumberedPlaceholder)
}

// BindAs is Bind with a dialect's own placeholders.
func (a Args) BindAs(statement string, placeholder func(n int) string) (query string, values []any, err error) {
	if len(a) == 0 {
		return statement, nil, nil
	}
	query, names := sqldb.ReplaceParams(statement, placeholder)
	for _, name := range names {
		arg, known := a[name]
		if !known {
			return "", nil, fmt.Errorf("there is no parameter :%s, only :%s", name, strings.Join(slices.Sorted(maps.Keys(a)), ", :"))
		}
		values = append(values, arg.value())
	}
	return query, values, nil
}

// value leaves dates and times as the text that Tranche stores in SQLite, which
// PostgreSQL reads as the type that the statement calls for.
func (a Arg) value() any {
	if a.Text == nil {
		return nil
	}
	switch text := *a.Text; a.Type {
	case param.Int:
		n, _ := strconv.ParseInt(text, 10, 64) // canonical
		return n
	case param.Float:
		f, _ := strconv.ParseFloat(text, 64) // canonical
		return f
	case param.Bool:
		return text == "true"
	case param.Time:
		return strings.Replace(text, "T", " ", 1)
	default:
		return text
	}
}

// Run executes the statements of a script, one at a time, as only then can they have
// arguments. A role or search path that it sets ends with it, as the ledger is written next.
func Run(ctx context.Context, tx sqldb.Tx, script string, args Args) error {
	statements := sqldb.SplitStatements(tx.DB.Dialect, script)
	if len(statements) == 0 {
		return nil
	}
	restore, err := tx.DB.Dialect.SaveScope(ctx, tx)
	if err != nil {
		return err
	}
	for i, statement := range statements {
		query, values, err := args.Bind(statement)
		if err == nil {
			_, err = tx.ExecContext(ctx, query, values...)
		}
		if err != nil && len(statements) > 1 {
			return fmt.Errorf("statement %d of %d: %w", i+1, len(statements), sqldb.WithDetail(err))
		} else if err != nil {
			return sqldb.WithDetail(err)
		}
	}
	return tx.ExecAll(ctx, restore...)
}
