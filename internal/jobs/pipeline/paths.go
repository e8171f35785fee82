package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/record/expr"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/row"
)

// pathRecords is how many records are tried for the paths that expressions follow. While
// one is missing, the search goes on to previewRecords.
const pathRecords = 1000

// warnOfMissingPaths points out a path into JSON that no record of a sample has. It is
// likely a typing error, and would quietly be NULL.
func (p *planner) warnOfMissingPaths(ctx context.Context) error {
	files, plan := p.schema.Files, p.plan
	followsPaths := func(f *program) bool { return f != nil && f.FollowsPaths }
	if files == nil || p.sampleOnly || !followsPaths(plan.programs.where) && !slices.ContainsFunc(plan.programs.sets, followsPaths) {
		return nil
	}
	env, records := &expr.Env{Paths: expr.Paths{}}, 0
	err := plan.preview(ctx, files.Sample, func(_ infer.Position, fields []row.Field, fault error) bool {
		if fault == nil {
			_, _ = plan.appendTransformed(nil, env, fields, nil) // a bad record is reported when it is loaded
		}
		records++
		return ctx.Err() == nil && records < previewRecords && (records < pathRecords || len(env.Paths.Missing()) > 0)
	})
	for _, path := range env.Paths.Missing() {
		p.notes = append(p.notes, notice.Warnf("an expression uses %s, which is missing up to record %d, and so NULL; check its spelling and case", path, records))
	}
	return cmp.Or(context.Cause(ctx), err)
}
