// Package load is the built-in job that reads files into a table.
//
// job.go builds its pipeline from the parameters (settings.go). launch.go identifies the
// files by their content, and writer.go and repeats.go keep one from being loaded twice.
// newfile.go loads only what a table lacks of a file, and dryrun.go plans without writing.
package load

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/urlname"
)

const name = "load"

// Job returns the job.
func Job() tranche.Job {
	var noLaunch *Launch // until a command gives it one; see [Launch.Job]
	return tranche.Job{
		Name:        name,
		Description: "Load files into a table",
		Version:     "1",
		Params:      params(),
		Steps:       noLaunch.steps,
		Fingerprint: noLaunch.fingerprint,
	}
}

// DefaultTable names the table for files, which are one on each line.
func DefaultTable(ctx context.Context, files string) (string, error) {
	objects, err := location.List(ctx, files)
	if err != nil {
		return "", errs.Refuse(err)
	}
	name := objects[0].Name
	stem, _ := objects[0].Stem()
	if archive := objects[0].Archive; archive == urlname.Of(files) {
		name = archive
		stem, _ = location.Stem(location.Base(archive))
	}
	switch table := row.Snake(stem); {
	case len(objects) > 1 && objects[0].Archive != "":
		return "", errs.Usage(errors.New("there are several files, so name their table with --table, or give each its own with --table '{name}'"))
	case len(objects) > 1 || name != urlname.Of(files):
		return "", errs.Usage(errors.New("name the table with --table, as there may be several files"))
	case objects[0].Pipe || table == "":
		return "", errs.Usage(errors.New("name the table with --table, as the input has no name to give it"))
	default:
		return table, nil
	}
}

// ReadsPipe reports whether any of files can be read only once, so that its name
// says nothing of its content.
func ReadsPipe(ctx context.Context, files string) bool {
	local := slices.DeleteFunc(strings.Split(files, "\n"), urlname.IsURL)
	objects, _ := location.List(ctx, strings.Join(local, "\n")) // the launch reports a missing file
	return location.AnyPipe(objects)
}

func (l *Launch) steps(p tranche.Params) ([]tranche.Step, error) {
	s, err := settingsOf(p)
	if err != nil {
		return nil, err
	}
	if s.table.Remote != nil && l != nil {
		s.table.Remote.Input = func() string { return l.digest }
	}
	if s.newFiles {
		return cmp.Or(l, new(Launch)).newFileSteps(s), nil
	}
	if l != nil {
		s.table.Group = l.Group
	}
	rows := l.pipeline(s)
	writer := tableWriter{Writer: s.table, source: rows.Source, launch: l, manager: new(managerState), sheet: s.input.Sheet}
	writer.Columns, writer.Rereadable, writer.Opened = rows.Columns, writer.rereadable, writer.opened
	return []tranche.Step{rows.Step(name, s.checks.Wrap(writer, s.table))}, nil
}

func (l *Launch) pipeline(s *settings) pipeline.Pipeline {
	return pipeline.Pipeline{Options: s.pipeline, Sync: s.table.Mode == table.Sync, Source: &file.Source{Options: s.input, List: func(ctx context.Context) ([]location.Object, error) {
		hashed, err := l.await(ctx, s)
		if err != nil {
			return nil, err
		}
		return hashed.objects, nil
	}}}
}
