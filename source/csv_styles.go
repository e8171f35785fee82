package source

import (
	"context"
	"log/slog"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

const spellingValue = chunk.Value[*spelling](".csv.spelling")

// spelling is how an earlier launch read each column.
type spelling struct {
	Given  parse.Style            `json:"given"`
	Styles map[string]parse.Style `json:"styles"`

	// bound lives as long as a worker's copy of the step's values.
	bound format.Memo[*boundColumns]
}

// styles finds how each column spells its dates and numbers. What an earlier
// launch found still holds where an edit has removed the evidence.
func (c columns) styles(ctx context.Context, in *format.Input, given parse.Style, nulls row.Nulls) ([]parse.Style, error) {
	earlier, _ := spellingValue.Get(ctx)
	if earlier == nil || earlier.Given != given {
		earlier = &spelling{}
	}
	surveys := make([]*infer.Profile, len(c.targets))
	for i, target := range c.targets {
		name := c.selection.Names[i]
		surveys[i] = &infer.Profile{Name: name.String(), Kind: target.Kind, Given: given, Earlier: earlier.Styles[name.Column]}
	}
	matches := row.Match(in.Layout().Names, c.selection.Names)
	err := in.Survey(ctx, &format.Survey{Nulls: nulls, Start: func(names []row.Name) *infer.Profile {
		if slot := matches[len(names)-1]; slot >= 0 && parse.HasStyle(surveys[slot].Kind) {
			return surveys[slot]
		}
		return nil
	}})
	if err != nil {
		return nil, err
	}
	readings, notes, err := infer.Columns(surveys, in.Semicolons(), jobctx.Logger(ctx).Enabled(ctx, slog.LevelDebug))
	if err != nil {
		return nil, err
	}
	for _, note := range notes {
		jobctx.Logger(ctx).Info(note)
	}
	styles, found := make([]parse.Style, len(readings)), &spelling{Given: given, Styles: map[string]parse.Style{}}
	for i, reading := range readings {
		styles[i], found.Styles[c.selection.Names[i].Column] = reading.Style, reading.Style
	}
	_ = spellingValue.Set(ctx, found) // outside a job there is nowhere to keep it
	return styles, nil
}
