package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/csv"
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
			tranche.Param{Name: "out", Type: tranche.Path, Required: true, Help: "the file to write: " + formats.OutputChoices(".") + ", then .gz or .zst to compress it, or - for standard output; {name} stands for each table"},
			tranche.Param{Name: "format", Role: tranche.Shaping, Help: formats.OutputChoices("") + " (default: by the file's name)"},
			tranche.Param{Name: "no-header", Type: tranche.Bool, Role: tranche.Shaping, Help: "leave out the line of column names"},
			tranche.Param{Name: "escape-formulas", Type: tranche.Bool, Role: tranche.Shaping, Help: "put ' before text that a spreadsheet would take for a formula"},
			tranche.Param{Name: "delimiter", Role: tranche.Shaping, Help: "the `TEXT` between the fields of a CSV file, such as ; or pipe (default: a comma)"},
			tranche.Param{Name: "decimal", Role: tranche.Shaping, Help: "the decimal `MARK`: . or , (default: a point)"},
			tranche.Param{Name: "bom", Type: tranche.Bool, Role: tranche.Shaping, Help: "start with a byte order mark, by which Excel knows UTF-8"},
			tranche.Param{Name: "sheet", Role: tranche.Shaping, Help: "the `NAME` of a workbook's sheet (default: Sheet1)"},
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
	w := file.Writer{Path: p.String("out"), Format: p.String("format"), Columns: rows.Columns, Style: format.OutputStyle{
		NoHeader: p.Bool("no-header"), EscapeFormulas: p.Bool("escape-formulas"),
		Delimiter: p.String("delimiter"), Decimal: p.String("decimal"), BOM: p.Bool("bom"), Sheet: p.String("sheet"),
	}}
	var sink checks.FileSink
	switch {
	case w.Path != Stdout:
		sink = source.intoFile(w, p)
	case p.Has(sinceColumn):
		return nil, errs.Usage(errors.New("--since-column cannot tell whether standard output was delivered, and would skip the rows if it was not; export to a file"))
	default:
		w.Path, w.Format = spoolFile, cmp.Or(w.Format, csv.Name)
		sink = spoolSink{fileSink{w, source}, s.Spool}
	}
	if _, err := w.Vet(); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	return []tranche.Step{rows.Step("export", around.WrapFile(sink, p.Has(sinceColumn)))}, nil
}
