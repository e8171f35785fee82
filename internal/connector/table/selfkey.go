package table

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// A selfKey is a foreign key that rows of the input can satisfy for each other.
// SQLite's have no name.
type selfKey struct {
	Name       string   `json:"name,omitempty"`
	Columns    []string `json:"columns"`
	Referenced []string `json:"referenced"`
	// Refers is the SQL condition that the row s refers to the row p. It is empty
	// if the input lacks some of their columns.
	Refers string `json:"refers,omitempty"`
	// Broken is the SQL condition that the table has no parent for the row s. It is
	// empty if that cannot be known.
	Broken string `json:"broken,omitempty"`
	// DeferrableName is the key's name in SQL, if PostgreSQL may check it only at COMMIT.
	DeferrableName string `json:"deferrableName,omitempty"`

	// The rest are for SQLite. MayBeDeferred says that some key of the table is.
	MayBeDeferred bool `json:"mayBeDeferred,omitempty"`
	// Index lists the columns of an index to find a row's children, if the table has none.
	Index string `json:"index,omitempty"`
	// ToRowid says that the referenced column numbers the rows that leave it blank.
	ToRowid bool `json:"toRowid,omitempty"`
}

const selfKeysPostgres = withReached + `
SELECT c.conname, k.names, k.referenced, CASE WHEN c.conrelid = $1::text::regclass THEN k.equal ELSE '' END,
  CASE WHEN ` + readableParentPostgres + ` THEN ` + brokenKeyPostgres + ` ELSE '' END,
  CASE WHEN c.condeferrable THEN format('%s.%I', c.connamespace::regnamespace, c.conname) ELSE '' END` + constraintsPostgres + `
  AND c.conrelid IN (TABLE reached) AND ` + sameTreePostgres + `
  AND (c.conrelid = $1::text::regclass OR NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid IN (TABLE reached)))
ORDER BY 1`

// No pragma says which key is deferred. The last column lists the table's indexes,
// each as the names and collations of its columns.
const selfKeysSQLite = `
SELECT json_group_array("from" ORDER BY seq), json_group_array("to" ORDER BY seq),
  (SELECT sql LIKE '%DEFERRED%' FROM sqlite_schema WHERE type = 'table' AND name = $1),
  (SELECT json_group_array(json((
    SELECT json_group_array(coalesce(c.name, '') || ' ' || upper(c.coll) ORDER BY c.seqno) FROM pragma_index_xinfo(i.name) c WHERE c."key")))
    FROM pragma_index_list($1) i WHERE NOT i.partial)
FROM pragma_foreign_key_list($1) WHERE "table" = $1 COLLATE NOCASE GROUP BY id ORDER BY id`

// findSelfKeys leaves out the keys that are NULL in every row of the input.
func (p *plan) findSelfKeys(ctx context.Context, tx *sqlx.Tx, table *Table) (keys []selfKey, err error) {
	query, name, scan := selfKeysSQLite, table.Name, func(r *sql.Rows) (selfKey, error) { return scanSelfKeySQLite(table, r) }
	if p.Dialect == sqldb.Postgres {
		query, name, scan = selfKeysPostgres, p.Table, scanSelfKeyPostgres
	}
	written := p.names()
	filled := func(name string) bool {
		column, found := table.Column(name)
		return !found || column.HasDefault || column.Generated || p.Triggered || slices.Contains(written, name)
	}
	err = eachRow(ctx, tx, query, name, func(rows *sql.Rows) error {
		key, err := scan(rows)
		if !sqldb.Subset(key.Columns, written) {
			key.Broken = ""
		}
		if !sqldb.Subset(slices.Concat(key.Columns, key.Referenced), written) {
			key.Refers = ""
		}
		if slices.ContainsFunc(key.Columns, filled) {
			keys = append(keys, key)
		}
		return err
	})
	return keys, err
}

func scanSelfKeyPostgres(rows *sql.Rows) (key selfKey, err error) {
	err = rows.Scan(&key.Name, pq.Array(&key.Columns), pq.Array(&key.Referenced), &key.Refers, &key.Broken, &key.DeferrableName)
	return key, err
}

func scanSelfKeySQLite(t *Table, rows *sql.Rows) (key selfKey, err error) {
	var from, to, indexes []byte
	if err := rows.Scan(&from, &to, &key.MayBeDeferred, &indexes); err != nil {
		return key, err
	}
	var existing [][]string
	if err := errors.Join(json.Unmarshal(from, &key.Columns), json.Unmarshal(to, &key.Referenced), json.Unmarshal(indexes, &existing)); err != nil {
		return key, err
	}
	if key.Referenced[0] == "" {
		key.Referenced = slices.Clone(t.PrimaryKey)
	}
	if len(key.Referenced) != len(key.Columns) {
		return key, refuse("table %s has a foreign key to itself that matches none of its keys; fix its definition", t.Name)
	}
	var equal, present, index, sought []string
	for i, name := range key.Columns {
		parent, _ := t.Find(key.Referenced[i])
		key.Referenced[i] = parent.Name
		// As in the constraint, the parent's affinity and collation apply.
		equal = append(equal, "p."+sqldb.Quote(parent.Name)+" = +s."+sqldb.Quote(name))
		present = append(present, "s."+sqldb.Quote(name)+" IS NOT NULL")
		index = append(index, strings.TrimSuffix(sqldb.Quote(name)+" COLLATE "+parent.Collation, " COLLATE "))
		sought = append(sought, name+" "+cmp.Or(strings.ToUpper(strings.Trim(parent.Collation, `"`)), "BINARY"))
		key.ToRowid = parent.HasDefault && slices.Equal(t.PrimaryKey, key.Referenced)
	}
	key.Refers, key.Index = strings.Join(equal, " AND "), strings.Join(index, ", ")
	key.Broken = fmt.Sprintf("%s AND NOT EXISTS (SELECT 1 FROM %s p WHERE %s)", strings.Join(present, " AND "), t.SQL(), key.Refers)
	if slices.ContainsFunc(existing, func(index []string) bool { return sqldb.SameSet(index[:min(len(index), len(sought))], sought) }) {
		key.Index = ""
	}
	return key, nil
}

// childIndexes returns the DDL of indexes that last for part of one transaction.
// Without them SQLite reads the whole table for each row that it deletes, and for
// each that it inserts while another still lacks its parent.
func (p *plan) childIndexes(step *chunk.Control) (create, drop []string) {
	for i, key := range p.SelfKeys {
		if name := sqldb.Quote(fmt.Sprintf("tranche_children_%d", i)); key.Index != "" && !step.NoCreate {
			create = append(create, "CREATE INDEX "+name+" ON "+p.Table+" ("+key.Index+")")
			drop = append(drop, "DROP INDEX "+name)
		}
	}
	return create, drop
}

// violation is the reason to reject a row whose parent is missing, and why it is.
func (k selfKey) violation(why string) error {
	name := "its foreign key"
	if k.Name != "" {
		name = fmt.Sprintf("foreign key constraint %q", k.Name)
	}
	return fmt.Errorf("the row violates %s on (%s): %s", name, strings.Join(k.Columns, ", "), why)
}

// violatesForeignKey reports whether the database has refused a row for that.
func violatesForeignKey(err error) bool {
	if server, ok := errors.AsType[*pq.Error](err); ok {
		return server.Code == "23503"
	}
	return err != nil && strings.Contains(err.Error(), "FOREIGN KEY constraint failed")
}

// violatesUniqueKey also covers exclusion constraints.
func violatesUniqueKey(err error) bool {
	if server, ok := errors.AsType[*pq.Error](err); ok {
		return server.Code == "23505" || server.Code == "23P01"
	}
	return err != nil && strings.Contains(err.Error(), "UNIQUE constraint failed")
}
