// Package parquet adds Apache Parquet to a program. [Reader] reads it into structs, and
// sink.File writes it to a Path that ends in .parquet.
package parquet

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/structfile"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/parquet"
	"github.com/tranche/tranche/internal/record/parse"
)

func init() { formats.Register(parquet.Format{}) }

// Reader reads Parquet files into T, a struct, whose fields find their columns as in source.CSV.
// A slice, map or struct takes a nested column as [encoding/json.Unmarshal] would take its JSON.
type Reader[T any] struct {
	// Path is a file or a glob, or several of them, one on each line. Required.
	Path string
	// Timezone, such as "Europe/Berlin", is that of timestamps which have none. By default they are in UTC.
	Timezone string
	// Decimal and DateFormat are as in source.CSV, for numbers and dates in columns of text.
	Decimal, DateFormat string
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
		Name: "parquet.Reader", Nested: true,
		Options: format.Options{Path: r.Path, Format: parquet.Name},
		Style:   parse.Settings{Decimal: r.Decimal, DateFormat: r.DateFormat, Timezone: r.Timezone},
	}
}
