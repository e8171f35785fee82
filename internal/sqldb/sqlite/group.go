package sqlite

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// A key that names no columns of its parent refers to the primary key.
const foreignKeysQuery = `
SELECT f."table" AS parent, f.on_update, f.on_delete,
  json_group_array(f."from" ORDER BY f.seq) AS columns,
  json_group_array(coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1), '') ORDER BY f.seq) AS referenced,
  max(f."from" = (SELECT name FROM pragma_table_info($1) WHERE pk = 1) OR EXISTS (
    SELECT 1 FROM pragma_index_list($1) i, pragma_index_info(i.name) c WHERE NOT i.partial AND c.seqno = 0 AND c.name = f."from")) IS TRUE AS "indexed"
FROM pragma_foreign_key_list($1) f GROUP BY f.id ORDER BY f.id DESC`

type foreignKey struct {
	Parent              string
	OnUpdate            string `db:"on_update"`
	OnDelete            string `db:"on_delete"`
	Columns, Referenced sqldb.JSON[[]string]
	Indexed             bool
}

func (l loader) References(ctx context.Context, table *sqldb.Table) (references []sqldb.Reference, err error) {
	var keys []foreignKey
	err = l.Tx.SelectContext(ctx, &keys, foreignKeysQuery, table.Name)
	for _, key := range keys {
		r := sqldb.Reference{To: sqldb.LowerASCII(sqldb.Quote(key.Parent)), MayIndex: true}
		r.Parent, r.Columns, r.Broken = key.Parent, key.Columns.V, key.broken()
		if !key.Indexed {
			r.MissingIndex = sqldb.QuoteAll(r.Columns)
		}
		references = append(references, r)
	}
	return references, err
}

func (k foreignKey) broken() string {
	if slices.Contains(k.Referenced.V, "") {
		return ""
	}
	var present, equal []string
	for i, name := range k.Columns.V {
		present = append(present, "s."+sqldb.Quote(name)+" IS NOT NULL")
		// As in the constraint, the parent's affinity and collation apply.
		equal = append(equal, "p."+sqldb.Quote(k.Referenced.V[i])+" = +s."+sqldb.Quote(name))
	}
	return fmt.Sprintf("%s AND NOT EXISTS (SELECT 1 FROM %s p WHERE %s)", strings.Join(present, " AND "), sqldb.Quote(k.Parent), strings.Join(equal, " AND "))
}

func (l loader) PublishStatement() string { return l.publishFrom(l.Stage) }

func (l loader) publishFrom(helper string) string {
	insert := l.insertVerb() + l.Into() + " " + l.SelectInOrder(helper)
	if l.Mode == sqldb.Upsert {
		insert += l.OnConflict()
	}
	return insert
}

// RunAsOne leaves the keys deferred until COMMIT, as turning that off would make SQLite
// forget the violations that it has counted.
func (l loader) RunAsOne(ctx context.Context, statements []string) error {
	return l.Tx.ExecAll(ctx, append([]string{"PRAGMA defer_foreign_keys = ON"}, statements...)...)
}
