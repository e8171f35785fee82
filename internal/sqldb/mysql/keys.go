package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
)

const (
	primary = "PRIMARY"

	indexesQuery = `
SELECT INDEX_NAME, NON_UNIQUE = 0, INDEX_TYPE, COLUMN_NAME, SUB_PART, COLLATION <=> 'D'
FROM information_schema.STATISTICS` + ofTable + ` ORDER BY INDEX_NAME, SEQ_IN_INDEX` + noLimit
	parentsQuery = `
SELECT CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME
FROM information_schema.KEY_COLUMN_USAGE` + ofTable + ` AND REFERENCED_TABLE_NAME IS NOT NULL ORDER BY CONSTRAINT_NAME, ORDINAL_POSITION` + noLimit
	lastNumberQuery = `
SELECT LEAST(GREATEST(COALESCE(AUTO_INCREMENT, 1), 1) - 1, 9223372036854775807) FROM information_schema.TABLES` + ofTable + ` LIMIT 1`
	triggersQuery = `
SELECT CONCAT('trigger ', TRIGGER_NAME) FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ? ORDER BY 1` + noLimit
	collationsQuery = `
SELECT DISTINCT CONCAT('the collation ', COLLATION_NAME) FROM information_schema.COLUMNS` + ofTable + ` AND RIGHT(COLLATION_NAME, 4) <> '_bin' ORDER BY 1` + noLimit
)

// indexesOf gives an index a Definition only if it is on more than whole columns.
func indexesOf(ctx context.Context, tx *sqlx.Tx, t *sqldb.Table) (indexes []sqldb.Index, err error) {
	var name, method string
	var unique, descending bool
	var column, prefix sql.NullString
	err = sqldb.EachRow(ctx, tx, indexesQuery, []any{t.Schema, t.Name}, []any{&name, &unique, &method, &column, &prefix, &descending}, func() {
		if len(indexes) == 0 || indexes[len(indexes)-1].Name != name {
			indexes = append(indexes, sqldb.Index{Name: name, Unique: unique})
		}
		last := &indexes[len(indexes)-1]
		last.Columns, last.Descending = append(last.Columns, column.String), append(last.Descending, descending)
		switch {
		case method != "BTREE" && method != "HASH":
			last.Definition = method
		case !column.Valid:
			last.Definition = "an expression"
		case prefix.Valid:
			last.Definition = "the start of " + column.String
		}
	})
	return indexes, err
}

func parentsOf(ctx context.Context, tx *sqlx.Tx, schema, table string) (parents []sqldb.ParentKey, err error) {
	var key sqldb.ParentKey
	var column, referenced string
	err = sqldb.EachRow(ctx, tx, parentsQuery, []any{schema, table}, []any{&key.Name, &column, &key.Schema, &key.Table, &referenced}, func() {
		if len(parents) == 0 || parents[len(parents)-1].Name != key.Name {
			parents = append(parents, key)
		}
		last := &parents[len(parents)-1]
		last.Columns, last.Referenced = append(last.Columns, column), append(last.Referenced, referenced)
	})
	return parents, err
}

// definitionOf returns a table's CREATE TABLE. That has the checks and the rules of foreign
// keys, which MariaDB's catalog hides from a user who may only read.
func definitionOf(ctx context.Context, tx *sqlx.Tx, t *sqldb.Table) (ddl string, err error) {
	err = tx.QueryRowContext(ctx, "SHOW CREATE TABLE "+qualified(t.Schema, t.Name)).Scan(new(string), &ddl)
	return ddl, err
}

// namePattern matches a name in a definition, in any of the quotes that the settings choose.
func namePattern(name string) string {
	return "[`\"]?" + strings.NewReplacer("`", "`+", `"`, `"+`).Replace(regexp.QuoteMeta(name)) + "[`\"]?"
}

func jsonCheck(column string) *regexp.Regexp {
	return regexp.MustCompile(`(?m) CHECK \(json_valid\(` + namePattern(column) + `\)\),?$`)
}

func (d Dialect) Keys(ctx context.Context, tx *sqlx.Tx, t *sqldb.Table) (keys sqldb.Keys, err error) {
	if keys.Dialect = d.Name(); t.View {
		return keys, nil
	}
	ddl, err := definitionOf(ctx, tx, t)
	if err != nil {
		return keys, err
	}
	if keys.Indexes, err = indexesOf(ctx, tx, t); err != nil {
		return keys, err
	}
	keys.Indexes = slices.DeleteFunc(keys.Indexes, func(i sqldb.Index) bool { return i.Name == primary })
	for i := range keys.Indexes {
		if index := &keys.Indexes[i]; index.Definition != "" {
			index.Columns, index.Descending = nil, nil
		}
	}
	if err := addParents(ctx, tx, t, ddl, &keys); err != nil {
		return keys, err
	}
	if keys.Numbered, err = numberingOf(ctx, tx, t); err != nil {
		return keys, err
	}
	if strings.Count(ddl, " CHECK (") > strings.Count(ddl, " CHECK (json_valid(") {
		keys.Others = append(keys.Others, "its checks")
	}
	for _, query := range []string{triggersQuery, collationsQuery} {
		var others []string
		if err := tx.SelectContext(ctx, &others, query, t.Schema, t.Name); err != nil {
			return keys, err
		}
		keys.Others = append(keys.Others, others...)
	}
	return keys, nil
}

// addParents leaves out a key to columns that are not unique, which only InnoDB allows.
func addParents(ctx context.Context, tx *sqlx.Tx, t *sqldb.Table, ddl string, keys *sqldb.Keys) error {
	parents, err := parentsOf(ctx, tx, t.Schema, t.Name)
	if err != nil {
		return err
	}
	for _, key := range parents {
		indexes, err := indexesOf(ctx, tx, &sqldb.Table{Schema: key.Schema, Name: key.Table})
		if err != nil {
			return err
		}
		isUnique := slices.ContainsFunc(indexes, func(i sqldb.Index) bool { return i.Unique && sqldb.SameSet(i.Columns, key.Referenced) })
		rules := regexp.MustCompile(`(?m)^  CONSTRAINT ` + namePattern(key.Name) + ` FOREIGN KEY .*\)((?: ON [A-Z ]+)?),?$`).FindStringSubmatch(ddl)
		if rules == nil || !isUnique && len(indexes) > 0 { // a parent that may not be read shows none
			keys.Others = append(keys.Others, fmt.Sprintf("foreign key %s, which no other database would take", key.Name))
			continue
		}
		key.Rules = rules[1]
		keys.Parents = append(keys.Parents, key)
	}
	return nil
}

func numberingOf(ctx context.Context, tx *sqlx.Tx, t *sqldb.Table) ([]sqldb.Numbering, error) {
	i := slices.IndexFunc(t.Columns, isNumbered)
	if i < 0 {
		return nil, nil
	}
	// MySQL would answer from a cache that is up to a day old. MariaDB passes over the comment.
	if _, err := tx.ExecContext(ctx, "/*!80003 SET information_schema_stats_expiry = 0 */"); err != nil {
		return nil, err
	}
	numbered := []sqldb.Numbering{{Column: t.Columns[i].Name}}
	return numbered, tx.GetContext(ctx, &numbered[0].Last, lastNumberQuery, t.Schema, t.Name)
}
