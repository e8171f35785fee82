package sqlite

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

func (Dialect) HasSchemas() bool                                    { return false }
func (Dialect) HasUnloggedTables() bool                             { return false }
func (Dialect) CreateMetaSchema(context.Context, sqldb.Tx) error    { return nil }
func (Dialect) Reclaim(context.Context, *sqldb.DB, string) error    { return nil }
func (Dialect) AllowDeletes(context.Context, *sqldb.DB, bool) error { return nil }

func (Dialect) Identify(ctx context.Context, tx sqldb.Tx) (id sqldb.Identity, err error) {
	path, err := sqldb.Get[string](ctx, tx, `SELECT file FROM pragma_database_list WHERE name = 'main'`)
	if err == nil {
		id.Database, err = fileIdentity(path)
	}
	return id, err
}

func (Dialect) MetaExists(ctx context.Context, tx sqldb.Tx, name string) (bool, error) {
	return sqldb.Get[bool](ctx, tx, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1 COLLATE NOCASE)`, name)
}

func (Dialect) DropTable(quoted string) string { return "DROP TABLE IF EXISTS " + quoted }

func (d Dialect) DropHelpers(ctx context.Context, tx sqldb.Tx, step string) error {
	tables, err := sqldb.Select[string](ctx, tx, `
		SELECT name FROM sqlite_schema WHERE type = 'table' AND (name GLOB 'tranche_stage_' || $1 || '*' OR name GLOB 'tranche_keys_' || $1 || '*')`, step)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := tx.Run(ctx, d.DropTable(sqldb.Quote(table))); err != nil {
			return err
		}
	}
	// These are the empty indexes by which a writer knows its table.
	marks, err := sqldb.Select[string](ctx, tx, `SELECT name FROM sqlite_schema WHERE type = 'index' AND name GLOB 'tranche_mark_' || $1 || '*'`, step)
	for _, mark := range marks {
		if err == nil {
			err = tx.Run(ctx, `DROP INDEX `+sqldb.Quote(mark))
		}
	}
	return err
}

func (Dialect) DropSharedRows(context.Context, sqldb.Tx, string, int64) (bool, error) {
	return false, nil
}

// HelperRights offers no shared tables, as whoever may write to a file may create tables in it.
func (loader) HelperRights(context.Context) (sqldb.HelperRights, error) {
	return sqldb.HelperRights{Create: true, Temporary: true}, nil
}

func (loader) SharedHelper() sqldb.SharedHelper { return nil }

// NextID leaves the id to the table's integer primary key.
func (Dialect) NextID(_ context.Context, _ sqldb.Tx, _ string, args []any) (string, []any, error) {
	return "NULL", args, nil
}

// CommitDurably does nothing, as SQLite syncs every commit by default.
func (Dialect) CommitDurably(context.Context, sqldb.Tx) error { return nil }
