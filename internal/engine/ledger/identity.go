package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// Identity tells a database from a dump or a copy of it, which has the same
// rows. A physical standby has its primary's.
type Identity struct {
	// Cluster is PostgreSQL's system identifier, if the role may read it.
	Cluster string `json:"cluster,omitempty"`
	// Database is the database's OID, or on SQLite, what identifies the file.
	Database string `json:"database,omitempty"`
}

// Differs reports whether the two are known to be of different databases.
func (i Identity) Differs(other Identity) bool {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	return differ(i.Cluster, other.Cluster) || differ(i.Database, other.Database)
}

// Identify returns the identity of the ledger's database.
func (l Ledger) Identify(ctx context.Context) (Identity, error) {
	if l.DB.Dialect == sqldb.SQLite {
		return sqldb.View(ctx, l.DB, identifySQLite)
	}
	return sqldb.View(ctx, l.DB, identifyPostgres)
}

func identifyPostgres(ctx context.Context, tx sqldb.Tx) (id Identity, err error) {
	var readable bool
	err = tx.QueryRowContext(ctx, `
		SELECT oid::text, coalesce(has_function_privilege(to_regprocedure('pg_catalog.pg_control_system()'), 'EXECUTE'), false)
		FROM pg_database WHERE datname = current_database()`).Scan(&id.Database, &readable)
	if err == nil && readable {
		id.Cluster, err = sqldb.Get[string](ctx, tx, `SELECT system_identifier::text FROM pg_catalog.pg_control_system()`)
	}
	return id, err
}

func identifySQLite(ctx context.Context, tx sqldb.Tx) (id Identity, err error) {
	path, err := sqldb.Get[string](ctx, tx, `SELECT file FROM pragma_database_list WHERE name = 'main'`)
	if err == nil {
		id.Database, err = fileIdentity(path)
	}
	return id, err
}
