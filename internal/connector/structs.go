package connector

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
	"github.com/tranche/tranche/internal/sqldb"
)

var lineBuffers = sync.Pool{New: func() any { return new([]byte) }}

// WriteStructs adapts a sink of rows to structs. It encodes the fields that the manager
// chose, which have the given names under tag, to suit the columns at their indexes.
func WriteStructs[T any](ctx context.Context, to Sink, batch *chunk.Batch[T], tag string, names []string, columns []row.Column) error {
	all, err := structs.Of[T](tag)
	if err != nil {
		return err
	}
	fields, known := make(structs.Fields, len(names)), all.Names()
	for i, name := range names {
		at := slices.Index(known, name)
		if at < 0 {
			return fmt.Errorf("the manager's %T has a field for %q and this worker's has not; change the job's Version when its types change", *new(T), name)
		}
		fields[i] = all[at]
	}
	encoder := structs.NewEncoder[T](fields, columns)
	buffer, _ := lineBuffers.Get().(*[]byte)
	defer lineBuffers.Put(buffer)
	*buffer = (*buffer)[:0]
	return WriteConverted(ctx, to, batch, func(item *T) (row.Line, error) {
		grown, err := encoder.Append(*buffer, item)
		if err != nil {
			return nil, err
		}
		line := grown[len(*buffer):]
		*buffer = grown
		return line, nil
	})
}

// chosenFields names the fields that are written to a table, for the workers.
const chosenFields = chunk.Value[[]string](".fields")

// ChooseFields returns those of T's fields that are written to a table, by their db tags.
// existing is nil if the table is to be created.
func ChooseFields[T any](ctx context.Context, table string, existing *sqldb.Table) (written structs.Fields, err error) {
	all, err := structs.Of[T]("db")
	if err != nil {
		return nil, errs.Usage(fmt.Errorf("table %s: %w", table, err))
	}
	for _, field := range all {
		if existing != nil {
			column, ok := existing.Find(field.Name)
			if !ok {
				return nil, errs.Refuse(fmt.Errorf("table %s has no column %q for field %s; tag it with one of %s, or with `db:\"-\"`",
					table, field.Name, field.Path, strings.Join(existing.Names(), ", ")))
			}
			if column.Generated {
				continue
			}
		}
		written = append(written, field)
	}
	return written, chosenFields.Set(ctx, written.Names())
}

// WriteChosenFields is WriteStructs for the result of [ChooseFields].
func WriteChosenFields[T any](ctx context.Context, to Sink, batch *chunk.Batch[T], columns []row.Column) error {
	names, _ := chosenFields.Get(ctx)
	return WriteStructs(ctx, to, batch, "db", names, columns)
}
