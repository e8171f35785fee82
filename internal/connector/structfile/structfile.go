// Package structfile reads files into structs. The public readers of each format are made of it.
package structfile

import (
	"context"
	"fmt"
	"reflect"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/structs"
)

// Reader fills T, a struct, from the columns of files, by the rules of source.CSV.
type Reader[T any] struct {
	// Name is what errors call the reader.
	Name string
	// Nested lets a slice, map or struct take a column of JSON.
	Nested  bool
	Options format.Options
	Style   parse.Settings
}

func (r Reader[T]) item() item { return item{reflect.TypeFor[T](), r.Name, r.Nested} }

// Read implements [chunk.Reader].
func (r Reader[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	columns, err := r.item().columns()
	if err != nil {
		return errs.Usage(err)
	}
	given, err := parse.NewStyle(r.Style)
	if err != nil {
		return errs.Usage(err)
	}
	if r.Options.NoHeader && len(r.Options.Columns) == 0 {
		r.Options.Columns = columns.titles()
	}
	return Feed(ctx, r.Options, feed, func(in *input.Input) error {
		found, err := columns.check(ctx, in)
		if err == nil {
			in.Styles, err = found.inferStyles(ctx, in, given, r.Options.Nulls)
		}
		return err
	})
}

// Decode implements [chunk.Decoder].
func (r Reader[T]) Decode(ctx context.Context, header chunk.Header) (func(raw []byte) (T, error), error) {
	bound, err := r.item().bind(ctx, header)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", header.Source, errs.WithFieldNames(err))
	}
	var item, zero T
	parser, value := bound.NewParser(), reflect.ValueOf(&item).Elem()
	filler := &structs.Filler{Targets: bound.targets, Styles: bound.styles, Nulls: r.Options.Nulls, Lacks: bound.Lacks}
	return func(raw []byte) (T, error) {
		fields, err := parser.Parse(raw)
		if err != nil {
			return zero, errs.WithFieldNames(err)
		}
		item = zero
		if target, err := filler.Fill(value, fields); err != nil {
			return zero, &errs.ColumnError{Column: bound.Title(target), Err: errs.WithFieldNames(err)}
		}
		return item, nil
	}, nil
}
