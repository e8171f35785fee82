package load

import (
	"context"
	"errors"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
)

// stagedValue is the digest of the input that a member of a group has begun to stage.
const stagedValue = chunk.Value[string](".load.staged")

// checkSameInput has a member of a group start over if its input has changed at all. Related
// files are usually sent again as a set, even those whose records were all good.
func (w tableWriter) checkSameInput(ctx context.Context, step *chunk.Control) error {
	if w.Group == nil {
		return nil
	}
	if staged, _ := stagedValue.Get(ctx); step.Committed > 0 && staged != w.launch.digest {
		return errs.Mark(chunk.ErrStartOver, errors.New("its rows were only staged, and its input has changed"))
	}
	return stagedValue.Set(ctx, w.launch.digest)
}
