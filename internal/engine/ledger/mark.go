package ledger

import (
	"bytes"
	"context"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Mark is how far a partition is committed. Two readings of a range may find different
// rows, so only the key says where its rest begins.
type Mark struct {
	Position int64  `db:"reached"`
	Key      []byte `db:"last_key"`
}

// Reached returns a partition's mark. Short of its end, it fails with ErrFenced unless the
// step is open to this epoch.
func (ref StepRef) Reached(ctx context.Context, whole checkpoint.Span) (Mark, error) {
	return sqldb.View(ctx, ref.DB, func(ctx context.Context, tx sqldb.Tx) (Mark, error) {
		mark, err := ref.lastMark(ctx, tx, whole.End())
		if mark.Position <= whole.Start {
			return Mark{Position: whole.Start}, err
		}
		return Mark{min(mark.Position, whole.End()), mark.Key}, err
	})
}

// lastMark returns the end of the last committed span that starts before position. The
// step is read second, so a row that a checkpoint takes meanwhile is seen there.
func (ref StepRef) lastMark(ctx context.Context, tx sqldb.Tx, position int64) (Mark, error) {
	mark, _, err := sqldb.Find[Mark](ctx, tx, `
		SELECT position + records AS reached, last_key FROM meta.tranche_chunk
		WHERE step_id = $1 AND position < $2 ORDER BY position DESC LIMIT 1`, ref.Step, position)
	if err != nil || mark.Position == position {
		return mark, err
	}
	step, err := readStep(ctx, tx, ref.Step, "")
	if err == nil && (step.Epoch != ref.Epoch || step.State != Open) {
		err = ErrFenced
	}
	if prefix := step.Checkpoint.V.Prefix; prefix.End() > mark.Position {
		mark = Mark{prefix.End(), prefix.LastKey}
	}
	return mark, err
}

// checkFollows fails unless what is committed ends at from. After a failover that lost a
// commit, a rival's part may end at the same position with another key.
func (ref StepRef) checkFollows(ctx context.Context, tx sqldb.Tx, from Mark) error {
	mark, err := ref.lastMark(ctx, tx, from.Position)
	if err == nil && (mark.Position != from.Position || from.Key != nil && !bytes.Equal(mark.Key, from.Key)) {
		return ErrGap
	}
	return err
}
