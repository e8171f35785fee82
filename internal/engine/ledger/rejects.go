package ledger

import (
	"context"
	"iter"
	"slices"

	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/sqldb"
)

// Reject is a record that was skipped.
type Reject struct {
	Position int64       `db:"position"`
	Section  int64       `db:"section_id"`
	Line     int64       `db:"line"`
	Phase    tally.Phase `db:"phase"`
	Reason   string      `db:"reason"`
	Record   []byte      `db:"record"`
}

// AddRejects stores rejects in their chunk's transaction, and returns the new
// count of the [Step.RejectTotal] that is named. The total stays locked until the transaction ends.
func (ref StepRef) AddRejects(ctx context.Context, tx sqldb.Tx, totalName string, rejects []Reject) (total int64, err error) {
	const longestReason = 2500
	perStatement := 8000 // within a server's 65,535 arguments, as each statement is a round trip
	if tx.DB.IsFile {
		perStatement = 100
	}
	for some := range slices.Chunk(rejects, perStatement) {
		var rows sqldb.Rows
		for _, r := range some {
			rows.Add(ref.Step, ref.Epoch, r.Position, r.Section, r.Line, string(r.Phase), sqldb.Text(r.Reason, longestReason), r.Record)
		}
		err := tx.Run(ctx, `INSERT INTO meta.tranche_reject (step_id, epoch, position, section_id, line, phase, reason, record) VALUES `+rows.SQL(), rows.Args...)
		if err != nil {
			return 0, err
		}
	}
	return sqldb.Get[int64](ctx, tx, `
		INSERT INTO meta.tranche_reject_total AS t (instance_token, rejected) VALUES ($1, $2)
		ON CONFLICT (instance_token) DO UPDATE SET rejected = t.rejected + $2 RETURNING rejected`, totalName, len(rejects))
}

// Rejections returns the count of a [Step.RejectTotal].
func Rejections(ctx context.Context, tx sqldb.Tx, totalName string) (int64, error) {
	return sqldb.Get[int64](ctx, tx, `SELECT coalesce(max(rejected), 0) FROM meta.tranche_reject_total WHERE instance_token = $1`, totalName)
}

// RejectedBy counts one step's rejects.
func RejectedBy(ctx context.Context, tx sqldb.Tx, step string) (int64, error) {
	return sqldb.Get[int64](ctx, tx, `SELECT count(*) FROM meta.tranche_reject WHERE step_id = $1`, step)
}

// RejectWritten is AddRejects for records that this epoch has counted as written,
// in a step that is closed.
func (ref StepRef) RejectWritten(ctx context.Context, tx sqldb.Tx, totalName string, rejects []Reject) (total int64, err error) {
	err = tx.Run(ctx, `UPDATE meta.tranche_tally SET written = written - $3, write_skips = write_skips + $3 WHERE step_id = $1 AND epoch = $2`,
		ref.Step, ref.Epoch, len(rejects))
	if err != nil {
		return 0, err
	}
	return ref.AddRejects(ctx, tx, totalName, rejects)
}

// Rejected is a stored reject, with where it came from.
type Rejected struct {
	Reject
	Step      string `db:"step_name"`
	Execution int64  `db:"epoch"`
	Source    string `db:"source"`
	Header    []byte `db:"header"`
}

// Rejects yields an instance's rejects, step by step in input order. It reads
// them a page at a time, and holds no transaction while it yields.
func (l Ledger) Rejects(ctx context.Context, instance string) iter.Seq2[Rejected, error] {
	return func(yield func(Rejected, error) bool) {
		steps, err := sqldb.ViewRows[string](ctx, l.DB, `SELECT step_id FROM meta.tranche_step WHERE instance_token = $1 ORDER BY step_name, generation`, instance)
		for last := (Rejected{}); err == nil && len(steps) > 0; {
			var page []Rejected
			if page, err = l.rejectsAfter(ctx, steps[0], last); len(page) == 0 {
				steps, last = steps[1:], Rejected{}
			}
			for _, last = range page {
				if !yield(last, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Rejected{}, err)
		}
	}
}

func (l Ledger) rejectsAfter(ctx context.Context, step string, last Rejected) ([]Rejected, error) {
	return sqldb.ViewRows[Rejected](ctx, l.DB, `
		SELECT s.step_name, r.epoch, r.position, r.section_id, r.line, r.phase, r.reason, r.record, coalesce(c.source, '') AS source, c.header
		FROM meta.tranche_reject r JOIN meta.tranche_step s ON s.step_id = r.step_id
		LEFT JOIN meta.tranche_section c ON c.step_id = r.step_id AND c.section_id = r.section_id
		WHERE r.step_id = $1 AND (r.position, r.epoch) > ($2, $3) ORDER BY r.position, r.epoch LIMIT 500`, step, last.Position, last.Execution)
}
