package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// BeforeDigest identifies the SQL that has run ahead of a step's rows, or is "" if none
// has. Its effects are committed, so it is remembered when the step starts over.
func BeforeDigest(ctx context.Context, tx sqldb.Tx, step string) (string, error) {
	digest, _, err := sqldb.Find[string](ctx, tx, `SELECT digest FROM meta.tranche_before WHERE step_id = $1`, step)
	return digest, err
}

// NoteBefore records that SQL, in the transaction that runs it.
func NoteBefore(ctx context.Context, tx sqldb.Tx, step, digest string) error {
	return tx.Run(ctx, `INSERT INTO meta.tranche_before (step_id, digest) VALUES ($1, $2) ON CONFLICT (step_id) DO UPDATE SET digest = $2`, step, digest)
}

// LastWritten returns how many records the last completed run into the table wrote, or
// nil if there was none.
func LastWritten(ctx context.Context, tx sqldb.Tx, table Table) (*int64, error) {
	written, found, err := sqldb.Find[int64](ctx, tx, `SELECT written FROM meta.tranche_last_run WHERE table_name = $1`, table.Name)
	if !found {
		return nil, err
	}
	return &written, err
}

// NoteWritten records that count, in the transaction that completes the run.
func NoteWritten(ctx context.Context, tx sqldb.Tx, table Table, written int64) error {
	return tx.Run(ctx, `
		INSERT INTO meta.tranche_last_run (table_name, written) VALUES ($1, $2)
		ON CONFLICT (table_name) DO UPDATE SET written = $2`, table.Name, written)
}
