package tableset

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/checks"
)

// Together returns the step that stages the commands' tables side by side, and publishes
// them in one transaction. It must be inside a [graph.Entry]. The SQL of around, and then
// each command's own, runs once, before and after all the tables.
func Together(commands []Command, around checks.Options) tranche.Step {
	return graph.Together{Find: func(ctx context.Context) ([]tranche.Step, chunkstep.JointFinish, error) {
		var members []Command
		for _, c := range commands {
			expanded, err := Expand(ctx, c, jobctx.From(ctx).DefaultDB, jobctx.Logger(ctx))
			if err != nil {
				return nil, nil, err
			}
			members = append(members, expanded...)
		}
		return join(members, around)
	}}
}

func join(members []Command, around checks.Options) (steps []tranche.Step, _ chunkstep.JointFinish, err error) {
	for _, m := range members {
		if m, err = m.with(map[string]string{"atomic": "true"}); err != nil {
			return nil, nil, err
		}
		steps = append(steps, graph.Command{Name: m.Name, Job: m.Job, Params: m.Params})
	}
	return steps, checks.Around(func(_ context.Context, _ *sqlx.Tx, members []chunkstep.Member) error {
		for _, m := range members {
			if err := m.Finish(); err != nil {
				return err
			}
		}
		return nil
	}, around), nil
}
