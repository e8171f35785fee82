package table

import (
	"context"
	"strings"
)

// NoteStageConstraint records that the stage was built with a further constraint.
func NoteStageConstraint(ctx context.Context, constraint string) error {
	p, _ := planValue.Get(ctx)
	p.StageBuilt = []string{strings.TrimSuffix(p.StageBuilt[0], ")") + ", " + constraint + ")"}
	return planValue.Set(ctx, p)
}
