package file

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// Stage encodes a batch's items and stores them, for the manager to append.
// Each run of consecutive records is one part, as another batch may hold the
// records in a gap.
func Stage[T any](ctx context.Context, batch *chunk.Batch[T], encode func(to []byte, item *T) ([]byte, error)) error {
	s, err := loadState(ctx)
	if err != nil {
		return err
	}
	var args []any
	var part []byte
	first := 0
	for i := range batch.Items {
		if part, err = encode(part, &batch.Items[i]); err != nil {
			return chunk.RejectItem(i, err)
		}
		if i == len(batch.Items)-1 || batch.Position(i+1) > batch.Position(i)+1 {
			args = append(args, s.StepID, batch.Position(first), s2.Encode(nil, part))
			part, first = part[:0], i+1
		}
	}
	const columns, partsPerInsert = 3, 50
	for group := range slices.Chunk(args, columns*partsPerInsert) {
		insert := "INSERT INTO " + s.partsTable() + " (step_id, position, body) VALUES "
		tuples := make([]string, len(group)/columns)
		for i := range tuples {
			tuples[i] = fmt.Sprintf("($%d, $%d, $%d)", columns*i+1, columns*i+2, columns*i+3)
		}
		if _, err := batch.Tx.ExecContext(ctx, insert+strings.Join(tuples, ", "), group...); err != nil {
			return err
		}
	}
	return nil
}

func (s state) partsTable() string { return sqldb.Meta(s.MetaSchema, "meta.tranche_part") }

// drain moves the parts below the watermark to out, in order.
func (s state) drain(ctx context.Context, step *chunk.Control, out io.Writer) error {
	below := " FROM " + s.partsTable() + " WHERE step_id = $1 AND position < $2"
	rows, err := step.Tx.QueryContext(ctx, "SELECT body"+below+" ORDER BY position", s.StepID, step.Watermark)
	if err != nil {
		return err
	}
	defer rows.Close()
	var stored, part []byte
	for rows.Next() {
		if err := rows.Scan(&stored); err != nil {
			return err
		}
		if part, err = s2.Decode(part[:cap(part)], stored); err != nil {
			return fmt.Errorf("a part in %s is damaged: %w", s.partsTable(), err)
		}
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	_, err = step.Tx.ExecContext(ctx, "DELETE"+below, s.StepID, step.Watermark)
	return err
}

// shift renumbers the parts after an edit of the input has moved their records.
// It goes by way of negative positions, so that no two collide.
func (s state) shift(ctx context.Context, step *chunk.Control) error {
	if len(step.Moves) == 0 {
		return nil
	}
	for _, position := range []string{sqldb.ShiftOf(step.Moves).Moved("position"), "position"} {
		if _, err := step.Tx.ExecContext(ctx, "UPDATE "+s.partsTable()+" SET position = -1 - ("+position+") WHERE step_id = $1", s.StepID); err != nil {
			return err
		}
	}
	return nil
}
