package source

import (
	"bytes"
	"context"
	"database/sql"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/fill"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Fixed reads lines of fixed-width fields into T, a struct. A tag gives a field's
// first and last character, from 1, and the spaces around its value are dropped.
// Fields have the types that [CSV] allows; those with no tag are left alone.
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
	// DateFormat is like "%d%m%y". By default only spellings that cannot be
	// mistaken are read, such as 20260131 and 2026-01-31.
	DateFormat string
}

// Read implements [chunk.Reader].
func (f Fixed[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	if _, err := f.Decode(ctx, chunk.Header{}); err != nil {
		return errs.Usage(err)
	}
	return inGoTerms(format.Read(ctx, format.Options{
		Path: f.Path, Format: format.Fixed, NoHeader: true, Encoding: f.Encoding, SkipLines: f.SkipLines, SkipFooter: f.SkipFooter,
	}, feed))
}

// Decode implements [chunk.Decoder].
func (f Fixed[T]) Decode(context.Context, chunk.Header) (func(raw []byte) (T, error), error) {
	style, err := parse.NewStyle(f.Decimal, f.DateFormat)
	if err != nil {
		return nil, err
	}
	if style.Mark == "" {
		style.Mark = parse.AssumedPoint
	}
	layout, err := fixedLayoutOf(reflect.TypeFor[T](), nil)
	if err != nil {
		return nil, fmt.Errorf("source.Fixed: %w", err)
	}
	return func(raw []byte) (item T, err error) {
		if err = format.CheckText(raw); err == nil {
			err = layout.fill(reflect.ValueOf(&item).Elem(), raw, f.Null, &style)
		}
		return item, inGoTerms(err)
	}, nil
}

type fixedLayout struct {
	spans []fixedSpan
	kinds []fixedKind
}

type fixedSpan struct {
	fill.Target
	first, last int
	mayEndEarly bool
}

type fixedKind struct {
	fixedLayout
	prefix string
	index  []int
}

func fixedLayoutOf(t reflect.Type, within []reflect.Type) (l fixedLayout, err error) {
	if slices.Contains(within, t) {
		return l, fmt.Errorf("%s holds itself", t)
	}
	fields, err := fill.Fields(t)
	if err != nil {
		return l, err
	}
	for _, field := range fields {
		tag := field.Tag.Get("fixed")
		switch prefix, isKind := strings.CutPrefix(tag, "prefix="); {
		case tag == "", tag == "-":
		case isKind && field.Type.Kind() != reflect.Pointer:
			err = fmt.Errorf("field %s has a prefix, so it must be a pointer to a struct", field.Name)
		case isKind:
			kind := fixedKind{prefix: prefix, index: field.Index}
			kind.fixedLayout, err = fixedLayoutOf(field.Type.Elem(), append(within, t))
			l.kinds = append(l.kinds, kind)
		default:
			var span fixedSpan
			span, err = fixedSpanOf(field, tag)
			l.spans = append(l.spans, span)
		}
		if err != nil {
			return l, err
		}
	}
	if len(l.spans)+len(l.kinds)+len(within) == 0 {
		return l, fmt.Errorf("%s has no field with a tag like `fixed:\"1-10\"`", t)
	}
	return l, nil
}

func fixedSpanOf(field reflect.StructField, tag string) (span fixedSpan, err error) {
	first, last, isRange := strings.Cut(tag, "-")
	if !isRange {
		last = first
	}
	span.first, _ = strconv.Atoi(first)
	span.last, _ = strconv.Atoi(last)
	if span.first < 1 || span.last < span.first {
		return span, fmt.Errorf("field %s: the tag %q is not like \"1-10\" or \"prefix=H\"", field.Name, tag)
	}
	span.Target, err = fill.NewTarget(field)
	// A part of a number or a time is often another valid one.
	span.mayEndEarly = span.Kind == row.Boolean || span.Kind == row.Text && !parsesItself(field.Type)
	return span, err
}

// parsesItself looks through pointers and sql.Null types, as filling does.
func parsesItself(t reflect.Type) bool {
	switch pointer := reflect.PointerTo(t); {
	case t.Kind() == reflect.Pointer:
		return parsesItself(t.Elem())
	case t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct:
		return parsesItself(t.Field(0).Type)
	default:
		return pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) || pointer.Implements(reflect.TypeFor[sql.Scanner]())
	}
}

func (l fixedLayout) fill(item reflect.Value, line []byte, nulls row.Nulls, style *parse.Style) error {
	for i := range l.spans {
		if err := l.spans[i].fill(item, line, nulls, style); err != nil {
			return &errs.ColumnError{Column: l.spans[i].Name, Err: inGoTerms(err)}
		}
	}
	var prefixes []string
	for _, kind := range l.kinds {
		if bytes.HasPrefix(line, []byte(kind.prefix)) {
			pointer := item.FieldByIndex(kind.index)
			pointer.Set(reflect.New(pointer.Type().Elem()))
			return kind.fill(pointer.Elem(), line, nulls, style)
		}
		prefixes = append(prefixes, kind.prefix)
	}
	if len(prefixes) > 0 {
		return parse.Invalid(line, fmt.Sprintf("starts with none of %q", prefixes))
	}
	return nil
}

func (s *fixedSpan) fill(item reflect.Value, line []byte, nulls row.Nulls, style *parse.Style) error {
	text := line[format.RuneOffset(line, s.first-1):]
	allButLast := format.RuneOffset(text, s.last-s.first)
	cutShort := allButLast == len(text)
	text = bytes.Trim(text[:allButLast+format.RuneOffset(text[allButLast:], 1)], " ")
	field := row.Field{Text: text, Form: row.Unquoted}
	if cutShort && !s.mayEndEarly && !nulls.Has(field, s.Kind) {
		return parse.Invalid(text, fmt.Sprintf("is cut short: the line ends before character %d", s.last))
	}
	return s.Set(item, field, nulls, style)
}
