package ledger

import (
	"context"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/sqldb"
)

// A RetainedChunk is a message that is kept until its step is done, so that a
// record which is refused only then can be reported with its line and bytes.
type RetainedChunk struct {
	// Start is where its first record now is, and Count how many of them count.
	Start   int64  `db:"position"`
	Count   int64  `db:"records"`
	Message []byte `db:"body"`
	// Source is that of its section.
	Source string `db:"source"`
}

// Holds reports whether the record at position is in the chunk.
func (c RetainedChunk) Holds(position int64) bool {
	return c.Start <= position && position < c.Start+c.Count
}

// RetainChunk must commit before the chunk is sent.
func RetainChunk(ctx context.Context, tx sqldb.Tx, step *Step, seq, section int64, records checkpoint.Span, message []byte) error {
	return tx.Run(ctx, `
		INSERT INTO meta.tranche_retained_chunk (step_id, epoch, seq, position, records, section_id, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, step.ID, step.Epoch, seq, records.Start, records.Count, section, message)
}

// TrimRetained cuts a closed step's retained chunks down to what its checkpoint has
// committed, which is all of a chunk, its first parts or nothing, and applies moves.
func TrimRetained(ctx context.Context, tx sqldb.Tx, step *Step, moves []chunk.Move) error {
	type row struct {
		Epoch int64 `db:"epoch"`
		Seq   int64 `db:"seq"`
		checkpoint.Span
	}
	committed := append([]checkpoint.Span{step.Checkpoint.V.Prefix}, step.Checkpoint.V.Carried...)
	rows, err := sqldb.Select[row](ctx, tx, `
		SELECT epoch, seq, position, records FROM meta.tranche_retained_chunk WHERE step_id = $1 AND position + records > $2`, step.ID, committed[0].End())
	if err != nil {
		return err
	}
	const ofRow = ` WHERE step_id = $1 AND epoch = $2 AND seq = $3`
	for _, r := range rows {
		if i := slices.IndexFunc(committed, func(s checkpoint.Span) bool { return s.Start <= r.Start && r.Start < s.End() }); i < 0 {
			err = tx.Run(ctx, `DELETE FROM meta.tranche_retained_chunk`+ofRow, step.ID, r.Epoch, r.Seq)
		} else {
			err = tx.Run(ctx, `UPDATE meta.tranche_retained_chunk SET position = $4, records = $5`+ofRow,
				step.ID, r.Epoch, r.Seq, moved(r.Start, moves), min(r.Count, committed[i].End()-r.Start))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func moved(position int64, moves []chunk.Move) int64 {
	for _, m := range moves {
		if m.From <= position && position < m.From+m.Count {
			return position + m.To - m.From
		}
	}
	return position
}

// FindRetained returns the retained chunk that holds position, or ErrNotStored.
func FindRetained(ctx context.Context, tx sqldb.Tx, step string, position int64) (RetainedChunk, error) {
	c, _, err := sqldb.Find[RetainedChunk](ctx, tx, `
		SELECT r.position, r.records, r.body, coalesce(s.source, '') AS source
		FROM meta.tranche_retained_chunk r LEFT JOIN meta.tranche_section s ON s.step_id = r.step_id AND s.section_id = r.section_id
		WHERE r.step_id = $1 AND r.position <= $2 ORDER BY r.position DESC LIMIT 1`, step, position)
	if err == nil && !c.Holds(position) {
		err = ErrNotStored
	}
	return c, err
}

// DropRetained removes a step's retained chunks.
func DropRetained(ctx context.Context, tx sqldb.Tx, step string) error {
	return deleteFrom(ctx, tx, step, "tranche_retained_chunk")
}
