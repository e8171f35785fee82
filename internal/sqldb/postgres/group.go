package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// An index that is made on a partitioned table adopts those of its partitions, and
// would take them along when it is dropped.
const referencesQuery = withTree + `
SELECT c.conname, c.confrelid::regclass::text, k.names, n.nspname, parent.relname,
  CASE WHEN c.conrelid = $1::text::regclass AND ` + readableParent + ` THEN ` + brokenKey + ` ELSE '' END,
  EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.conrelid AND i.indisvalid AND i.indpred IS NULL AND i.indkey[0] = ANY (c.conkey)),
  (SELECT t.oid = $1::text::regclass AND t.relkind = 'r' AND pg_has_role(t.relowner, 'USAGE') AND has_schema_privilege(t.relnamespace, 'CREATE')
    FROM pg_class t WHERE t.oid = c.conrelid)` + fromForeignKeys + `
  AND c.conrelid IN (TABLE below)
  AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid IN (TABLE below))
ORDER BY 1`

func (l loader) References(ctx context.Context, table *sqldb.Table) (references []sqldb.Reference, err error) {
	var r sqldb.Reference
	var schema, parent string
	var indexed bool
	targets := []any{&r.Name, &r.Parent, pq.Array(&r.Columns), &schema, &parent, &r.Broken, &indexed, &r.MayIndex}
	err = sqldb.EachRow(ctx, l.Tx.Tx, referencesQuery, []any{table.SQL()}, targets, func() {
		if r.To = sqldb.Qualified(schema, parent); !indexed {
			r.MissingIndex = sqldb.QuoteAll(r.Columns)
		}
		references, r = append(references, r), sqldb.Reference{}
	})
	return references, err
}

func (l loader) PublishStatement() string {
	if l.Mode == sqldb.Upsert {
		return l.upsertFrom(l.Stage)
	}
	return l.insertFrom(l.Stage)
}

// RunAsOne makes one statement of them, at whose end even the keys that cannot be deferred
// are checked.
func (l loader) RunAsOne(ctx context.Context, statements []string) error {
	parts := make([]string, len(statements))
	for i, statement := range statements {
		parts[i] = fmt.Sprintf("tranche_%d AS (%s)", i, statement)
	}
	return l.Tx.ExecAll(ctx, "WITH "+strings.Join(parts, ", ")+" SELECT")
}
