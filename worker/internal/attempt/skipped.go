package attempt

import (
	"context"
	"errors"

	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// noteSkipped tells a writer that asks for it which records were filtered or rejected.
func (a *attempt) noteSkipped(ctx context.Context, tx sqldb.Tx) error {
	if a.Chunked.SkipWatcher == nil {
		return nil
	}
	rejected := make(map[int64]bool, len(a.rejects))
	for _, r := range a.rejects {
		rejected[r.Place.Position] = true
	}
	kept := a.kept // which has those that the writer has rejected, too
	for _, c := range a.chunks {
		var skipped []chunkstep.Skipped
		for position, record := range c.Records() {
			isKept := len(kept) > 0 && kept[0].position == position
			if isKept {
				kept = kept[1:]
			}
			if !isKept || rejected[position] {
				skipped = append(skipped, chunkstep.Skipped{Record: record, Position: position, Rejected: rejected[position]})
			}
		}
		if len(skipped) == 0 {
			continue
		}
		err := a.Chunked.SkipWatcher.NoteSkipped(ctx, tx.Tx, c.Header, skipped)
		if rejection, ok := errors.AsType[*errs.Rejection](err); ok && rejection.Item >= 0 {
			s := skipped[rejection.Item]
			return &RecordError{Place: c.placeOf(s.Position, s.Line), Err: err}
		} else if err != nil {
			return err
		}
	}
	return nil
}
