package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const findTableQuery = `
SELECT t.name, t.type = 'view' OR t.rootpage = 0,
  EXISTS (SELECT 1 FROM sqlite_schema g WHERE g.type = 'trigger' AND g.tbl_name = t.name COLLATE NOCASE),
  t.sql,
  EXISTS (SELECT 1 FROM pragma_foreign_key_list(t.name) f WHERE f."table" = t.name COLLATE NOCASE)
FROM sqlite_schema t WHERE t.type IN ('table', 'view') AND t.name = $1 COLLATE NOCASE`

const columnsQuery = `
SELECT name, type, "notnull" AS not_null, dflt_value IS NOT NULL AS has_default, hidden > 1 AS "generated"
FROM pragma_table_xinfo($1) WHERE hidden <> 1 ORDER BY cid`

const uniqueKeysQuery = `
SELECT i.origin = 'pk', json_group_array(c.name ORDER BY c.seqno), json_group_array(c.coll ORDER BY c.seqno)
FROM pragma_index_list($1) i, pragma_index_xinfo(i.name) c
WHERE i."unique" AND NOT i.partial AND c."key"
GROUP BY i.name HAVING min(c.cid) >= 0 ORDER BY i.name`

// amountType matches other databases' names for exact numbers, which SQLite stores as
// numbers too. As a source, such a column goes by its values.
var amountType = regexp.MustCompile(`(?i)^(NUMBER|NUM|DEC|(SMALL)?MONEY|CURRENCY)\b`)

// No pragma lists conflict clauses.
var conflictClause = regexp.MustCompile(`(?i)\bON\s+CONFLICT\s+(\w+)`)

func (Dialect) ParseTableName(text string) (sqldb.TableName, error) {
	name, err := sqldb.SplitTableName(text)
	if schema := name.Schema.Typed; schema != "" && !strings.EqualFold(schema, "main") {
		return sqldb.TableName{}, errs.Usage(fmt.Errorf("table %s: SQLite has no schemas; leave %q out, or put the whole name in double quotes", text, schema))
	}
	return sqldb.TableName{Table: name.Table}, err
}

func (Dialect) FindTable(ctx context.Context, tx *sqlx.Tx, name sqldb.TableName) (*sqldb.Table, error) {
	t := sqldb.Table{DynamicTypes: true}
	var ddl string
	err := tx.QueryRowContext(ctx, findTableQuery, name.Table.Typed).Scan(&t.Name, &t.View, &t.Triggered, &ddl, &t.RefersToSelf)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	for _, clause := range conflictClause.FindAllStringSubmatch(ddl, -1) {
		t.ConflictClauses = append(t.ConflictClauses, strings.ToUpper(clause[1]))
	}
	t.Lineage.Name = sqldb.LowerASCII(t.SQL())
	if err := tx.SelectContext(ctx, &t.Columns, columnsQuery, t.Name); err != nil {
		return nil, err
	}
	for i, column := range t.Columns {
		if t.Columns[i].Kind = kindOf(column.Type); t.Columns[i].Kind == row.Other && amountType.MatchString(column.Type) {
			t.Columns[i].Kind = row.Decimal
		}
	}
	if err := tx.SelectContext(ctx, &t.PrimaryKey, `SELECT name FROM pragma_table_xinfo($1) WHERE pk > 0 ORDER BY pk`, t.Name); err != nil {
		return nil, err
	}
	return &t, readUniqueKeys(ctx, tx, &t)
}

func readUniqueKeys(ctx context.Context, tx *sqlx.Tx, t *sqldb.Table) error {
	isRowid := len(t.PrimaryKey) == 1
	var primary bool
	var names, collations sqldb.JSON[[]string]
	err := sqldb.EachRow(ctx, tx, uniqueKeysQuery, []any{t.Name}, []any{&primary, &names, &collations}, func() {
		isRowid = isRowid && !primary
		t.UniqueKeys = append(t.UniqueKeys, names.V)
		for i, name := range names.V {
			if !strings.EqualFold(collations.V[i], "BINARY") {
				t.Columns[slices.Index(t.Names(), name)].Collation = sqldb.Quote(collations.V[i])
			}
		}
	})
	// A primary key without an index is the rowid, which numbers itself.
	if isRowid {
		t.UniqueKeys = append(t.UniqueKeys, t.PrimaryKey)
		t.Columns[slices.Index(t.Names(), t.PrimaryKey[0])].HasDefault = true
	}
	for _, key := range t.UniqueKeys {
		t.Constraints = append(t.Constraints, sqldb.Constraint{Kind: "u", Definition: "UNIQUE (" + sqldb.QuoteAll(key) + ")", Columns: key})
	}
	return err
}

// kindOf returns the kind of a declared type. It follows SQLite's rules of
// affinity, after the names that say more.
func kindOf(declared string) row.Kind {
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

// Paging selects what is stored: the + hides the declared type from the driver.
func (Dialect) Paging() sqldb.Paging {
	const day = "%[1]s GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
	// Times are text, in which a T, an offset or a trailing zero would upset the order.
	const moment = "CASE WHEN " + day + "*' THEN strftime('%%Y-%%m-%%d %%H:%%M:%%f', julianday(%[1]s)) END"
	return sqldb.Paging{
		Drivers: []string{"sqlite"}, Quote: sqldb.Quote, Placeholder: sqldb.NumberedPlaceholder, Exact: "+%s", DynamicTypes: true,
		PlainTimes: map[row.Kind]string{row.Date: day + "'", row.Timestamp: day + "*' AND replace(substr(%[1]s, 12), '+00:00', '') NOT GLOB '*[^0-9:.Z]*'"},
		Comparable: map[row.Kind]string{row.Integer: "CASE typeof(%[1]s) WHEN 'integer' THEN %[1]s END", row.Date: moment, row.Timestamp: moment},

		BeginSnapshot: "SELECT count(*) FROM sqlite_schema", // a transaction's first read fixes what it sees
	}
}

// kindsOfValues are by the storage classes that a column's values have.
var kindsOfValues = map[string]row.Kind{
	"integer": row.Integer, "real": row.Float, "integer,real": row.Decimal, "real,integer": row.Decimal, "blob": row.Bytes,
}

// ResultColumns goes by the declared types, and where there is none, as for a
// count, by the values.
func (Dialect) ResultColumns(ctx context.Context, tx *sqlx.Tx, q sqldb.Query) ([]row.Column, error) {
	columns, classes := make([]row.Column, len(q.Columns)), make([]sql.NullString, len(q.Columns))
	var selected []string
	var targets []any
	for i, c := range q.Columns {
		if columns[i] = (row.Column{Name: c.Name, Kind: kindOf(c.Type), Unchecked: true}); columns[i].Kind == row.Other {
			selected = append(selected, "group_concat(DISTINCT nullif(typeof(q."+sqldb.Quote(c.Name)+"), 'null'))")
			targets = append(targets, &classes[i])
		}
	}
	if len(selected) == 0 {
		return columns, nil
	}
	err := tx.QueryRowContext(ctx, q.With+"SELECT "+strings.Join(selected, ", ")+" FROM tranche_source q", q.Args...).Scan(targets...)
	for i, class := range classes {
		if kind, known := kindsOfValues[class.String]; known {
			columns[i].Kind = kind
		}
	}
	return columns, err
}
