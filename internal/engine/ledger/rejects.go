package ledger

import (
	"context"
	"iter"

	"github.com/tranche/tranche/internal/sqldb"
)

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
		steps, err := sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) ([]string, error) {
			return sqldb.Select[string](ctx, tx, `SELECT step_id FROM meta.tranche_step WHERE instance_token = $1 ORDER BY step_name, generation`, instance)
		})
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
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) ([]Rejected, error) {
		return sqldb.Select[Rejected](ctx, tx, `
			SELECT s.step_name, r.epoch, r.position, r.section_id, r.line, r.phase, r.reason, r.record, coalesce(c.source, '') AS source, c.header
			FROM meta.tranche_reject r JOIN meta.tranche_step s ON s.step_id = r.step_id
			LEFT JOIN meta.tranche_section c ON c.step_id = r.step_id AND c.section_id = r.section_id
			WHERE r.step_id = $1 AND (r.position, r.epoch) > ($2, $3) ORDER BY r.position, r.epoch LIMIT 500`, step, last.Position, last.Execution)
	})
}
