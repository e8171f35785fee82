package sqldb

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
)

// TableReader is what a [Dialect] knows about reading users' tables. Package
// connector/query does the reading.
type TableReader interface {
	// ParseTableName reads a name as a user types it; see [SplitTableName].
	ParseTableName(text string) (TableName, error)
	// FindTable looks a table or view up in the catalog. It returns nil if there is none.
	FindTable(ctx context.Context, tx *sqlx.Tx, name TableName) (*Table, error)
	// ResultColumns returns the kinds of a query's columns.
	ResultColumns(ctx context.Context, tx *sqlx.Tx, q Query) ([]row.Column, error)
	Paging() Paging
}

// Paging is how a dialect selects a page of rows, with values that are exact and
// keys that can be sent back as the bounds of the next page.
type Paging struct {
	// Drivers are parts of the import paths of the database/sql drivers that speak
	// the dialect, by which a user's own handle is recognised.
	Drivers     []string
	Quote       func(name string) string
	Placeholder func(n int) string
	// Setup, if set, is run before each page's query, in its transaction.
	Setup string
	// Exact is the format that selects a column, %s, so that the driver does not reinterpret it.
	Exact string
	// DynamicTypes says that a value's type is its own, whatever its column's is.
	DynamicTypes bool
}

// A Query is a table or a user's query that is being read.
type Query struct {
	// With starts every statement, and names the rows tranche_source.
	With string
	Args []any
	// Table is nil unless the query is all of one.
	Table   *Table
	Columns []QueryColumn
}

// A QueryColumn has the name and type that the driver reports.
type QueryColumn struct{ Name, Type string }

// TableWriter is what a [WritableDialect] knows about writing users' tables.
type TableWriter interface{}
