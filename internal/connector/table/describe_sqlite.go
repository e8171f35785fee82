package table

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const findSQLite = `
SELECT t.name, t.type = 'view' OR t.rootpage = 0,
  EXISTS (SELECT 1 FROM sqlite_schema g WHERE g.type = 'trigger' AND g.tbl_name = t.name COLLATE NOCASE),
  t.sql,
  EXISTS (SELECT 1 FROM pragma_foreign_key_list(t.name) f WHERE f."table" = t.name COLLATE NOCASE)
FROM sqlite_schema t WHERE t.type IN ('table', 'view') AND t.name = $1 COLLATE NOCASE`

const columnsSQLite = `
SELECT name, type, "notnull" AS not_null, dflt_value IS NOT NULL AS has_default, hidden > 1 AS "generated"
FROM pragma_table_xinfo($1) WHERE hidden <> 1 ORDER BY cid`

const keysSQLite = `
SELECT i.origin = 'pk', json_group_array(c.name ORDER BY c.seqno), json_group_array(c.coll ORDER BY c.seqno)
FROM pragma_index_list($1) i, pragma_index_xinfo(i.name) c
WHERE i."unique" AND NOT i.partial AND c."key"
GROUP BY i.name HAVING min(c.cid) >= 0 ORDER BY i.name`

// No pragma lists conflict clauses.
var conflictClause = regexp.MustCompile(`(?i)\bON\s+CONFLICT\s+(\w+)`)

func describeSQLite(ctx context.Context, tx *sqlx.Tx, name tableName) (*Table, error) {
	var t Table
	var ddl string
	err := tx.QueryRowContext(ctx, findSQLite, name.table.typed).Scan(&t.Name, &t.view, &t.triggered, &ddl, &t.refersToSelf)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, clause := range conflictClause.FindAllStringSubmatch(ddl, -1) {
		t.conflictClauses = append(t.conflictClauses, strings.ToUpper(clause[1]))
	}
	if err := tx.SelectContext(ctx, &t.Columns, columnsSQLite, t.Name); err != nil {
		return nil, err
	}
	for i, column := range t.Columns {
		t.Columns[i].Kind = SQLiteKind(column.Type)
	}
	if err := tx.SelectContext(ctx, &t.PrimaryKey, `SELECT name FROM pragma_table_xinfo($1) WHERE pk > 0 ORDER BY pk`, t.Name); err != nil {
		return nil, err
	}
	return &t, t.readSQLiteKeys(ctx, tx)
}

func (t *Table) readSQLiteKeys(ctx context.Context, tx *sqlx.Tx) error {
	isRowid := len(t.PrimaryKey) == 1
	err := eachRow(ctx, tx, keysSQLite, t.Name, func(rows *sql.Rows) error {
		var primary bool
		var namesJSON, collationsJSON []byte
		var names, collations []string
		if err := rows.Scan(&primary, &namesJSON, &collationsJSON); err != nil {
			return err
		}
		if err := errors.Join(json.Unmarshal(namesJSON, &names), json.Unmarshal(collationsJSON, &collations)); err != nil {
			return err
		}
		isRowid = isRowid && !primary
		t.uniques = append(t.uniques, names)
		for i, name := range names {
			if !strings.EqualFold(collations[i], "BINARY") {
				t.Columns[slices.Index(t.Names(), name)].Collation = sqldb.Quote(collations[i])
			}
		}
		return nil
	})
	// A primary key without an index is the rowid, which numbers itself.
	if isRowid {
		t.uniques = append(t.uniques, t.PrimaryKey)
		t.Columns[slices.Index(t.Names(), t.PrimaryKey[0])].HasDefault = true
	}
	for _, key := range t.uniques {
		t.rules = append(t.rules, rule{"u", "UNIQUE (" + quoteAll(key) + ")", key})
	}
	return err
}

// SQLiteKind returns the kind of a declared type. It follows SQLite's rules of
// affinity, after the names that say more.
func SQLiteKind(declared string) row.Kind {
	declared = strings.ToUpper(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	switch {
	case has("DECIMAL", "NUMERIC"):
		return row.Decimal
	case has("JSON"):
		return row.JSON
	case has("BOOL"):
		return row.Boolean
	case has("TIMESTAMPTZ", "WITH TIME ZONE"):
		return row.Instant
	case has("TIMESTAMP", "DATETIME"):
		return row.Timestamp
	case declared == "DATE":
		return row.Date
	case has("INT") && !has("POINT", "INTERVAL"):
		return row.Integer
	case has("CHAR", "CLOB", "TEXT"):
		return row.Text
	case has("BLOB", "BYTEA"):
		return row.Bytes
	case has("REAL", "FLOA", "DOUBLE"):
		return row.Float
	default:
		return row.Other
	}
}
