package table

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// noteTruncation tells the steps that have rows in the table that they are gone.
// Nothing in the table shows it, once this step has filled it again.
func (w Writer) noteTruncation(ctx context.Context, step *chunk.Control, p *plan, l lineage) error {
	if p.Mode != Truncate {
		return nil
	}
	if err := w.Entry(ctx, step, l.Name).Truncated(ctx, ledgerTx(ctx, step), l.Table); err != nil {
		return err
	}
	_, err := step.Tx.ExecContext(ctx, sqldb.Meta(jobctx.MetaSchema(ctx), `
		INSERT INTO meta.tranche_truncation (table_name, step_id) VALUES ($1, $2)
		ON CONFLICT (table_name) DO UPDATE SET step_id = $2`), p.Table, step.StepID)
	return err
}

// lastTruncation returns the id of the step that last emptied the table, or "".
func (p *plan) lastTruncation(ctx context.Context, step *chunk.Control) (id string, err error) {
	err = step.Tx.GetContext(ctx, &id, sqldb.Meta(jobctx.MetaSchema(ctx),
		`SELECT coalesce(max(step_id), '') FROM meta.tranche_truncation WHERE table_name = $1`), p.Table)
	return id, err
}

// wasTruncated reports whether another step has emptied the table since this
// one was prepared. Staged rows are safe from that.
func (p *plan) wasTruncated(ctx context.Context, step *chunk.Control) (bool, error) {
	if p.Staged {
		return false, nil
	}
	last, err := p.lastTruncation(ctx, step)
	return last != p.Identity.Truncation, err
}
