// Package connector says what a source and a sink of rows are. The kinds of each
// are in the packages below it: file and query read; file, table and doris write.
package connector

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Source reads rows with a schema, on the manager.
type Source interface {
	chunk.Reader[row.Line]
	// Raw reports whether Read sends records unparsed, under the headers of package
	// format. The workers then parse them.
	Raw() bool
	// Schema describes the rows. It is called once Read has given the first header,
	// since a pipe can be opened only once.
	Schema(step *chunk.Control) (Schema, error)
}

// A Schema has Files if its source is raw, and otherwise Columns.
type Schema struct {
	// Source names the input in messages.
	Source string
	// Columns are the fields of a source that declares their types, as a table does.
	Columns []row.Column
	// LookAhead reads some of the Columns, by position, until visit returns false.
	LookAhead func(ctx context.Context, positions []int, visit func(row.Line) bool) error
	// HasPlainTimes reports whether all of an unchecked Date or Timestamp column is of
	// that kind. It is far quicker than looking ahead.
	HasPlainTimes func(ctx context.Context, column row.Column) (bool, error)
	// Files are an input whose types must be inferred, or taken from the sink.
	Files *input.Input
}

// A Sink writes rows exactly once. Write runs on the workers, and the other
// methods on the manager. A sink may also be a [chunk.Checkpointer].
//
// Every sink is given a [ColumnsFunc], which it calls to learn what its rows hold.
type Sink interface {
	chunk.Writer[row.Line]
	chunk.Checker
	chunk.Preparer
	chunk.Resumer
	chunk.Finisher
}

// A ColumnsFunc returns the columns that each row will hold, in order. existing is
// the table that they must fit, or nil if the sink makes its own. It runs on the
// manager, perhaps more than once in a launch; the last call counts.
type ColumnsFunc = func(ctx context.Context, step *chunk.Control, existing *sqldb.Table) ([]row.Column, error)
