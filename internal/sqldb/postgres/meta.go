package postgres

import (
	"context"
	"fmt"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

func (Dialect) HasSchemas() bool        { return true }
func (Dialect) HasUnloggedTables() bool { return true }

func (Dialect) Identify(ctx context.Context, tx sqldb.Tx) (id sqldb.Identity, err error) {
	var readable bool
	err = tx.QueryRowContext(sqldb.Own(ctx), `
		SELECT oid::text, coalesce(has_function_privilege(to_regprocedure('pg_catalog.pg_control_system()'), 'EXECUTE'), false)
		FROM pg_database WHERE datname = current_database()`).Scan(&id.Database, &readable)
	if err == nil && readable {
		id.Cluster, err = sqldb.Get[string](ctx, tx, `SELECT system_identifier::text FROM pg_catalog.pg_control_system()`)
	}
	return id, err
}

// CreateMetaSchema looks first, because even IF NOT EXISTS needs a right on the
// database that the owner of an existing schema may lack.
func (Dialect) CreateMetaSchema(ctx context.Context, tx sqldb.Tx) error {
	name := tx.DB.MetaSchema
	exists, err := sqldb.Get[bool](ctx, tx, `SELECT $1 = '' OR EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, name)
	if err != nil || exists {
		return err
	}
	_, err = tx.ExecContext(ctx, "CREATE SCHEMA "+sqldb.Quote(name))
	return err
}

// MetaExists does not use to_regclass, whose cache can miss what was created while
// this transaction waited for the migration lock.
func (Dialect) MetaExists(ctx context.Context, tx sqldb.Tx, name string) (bool, error) {
	return sqldb.Get[bool](ctx, tx, `SELECT EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relname = $1 AND CASE $2 WHEN '' THEN n.nspname = ANY (current_schemas(false)) ELSE n.nspname = $2 END)`, name, tx.DB.MetaSchema)
}

func (d Dialect) DropHelpers(ctx context.Context, tx sqldb.Tx, step string) error {
	tables, err := sqldb.Select[string](ctx, tx, `
		SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE c.relkind = 'r' AND c.relname ~ ('^tranche_(stage|keys)_' || $1)
			AND CASE $2 WHEN '' THEN pg_table_is_visible(c.oid) ELSE n.nspname = $2 END`, step, tx.DB.MetaSchema)
	for _, table := range tables {
		if err == nil {
			_, err = tx.ExecContext(ctx, d.DropTable(tx.DB.Meta(`meta.`)+sqldb.Quote(table)))
		}
	}
	return err
}

const dropBetweenReaders = `
DECLARE
	doomed regclass := to_regclass(%s);
	parents text := (SELECT string_agg(DISTINCT confrelid::regclass::text, ', ') FROM pg_constraint WHERE conrelid = doomed AND contype = 'f');
	usual text := current_setting('lock_timeout');
BEGIN
	IF doomed IS NULL THEN
		RETURN;
	ELSIF parents IS NULL THEN
		EXECUTE 'DROP TABLE ' || doomed;
		RETURN;
	END IF;
	EXECUTE 'LOCK TABLE ' || doomed;
	FOR attempt IN 1..30 LOOP
		BEGIN
			SET LOCAL lock_timeout = '10ms';
			EXECUTE 'DROP TABLE ' || doomed;
			PERFORM set_config('lock_timeout', usual, true);
			RETURN;
		EXCEPTION WHEN lock_not_available THEN
			PERFORM pg_sleep(0.09);
		END;
	END LOOP;
	RAISE object_in_use USING MESSAGE = format(
		'a helper table has a foreign key to %%s, and cannot be dropped while another transaction uses that; run the command again when it has ended', parents);
END`

// DropTable locks the tables that the foreign keys refer to, and their readers would
// queue behind a wait for the lock. So it tries briefly and often, and fails after 3 seconds.
func (Dialect) DropTable(quoted string) string {
	return "DO " + pq.QuoteLiteral(fmt.Sprintf(dropBetweenReaders, pq.QuoteLiteral(quoted)))
}

// Reclaim does not truncate the table, which would lock the workers out.
func (Dialect) Reclaim(ctx context.Context, db *sqldb.DB, quoted string) error {
	return db.ExecAlone(ctx, "VACUUM (SKIP_LOCKED, TRUNCATE false) "+quoted)
}

func (Dialect) CommitDurably(ctx context.Context, tx sqldb.Tx) error {
	return tx.Run(ctx, `SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`)
}
