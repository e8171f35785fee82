package parquet

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
)

// Outputs implements [format.Writable].
func (Format) Outputs() []format.Output {
	return []format.Output{{Name: Name, NewEncoder: func(o format.EncoderOptions) format.Encoder { return drafter(o.Columns) }, Pack: pack}}
}

// A drafter keeps rows as lines, since the type of a column may depend on any of them.
type drafter []row.Column

func (drafter) Header() []byte { return nil }

func (d drafter) AppendRow(out []byte, line row.Line) ([]byte, error) {
	if err := format.CheckRow(line, d); err != nil {
		return nil, err
	}
	return append(append(out, line...), '\n'), nil
}

const (
	// groupSize is how much of the draft goes into a row group, which is in memory until it is whole.
	groupSize = 32 << 20
	// maxDictionary is where a column's text is taken to repeat too seldom.
	maxDictionary = 128 << 10
	// maxBound is the longest value that may be a column's least or greatest in the footer, which is in memory to the end.
	maxBound = 1 << 10
)

// pack reads the draft twice: to choose types that hold every value, and to write the values.
func pack(ctx context.Context, file io.Writer, draft io.ReadSeeker, options format.EncoderOptions, stamp string) error {
	columns, hasLong, err := chooseTypes(ctx, draft, options.Columns)
	if err != nil {
		return err
	}
	if _, err := draft.Seek(0, io.SeekStart); err != nil {
		return err
	}
	schema := schemaOf(options.Columns, columns)
	settings := []parquet.WriterOption{
		schema, parquet.KeyValueMetadata("tranche", stamp),
		parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1), parquet.DictionaryMaxBytes(maxDictionary),
	}
	for i, path := range schema.Columns() {
		if hasLong[i] {
			settings = append(settings, parquet.SkipPageBounds(path...), parquet.SkipPageStatistics(path...))
		}
	}
	var ending bytes.Buffer
	out := &struct{ io.Writer }{file}
	writer := parquet.NewWriter(out, settings...)
	if err := writeRows(draft, columns, writer); err != nil {
		return err
	}
	out.Writer = &ending
	if err := writer.Close(); err != nil {
		return err
	}
	return writeEnding(file, ending.Bytes(), writer.File().Metadata(), hasLong)
}

// writeEnding replaces the library's footer. Where that skips a column's bounds it still
// points to an index of empty ones, by which Spark would pass over every page.
func writeEnding(file io.Writer, ending []byte, metadata *spec.FileMetaData, skipped []bool) error {
	for _, group := range metadata.RowGroups {
		for i := range group.Columns {
			if skipped[i] {
				group.Columns[i].ColumnIndexOffset, group.Columns[i].ColumnIndexLength = 0, 0
			}
		}
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), metadata)
	if err != nil {
		return err
	}
	trailer := len(ending) - trailerSize
	ending = append(ending[:trailer-int(binary.LittleEndian.Uint32(ending[trailer:]))], footer...)
	_, err = file.Write(append(binary.LittleEndian.AppendUint32(ending, uint32(len(footer))), magic...))
	return err
}

func eachLine(draft io.Reader, visit func(row.Line) error) error {
	lines := bufio.NewScanner(draft)
	lines.Buffer(make([]byte, 256<<10), math.MaxInt32)
	for lines.Scan() {
		if err := visit(lines.Bytes()); err != nil {
			return err
		}
	}
	return lines.Err()
}

// chooseTypes gives each column the first of its candidates that all its values fit, and notes those with a value over maxBound.
func chooseTypes(ctx context.Context, draft io.Reader, columns []row.Column) (chosen []outputType, hasLong []bool, err error) {
	candidates := make([][]outputType, len(columns))
	for i, column := range columns {
		candidates[i] = candidatesFor(column)
	}
	var number int64
	misfits, hasLong := make([]int64, len(columns)), make([]bool, len(columns))
	err = eachLine(draft, func(line row.Line) error {
		number++
		i := 0
		for text, valid := range line.Fields() {
			if valid && len(candidates[i]) > 0 {
				candidates[i], misfits[i] = slices.DeleteFunc(candidates[i], func(t outputType) bool { return !t.fits(text) }), number
			}
			hasLong[i] = hasLong[i] || len(text) > maxBound
			i++
		}
		return nil
	})
	for i, column := range columns {
		if len(candidates[i]) == 0 && misfits[i] > 0 {
			jobctx.Logger(ctx).WarnContext(ctx, fmt.Sprintf("column %q is written as text, as Parquet's type for it cannot hold the value in row %d", column.Name, misfits[i]))
		}
		chosen = append(chosen, append(candidates[i], textType)[0])
	}
	return chosen, hasLong, err
}

// orderedGroup keeps its fields' order, where a [parquet.Group] sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func schemaOf(columns []row.Column, types []outputType) *parquet.Schema {
	group := orderedGroup{Group: parquet.Group{}}
	for i, column := range columns {
		field := parquet.Group{column.Name: parquet.Optional(types[i].node())}
		group.Group[column.Name], group.fields = field[column.Name], append(group.fields, field.Fields()...)
	}
	return parquet.NewSchema("schema", group)
}

type groupWriter interface {
	parquet.RowWriter
	// Flush ends a row group.
	Flush() error
}

func writeRows(draft io.Reader, types []outputType, writer groupWriter) error {
	const batchSize = 64 << 10
	var text []byte // which the batch's values point into
	var batch []parquet.Row
	var grouped int
	flush := func(isLast bool) (err error) {
		if _, err = writer.WriteRows(batch); err == nil && (isLast || grouped >= groupSize) {
			grouped, err = 0, writer.Flush()
		}
		batch, text = batch[:0], text[:0]
		return err
	}
	err := eachLine(draft, func(line row.Line) error {
		batch, text, grouped = slices.Grow(batch, 1)[:len(batch)+1], append(text, line...), grouped+len(line)+1
		values, i := batch[len(batch)-1][:0], 0
		for field, valid := range row.Line(text[len(text)-len(line):]).Fields() {
			if valid {
				values = types[i].appendValues(values, field, i)
			} else {
				values = append(values, parquet.NullValue().Level(0, 0, i))
			}
			i++
		}
		if batch[len(batch)-1] = values; len(text)+len(batch) < batchSize {
			return nil
		}
		return flush(false)
	})
	if err != nil {
		return err
	}
	return flush(true)
}
