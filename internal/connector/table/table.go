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

// Canonical returns one text for all the ways to write a table's name, before
// and after the table is created.
func Canonical(ctx context.Context, tx *sqlx.Tx, name string) (string, error) {
	dialect := sqldb.DialectOf(tx)
	parsed, err := dialect.ParseTableName(name)
	if err != nil || dialect != sqldb.Postgres {
		return sqldb.LowerASCII(parsed.Table.Typed), err
	}
	schema, table := parsed.Schema.Folded, parsed.Table.Folded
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

// resolvesConflicts reports whether SQLite drops or replaces a row that breaks a
// constraint, rather than refusing it.
func resolvesConflicts(t *Table) bool {
	return slices.Contains(t.ConflictClauses, "IGNORE") || slices.Contains(t.ConflictClauses, "REPLACE")
}

// CreateStatement returns the DDL for a missing table. Its primary key is key,
// which may be empty.
func CreateStatement(dialect sqldb.Dialect, name string, columns []row.Column, key []string) (string, error) {
	parsed, err := dialect.ParseTableName(name)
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
		lines = append(lines, "PRIMARY KEY ("+sqldb.QuoteAll(key)+")")
	}
	return "CREATE TABLE " + parsed.SQL() + " (\n  " + strings.Join(lines, ",\n  ") + "\n)", nil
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
		i := row.Find(names, part)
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
