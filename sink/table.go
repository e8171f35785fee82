package sink

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Table writes structs to a table of the target database, by COPY on
// PostgreSQL. A missing table is created from the struct's fields.
//
// Every field needs a column. Columns without a field get their defaults, so
// leave a serial id out of the struct.
//
// A table with a foreign key to itself takes its items in any order. They are
// staged, and reach it when the step finishes.
type Table[T any] struct {
	// Name is table or schema.table, as in psql. Required.
	Name string
	// Mode is [Append] by default.
	Mode Mode
	// Key names the columns that [Upsert] matches rows by, which need a unique
	// index. The default is the primary key. A created table gets it as its own.
	Key []string
	// Atomic keeps the rows in a staging table until all are there, and then
	// writes them in one transaction.
	Atomic bool
}

// Mode says what a [Table] does with the rows that are already there.
type Mode int

const (
	// Append keeps them.
	Append = Mode(table.Append)
	// Truncate removes them, once for the job instance.
	Truncate = Mode(table.Truncate)
	// Upsert updates those with an item's key. The last item of a key wins.
	Upsert = Mode(table.Upsert)
)

func (t Table[T]) writer() table.Writer {
	return table.Writer{Name: t.Name, Mode: table.Mode(t.Mode), Key: t.Key, Atomic: t.Atomic, InGo: true, Columns: t.columns}
}

func (t Table[T]) columns(ctx context.Context, _ *chunk.Control, existing *sqldb.Table) ([]row.Column, error) {
	fields, err := connector.ChooseFields[T](ctx, t.Name, existing)
	return fields.Columns(), err
}

// Write implements [chunk.Writer].
func (t Table[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	writer := t.writer()
	columns, err := writer.Planned(ctx)
	if err != nil {
		return err
	}
	return connector.WriteChosenFields(ctx, writer, batch, columns)
}

// Check implements [chunk.Checker].
func (t Table[T]) Check(ctx context.Context, step *chunk.Control) error {
	if t.Mode > Upsert { // a sync needs the keys of the items that a processor drops
		return errs.Usage(fmt.Errorf("table %s: Mode(%d) is unknown", t.Name, t.Mode))
	}
	return t.writer().Check(ctx, step)
}

// Prepare implements [chunk.Preparer].
func (t Table[T]) Prepare(ctx context.Context, step *chunk.Control) error {
	return t.writer().Prepare(ctx, step)
}

// Resume implements [chunk.Resumer].
func (t Table[T]) Resume(ctx context.Context, step *chunk.Control) error {
	return t.writer().Resume(ctx, step)
}

// Finish implements [chunk.Finisher].
func (t Table[T]) Finish(ctx context.Context, step *chunk.Control) error {
	return t.writer().Finish(ctx, step)
}
