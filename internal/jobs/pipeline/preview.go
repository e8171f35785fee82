package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// QuickPlan plans from the first records of each file, and so finds most of what would
// refuse the step. It returns no columns if later records could change them.
func (o Options) QuickPlan(ctx context.Context, schema connector.Schema, existing *sqldb.Table) (columns []row.Column, known bool, err error) {
	p := planner{Options: o, schema: schema, sampleOnly: true}
	if err := p.run(ctx, existing); err != nil || p.plan == nil {
		return nil, false, err
	}
	return p.plan.Columns, true, nil
}

// A Preview is what a pipeline would make of some files.
type Preview struct {
	// Notes say what was detected or assumed.
	Notes   []notice.Notice
	Columns []row.Column
	// Rows are the first ones, and Problems the bad records among them.
	Rows     []row.Line
	Problems []string
}

const (
	previewRows = 10
	// previewRecords bounds the search for rows that --where keeps.
	previewRecords = 100_000
)

// Preview plans as a step would, and transforms the first records. The schema must
// have Files. The result is nil only if there is no plan.
func (o Options) Preview(ctx context.Context, schema connector.Schema, existing *sqldb.Table) (*Preview, error) {
	p := planner{Options: o, schema: schema, showValues: true}
	if err := p.run(ctx, existing); err != nil {
		return nil, err
	}
	v, records := &Preview{Notes: p.notes, Columns: p.plan.Columns}, 0
	return v, p.plan.preview(ctx, schema.Files.Preview, func(at infer.Position, fields []row.Field, err error) bool {
		var line row.Line
		if err == nil {
			line, err = p.plan.transform(fields)
		}
		if err == nil {
			v.Rows = append(v.Rows, line)
		} else if !errors.Is(err, chunk.ErrFilter) {
			v.Problems = append(v.Problems, fmt.Sprintf("%s line %d: %v", at.Source, at.Line, advise(err)))
		}
		records++
		return len(v.Rows)+len(v.Problems) < previewRows && records < previewRecords
	})
}
