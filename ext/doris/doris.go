// Package doris appends rows to tables of Apache Doris by stream load, exactly once. It is
// experimental, as it has been run only against a stand-in server.
//
// Importing it lets load and copy take --to doris://user@host:8030/db, and [Table] is the
// writer for jobs in Go. docs/doris.md is the manual of both.
package doris

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/doris"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

func init() { connector.Register(doris.Scheme, doris.Server{}) }

// Table appends structs to a table that exists. Every field needs a column, which its
// db tag may name, and columns without a field get their defaults.
//
// Workers stage the items in the target database, and only the manager talks to Doris.
type Table[T any] struct {
	// URL is like doris://user:password@host:8030/db. Take it from a [tranche.Secret]
	// parameter. Required on the manager.
	URL string
	// Name is that of the table, without its database. Required.
	Name string
}

func (t Table[T]) sink() connector.Sink {
	return doris.Server{}.Sink(connector.Remote{URL: t.URL, Name: t.Name}, func(ctx context.Context, _ *chunk.Control, existing *sqldb.Table) ([]row.Column, error) {
		fields, err := connector.ChooseFields[T](ctx, t.Name, existing)
		columns := fields.Columns()
		for i, field := range fields {
			column, _ := existing.Find(field.Name) // ChooseFields has
			columns[i].Name = column.Name
		}
		return columns, err
	})
}

// Write implements [chunk.Writer].
func (t Table[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	columns, err := doris.Planned(ctx)
	if err != nil {
		return err
	}
	return connector.WriteChosenFields(ctx, t.sink(), batch, columns)
}

// Check implements [chunk.Checker].
func (t Table[T]) Check(ctx context.Context, step *chunk.Control) error {
	return t.sink().Check(ctx, step)
}

// Prepare implements [chunk.Preparer].
func (t Table[T]) Prepare(ctx context.Context, step *chunk.Control) error {
	return t.sink().Prepare(ctx, step)
}

// Resume implements [chunk.Resumer].
func (t Table[T]) Resume(ctx context.Context, step *chunk.Control) error {
	return t.sink().Resume(ctx, step)
}

// Finish implements [chunk.Finisher].
func (t Table[T]) Finish(ctx context.Context, step *chunk.Control) error {
	return t.sink().Finish(ctx, step)
}
