package sqlite

import (
	"cmp"
	"context"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A loader writes a user's table; its exported methods are documented at [sqldb.Loader].
// It plans in plan.go, inserts in insert.go, upserts and stages in write.go, and
// converts values in values.go. This file manages the table itself.
type loader struct{ sqldb.Load }

func (Dialect) Loader(load sqldb.Load) sqldb.Loader { return loader{load} }

// TEXT in a type stops SQLite from turning 12.50 into a float, and BIGINT rather than
// INTEGER stops a key from becoming the self-numbering rowid.
var columnTypes = map[row.Kind]string{
	row.Integer: "BIGINT", row.Decimal: "DECIMAL_TEXT", row.Float: "REAL", row.Boolean: "BOOLEAN",
	row.Date: "DATE", row.Timestamp: "TIMESTAMP", row.Instant: "TIMESTAMPTZ", row.Bytes: "BLOB", row.JSON: "JSON_TEXT",
}

func (Dialect) ColumnType(column row.Column) (string, error) {
	return cmp.Or(columnTypes[column.Kind], "TEXT"), nil
}

func (d Dialect) CanonicalName(_ context.Context, _ sqldb.Tx, name string) (string, error) {
	parsed, err := d.ParseTableName(name)
	return sqldb.LowerASCII(parsed.Table.Typed), err
}

func (Dialect) Lineage(_ context.Context, _ sqldb.Tx, table *sqldb.Table) (sqldb.Lineage, error) {
	return sqldb.Lineage{Name: sqldb.LowerASCII(table.SQL())}, nil
}

const referrerQuery = `
SELECT o.name, '' FROM sqlite_schema o, pragma_foreign_key_list(o.name) f
WHERE o.type = 'table' AND o.name <> f."table" COLLATE NOCASE AND '"' || replace(f."table", '"', '""') || '"' = $1 COLLATE NOCASE
ORDER BY 1 LIMIT 1`

func (l loader) Statements() sqldb.Statements {
	return sqldb.Statements{
		Referrer:      referrerQuery,
		Insert:        "INSERT INTO " + l.Into() + " ",
		FindMark:      "SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $1 AND tbl_name = $2)",
		DropMark:      "DROP INDEX IF EXISTS " + sqldb.Quote(l.Mark),
		SetStageAside: []string{"CREATE TEMPORARY TABLE tranche_restage AS SELECT * FROM " + l.Stage, "DROP TABLE " + l.Stage},
		OldStage:      "tranche_restage",
		UpsertsTwice:  true,
	}
}

// Identify marks the table, as SQLite reuses its numbers. The mark is an index that
// holds no rows, and is dropped, dumped and restored with the table.
func (l loader) Identify(ctx context.Context, table *sqldb.Table) (id sqldb.TableIdentity, err error) {
	if l.NoCreate || table.View {
		return id, nil
	}
	id.Marked = true
	return id, l.Tx.ExecAll(ctx, "CREATE INDEX "+sqldb.Quote(l.Mark)+" ON "+l.Table+" (0) WHERE 0")
}
