package postgres

import (
	"context"
	"fmt"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const heirQuery = `
SELECT coalesce(min(c.oid::regclass::text), '') FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
WHERE inhparent = $1 AND NOT c.relispartition`

// An index may have another collation than its column. ON CONFLICT goes by all the unique
// indexes on the key $2, so the loosest decides.
const keyCollationsQuery = `
SELECT coalesce((
  SELECT ' COLLATE ' || o.oid::regcollation::text
  FROM pg_index i, unnest((i.indkey::int2[])[:i.indnkeyatts - 1], i.indcollation::oid[]) k(attnum, coll)
  JOIN pg_collation o ON o.oid = k.coll
  WHERE i.indrelid = $1 AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND k.attnum = a.attnum
    AND (i.indkey::int2[])[:i.indnkeyatts - 1] <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = $1 AND attname = ANY ($2::text[]))
    AND has_schema_privilege(o.collnamespace, 'USAGE')
  ORDER BY o.collisdeterministic LIMIT 1), '')
FROM unnest($2::text[]) WITH ORDINALITY wanted(name, n) JOIN pg_attribute a ON a.attrelid = $1 AND a.attname = wanted.name
ORDER BY wanted.n`

func (l loader) PlanSync(ctx context.Context, table *sqldb.Table) error {
	var heir string
	if err := l.Tx.GetContext(ctx, &heir, heirQuery, table.ID); err != nil {
		return err
	}
	switch {
	case table.RowSecurity:
		return sqldb.Refusef("table %s cannot be synced, as row-level security may hide some of its rows from this role; upsert, or use a role with BYPASSRLS", l.Name)
	case heir != "":
		return sqldb.Refusef("table %s cannot be synced, as its key does not cover the rows of table %s, which inherits from it; upsert instead", l.Name, heir)
	}
	return l.Tx.SelectContext(ctx, &l.Sync.Collations, keyCollationsQuery, table.ID, pq.Array(l.Key))
}

// KeepKeys passes the keys through columns of their types, which checks them, and reads
// them under the same settings as those of the records that are written.
func (l loader) KeepKeys(ctx context.Context, keys []row.Line) error {
	only := loader{l.KeyOnly()}
	only.Scratch = l.eachKey("%[2]s %[3]s") + ", tranche_position bigint, tranche_item integer"
	scratch, reset := only.scratchTable()
	if err := l.Tx.ExecAll(ctx, reset); err != nil {
		return fmt.Errorf("table %s: %w", l.Name, err)
	}
	if err := only.copyInto(ctx, sqldb.Batch{Lines: keys, Position: func(int) int64 { return sqldb.KeptPosition }}, scratch); err != nil {
		return err
	}
	return l.Tx.ExecAll(ctx, l.noteKeys(scratch))
}

func (l loader) ReadKeys(ctx context.Context, build func(keys string) string) error {
	keys := fmt.Sprintf("(SELECT unnest(positions) AS tranche_position, %s FROM %s) noted", l.eachKey("unnest(k%[1]d)::%[3]s AS %[2]s"), l.notedKeys())
	return l.Tx.ExecAll(ctx, withPinnedSettings(build(keys)))
}

func (loader) CascadeQuery() string {
	return withTree + `
SELECT conrelid::regclass::text, CASE confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' ELSE 'SET DEFAULT' END
FROM pg_constraint WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND confrelid IN (TABLE below)
ORDER BY conparentid, 1 LIMIT 1`
}
