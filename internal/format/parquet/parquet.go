// Package parquet reads and writes Apache Parquet.
//
// A row is read as a record of tab-separated text, in which each value has its kind's canonical
// text, and what is nested is JSON. So a record does not depend on how its file was encoded, a
// mended file can be resumed, and rejects can be read and loaded again. The declared types go
// beside the records.
package parquet

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/format/parquet/column"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
)

// Name is the format's.
const Name = "parquet"

// Format is the [format.Format].
type Format struct{}

// Names implements [format.Format].
func (Format) Names() []string { return []string{Name} }

// Check implements [format.Format]. It has no options of its own.
func (Format) Check(format.Options) error { return nil }

// Recognizes implements [format.Format]. A whole file is known by its signature too, but one
// that has only been begun would pass for CSV with no rows.
func (Format) Recognizes(_ context.Context, input *format.File) (bool, error) {
	_, extension := input.Object.Stem()
	return extension == "."+Name, nil
}

// NewSyntax implements [format.Format].
func (Format) NewSyntax() format.Syntax { return new(csv.Dialect) }

// Open implements [format.Format].
func (Format) Open(ctx context.Context, input *format.File) (format.Reader, error) {
	if err := input.RefuseTextOptions(Name); err != nil {
		return nil, err
	}
	content, err := input.Object.OpenRandom(ctx)
	if err != nil {
		return nil, driver.CannotRead(input.Object.Label, err)
	}
	r := &reader{content: content, source: input.Object.Label, size: input.Object.Size, onRead: input.OnRead}
	if r.file, err = openFile(content.SectionReader); err == nil {
		err = r.describe(input.Options)
	}
	if err != nil {
		content.Close()
		return nil, driver.CannotRead(r.source, err)
	}
	return r, nil
}

type reader struct {
	*file
	content *location.Random
	info    format.Info
	source  string
	// size is the object's, and done counts the rows that have been read or delegated.
	size, done int64
	onRead     func()
	workers    format.Workers
	isFork     bool
}

func (r *reader) describe(options format.Options) error {
	r.info = format.Info{
		Layout:   options.Layout(Name, &csv.Dialect{Delimiter: delimiter}),
		Facts:    []string{Name, humanize.Comma(r.rows) + " " + english.PluralWord(int(r.rows), "row", "") + " in " + english.Plural(len(r.groups), "row group", "")},
		Revision: jobctx.RevisionExtensions, NeedsText: r.needsText, HasOnlyNulls: r.hasOnlyNulls,
	}
	layout := &r.info.Layout
	for i, field := range r.schema.fields {
		if i > 0 {
			r.info.Header = append(r.info.Header, delimiter)
		}
		declared := field.column()
		r.info.Header, r.info.Columns = appendField(r.info.Header, []byte(field.name)), append(r.info.Columns, declared)
		layout.Kinds = append(layout.Kinds, declared.Kind)
	}
	if layout.Width, layout.RowWidth = len(layout.Kinds), len(layout.Kinds); len(layout.Columns) > 0 && len(layout.Columns) != layout.Width {
		return errs.Errorf("it has %d columns, and %s names %d", layout.Width, errs.Columns, len(layout.Columns))
	}
	return layout.NameFields(r.info.Header)
}

func (f *file) hasOnlyNulls(position int) bool {
	field := f.schema.fields[position]
	return !slices.ContainsFunc(f.groups, func(group column.RowGroup) bool {
		return group.NumRows > 0 && (!field.isScalar() || group.Columns[field.firstLeaf].Chunk.Statistics.NullCount != group.NumRows)
	})
}

// needsText reads a column of nanoseconds, as most that say so have only microseconds.
func (r *reader) needsText(position int) (why string, err error) {
	field := r.schema.fields[position]
	if element := field.element(); element != nil {
		field = element
	}
	if field.scalar.hasNanos == nil {
		return "", nil
	}
	group := column.Group{File: r.file.content}
	cursor := group.NewCursor(r.schema.leaves[field.firstLeaf])
	for i := range r.groups {
		for cursor.Open(&r.groups[i].Columns[field.firstLeaf].Chunk); cursor.More(); {
			if value := cursor.Next(); value != nil && field.scalar.hasNanos(value) {
				return "it has times that are finer than the microseconds that a database keeps", nil
			}
		}
		r.advance()
	}
	if group.Err != nil {
		return "", driver.CannotRead(r.source, group.Err)
	}
	return "", nil
}

func (r *reader) advance() {
	if r.onRead != nil {
		r.onRead()
	}
}

func (r *reader) Info() format.Info { return r.info }
func (r *reader) Digest() string    { return r.content.Digest }

func (r *reader) Progress() int64 {
	if r.done == r.rows {
		return r.size
	}
	return int64(float64(r.size) * float64(r.done) / float64(r.rows))
}

func (r *reader) Fork() format.Reader {
	fork := *r
	fork.isFork, fork.workers = true, format.Workers{}
	return &fork
}

func (r *reader) Close() {
	if !r.isFork {
		r.content.Close()
	}
}

func (r *reader) Delegate(_ context.Context, workers format.Workers) { r.workers = workers }

// Records reads for itself until the workers can take over, which on a restart is past the committed rows.
func (r *reader) Records(_ notice.Handler, visit format.Visitor) error {
	const stride = 1024
	var stopped error
	err := r.readRows(0, r.rows, func(record *format.Record) error {
		if r.done%stride == 0 {
			r.advance()
			stopped = r.delegateRest()
		}
		if stopped == nil {
			r.done++
			stopped = visit(record)
		}
		return stopped
	})
	switch {
	case stopped == errDelegated: //nolint:errorlint // it is never wrapped
		return nil
	case stopped == nil && err != nil:
		return driver.CannotRead(r.source, err)
	}
	return stopped
}
