package structfile

import (
	"context"
	"log/slog"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

const stylesValue = chunk.Value[*savedStyles](".csv.spelling")

// savedStyles are how an earlier launch read each column.
type savedStyles struct {
	Given  parse.Style            `json:"given"`
	Styles map[string]parse.Style `json:"styles"`

	// bound lives as long as a worker's copy of the step's values.
	bound formats.LayoutCache[*boundColumns]
}

// inferStyles finds how each column writes its dates and numbers. What an earlier
// launch found still holds where an edit has removed the evidence.
func (c columns) inferStyles(ctx context.Context, in *input.Input, given parse.Style, nulls row.Nulls) ([]parse.Style, error) {
	earlier, _ := stylesValue.Get(ctx)
	if earlier == nil || earlier.Given != given {
		earlier = &savedStyles{}
	}
	declared, _, err := in.Declared(ctx, c.selection.Names, func(i int) input.Need { return input.NeedOf(parse.Spec{Kind: c.targets[i].Kind}) })
	if err != nil {
		return nil, err
	}
	profiles := make([]*infer.Profile, len(c.targets))
	for i, target := range c.targets {
		profiles[i] = &infer.Profile{Name: c.fields[i].Name, Kind: target.Kind, Given: given, Earlier: earlier.Styles[c.keys[i]]}
		if declared != nil {
			profiles[i].Given = given.For(declared[i])
		}
	}
	matches := row.Match(in.Layout().Names, c.selection.Names)
	_, err = in.Profile(ctx, input.ProfileOptions{Nulls: nulls, NewField: func(names []row.Name) *infer.Profile {
		if slot := matches[len(names)-1]; slot >= 0 && parse.HasStyle(profiles[slot].Kind) {
			return profiles[slot]
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	specs, notes, err := infer.Columns(profiles, infer.Options{Semicolons: in.Semicolons(), ShowValues: jobctx.Logger(ctx).Enabled(ctx, slog.LevelDebug)})
	if err != nil {
		return nil, err
	}
	notifier(ctx).All(notes)
	styles, found := make([]parse.Style, len(specs)), &savedStyles{Given: given, Styles: map[string]parse.Style{}}
	for i, spec := range specs {
		jobctx.RequireRevision(ctx, spec.Revision())
		styles[i], found.Styles[c.keys[i]] = spec.Style, spec.Style
	}
	_ = stylesValue.Set(ctx, found) // outside a job there is nowhere to keep it
	return styles, nil
}
