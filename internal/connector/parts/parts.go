// Package parts keeps a sink's encoded rows in the ledger, from the transaction of their
// chunk until the manager has passed them on, in the input's order.
package parts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/klauspost/compress/s2"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Run is the records from Position on, whose bytes are [From, To) of their batch's.
type Run struct {
	Position int64
	From, To int
}

// Encode appends a batch's items to encoded. A run ends wherever another batch may hold
// the records in a gap.
func Encode[T any](batch *chunk.Batch[T], encoded []byte, encode func(to []byte, item *T) ([]byte, error)) (_ []byte, runs []Run, err error) {
	sameChunk := func(_, _ int64) bool { return false }
	if tx, err := sqldb.TxOf(batch.Tx); err == nil && tx.Hints.SameChunk != nil {
		sameChunk = tx.Hints.SameChunk
	}
	var last int64
	for i := range batch.Items {
		position := batch.Position(i)
		if i == 0 || position > last+1 && !sameChunk(last, position) {
			runs = append(runs, Run{Position: position, From: len(encoded)})
		}
		if encoded, err = encode(encoded, &batch.Items[i]); err != nil {
			return nil, nil, chunk.RejectItem(i, err)
		}
		runs[len(runs)-1].To, last = len(encoded), position
	}
	return encoded, runs, nil
}

// Compress returns the body of a part.
func Compress(bytes []byte) []byte { return s2.Encode(nil, bytes) }

// Decompress undoes Compress, in buffer if that has room.
func Decompress(buffer, body []byte) ([]byte, error) {
	bytes, err := s2.Decode(buffer[:cap(buffer)], body)
	if err != nil {
		return nil, fmt.Errorf("a part in tranche_part is damaged: %w", err)
	}
	return bytes, nil
}

// A Stage holds the parts of one writer. It is stored, so fields may be added but not changed.
type Stage struct {
	StepID     string `json:"step"`
	MetaSchema string `json:"metaSchema,omitempty"`
}

// StageOf returns that of the writer which is given step.
func StageOf(step *chunk.Control) Stage {
	s := Stage{StepID: step.StepID}
	if tx, err := sqldb.TxOf(step.Tx); err == nil { // a user's test may call Check with no transaction
		s.MetaSchema = tx.DB.MetaSchema
	}
	return s
}

// Table is the SQL name of the table that has the parts.
func (s Stage) Table() string { return sqldb.Meta(s.MetaSchema, "meta.tranche_part") }

// Insert stores a part for each run.
func (s Stage) Insert(ctx context.Context, tx *sqlx.Tx, runs []Run, body func(Run) []byte) error {
	const partsPerInsert = 50
	for some := range slices.Chunk(runs, partsPerInsert) {
		var args []any
		tuples := make([]string, len(some))
		for i, r := range some {
			tuples[i] = fmt.Sprintf("($%d, $%d, $%d)", len(args)+1, len(args)+2, len(args)+3)
			args = append(args, s.StepID, r.Position, body(r))
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO "+s.Table()+" (step_id, position, body) VALUES "+strings.Join(tuples, ", "), args...); err != nil {
			return err
		}
	}
	return nil
}

// Visit hands over the parts in [from, to), in order.
func (s Stage) Visit(ctx context.Context, tx *sqlx.Tx, from, to int64, visit func(position int64, body []byte) error) error {
	rows, err := tx.QueryContext(ctx, "SELECT position, body FROM "+s.Table()+" WHERE step_id = $1 AND position >= $2 AND position < $3 ORDER BY position", s.StepID, from, to)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var position int64
		var body []byte
		if err := rows.Scan(&position, &body); err != nil {
			return err
		}
		if err := visit(position, body); err != nil {
			return err
		}
	}
	return rows.Err()
}

// PageEnd returns how far in [from, to) the parts go that take about size bytes.
func (s Stage) PageEnd(ctx context.Context, tx *sqlx.Tx, from, to int64, size int) (end int64, err error) {
	err = tx.GetContext(sqldb.Own(ctx), &end, `
		SELECT coalesce(min(position), $3) FROM (
			SELECT position, sum(size) OVER (ORDER BY position) - size AS earlier, row_number() OVER (ORDER BY position) AS n FROM (
				SELECT position, length(body) AS size FROM `+s.Table()+`
				WHERE step_id = $1 AND position >= $2 AND position < $3 ORDER BY position LIMIT 4096) sizes
		) page WHERE earlier >= $4 OR n = 4096`, s.StepID, from, to, size)
	return end, err
}

// Replace gives the part at a position another body.
func (s Stage) Replace(ctx context.Context, tx *sqlx.Tx, position int64, body []byte) error {
	_, err := tx.ExecContext(ctx, "UPDATE "+s.Table()+" SET body = $3 WHERE step_id = $1 AND position = $2", s.StepID, position, body)
	return err
}

// DeleteBefore removes the parts before a position.
func (s Stage) DeleteBefore(ctx context.Context, tx *sqlx.Tx, position int64) error {
	_, err := tx.ExecContext(sqldb.Own(ctx), "DELETE FROM "+s.Table()+" WHERE step_id = $1 AND position < $2", s.StepID, position)
	return err
}

// Shift renumbers the parts after an edit of the input has moved their records.
// It goes by way of negative positions, so that no two collide.
func (s Stage) Shift(ctx context.Context, step *chunk.Control) error {
	if len(step.Moves) == 0 {
		return nil
	}
	for _, position := range []string{sqldb.ShiftOf(step.Moves).Moved("position"), "position"} {
		if _, err := step.Tx.ExecContext(ctx, "UPDATE "+s.Table()+" SET position = -1 - ("+position+") WHERE step_id = $1", s.StepID); err != nil {
			return err
		}
	}
	return nil
}
