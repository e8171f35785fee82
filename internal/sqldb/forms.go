package sqldb

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
)

// A Form is the SQL by which one column of the rows q is read. It starts as [Paging] has it for all.
type Form struct {
	// Value selects the column for a line, Field for a struct, and Key so that it can be
	// sent back as a bound. Order is what the rows are sorted by.
	Value, Field, Key, Order string

	// The rest is only set by a [FormAdapter].

	// Append, if set, adds to a line what Value has selected, unless that is NULL.
	Append func(line []byte, value any) ([]byte, error)
	// Compare returns the condition that the column is in some relation to a value of Key, or
	// to a bound of a window. It agrees with Order. All of a query's columns have one, or none.
	Compare func(operator string, value any, bind func(any) string) string
	// KeyFlaws find the rows that the column cannot put in order.
	KeyFlaws []Flaw
	// Axis is the kind of a window's bounds, if that is not the column's.
	Axis row.Kind
	// OffAxis, if set, is true of the values besides NULL that no window could be trusted with.
	OffAxis string
}

// A Flaw is a condition on the rows q, with the words that follow the column's name if it holds of any.
type Flaw struct{ Condition, Problem string }

// A FormAdapter is a [TableReader] whose types each need SQL of their own.
type FormAdapter interface {
	// AdaptForms changes the forms of the query's columns, or refuses a session that cannot read them.
	AdaptForms(ctx context.Context, tx *sqlx.Tx, q Query) error
}
