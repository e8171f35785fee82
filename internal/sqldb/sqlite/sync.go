package sqlite

import (
	"cmp"
	"context"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// PlanSync names even the default collation, as a column may have another than its index.
func (l loader) PlanSync(_ context.Context, table *sqldb.Table) error {
	for _, name := range l.Key {
		column, _ := table.Column(name)
		l.Sync.Collations = append(l.Sync.Collations, cmp.Or(column.CollateClause(), " COLLATE BINARY"))
	}
	return nil
}

func (l loader) KeepKeys(ctx context.Context, keys []row.Line) error {
	only := loader{l.KeyOnly()}
	rows, err := only.parse(keys, 0)
	if err != nil {
		return err
	}
	kept := rowValues{width: rows.width + 1}
	for i := range keys {
		kept.values = append(append(kept.values, rows.row(i)...), int64(sqldb.KeptPosition))
	}
	_, err = only.insert(ctx, l.Keys, kept, " ON CONFLICT DO NOTHING")
	return err
}

func (l loader) ReadKeys(ctx context.Context, build func(keys string) string) error {
	return l.Tx.ExecAll(ctx, build(l.Keys))
}

func (loader) CascadeQuery() string {
	return `
SELECT o.name, f.on_delete FROM sqlite_schema o, pragma_foreign_key_list(o.name) f
WHERE o.type = 'table' AND f.on_delete NOT IN ('NO ACTION', 'RESTRICT') AND '"' || replace(f."table", '"', '""') || '"' = $1 COLLATE NOCASE
ORDER BY 1 LIMIT 1`
}
