// Package testbed gives tests real databases and brokers, on loopback, that are
// cleared away when the test ends. It never skips: a server that cannot be had
// fails the test. The Private functions start servers that a test may crash.
package testbed

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // the driver that package sqlite asks for

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/sqldb/sqlite"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// timeout bounds what should take moments, on a machine that may be busy.
const timeout = time.Minute

// ownPostgres serves a test binary that was not given a server. It ends with
// the binary.
var ownPostgres = sync.OnceValues(func() (*server.Postgres, error) {
	return server.StartSharedPostgres(context.Background())
})

// Postgres returns the superuser's URL of a new, empty database. Its server is
// shared with other tests, so roles need unique names, and queries on
// pg_stat_activity and pg_locks must keep to current_database().
func Postgres(t testing.TB) string {
	t.Helper()
	admin := os.Getenv(server.EnvPostgres)
	if admin == "" {
		own, err := ownPostgres()
		require.NoError(t, err)
		admin = own.URL()
	}
	name := "test_" + strings.ToLower(rand.Text())
	require.NoError(t, administer(admin, "CREATE DATABASE "+name))
	t.Cleanup(func() { require.NoError(t, administer(admin, "DROP DATABASE IF EXISTS "+name+" WITH (FORCE)")) })

	address, err := url.Parse(admin)
	require.NoError(t, err)
	address.Path = "/" + name
	return address.String()
}

// PrivatePostgres starts a server that the test may crash or reconfigure. It
// has PostgreSQL's default durability, unless settings change that.
func PrivatePostgres(t testing.TB, settings ...string) *server.Postgres {
	t.Helper()
	private, err := server.StartPostgres(t.Context(), settings...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, private.Close()) })
	return private
}

// administer runs a statement that no transaction may hold.
func administer(source, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if !strings.Contains(source, "?") {
		source += "?sslmode=prefer"
	}
	pool, err := sql.Open("postgres", source)
	if err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, statement)
	return errors.Join(err, pool.Close())
}

// SQLite returns the path of a database file that does not exist yet.
func SQLite(t testing.TB) string {
	t.Helper()
	return filepath.Join(t.TempDir(), "test.db")
}

// emptyDatabase has, by each dialect's name, the function that returns a new database's address.
var emptyDatabase = map[string]func(testing.TB) string{"postgres": Postgres, "sqlite": SQLite, "mysql": MySQL}

// EachDialect runs test as a subtest for each linked dialect that is a D, with an empty database.
func EachDialect[D sqldb.Dialect](t *testing.T, test func(t *testing.T, dialect D, url string)) {
	t.Helper()
	for _, d := range dialects.All {
		if dialect, ok := d.(D); ok {
			require.Contains(t, emptyDatabase, d.Name(), "testbed cannot make a database of this dialect")
			t.Run(d.Name(), func(t *testing.T) { test(t, dialect, emptyDatabase[d.Name()](t)) })
		}
	}
}

// EachDatabase is EachDialect for those that jobs can write to.
func EachDatabase(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	EachDialect(t, func(t *testing.T, _ sqldb.WritableDialect, url string) { test(t, url) })
}

// IsPostgres is for the part of a test that only PostgreSQL can do.
func IsPostgres(db *sqldb.DB) bool { return db.Dialect == postgres.Dialect{} }

// Pick returns what a test has for the database's dialect.
func Pick[T any](db *sqldb.DB, onPostgres, onSQLite T) T {
	switch db.Dialect.(type) {
	case postgres.Dialect:
		return onPostgres
	case sqlite.Dialect:
		return onSQLite
	}
	panic("the test has nothing for " + db.Dialect.Name())
}

// Open opens a database until the test ends.
func Open(t testing.TB, url string) *sqldb.DB {
	t.Helper()
	db, err := dialects.Open(t.Context(), url, sqldb.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() }) // a test may have broken its connections
	return db
}

// Exec commits a statement, or several if there are no args.
func Exec(t testing.TB, db *sqldb.DB, statement string, args ...any) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	require.NoError(t, db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		return tx.Run(ctx, statement, args...)
	}), statement)
}

// Query returns a query's rows. T is one column's type, or a struct with db tags.
func Query[T any](t testing.TB, db *sqldb.DB, query string, args ...any) (rows []T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	require.NoError(t, db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
		rows, err = sqldb.Select[T](ctx, tx, query, args...)
		return err
	}), query)
	return rows
}

// Get is Query for exactly one row.
func Get[T any](t testing.TB, db *sqldb.DB, query string, args ...any) T {
	t.Helper()
	rows := Query[T](t, db, query, args...)
	require.Len(t, rows, 1, query)
	return rows[0]
}
