package sqlite

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
)

const listTablesQuery = `
SELECT name, type <> 'table' AS view FROM pragma_table_list
WHERE schema = 'main' AND type <> 'shadow' AND name NOT GLOB 'sqlite_*' ORDER BY name`

func (Dialect) ListTables(ctx context.Context, tx *sqlx.Tx, _ sqldb.Identifier) (tables []sqldb.ListedTable, err error) {
	err = tx.SelectContext(ctx, &tables, listTablesQuery)
	return tables, err
}
