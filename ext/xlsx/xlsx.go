// Package xlsx adds Excel's workbooks to the program that imports it: load reads them, export
// and sink.File write them, and [Reader] reads them into structs.
package xlsx

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/structfile"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/xlsx"
	"github.com/tranche/tranche/internal/record/parse"
)

func init() { formats.Register(xlsx.Format{}) }

// Reader reads a sheet of each workbook into T, a struct, by the rules of source.CSV. It takes
// the values that are stored, not those that are shown. A cell with an error, or with a formula
// that has no result, makes a bad record.
type Reader[T any] struct {
	// Path is a file, a glob or "-" for standard input, or several of them, one
	// on each line. Required.
	Path string
	// Sheet is the sheet's name. By default only one visible sheet may have values.
	Sheet string

	// NoHeader says that the first row is data. Without Columns, the columns
	// from A on are then T's fields, in order.
	NoHeader bool
	// Columns names the columns from A on, in place of the header.
	Columns []string
	// SkipLines is how many rows lie above the header. By default titles are
	// detected; a negative number says that there are none.
	SkipLines int
	// SkipFooter is how many rows to leave out at the end of each sheet.
	SkipFooter int
	// Trim removes the spaces around text.
	Trim bool

	// Null lists texts and errors that mean the same as an empty cell, such as "#N/A".
	Null []string
	// Decimal, DateFormat and Currency are those of source.CSV, for cells that hold text.
	Decimal, DateFormat, Currency string
	// Timezone, such as "Europe/Berlin", is that of the sheet's times. By default they are in UTC.
	Timezone string
}

// Read implements [chunk.Reader].
func (r Reader[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	return r.reader().Read(ctx, feed)
}

// Decode implements [chunk.Decoder].
func (r Reader[T]) Decode(ctx context.Context, header chunk.Header) (func(raw []byte) (T, error), error) {
	return r.reader().Decode(ctx, header)
}

func (r Reader[T]) reader() structfile.Reader[T] {
	return structfile.Reader[T]{
		Name: "xlsx.Reader",
		Options: format.Options{
			Path: r.Path, Format: xlsx.Name, Sheet: r.Sheet, NoHeader: r.NoHeader, Columns: r.Columns,
			SkipLines: max(r.SkipLines, 0), NoTitles: r.SkipLines != 0, SkipFooter: r.SkipFooter, Trim: r.Trim, Nulls: r.Null,
		},
		Style: parse.Settings{Decimal: r.Decimal, DateFormat: r.DateFormat, Timezone: r.Timezone, Currency: r.Currency},
	}
}
