package sqlite

import (
	"context"
	"slices"
	"strings"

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

// An index that a constraint has made has no text, and a name that is reserved.
const indexesQuery = `
SELECT i.name, i."unique", i.origin = 'u', coalesce(s.sql, ''), json_group_array(coalesce(c.name, '') ORDER BY c.seqno),
  json_group_array(json(iif(c."desc", 'true', 'false')) ORDER BY c.seqno), json_group_array(c.coll ORDER BY c.seqno), i.partial
FROM pragma_index_list($1) i JOIN sqlite_schema s ON s.name = i.name, pragma_index_xinfo(i.name) c
WHERE i.origin <> 'pk' AND c."key" AND i.name NOT GLOB 'tranche_mark_*' GROUP BY i.name ORDER BY 1`

func (d Dialect) Keys(ctx context.Context, tx *sqlx.Tx, table *sqldb.Table) (keys sqldb.Keys, err error) {
	keys.Dialect = d.Name()
	var ddl string
	if err := tx.GetContext(ctx, &ddl, `SELECT sql FROM sqlite_schema WHERE name = $1 AND type IN ('table', 'view')`, table.Name); err != nil {
		return keys, err
	}
	var words []string
	for _, token := range d.Lexer().Tokens(ddl) {
		words = append(words, strings.ToUpper(token))
	}
	if keys.Indexes, err = indexesOf(ctx, tx, table); err != nil {
		return keys, err
	}
	if keys.Parents, err = parentKeysOf(ctx, tx, table, words); err != nil {
		return keys, err
	}
	if keys.Numbered, err = rowidOf(ctx, tx, table, slices.Contains(words, "AUTOINCREMENT")); err != nil {
		return keys, err
	}
	err = tx.SelectContext(ctx, &keys.Others, `SELECT 'trigger ' || name FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = $1 COLLATE NOCASE ORDER BY 1`, table.Name)
	for _, clause := range [][2]string{{"CHECK", "its checks"}, {"COLLATE", "its columns' collations"}, {"CONFLICT", "its ON CONFLICT clauses"}} {
		if slices.Contains(words, clause[0]) {
			keys.Others = append(keys.Others, clause[1])
		}
	}
	return keys, err
}

func indexesOf(ctx context.Context, tx *sqlx.Tx, table *sqldb.Table) (indexes []sqldb.Index, err error) {
	var index sqldb.Index
	var ddl string
	var names, collations sqldb.JSON[[]string]
	var descending sqldb.JSON[[]bool]
	var partial bool
	targets := []any{&index.Name, &index.Unique, &index.Constraint, &ddl, &names, &descending, &collations, &partial}
	err = sqldb.EachRow(ctx, tx, indexesQuery, []any{table.Name}, targets, func() {
		if index.Constraint {
			index.Name = table.Name + "_" + strings.Join(names.V, "_") + "_key"
		}
		switch {
		case partial || slices.Contains(names.V, ""):
			index.Definition = fromFirstBracket(ddl)
		case slices.ContainsFunc(collations.V, func(name string) bool { return !strings.EqualFold(name, "BINARY") }):
			index.Definition = collatedColumns(names.V, collations.V, descending.V)
		default:
			index.Columns, index.Descending = slices.Clone(names.V), slices.Clone(descending.V)
		}
		indexes, index = append(indexes, index), sqldb.Index{}
	})
	return indexes, err
}

func fromFirstBracket(ddl string) string {
	for at, token := range (Dialect{}).Lexer().Tokens(ddl) {
		if token == "(" {
			return ddl[at:]
		}
	}
	return ""
}

// collatedColumns spells out the collations that an index may have from its columns.
func collatedColumns(names, collations []string, descending []bool) string {
	parts := make([]string, len(names))
	for i, name := range names {
		if parts[i] = sqldb.Quote(name) + " COLLATE " + sqldb.Quote(collations[i]); descending[i] {
			parts[i] += " DESC"
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// parentKeysOf needs the words of the table's DDL, as no pragma says which key is deferred.
func parentKeysOf(ctx context.Context, tx *sqlx.Tx, table *sqldb.Table, words []string) (parents []sqldb.ParentKey, err error) {
	var declared []foreignKey
	if err := tx.SelectContext(ctx, &declared, foreignKeysQuery, table.Name); err != nil {
		return nil, err
	}
	var deferred []bool
	for i, word := range words {
		if word == "REFERENCES" {
			deferred = append(deferred, false)
		} else if len(deferred) > 0 && words[i-1] != "NOT" && slices.Equal(words[i:min(i+3, len(words))], []string{"DEFERRABLE", "INITIALLY", "DEFERRED"}) {
			deferred[len(deferred)-1] = true
		}
	}
	for i, key := range declared {
		rules := strings.NewReplacer(" ON UPDATE NO ACTION", "", " ON DELETE NO ACTION", "").Replace(" ON UPDATE " + key.OnUpdate + " ON DELETE " + key.OnDelete)
		if i < len(deferred) && deferred[i] {
			rules += " DEFERRABLE INITIALLY DEFERRED"
		}
		parents = append(parents, sqldb.ParentKey{Columns: key.Columns.V, Referenced: key.Referenced.V, Table: key.Parent, Rules: rules})
	}
	return parents, nil
}

func rowidOf(ctx context.Context, tx *sqlx.Tx, table *sqldb.Table, autoincrement bool) ([]sqldb.Numbering, error) {
	var indexed bool
	err := tx.GetContext(ctx, &indexed, `SELECT EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE origin = 'pk')`, table.Name)
	if err != nil || indexed || len(table.PrimaryKey) != 1 {
		return nil, err
	}
	rowid := sqldb.Numbering{Column: table.PrimaryKey[0]}
	if autoincrement {
		err = tx.GetContext(ctx, &rowid.Last, `SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = $1`, table.Name)
	}
	return []sqldb.Numbering{rowid}, err
}

// NumberedType makes the column the rowid.
func (loader) NumberedType(_ string, isPrimaryKey bool) string {
	if isPrimaryKey {
		return "INTEGER"
	}
	return ""
}

func (loader) KeyStatements() sqldb.KeyStatements {
	return sqldb.KeyStatements{NameTaken: `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = $2 COLLATE NOCASE AND $1 <> '')`}
}

// AdvanceSequences has none to move, as SQLite numbers a row past the largest that it has.
func (loader) AdvanceSequences(context.Context, []sqldb.Numbering) error { return nil }
