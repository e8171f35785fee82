package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/structfile"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/fixed"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
)

// Fixed reads lines of fixed-width fields into T, a struct. A tag gives a field's
// first and last character, from 1, and the spaces around its value are dropped.
// Fields have the types that [CSV] allows; those with no tag are left alone, except
// that the tagged fields of a struct, embedded or not, are filled from the same line.
//
//	type Payment struct {
//		Account string    `fixed:"2-11"`
//		Cents   int64     `fixed:"12-23"`
//		Day     time.Time `fixed:"24-31"`
//	}
//
// For a file with several kinds of line, T has a pointer for each, tagged with
// what such lines start with. The first that matches is set, and a line that
// matches none is a bad record.
//
//	type Line struct {
//		Header  *Header  `fixed:"prefix=H"`
//		Payment *Payment `fixed:"prefix=D"`
//		Trailer *Trailer `fixed:"prefix=T"`
//	}
//
// A line may end before a field that may be empty, or within a string or a bool.
// One that ends within a number, a time or a type that parses itself is a bad record.
type Fixed[T any] struct {
	// Path is a file, a glob or "-" for standard input, or several of them, one
	// on each line. Required.
	Path string
	// Encoding is as in [CSV].
	Encoding string
	// SkipLines and SkipFooter are how many lines to leave out at the start and
	// the end of each file. Empty lines are always left out.
	SkipLines, SkipFooter int

	// Null lists texts that mean the same as an empty field, such as "00000000".
	Null []string
	// Decimal is the decimal mark, "." or ",". By default it is a point.
	Decimal string
	// DateFormat is like "%d%m%y". By default only formats that cannot be
	// mistaken are read, such as 20260131 and 2026-01-31.
	DateFormat string
	// Timezone and Comment are as in [CSV].
	Timezone, Comment string
	// Currency is the sign or code that numbers may have. By default they have none.
	Currency string
}

// Read implements [chunk.Reader].
func (f Fixed[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	layout, err := f.layout()
	if err != nil {
		return errs.Usage(err)
	}
	jobctx.RequireRevision(ctx, layout.revision)
	options := format.Options{Path: f.Path, Format: fixed.Name, NoHeader: true, Encoding: f.Encoding, SkipLines: f.SkipLines, SkipFooter: f.SkipFooter, Comment: f.Comment}
	return structfile.Feed(ctx, options, feed, nil)
}

func (f Fixed[T]) layout() (*fixedLayout, error) {
	style, err := parse.NewStyle(parse.Settings{Decimal: f.Decimal, DateFormat: f.DateFormat, Timezone: f.Timezone, Currency: f.Currency})
	if err != nil {
		return nil, err
	}
	style.Mark = cmp.Or(style.Mark, parse.AssumedPoint)
	layout, err := newFixedLayout(reflect.TypeFor[T](), style, f.Null, nil)
	if err != nil {
		return nil, fmt.Errorf("source.Fixed: %w", err)
	}
	return layout, nil
}

// Decode implements [chunk.Decoder].
func (f Fixed[T]) Decode(context.Context, chunk.Header) (func(raw []byte) (T, error), error) {
	layout, err := f.layout()
	if err != nil {
		return nil, err
	}
	var item, zero T
	value := reflect.ValueOf(&item).Elem()
	return func(raw []byte) (T, error) {
		item = zero
		err := format.CheckText(raw)
		if err == nil {
			err = layout.fill(value, raw)
		}
		return item, errs.WithFieldNames(err)
	}, nil
}

// A fixedLayout fills one struct from a line.
type fixedLayout struct {
	// spans has one for each of the filler's targets.
	spans    []fixed.Span
	filler   structs.Filler
	variants []fixedVariant
	scratch  []row.Field
	// revision is the oldest [jobctx.Revision] that fills the struct in this way.
	revision int
}

// A fixedVariant is the pointer field for the lines that start with a prefix.
type fixedVariant struct {
	prefix string
	index  []int
	layout *fixedLayout
}

func newFixedLayout(t reflect.Type, style parse.Style, nulls row.Nulls, within []reflect.Type) (*fixedLayout, error) {
	if slices.Contains(within, t) {
		return nil, fmt.Errorf("%s contains itself", t)
	}
	fields, err := structs.FixedFields(t)
	if err != nil {
		return nil, err
	}
	l := &fixedLayout{filler: structs.Filler{Nulls: nulls}, revision: style.Revision()}
	for _, field := range fields {
		if isNested(t, field) {
			l.revision = max(l.revision, jobctx.RevisionStyles)
		}
		tag := field.Tag.Get("fixed")
		switch prefix, isVariant := strings.CutPrefix(tag, "prefix="); {
		case !isVariant:
			err = l.addSpan(field, tag, style)
		case field.Type.Kind() != reflect.Pointer:
			err = fmt.Errorf("field %s has a prefix, so it must be a pointer to a struct", field.Name)
		default:
			variant := fixedVariant{prefix: prefix, index: field.Index}
			if variant.layout, err = newFixedLayout(field.Type.Elem(), style, nulls, append(within, t)); err == nil {
				l.variants, l.revision = append(l.variants, variant), max(l.revision, variant.layout.revision)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if len(l.spans)+len(l.variants)+len(within) == 0 {
		return nil, fmt.Errorf("%s has no field with a tag like `fixed:\"1-10\"`", t)
	}
	return l, nil
}

// isNested reports whether it takes more than plain embedding to reach a field of t.
// The first release left such a field zero.
func isNested(t reflect.Type, field structs.Field) bool {
	selected, _ := t.FieldByName(field.Name)
	return !slices.Equal(selected.Index, field.Index) || len(field.Index) > 1 && t.Field(field.Index[0]).Tag != ""
}

func (l *fixedLayout) addSpan(field structs.Field, tag string, style parse.Style) error {
	first, last, isRange := strings.Cut(tag, "-")
	if !isRange {
		last = first
	}
	var span fixed.Span
	span.First, _ = strconv.Atoi(first)
	span.Last, _ = strconv.Atoi(last)
	if span.First < 1 || span.Last < span.First {
		return fmt.Errorf("field %s: the tag %q is not like \"1-10\" or \"prefix=H\"", field.Name, tag)
	}
	target, err := structs.NewTarget(field)
	l.spans, l.filler.Targets, l.filler.Styles = append(l.spans, span), append(l.filler.Targets, target), append(l.filler.Styles, style)
	return err
}

func (l *fixedLayout) fill(item reflect.Value, line []byte) error {
	// The fields before one that is cut short are filled, so that the error is about
	// the first bad field.
	fields, err := l.split(line)
	at := len(fields)
	if target, fillErr := l.filler.Fill(item, fields); fillErr != nil {
		at, err = target, fillErr
	}
	if err != nil {
		return &errs.ColumnError{Column: l.filler.Targets[at].Name, Err: errs.WithFieldNames(err)}
	}
	var prefixes []string
	for _, variant := range l.variants {
		if bytes.HasPrefix(line, []byte(variant.prefix)) {
			pointer := item.FieldByIndex(variant.index)
			pointer.Set(reflect.New(pointer.Type().Elem()))
			return variant.layout.fill(pointer.Elem(), line)
		}
		prefixes = append(prefixes, variant.prefix)
	}
	if len(prefixes) > 0 {
		return parse.Invalid(line, fmt.Sprintf("starts with none of %q", prefixes))
	}
	return nil
}

// split returns the line's fields, as far as the first that is cut short.
func (l *fixedLayout) split(line []byte) ([]row.Field, error) {
	l.scratch = l.scratch[:0]
	for i, span := range l.spans {
		field, short := span.Cut(line)
		if target := &l.filler.Targets[i]; short && !mayEndEarly(target) && !l.filler.Nulls.Has(field, target.Kind) {
			return l.scratch, parse.Invalidf(field.Text, "is cut short: the line ends before character %d", span.Last)
		}
		l.scratch = append(l.scratch, field)
	}
	return l.scratch, nil
}

// mayEndEarly is false where a part of a value is often another valid one, as with
// numbers and times.
func mayEndEarly(target *structs.Target) bool {
	return target.Kind == row.Boolean || target.Kind == row.Text && !target.ParsesItself
}
