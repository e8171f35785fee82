package file

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Stage encodes a batch's items and stores them, for the manager to append.
// Each run of consecutive records is one part, as another batch may hold the
// records in a gap.
func Stage[T any](ctx context.Context, batch *chunk.Batch[T], encode func(to []byte, item *T) ([]byte, error)) error {
	return stage(ctx, batch, nil, encode)
}

// A run is the records from position on, whose bytes are [from, to) of their batch's.
type run struct {
	position int64
	from, to int
}

func stage[T any](ctx context.Context, batch *chunk.Batch[T], encoded []byte, encode func(to []byte, item *T) ([]byte, error)) error {
	s, err := loadState(ctx)
	if err != nil {
		return err
	}
	var runs []run
	var last int64
	for i := range batch.Items {
		position := batch.Position(i)
		if i == 0 || position > last+1 {
			runs = append(runs, run{position: position, from: len(encoded)})
		}
		if encoded, err = encode(encoded, &batch.Items[i]); err != nil {
			return chunk.RejectItem(i, err)
		}
		runs[len(runs)-1].to, last = len(encoded), position
	}
	id, held := jobctx.From(ctx).Parts.Put(s.StepID, last, encoded)
	var args []any
	for _, r := range runs {
		if held {
			args = append(args, s.StepID, r.position, token{id, uint64(r.from), uint64(r.to)}.encode())
		} else {
			args = append(args, s.StepID, r.position, s2.Encode(nil, encoded[r.from:r.to]))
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
	store := jobctx.From(ctx).Parts
	var stored, part, decoded []byte
	for rows.Next() {
		if err := rows.Scan(&stored); err != nil {
			return err
		}
		if t, isToken := decodeToken(stored); isToken {
			if part, err = t.part(store, s.StepID); err != nil {
				return err
			}
		} else if decoded, err = s2.Decode(decoded[:cap(decoded)], stored); err != nil {
			return fmt.Errorf("a part in %s is damaged: %w", s.partsTable(), err)
		} else {
			part = decoded
		}
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	_, err = step.Tx.ExecContext(sqldb.Own(ctx), "DELETE"+below, s.StepID, step.Watermark)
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
