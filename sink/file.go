package sink

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	jsonformat "github.com/tranche/tranche/internal/format/json"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
	"github.com/tranche/tranche/internal/sqldb"
)

// File writes items to a file on the manager's machine, in the input's order.
// It appears, or replaces the old one, only when it is complete, and has the
// same bytes however often the job was interrupted. Workers need no access to it.
//
// There is a column for each field, named by its csv or db tag, except that JSON
// Lines are written by encoding/json.
type File[T any] struct {
	// Path is compressed if it ends in .gz or .zst. With ext/s3 it may be
	// like s3://bucket/key. Required.
	Path string
	// Format is "csv", "tsv" or "jsonl", or with its package of ext "parquet" or
	// "xlsx". By default the Path's extension tells.
	Format string
	// NoHeader leaves out the line of column names.
	NoHeader bool
	// EscapeFormulas puts an apostrophe before text that a spreadsheet would
	// take for a formula.
	EscapeFormulas bool
	// Delimiter lies between the fields of a CSV file, in place of a comma.
	Delimiter string
	// Decimal is the decimal mark of CSV and TSV: "." or ",".
	Decimal string
	// BOM starts CSV or TSV with a byte order mark, by which Excel knows UTF-8.
	BOM bool
	// Sheet names a workbook's sheet, in place of Sheet1.
	Sheet string
}

func (f File[T]) writer() file.Writer {
	return file.Writer{Path: f.Path, Format: f.Format, Columns: f.columns, Style: format.OutputStyle{
		NoHeader: f.NoHeader, EscapeFormulas: f.EscapeFormulas, Delimiter: f.Delimiter, Decimal: f.Decimal, BOM: f.BOM, Sheet: f.Sheet,
	}}
}

func (f File[T]) columns(context.Context, *chunk.Control, *sqldb.Table) ([]row.Column, error) {
	if output, err := f.writer().Output(); err != nil || output.Name == jsonformat.LinesName {
		return nil, err
	}
	fields, err := structs.Of[T]("csv")
	if err != nil {
		return nil, errs.Usage(fmt.Errorf("sink.File: %w", err))
	}
	return fields.Columns(), nil
}

// Write implements [chunk.Writer].
func (f File[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	layout, err := file.Planned(ctx)
	if err != nil {
		return err
	}
	if layout.Format == jsonformat.LinesName {
		return file.Stage(ctx, batch, appendJSONLine[T])
	}
	return connector.WriteStructs(ctx, f.writer(), batch, "csv", row.ColumnNames(layout.Columns), layout.Columns)
}

func appendJSONLine[T any](to []byte, item *T) ([]byte, error) {
	buffer := bytes.NewBuffer(to)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(item)
	return buffer.Bytes(), err
}

// Check implements [chunk.Checker].
func (f File[T]) Check(ctx context.Context, step *chunk.Control) error {
	return errs.WithFieldNames(f.writer().Check(ctx, step))
}

// Prepare implements [chunk.Preparer].
func (f File[T]) Prepare(ctx context.Context, step *chunk.Control) error {
	return f.writer().Prepare(ctx, step)
}

// Resume implements [chunk.Resumer].
func (f File[T]) Resume(ctx context.Context, step *chunk.Control) error {
	return f.writer().Resume(ctx, step)
}

// Checkpoint implements [chunk.Checkpointer].
func (f File[T]) Checkpoint(ctx context.Context, step *chunk.Control) error {
	return f.writer().Checkpoint(ctx, step)
}

// Finish implements [chunk.Finisher].
func (f File[T]) Finish(ctx context.Context, step *chunk.Control) error {
	return f.writer().Finish(ctx, step)
}
