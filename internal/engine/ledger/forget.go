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
		if err := tx.Run(ctx, `DELETE FROM meta.`+table+` WHERE step_id = $1`, step); err != nil {
			return err
		}
	}
	return nil
}

// StartOver makes a closed step forget all that it has done.
func StartOver(ctx context.Context, tx sqldb.Tx, step *Step) error {
	err := tx.Run(ctx, `
		UPDATE meta.tranche_reject_total SET rejected = rejected - (SELECT count(*) FROM meta.tranche_reject WHERE step_id = $1)
		WHERE instance_token = $2`, step.ID, step.Instance)
	if err != nil {
		return err
	}
	*step = Step{ID: step.ID, Instance: step.Instance, Name: step.Name, Epoch: step.Epoch, State: Closed}
	if err := deleteFrom(ctx, tx, step.ID, append(progressTables, "tranche_file")...); err != nil {
		return err
	}
	return DropStaged(ctx, tx, step.ID)
}

// DropStaged removes what a step's writers have staged and not published.
func DropStaged(ctx context.Context, tx sqldb.Tx, step string) error {
	tables, err := sqldb.Select[string](ctx, tx, tx.DB.Dialect.Pick(
		`SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		 WHERE c.relkind = 'r' AND c.relname ~ ('^tranche_(stage|keys)_' || $1)
		   AND CASE $2 WHEN '' THEN pg_table_is_visible(c.oid) ELSE n.nspname = $2 END`,
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND $2 = ''
		   AND (name GLOB 'tranche_stage_' || $1 || '*' OR name GLOB 'tranche_keys_' || $1 || '*')`), step, tx.DB.MetaSchema)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if _, err := tx.ExecContext(ctx, tx.DB.Dialect.DropTable(tx.DB.Meta(`meta.`)+sqldb.Quote(table))); err != nil {
			return err
		}
	}
	if err := dropMarks(ctx, tx, step); err != nil {
		return err
	}
	if err := DropRetained(ctx, tx, step); err != nil {
		return err
	}
	// Writers that share a step tell their parts apart by a suffix.
	return tx.Run(ctx, `DELETE FROM meta.tranche_part WHERE substr(step_id, 1, 32) = $1`, step)
}

// dropMarks removes the empty indexes by which a writer knows its SQLite table.
func dropMarks(ctx context.Context, tx sqldb.Tx, step string) error {
	if tx.DB.Dialect != sqldb.SQLite {
		return nil
	}
	marks, err := sqldb.Select[string](ctx, tx, `SELECT name FROM sqlite_schema WHERE type = 'index' AND name GLOB 'tranche_mark_' || $1 || '*'`, step)
	for _, mark := range marks {
		if err == nil {
			err = tx.Run(ctx, `DROP INDEX `+sqldb.Quote(mark))
		}
	}
	return err
}

// Forget removes an instance that is over from the ledger, apart from what later
// loads need to know: the files that are in a table, and who wrote it last.
func (l Ledger) Forget(ctx context.Context, instance string) error {
	return l.DB.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		const ofInstance = ` IN (SELECT step_id FROM meta.tranche_step WHERE instance_token = $1)`
		statements := []string{`DELETE FROM meta.tranche_file WHERE state IN ('pending', 'staged') AND step_id` + ofInstance}
		statements = append(statements, `DELETE FROM meta.tranche_rows_seen WHERE substr(step_id, 1, 32)`+ofInstance)
		if tx.DB.Dialect == sqldb.Postgres {
			statements = append(statements, `DELETE FROM meta.tranche_crash_marker WHERE substr(step_id, 1, 32)`+ofInstance)
		}
		for _, table := range progressTables {
			statements = append(statements, `DELETE FROM meta.`+table+` WHERE step_id`+ofInstance)
		}
		for _, table := range []string{"tranche_reject_total", "tranche_instance", "tranche_step"} {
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
