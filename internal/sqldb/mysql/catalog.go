package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const (
	ofTable = " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
	// tablesQuery takes MariaDB's sequences for views.
	tablesQuery = `
SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE NOT IN ('BASE TABLE', 'SYSTEM VERSIONED'), ENGINE FROM information_schema.TABLES`
	columnsQuery = `
SELECT COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE = 'NO', COLUMN_DEFAULT, EXTRA FROM information_schema.COLUMNS` + ofTable + ` ORDER BY ORDINAL_POSITION` + noLimit
)

// numberedMark ends the Type of a column that has AUTO_INCREMENT.
const numberedMark = " auto_increment"

// maxParents bounds the way along foreign keys, which may go round.
const maxParents = 8

func (Dialect) ParseTableName(text string) (sqldb.TableName, error) {
	return sqldb.SplitTableName(text)
}

func schemaOrDefault(ctx context.Context, tx *sqlx.Tx, schema sqldb.Identifier) (string, error) {
	if schema.Typed != "" {
		return schema.Typed, nil
	}
	var current sql.NullString
	err := tx.GetContext(ctx, &current, "SELECT DATABASE() LIMIT 1")
	if err == nil && !current.Valid {
		err = errs.Usage(errors.New("no database is named; put it at the end of the URL, or before the table's name"))
	}
	return current.String, err
}

func (Dialect) ListTables(ctx context.Context, tx *sqlx.Tx, schema sqldb.Identifier) (tables []sqldb.ListedTable, err error) {
	name, err := schemaOrDefault(ctx, tx, schema)
	if err != nil {
		return nil, err
	}
	var t sqldb.ListedTable
	err = sqldb.EachRow(ctx, tx, tablesQuery+" WHERE TABLE_SCHEMA = ?"+noLimit, []any{name}, []any{&t.Schema, &t.Name, &t.View, new(sql.NullString)}, func() {
		tables = append(tables, t)
	})
	slices.SortFunc(tables, func(a, b sqldb.ListedTable) int { return strings.Compare(a.Name, b.Name) })
	return tables, err
}

// FindTable leaves it to the server whether the case of a name matters.
func (Dialect) FindTable(ctx context.Context, tx *sqlx.Tx, name sqldb.TableName) (*sqldb.Table, error) {
	schema, err := schemaOrDefault(ctx, tx, name.Schema)
	if err != nil {
		return nil, err
	}
	// The catalog hides a table that may not be read, as if there were none.
	if err := tryTable(ctx, tx, schema, name.Table.Typed); err != nil {
		if number := numberOf(err); number == noSuchTable || number == noDatabase {
			err = nil
		}
		return nil, err
	}
	t, engine := &sqldb.Table{}, sql.NullString{}
	if err := tx.QueryRowContext(ctx, tablesQuery+ofTable+" LIMIT 1", schema, name.Table.Typed).Scan(&t.Schema, &t.Name, &t.View, &engine); err != nil {
		return nil, err
	}
	if !t.View && engine.String != "InnoDB" && engine.String != "ROCKSDB" {
		t.Unversioned = engine.String
	}
	if t.Columns, err = columnsOf(ctx, tx, t.Schema, t.Name); err != nil || t.View {
		return t, err
	}
	indexes, err := indexesOf(ctx, tx, t)
	if err != nil {
		return nil, err
	}
	for _, index := range indexes {
		if index.Name == primary {
			t.PrimaryKey = index.Columns
		}
	}
	return t, refineColumns(ctx, tx, t)
}

func tryTable(ctx context.Context, tx *sqlx.Tx, schema, table string) error {
	_, err := tx.ExecContext(ctx, "SELECT * FROM "+qualified(schema, table)+" LIMIT 0")
	return err
}

func columnsOf(ctx context.Context, tx *sqlx.Tx, schema, table string) (columns []sqldb.Column, err error) {
	var c sqldb.Column
	var byDefault, extra sql.NullString
	err = sqldb.EachRow(ctx, tx, columnsQuery, []any{schema, table}, []any{&c.Name, &c.Type, &c.NotNull, &byDefault, &extra}, func() {
		has := func(word string) bool { return strings.Contains(strings.ToLower(extra.String), word) }
		c.Kind, c.Hidden, c.Generated = parseType(c.Type).kind(), has("invisible"), has(" generated")
		if c.HasDefault = byDefault.Valid && byDefault.String != "NULL"; has("auto_increment") {
			c.HasDefault, c.Type = true, c.Type+numberedMark
		}
		columns = append(columns, c)
	})
	return columns, err
}

// refineColumns finds what a column's type alone does not tell.
func refineColumns(ctx context.Context, tx *sqlx.Tx, t *sqldb.Table) error {
	s, err := readSession(ctx, tx)
	for i := 0; i < len(t.Columns) && err == nil; i++ {
		switch c := &t.Columns[i]; {
		case c.Kind.IsTime() && s.zeroDates == nullForZero && !slices.Contains(t.PrimaryKey, c.Name):
			c.NotNull = false
		case c.Type == "longtext": // which MariaDB's JSON is, with a check
			var ddl string
			if ddl, err = definitionOf(ctx, tx, t); jsonCheck(c.Name).MatchString(ddl) {
				c.Kind, c.Type = row.JSON, "json"
			}
		case parseType(c.Type).isWide():
			var narrow bool
			if narrow, err = holdsRowNumbers(ctx, tx, t.Schema, t.Name, c.Name, maxParents); narrow {
				c.Kind = row.Integer
			}
		}
		if sqldb.CauseOf(err) == sqldb.Denied { // the plain type holds every value too
			err = nil
		}
	}
	return err
}

// holdsRowNumbers reports whether a column is numbered, or refers to one that is, and the numbers
// fit an int64. Most BIGINT UNSIGNED are such ids, which only an integer column can go on numbering.
func holdsRowNumbers(ctx context.Context, tx *sqlx.Tx, schema, table, column string, parentsLeft int) (fits bool, err error) {
	columns, err := columnsOf(ctx, tx, schema, table)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(columns, func(c sqldb.Column) bool { return strings.EqualFold(c.Name, column) && isNumbered(c) }) {
		err = tx.GetContext(ctx, &fits, fmt.Sprintf("SELECT COALESCE(MAX(%s), 0) <= %d FROM %s LIMIT 1", quote(column), int64(math.MaxInt64), qualified(schema, table)))
		return fits, err
	}
	parents, err := parentsOf(ctx, tx, schema, table)
	for _, parent := range parents {
		if i := slices.Index(parent.Columns, column); i >= 0 && parentsLeft > 0 {
			return holdsRowNumbers(ctx, tx, parent.Schema, parent.Table, parent.Referenced[i], parentsLeft-1)
		}
	}
	return false, err
}

func isNumbered(c sqldb.Column) bool { return strings.HasSuffix(c.Type, numberedMark) }

func (d Dialect) MissingGrants(ctx context.Context, tx *sqlx.Tx, needs sqldb.Needs) (missing sqldb.Grants, err error) {
	var account string
	if err := tx.GetContext(ctx, &account, "SELECT CURRENT_USER() LIMIT 1"); err != nil {
		return nil, err
	}
	at := strings.LastIndexByte(account, '@')
	for _, text := range needs.Reads {
		name, err := d.ParseTableName(text)
		if err != nil {
			continue
		}
		schema, err := schemaOrDefault(ctx, tx, name.Schema)
		if err == nil && at >= 0 && sqldb.CauseOf(tryTable(ctx, tx, schema, name.Table.Typed)) == sqldb.Denied {
			statement := fmt.Sprintf("GRANT SELECT ON %s TO %s@%s;", qualified(schema, name.Table.Typed), quote(account[:at]), quote(account[at+1:]))
			missing = append(missing, sqldb.Grant{Location: needs.Location, Role: account, Statement: statement})
		}
	}
	return missing, nil
}

func (Dialect) GrantScript(string, string, []sqldb.MetaObject) (string, error) {
	return "", errs.Usage(errors.New("MySQL can only be read from, so no role runs jobs in it"))
}
