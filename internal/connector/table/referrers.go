package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// withTree names the table $1 with its partitions and children at any depth as
// below, and with its parents as above.
const withTree = `
WITH RECURSIVE
  below(oid) AS (SELECT $1::text::regclass::oid UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = below.oid),
  above(oid) AS (SELECT $1::text::regclass::oid UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid)`

const referrerPostgres = withTree + `
SELECT conrelid::regclass::text, CASE WHEN confrelid = $1::text::regclass THEN '' ELSE confrelid::regclass::text END
FROM pg_constraint
WHERE contype = 'f' AND conparentid = 0 AND confrelid IN (TABLE below UNION TABLE above) AND conrelid NOT IN (TABLE below)
ORDER BY 2, 1 LIMIT 1`

const referrerSQLite = `
SELECT o.name, '' FROM sqlite_schema o, pragma_foreign_key_list(o.name) f
WHERE o.type = 'table' AND o.name <> f."table" COLLATE NOCASE AND '"' || replace(f."table", '"', '""') || '"' = $1 COLLATE NOCASE
ORDER BY 1 LIMIT 1`

// checkNoReferrer refuses to empty a table if a foreign key could carry that to
// rows outside it.
func (p *plan) checkNoReferrer(ctx context.Context, tx *sqlx.Tx) error {
	var referrer, relative string
	err := tx.QueryRowContext(ctx, p.Dialect.Pick(referrerPostgres, referrerSQLite), p.Table).Scan(&referrer, &relative)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", p.Name, err)
	}
	referenced := "it"
	if relative != "" {
		referenced = relative + ", which shares its rows"
	}
	return refuse("table %s cannot be truncated, as table %s has a foreign key to %s; upsert instead, or drop the foreign key", p.Name, referrer, referenced)
}

// deleteAll empties the table for publishing. In an atomic write, TRUNCATE would block
// readers, and show an empty table to those with an older snapshot.
func (p *plan) deleteAll(ctx context.Context, tx *sqlx.Tx) error {
	if p.Dialect == sqldb.Postgres && !p.atomic() {
		return run(ctx, tx, "TRUNCATE "+p.Table)
	}
	if p.Dialect == sqldb.Postgres {
		// This keeps out other writers and new foreign keys, but no reader.
		if err := run(ctx, tx, "LOCK TABLE "+p.Table+" IN SHARE ROW EXCLUSIVE MODE"); err != nil {
			return err
		}
	}
	if err := p.checkNoReferrer(ctx, tx); errors.Is(err, errs.ErrRefused) {
		return errors.New(err.Error()) // a failure, as it is too late to refuse the launch
	} else if err != nil {
		return err
	}
	if err := run(ctx, tx, "DELETE FROM "+p.Table); err != nil {
		return err
	}
	empty, err := isEmpty(ctx, tx, p.Table)
	if err == nil && !empty {
		return errors.New("a trigger or rule keeps DELETE from removing its old rows")
	}
	return err
}
