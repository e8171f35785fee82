package pipeline

import (
	"bytes"
	"context"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// omittedValue lists the fields of each typed row that are not written. It stands in
// for a plan that does no more than that, since workers of any release can follow it.
const omittedValue = chunk.Value[[]int](".omitted")

// onlyOmits reports whether the plan passes on the fields of typed rows as they are,
// and returns those that it leaves out.
func (p *plan) onlyOmits() (omitted []int, only bool) {
	for index := range p.SourceKinds {
		if !slices.Contains(p.Origins, fromField(index)) {
			omitted = append(omitted, index)
		}
	}
	checks := slices.ContainsFunc(p.Specs, func(s parse.Spec) bool { return s.Kind != row.Text })
	return omitted, p.SourceKinds != nil && !checks && p.Nulls == nil && p.Where == "" && p.Sets == nil
}

// A projectingSink follows the plan as typed rows are written. A processor could,
// but a step that has one gets smaller chunks.
type projectingSink struct{ connector.Sink }

func (s projectingSink) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	p, _ := planValue.Get(ctx)
	omitted, _ := omittedValue.Get(ctx)
	if p == nil && len(omitted) == 0 {
		return s.Sink.Write(ctx, batch)
	}
	var fields []row.Field
	return connector.WriteConverted(ctx, s.Sink, batch, func(line *row.Line) (row.Line, error) {
		if p == nil {
			return without(*line, omitted), nil
		}
		fields = p.appendFieldsOf(fields[:0], *line)
		return p.transform(fields)
	})
}

func without(line row.Line, omitted []int) row.Line {
	var kept [][]byte
	for i, field := range bytes.Split(line, []byte{'\t'}) {
		if !slices.Contains(omitted, i) {
			kept = append(kept, field)
		}
	}
	return bytes.Join(kept, []byte{'\t'})
}
