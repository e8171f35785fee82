// Package load is the built-in job that reads files into a table.
package load

import (
	"context"
	"errors"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/fake"
	"github.com/tranche/tranche/internal/record/cell"
	"github.com/tranche/tranche/internal/record/row"
)

const name = "load"

// Job returns the job.
func Job() tranche.Job {
	var unlaunched *Launch
	return tranche.Job{
		Name:        name,
		Description: "Load CSV, JSON or fixed-width files into a table",
		Version:     "1",
		Params:      params(),
		Steps:       unlaunched.steps,
		Fingerprint: unlaunched.fingerprint,
	}
}

// DefaultTable names the table for files, which are one on each line.
func DefaultTable(files string) (string, error) {
	if fake.Is(files) && !strings.Contains(files, "\n") {
		return "fake", nil
	}
	stem, _ := format.Stem(files)
	paths, err := location.Expand(files)
	switch table := row.Snake(stem); {
	case err != nil:
		return "", errs.Refuse(err)
	case len(paths) > 1 || paths[0].Name != files:
		return "", errs.Usage(errors.New("name the table with --table, as there may be several files"))
	case paths[0].Pipe || table == "":
		return "", errs.Usage(errors.New("name the table with --table, as the input has no name to give it"))
	default:
		return table, nil
	}
}

// ReadsPipe reports whether any of files can be read only once, so that its name
// says nothing of its content.
func ReadsPipe(files string) bool {
	paths, _ := location.Expand(files) // the launch reports a missing file
	return anyPipe(paths)
}

func (l *Launch) steps(p tranche.Params) ([]tranche.Step, error) {
	s, err := settingsOf(p)
	if err != nil {
		return nil, err
	}
	files := files{settings: s, launch: l, opened: new(opened)}
	writer := tableWriter{table.Writer{Name: s.table, Mode: s.mode, Key: s.key, Atomic: s.atomic, Columns: files.columns}, files}
	if s.where == "" && len(s.sets) == 0 {
		return []tranche.Step{tranche.ChunkStep[row.Line, row.Line]{Name: name, Reader: lineReader{files}, Writer: writer}}, nil
	}
	return []tranche.Step{tranche.ChunkStep[[]cell.Field, row.Line]{Name: name, Reader: fieldReader{files}, Process: transform, Writer: writer}}, nil
}

// files joins the reader to the writer on the manager: a pipe can be opened only
// once, and the plan needs to see its start.
type files struct {
	*settings
	launch *Launch
	opened *opened
}

// opened is filled in by the reader and the writer's methods, which take turns.
type opened struct {
	input  *format.Input
	files  []ledger.File
	target *table.Target
}

func read[T any](ctx context.Context, f files, feed *chunk.Feed[T]) error {
	launch, err := f.launch.await(ctx, f.settings)
	if err != nil {
		return err
	}
	in, err := format.OpenPaths(ctx, f.input, launch.paths)
	if err != nil {
		return err
	}
	defer in.Close()
	f.opened.input = in
	return format.Feed(ctx, in, feed)
}

// columns plans the load. Once records are committed the plan stands, so that an
// edit of the file cannot change how the rest is read; only the table's types can.
func (f files) columns(ctx context.Context, step *chunk.Control, existing *table.Table) ([]row.Column, error) {
	if p, ok := planValue.Get(ctx); ok && step.Committed > 0 && existing != nil {
		p = p.retyped(existing)
		if _, err := p.compiled(); err != nil {
			return nil, err
		}
		return p.Columns, planValue.Set(ctx, p)
	}
	in := f.opened.input
	if in == nil {
		return nil, errors.New("the table cannot be planned before the input is open")
	}
	p, notes, err := f.plan(ctx, in, existing, false)
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		jobctx.Logger(ctx).Info(note)
	}
	return p.Columns, planValue.Set(ctx, p)
}
