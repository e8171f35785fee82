package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Table describes a table or view that exists.
type Table struct {
	// Schema is empty on SQLite.
	Schema, Name string
	Columns      []Column
	PrimaryKey   []string

	oid  int64
	view bool
	// unreadable says that a SELECT by this role may not show what it writes.
	unreadable bool
	// uniques are the keys that ON CONFLICT can name.
	uniques [][]string
	// triggered says that a trigger may change or drop a row before it is stored.
	triggered    bool
	refersToSelf bool
	rules        []rule

	// partitioned tables hold no rows of their own, so ONLY would hide them all.
	partitioned bool
	// rowSecurity says that policies limit what this role reads and writes.
	rowSecurity bool
	// refusesCopy says that rows must be sent by INSERT.
	refusesCopy bool
	// conflictClauses are the actions after ON CONFLICT in a SQLite table's DDL.
	conflictClauses []string
}

// Column describes a column of a [Table].
type Column struct {
	Name string
	Kind row.Kind
	// Type is as the database spells it.
	Type    string
	NotNull bool `db:"not_null"`
	// HasDefault is also true of serial and identity columns.
	HasDefault bool `db:"has_default"`
	// Generated columns are computed, and cannot be written.
	Generated bool
	// Fixed columns can be inserted but not updated.
	Fixed bool
	// Collation is quoted, or empty for the type's own.
	Collation string
}

// A rule is a constraint or unique index that a helper table can repeat.
type rule struct {
	kind       string // pg_constraint.contype, or "i" for an index
	definition string
	columns    []string
}

// Describe finds the table that name means, or returns nil. As in psql, a name
// without quotes is folded to lower case and sought along the search path;
// failing that, it is taken as it is spelt.
func Describe(ctx context.Context, tx *sqlx.Tx, name string) (*Table, error) {
	dialect := sqldb.DialectOf(tx)
	parsed, err := parseName(dialect, name)
	if err != nil {
		return nil, err
	}
	describe := describeSQLite
	if dialect == sqldb.Postgres {
		describe = describePostgres
	}
	table, err := describe(ctx, tx, parsed)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	return table, nil
}

// Canonical returns one text for all the ways to write a table's name, before
// and after the table is created.
func Canonical(ctx context.Context, tx *sqlx.Tx, name string) (string, error) {
	dialect := sqldb.DialectOf(tx)
	parsed, err := parseName(dialect, name)
	if err != nil || dialect != sqldb.Postgres {
		return lowerASCII(parsed.table.typed), err
	}
	schema, table := parsed.schema.folded, parsed.table.folded
	if found, err := Describe(ctx, tx, name); err != nil {
		return "", err
	} else if found != nil {
		schema, table = found.Schema, found.Name
	}
	var current string
	if err = tx.GetContext(ctx, &current, "SELECT coalesce(current_schema(), '')"); schema == "" || schema == current {
		return table, err
	}
	return schema + "." + table, err
}

// SQL is the table's quoted name.
func (t *Table) SQL() string { return qualified(t.Schema, t.Name) }

// resolvesConflicts reports whether SQLite drops or replaces a row that breaks a
// constraint, rather than refusing it.
func (t *Table) resolvesConflicts() bool {
	return slices.Contains(t.conflictClauses, "IGNORE") || slices.Contains(t.conflictClauses, "REPLACE")
}

// Names lists the columns' names.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Find returns the column that name stands for; see [Match].
func (t *Table) Find(name string) (Column, bool) {
	if i := Match(t.Names(), name); i >= 0 {
		return t.Columns[i], true
	}
	return Column{}, false
}

func (t *Table) column(name string) (Column, bool) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i], true
	}
	return Column{}, false
}

// CreateStatement returns the DDL for a missing table. Its primary key is key,
// which may be empty.
func CreateStatement(dialect sqldb.Dialect, name string, columns []row.Column, key []string) (string, error) {
	parsed, err := parseName(dialect, name)
	if err != nil {
		return "", err
	}
	if len(columns) == 0 {
		return "", errs.Refuse(fmt.Errorf("table %s does not exist, and the input has no columns to create it with", name))
	}
	if key, err = resolveKey(key, namesOf(columns)); err != nil {
		return "", err
	}
	var lines []string
	for _, column := range columns {
		const longest = 63
		if dialect == sqldb.Postgres && len(column.Name) > longest {
			return "", errs.Refuse(fmt.Errorf("column %q: PostgreSQL's names have at most %d bytes", column.Name, longest))
		}
		line := sqldb.Quote(column.Name) + " " + typeFor(dialect, column)
		if slices.Contains(key, column.Name) {
			line += " NOT NULL"
		}
		lines = append(lines, line)
	}
	if len(key) > 0 {
		lines = append(lines, "PRIMARY KEY ("+quoteAll(key)+")")
	}
	return "CREATE TABLE " + parsed.sql() + " (\n  " + strings.Join(lines, ",\n  ") + "\n)", nil
}

func typeFor(dialect sqldb.Dialect, column row.Column) string {
	if dialect == sqldb.Postgres && column.Type != "" {
		return column.Type
	}
	// TEXT in a SQLite type stops it from turning 12.50 into a float, and BIGINT
	// rather than INTEGER stops a key from becoming the self-numbering rowid.
	switch column.Kind {
	case row.Integer:
		return dialect.Pick("bigint", "BIGINT")
	case row.Decimal:
		return dialect.Pick("numeric", "DECIMAL_TEXT")
	case row.Float:
		return dialect.Pick("double precision", "REAL")
	case row.Boolean:
		return dialect.Pick("boolean", "BOOLEAN")
	case row.Date:
		return dialect.Pick("date", "DATE")
	case row.Timestamp:
		return dialect.Pick("timestamp", "TIMESTAMP")
	case row.Instant:
		return dialect.Pick("timestamptz", "TIMESTAMPTZ")
	case row.Bytes:
		return dialect.Pick("bytea", "BLOB")
	case row.JSON:
		return dialect.Pick("jsonb", "JSON_TEXT")
	default:
		return dialect.Pick("text", "TEXT")
	}
}

// resolveKey spells the user's key as names does.
func resolveKey(key, names []string) ([]string, error) {
	var resolved []string
	for _, part := range key {
		i := Match(names, part)
		if i < 0 {
			return nil, errs.Refuse(fmt.Errorf("the key column %q is not among those written: %s", part, strings.Join(names, ", ")))
		}
		if !slices.Contains(resolved, names[i]) {
			resolved = append(resolved, names[i])
		}
	}
	return resolved, nil
}

func namesOf(columns []row.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

func subset(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}

func sameSet(a, b []string) bool { return subset(a, b) && subset(b, a) }
