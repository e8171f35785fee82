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
	// Keys returns what a copy of the table needs besides its columns and rows.
	Keys(ctx context.Context, tx *sqlx.Tx, table *Table) (Keys, error)
}

// A ListedTable is one of a schema's.
type ListedTable struct {
	Schema, Name string
	// View is also true of anything else that does not store its own rows.
	View bool
	// Ancestors are the tables of that schema that show its rows as their own.
	Ancestors []string
}

// Keys are a table's constraints, indexes and sequences.
type Keys struct {
	// Dialect names the one that the indexes' definitions are in.
	Dialect             string
	PrimaryKey, NotNull []string
	Numbered            []Numbering
	Indexes             []Index
	Parents             []ParentKey
	// Others describe what else the table has, which no copy gets.
	Others []string
}

// A Numbering is a column that numbers its rows upwards.
type Numbering struct {
	Column string
	// Last is the highest number that has been handed out, or 0 if that is not known.
	Last int64
}

// An Index is any but the primary key's.
type Index struct {
	Name string
	// Constraint says that it was declared as a UNIQUE constraint.
	Unique, Constraint bool
	// Definition is what follows the table's name in its CREATE INDEX.
	Definition string
	// Columns and Descending are set if they are all that there is to it.
	Columns    []string
	Descending []bool
}

// A ParentKey is a foreign key as it is declared. It may have no name.
type ParentKey struct {
	Name                string
	Columns, Referenced []string
	// Schema and Table are the parent's.
	Schema, Table string
	// Rules follow the parent's columns, in words that all dialects have.
	Rules string
	// NotValid says that old rows may break it.
	NotValid bool

	// Copy is what a user would call the parent's copy. Awaited says that it is
	// given its keys along with this table.
	Copy    string
	Awaited bool
}

// A KeyLoader is the part of a [Loader] that gives a new table the [Keys] of another.
type KeyLoader interface {
	// NumberedType returns the type by which an integer column numbers itself, or "" if it cannot.
	NumberedType(integerType string, isPrimaryKey bool) string
	KeyStatements() KeyStatements
	// AdvanceSequences moves the sequences of the written columns past their values, and
	// past the Last of numbered. It moves none back, and leaves those that the role may not move.
	AdvanceSequences(ctx context.Context, numbered []Numbering) error
}

// KeyStatements are a plan's SQL for adding keys to its table.
type KeyStatements struct {
	// NameTaken tells whether an index of the table $1 cannot be named $2.
	NameTaken string
	// Mark notes on the table that it still lacks keys, until Unmark, and IsMarked tells
	// whether the table $1 does. They are empty if a table must be created with its keys.
	Mark, Unmark, IsMarked string
}
