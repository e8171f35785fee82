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

// NoteWritten records that count for a step's one table, in the transaction that completes the run.
func NoteWritten(ctx context.Context, tx sqldb.Tx, step string, written int64) error {
	return tx.Queue(ctx, `
		INSERT INTO meta.tranche_last_run (table_name, written) SELECT table_name, $2 FROM meta.tranche_writer WHERE step_id = $1
		ON CONFLICT (table_name) DO UPDATE SET written = $2`, step, written)
}

// noteLeftRows comes before a step forgets its counts. Its rows stay in the table, for
// the same mode to replace.
func noteLeftRows(ctx context.Context, tx sqldb.Tx, step string) error {
	return tx.Run(ctx, `UPDATE meta.tranche_writer AS w SET left_rows = true WHERE step_id = $1 AND wrote AND `+stepWrote("w"), step)
}

// LeftRows returns the mode in which a step wrote rows to the table before it started over,
// or "" if it wrote none, or appended them: an append starts over only when they are gone.
func LeftRows(ctx context.Context, tx sqldb.Tx, step string, table Table) (Mode, error) {
	mode, _, err := sqldb.Find[string](ctx, tx, `
		SELECT mode FROM meta.tranche_writer WHERE step_id = $1 AND table_name = $2 AND left_rows AND mode <> 'append'`, step, table.Name)
	return Mode(mode), err
}
