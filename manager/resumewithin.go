package manager

import (
	"context"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
)

// isTooOld reports whether a step must start afresh under this launch's --resume-within, and
// logs why. The step is nil if the job does not have it, or has not found it yet.
func (e *execution) isTooOld(ctx context.Context, step *graph.Step, row ledger.Step) (bool, error) {
	age, known := row.Context.V.Age()
	if step == nil || !known || row.State == ledger.Done {
		return false, nil
	}
	text := e.served(step).Params.Storable()[jobctx.ResumeWithin]
	limit, _ := time.ParseDuration(text) // the job has checked it
	if limit == 0 {
		return false, nil
	}
	now, err := retry(ctx, e.caller, e.ledger.Now)
	if err != nil || now.Sub(age.Since) <= limit {
		return false, err
	}
	reason := fmt.Sprintf("the unfinished run began %s ago, and --resume-within is %s", now.Sub(age.Since).Round(time.Second), text)
	if age.MayStartOver {
		e.log.Warn("starting afresh, as "+reason, "step", row.Name)
	} else {
		e.log.Warn(reason+", but it is resumed, as starting afresh could repeat rows", "step", row.Name)
	}
	return age.MayStartOver, nil
}

// startOverIfTooOld resets all of the members if one is too old, so that what is
// published together was read together.
func (e *execution) startOverIfTooOld(ctx context.Context, members []*member) (err error) {
	tooOld := false
	for i := 0; i < len(members) && !tooOld; i++ {
		if tooOld, err = e.isTooOld(ctx, members[i].step, members[i].row); err != nil {
			return err
		}
	}
	for _, m := range members {
		if age, _ := m.row.Context.V.Age(); tooOld && age.MayStartOver {
			if m.row, err = e.startOver(ctx, m.row); err != nil {
				return err
			}
		}
	}
	return nil
}
