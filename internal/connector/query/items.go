package query

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Items emits the rows in a range of keys as structs, or as the values of
// their one column.
func Items[T any](ctx context.Context, source Source, defaultDB *sqldb.DB, keys chunk.Range, emit func(key []byte, item T) error) error {
	if p := jobctx.Assigned(ctx); p != nil {
		return itemsOnWorker(ctx, source, p.Partition, emit)
	}
	s, err := source.open(ctx, defaultDB)
	if err != nil {
		return err
	}
	defer s.Close()
	decode, err := itemDecoder[T](s)
	if err != nil {
		return err
	}
	if err := s.pinKey(ctx, keys); err != nil {
		return err
	}
	if err := s.prepareRanges(ctx, false); err != nil {
		return err
	}
	return read(ctx, s, keys, decode, emit)
}

func itemsOnWorker[T any](ctx context.Context, source Source, p partition.Partition, emit func(key []byte, item T) error) error {
	s, err := onWorker(ctx, func() (Source, error) { return source, nil }, func(*session) error { return nil })
	if err != nil {
		return err
	}
	decode, err := itemDecoder[T](s)
	if err != nil {
		return err
	}
	return readPartition(ctx, s, p, decode, emit)
}

func itemDecoder[T any](s *session) (decoder[T], error) {
	fields, columns, err := matchFields[T](s)
	if err != nil {
		return decoder[T]{}, err
	}
	targets, destinations := make([]any, len(fields)), make([]func(*T) (any, error), len(fields))
	for i, field := range fields {
		destinations[i] = structs.Destination[T](field, columns[i].Type)
	}
	return decoder[T]{
		selected: sqldb.Join(columns, ", ", func(c column) string { return c.Form.Field }),
		targets: func(item *T) (_ []any, err error) {
			for i, destination := range destinations {
				if targets[i], err = destination(item); err != nil {
					return nil, err
				}
			}
			return targets, nil
		},
		complete: func(item *T) (int, error) { return sizeOf(reflect.ValueOf(item), 4), nil },
	}, nil
}

// matchFields pairs fields with columns. A field without one would stay zero
// unnoticed, so it is an error; a column without a field is not fetched.
func matchFields[T any](s *session) (fields structs.Fields, columns []column, err error) {
	if !structs.IsStruct[T]() {
		others := slices.DeleteFunc(slices.Clone(s.query.Columns), func(c column) bool { return len(s.query.Columns) > 1 && slices.Contains(s.key, c) })
		if len(others) != 1 {
			return nil, nil, errs.Usage(fmt.Errorf("%s has %d columns, so it must be read into a struct, not a %T", s.name(), len(s.query.Columns), *new(T)))
		}
		return structs.Fields{structs.Whole[T]()}, others, nil
	}
	if fields, err = structs.Of[T]("db"); err != nil {
		return nil, nil, errs.Usage(err)
	}
	for _, field := range fields {
		i := row.Find(sqldb.NamesOf(s.query.Columns), field.Name)
		if i < 0 {
			return nil, nil, errs.Refuse(fmt.Errorf("%s has no column %q for field %s; tag it with one of %s, or with `db:\"-\"`",
				s.name(), field.Name, field.Path, strings.Join(sqldb.NamesOf(s.query.Columns), ", ")))
		}
		columns = append(columns, s.query.Columns[i])
	}
	return fields, columns, nil
}

// sizeOf estimates a value's memory, looking no deeper than depth.
func sizeOf(v reflect.Value, depth int) int {
	const word = 8
	switch kind := v.Kind(); {
	case depth == 0:
		return word
	case kind == reflect.String:
		return v.Len()
	case kind == reflect.Slice:
		return v.Len() * int(v.Type().Elem().Size())
	case kind == reflect.Pointer, kind == reflect.Interface:
		return sizeOf(v.Elem(), depth-1)
	case kind == reflect.Struct:
		size := 0
		for i := range v.NumField() {
			size += sizeOf(v.Field(i), depth-1)
		}
		return size
	default:
		return word
	}
}
