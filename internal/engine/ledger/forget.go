package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// progressTables hold what a step has done, beside its row.
var progressTables = []string{
	"tranche_chunk", "tranche_tally", "tranche_section", "tranche_reject",
	"tranche_trouble", "tranche_parcel", "tranche_pace", "tranche_retained_chunk",
}

func deleteFrom(ctx context.Context, tx sqldb.Tx, step string, tables ...string) error {
	for _, table := range tables {
		if err := tx.Queue(ctx, `DELETE FROM meta.`+table+` WHERE step_id = $1`, step); err != nil {
			return err
		}
	}
	return nil
}

// StartOver makes a closed step forget all that it has done.
func StartOver(ctx context.Context, tx sqldb.Tx, step *Step) error {
	err := tx.Run(ctx, `
		UPDATE meta.tranche_reject_total SET rejected = rejected - (SELECT count(*) FROM meta.tranche_reject WHERE step_id = $1)
		WHERE instance_token = $2`, step.ID, step.RejectTotal())
	if err != nil {
		return err
	}
	if err := noteLeftRows(ctx, tx, step.ID); err != nil {
		return err
	}
	*step = Step{ID: step.ID, Instance: step.Instance, Name: step.Name, Epoch: step.Epoch, State: Closed}
	if err := deleteFrom(ctx, tx, step.ID, progressTables...); err != nil {
		return err
	}
	// What an outbox has delivered stays, and so do the files that it came from.
	err = tx.Queue(ctx, `DELETE FROM meta.tranche_file WHERE step_id = $1 AND NOT EXISTS (SELECT 1 FROM meta.tranche_outbox WHERE step_id = $1)`, step.ID)
	if err != nil {
		return err
	}
	return DropStaged(ctx, tx, step.ID)
}

// DropStaged removes what a step's writers have staged and not published.
func DropStaged(ctx context.Context, tx sqldb.Tx, step string) error {
	if err := tx.DB.Dialect.DropHelpers(ctx, tx, step); err != nil {
		return err
	}
	if _, err := tx.DB.Dialect.DropSharedRows(ctx, tx, step, 0); err != nil {
		return err
	}
	if err := DropRetained(ctx, tx, step); err != nil {
		return err
	}
	// Writers that share a step tell their parts apart by a suffix.
	return tx.Run(ctx, `DELETE FROM meta.tranche_part WHERE substr(step_id, 1, 32) = $1`, step)
}

// DropSharedRows removes what an instance that is over has left in the tables that stand
// in for helper tables. That can be all of its input, so it takes many short transactions.
func (l Ledger) DropSharedRows(ctx context.Context, instance string) error {
	const rowsAtOnce = 100_000
	steps, err := sqldb.ViewRows[string](ctx, l.DB, `SELECT step_id FROM meta.tranche_step WHERE instance_token = $1 AND state <> 'done'`, instance)
	for _, step := range steps {
		for more := true; more && err == nil; {
			err = l.DB.ShortTx(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
				more, err = tx.DB.Dialect.DropSharedRows(ctx, tx, step, rowsAtOnce)
				return err
			})
		}
	}
	return err
}

// Forget removes an instance that is over from the ledger, apart from what later
// loads need to know: the files that are in a table, and who wrote it last.
func (l Ledger) Forget(ctx context.Context, instance string) error {
	if err := l.DropSharedRows(ctx, instance); err != nil {
		return err
	}
	return l.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		const ofInstance = ` IN (SELECT step_id FROM meta.tranche_step WHERE instance_token = $1)`
		statements := []string{`DELETE FROM meta.tranche_file WHERE state IN ('pending', 'staged') AND step_id` + ofInstance}
		for _, table := range []string{"tranche_rows_seen", "tranche_outbox", "tranche_part"} {
			statements = append(statements, `DELETE FROM meta.`+table+` WHERE substr(step_id, 1, 32)`+ofInstance)
		}
		statements = append(statements, `DELETE FROM meta.tranche_before WHERE step_id`+ofInstance)
		if tx.DB.Dialect.HasUnloggedTables() {
			statements = append(statements, `DELETE FROM meta.tranche_crash_marker WHERE substr(step_id, 1, 32)`+ofInstance)
		}
		for _, table := range progressTables {
			statements = append(statements, `DELETE FROM meta.`+table+` WHERE step_id`+ofInstance)
		}
		statements = append(statements, `DELETE FROM meta.tranche_reject_total WHERE instance_token = $1 OR substr(instance_token, 1, 33) = $1 || '/'`)
		for _, table := range []string{"tranche_instance", "tranche_step"} {
			statements = append(statements, `DELETE FROM meta.`+table+` WHERE instance_token = $1`)
		}
		for _, statement := range statements {
			if err := tx.Run(ctx, statement, instance); err != nil {
				return err
			}
		}
		return nil
	})
}
