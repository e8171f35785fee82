package transfer

import (
	"fmt"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/pipeline"
)

const exportName = "export"

// Export returns the job that writes a table or query to a file.
func Export() tranche.Job {
	return tranche.Job{
		Name: exportName, Version: "1", Description: "Write a table or query to a file",
		Params: append(slices.Concat(sourceParams(), exportSinceParams(), pipeline.TransformParams(), checks.FileParams()),
			tranche.Param{Name: "out", Type: tranche.Path, Required: true, Help: "the file to write: " + formats.OutputChoices(".") + ", then .gz or .zst to compress it; {name} stands for each table"},
			tranche.Param{Name: "format", Role: tranche.Shaping, Help: formats.OutputChoices("") + " (default: by the file's name)"},
			tranche.Param{Name: "no-header", Type: tranche.Bool, Role: tranche.Shaping, Help: "leave out the line of column names"},
			tranche.Param{Name: "escape-formulas", Type: tranche.Bool, Role: tranche.Shaping, Help: "put ' before text that a spreadsheet would take for a formula"},
		),
		Steps: Shared{}.exportSteps,
	}
}

func (s Shared) exportSteps(p tranche.Params) ([]tranche.Step, error) {
	source, err := s.newReader(p)
	if err != nil {
		return nil, err
	}
	rows := pipeline.Pipeline{Source: source}
	if err := rows.ReadTransforms(p); err != nil {
		return nil, errs.Usage(err)
	}
	around, err := checks.ParseFile(p)
	if err != nil {
		return nil, err
	}
	sink := file.Writer{
		Path: p.String("out"), Format: p.String("format"), NoHeader: p.Bool("no-header"), EscapeFormulas: p.Bool("escape-formulas"),
		Columns: rows.Columns,
	}
	if _, err := sink.Vet(); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	return []tranche.Step{rows.Step("export", around.WrapFile(source.intoFile(sink, p), p.Has(sinceColumn)))}, nil
}
