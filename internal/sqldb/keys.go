package sqldb

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// A SchemaReader tells what a database's tables are, and how they hang together.
type SchemaReader interface {
	// ListTables lists a schema's tables and views by name. The empty schema is the
	// default one. Those of the database itself and of its extensions are left out.
	ListTables(ctx context.Context, tx *sqlx.Tx, schema Identifier) ([]ListedTable, error)
}

// A ListedTable is one of a schema's.
type ListedTable struct {
	Schema, Name string
	// View is also true of anything else that does not store its own rows.
	View bool
	// Ancestors are the tables of that schema that show its rows as their own.
	Ancestors []string
}
