// Package file reads rows from files, and writes them to one.
//
// [Writer] writes in order and exactly once, from workers that share no disk.
// They stage their bytes in the ledger, with their chunks. At each checkpoint the
// manager appends those below the watermark to a temporary file, syncs it, and
// records its length. Finish renames or uploads it into place. Where a step's chunks are
// provisional, the bytes wait in memory while that has room, and the ledger has tokens.
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/parts"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/urlname"
)

// Writer is the [connector.Sink] for a file. Workers need none of the fields.
type Writer struct {
	// Path is compressed if it ends in .gz or .zst.
	Path string
	// Format names a [format.Output], or is empty for the one that Path's extension means.
	Format  string
	Style   format.OutputStyle
	Columns connector.ColumnsFunc
	// Frame, in place of those three, is for text that [StageText] stages.
	Frame *Frame
}

// Output returns the format that the file is written in.
func (w Writer) Output() (format.Output, error) {
	if w.Frame != nil {
		return textOutput, nil
	}
	return formats.OutputFor(w.Format, w.Path)
}

// Vet is Output for the manager, which also needs a path. It looks at no file.
func (w Writer) Vet() (format.Output, error) {
	if w.Path == "" || w.Path == "-" {
		return format.Output{}, errs.Usage(errors.New("the output needs a file's path, so that it can be resumed and put in place at the end"))
	}
	output, err := w.Output()
	if err != nil {
		return output, err
	}
	if extension := compressionOf(w.Path); output.Pack != nil && extension != "" {
		return output, errs.Usage(fmt.Errorf("%s is compressed within; leave out %s", output.Name, extension))
	}
	return output, output.CheckStyle(w.Style)
}

func compressionOf(path string) (extension string) {
	_, extension = compression.ForFile(path)
	return extension
}

// Write implements [chunk.Writer].
func (Writer) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	layout, err := Planned(ctx)
	if err != nil {
		return err
	}
	encoder, err := layout.encoder()
	if err != nil {
		return err
	}
	// A row of NULLs shows about how much the format adds to each.
	empty, _ := encoder.AppendRow(nil, row.Line(strings.TrimSuffix(strings.Repeat(row.Null+"\t", len(layout.Columns)), "\t")))
	size := 512 // as an encoder may look past a row's end
	for _, line := range batch.Items {
		size += len(line) + len(empty)
	}
	room := jobctx.From(ctx).Parts.Buffer(size)
	return stage(ctx, batch, room, func(out []byte, line *row.Line) ([]byte, error) { return encoder.AppendRow(out, *line) })
}

// newState returns the state of this execution before it has any content.
func (w Writer) newState(ctx context.Context, step *chunk.Control) (s state, err error) {
	output, err := w.Vet()
	if err != nil {
		return s, err
	}
	s = state{StepID: step.StepID, MetaSchema: parts.StageOf(step).MetaSchema}
	if s.Path, err = resolve(w.Path); err != nil {
		return s, err
	}
	s.Temporary = s.temporaryFor(step.Execution)
	s.Layout = OutputSpec{Format: output.Name, OutputStyle: w.Style}
	if w.Frame == nil {
		s.Layout.Columns, err = w.Columns(ctx, step, nil)
	}
	return s, err
}

// storedState returns the state that the last transaction has left.
func (w Writer) storedState(ctx context.Context) (state, error) {
	s, err := loadState(ctx)
	s.frame = w.Frame
	return s, err
}

// resolve returns the one name of an output's place.
func resolve(path string) (string, error) {
	if urlname.IsURL(path) {
		return urlname.Of(path), nil
	}
	path, err := filepath.Abs(path)
	if linked, err := filepath.EvalSymlinks(path); err == nil && compressionOf(linked) == compressionOf(path) {
		return linked, nil // or the link itself would be replaced
	}
	return path, err
}

// CheckPlace refuses a path at which no file can be put.
func CheckPlace(ctx context.Context, path string) error {
	if urlname.IsURL(path) {
		return askStore(ctx, path, driver.Store.CheckWritable)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errs.Refuse(fmt.Errorf("cannot write %s, which is not an ordinary file", path))
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return errs.Refuse(fmt.Errorf("cannot write %s: there is no folder %s; create it first", path, filepath.Dir(path)))
	}
	return nil
}

// Check implements [chunk.Checker].
func (w Writer) Check(ctx context.Context, step *chunk.Control) error {
	s, err := w.newState(ctx, step)
	if err != nil {
		return err
	}
	if err := jobctx.ClaimFile(ctx, s.Path); err != nil {
		return err
	}
	if err := jobctx.ClaimForItem(ctx, "the file "+s.Path, true); err != nil {
		return err
	}
	if err := takeOverPlace(ctx, w.Path); err != nil {
		return err
	}
	jobctx.Logger(ctx).InfoContext(ctx, "the output is "+s.Path)
	if !step.Prepared {
		return nil
	}
	old, err := w.storedState(ctx)
	if err != nil || !old.Layout.equal(s.Layout) {
		jobctx.Logger(ctx).WarnContext(ctx, "the file's format or columns have changed, so it is written again from the start", "file", w.Path)
		return chunk.ErrStartOver
	}
	if err = old.checkNoTokens(ctx, step); err == nil {
		err = old.copyContent(ctx, io.Discard)
	}
	if errors.Is(err, errLost) {
		jobctx.Logger(ctx).WarnContext(ctx, "the unfinished file is missing or damaged, so it is written again from the start", "file", old.Temporary)
		return chunk.ErrStartOver
	}
	return err
}

// Prepare implements [chunk.Preparer].
func (w Writer) Prepare(ctx context.Context, step *chunk.Control) error {
	s, err := w.newState(ctx, step)
	if err != nil {
		return err
	}
	if err := s.stage().DeleteBefore(ctx, step.Tx, math.MaxInt64); err != nil {
		return err
	}
	header, err := s.Layout.header()
	if err != nil {
		return err
	}
	jobctx.RequireRevision(ctx, s.Layout.revision())
	err = s.create(s.Temporary, func(file io.Writer) error {
		_, err := io.MultiWriter(file, &s.Content).Write(header)
		return err
	})
	if err != nil {
		return err
	}
	return stateValue.Set(ctx, s)
}

// Resume implements [chunk.Resumer]. It copies the last execution's file rather
// than renaming it, as a manager that is only frozen may still have it open.
func (w Writer) Resume(ctx context.Context, step *chunk.Control) error {
	old, err := w.storedState(ctx)
	if err != nil {
		return err
	}
	s, err := w.newState(ctx, step)
	if err != nil {
		return err
	}
	s.Layout, s.Content, s.Totals = old.Layout, old.Content, old.Totals
	if s.Temporary != old.Temporary {
		if err := s.create(s.Temporary, func(file io.Writer) error { return old.copyContent(ctx, file) }); err != nil {
			return err
		}
	}
	if err := s.stage().Shift(ctx, step); err != nil {
		return err
	}
	return stateValue.Set(ctx, s)
}

// Checkpoint implements [chunk.Checkpointer].
func (w Writer) Checkpoint(ctx context.Context, step *chunk.Control) error {
	s, err := loadState(ctx)
	if err != nil {
		return err
	}
	s.removeEarlier(step.Execution)
	if err := s.checkRows(ctx, step); err != nil {
		return err
	}
	file := &appender{state: &s}
	var out io.Writer = file
	if w.Frame != nil {
		s.Totals = s.Totals.clone()
		out = totalizer{&s.Totals, file}
	}
	if err := errors.Join(s.drain(ctx, step, out), file.close()); err != nil {
		return err
	}
	return stateValue.Set(ctx, s)
}

// Finish implements [chunk.Finisher].
func (w Writer) Finish(ctx context.Context, step *chunk.Control) error {
	s, err := w.storedState(ctx)
	if err != nil {
		return err
	}
	s.removeEarlier(step.Execution)
	if err := s.publish(ctx, step); err != nil {
		return fmt.Errorf("cannot finish %s: %w", s.Path, err)
	}
	return nil
}
