package dialects_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/tranche/tranche/ext/mysql"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestLocation(t *testing.T) {
	for _, name := range []string{"PGHOST", "PGPORT", "PGDATABASE"} {
		t.Setenv(name, "")
		require.NoError(t, os.Unsetenv(name))
	}
	t.Chdir(t.TempDir())
	here, err := os.Getwd()
	require.NoError(t, err)
	for source, want := range map[string]string{
		"postgres://app:hunter2@db.example/sales":                  "postgres://db.example:5432/sales",
		"postgresql://app@db.example:6432/sales?sslmode=disable":   "postgres://db.example:6432/sales",
		"postgres://db.example/sales?user=a@corp&password=hunter2": "postgres://db.example:5432/sales",
		"postgres://app:hun%2Fter%402@db.example":                  "postgres://db.example:5432/app",
		"postgres://app@[::1]/sales":                               "postgres://[::1]:5432/sales",
		"postgres://app@db.example/a%40b":                          "postgres://db.example:5432/a@b",
		"data/../jobs.db":                                          filepath.Join(here, "jobs.db"),
	} {
		address, err := dialects.ParseAddress(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, address.Location)
		assert.Equal(t, strings.HasPrefix(want, "postgres:"), address.Dialect == postgres.Dialect{}, source)
	}
}

func TestBadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for _, source := range []string{
		"", ":memory:",
		"oracle://app:hunter@db.example/sales",
		"host=db.example password=hunter",
		"app:hunter@db.example/sales",
		"postgres:/app:hunter@db.example/sales",
		"postgres://app:hunter",
		"postgres://app:hunter%zz@db.example/sales",
		"postgres://app:hunter 2@db.example/sales",
		"postgres://app:12/hunter@db.example/sales",
		"postgres://app:12?hunter@db.example/sales",
		"postgres://app:12#hunter@db.example/sales",
		"postgres://app:12/hunter?x@db.example/sales",
		"postgres://app:x@hunter/y@db.example/sales",
		"postgres://app:x@hunter?y@db.example/sales",
		"postgres://app:x@hunter?y=z@db.example/sales",
		"postgres://app:hunter@db.example:port/sales",
		"postgres://app:hunter@db.example/sales?sslmode=maybe",
	} {
		address, err := dialects.ParseAddress(source)
		if assert.ErrorIs(t, err, errs.ErrUsage, "%s is read as %s", source, address.Location) {
			assert.NotContains(t, err.Error(), "hunter", source)
		}
	}
}

func TestLocalServer(t *testing.T) {
	for source, want := range map[string]bool{
		"postgres://localhost/d": true, "postgres://127.0.0.1:5433/d": true, "postgres://[::1]/d": true, "postgres:///d?host=/run/postgresql": true,
		"postgres://db.example/d": false, "postgres://192.0.2.1/d": false, "tranche.db": false,
	} {
		address, err := dialects.ParseAddress(source)
		require.NoError(t, err)
		assert.Equal(t, want, address.LocalServer, source)
	}
}

func TestADialectIsFoundByItsNameAndItsAddresses(t *testing.T) {
	testbed.EachDialect(t, func(t *testing.T, dialect sqldb.Dialect, url string) {
		named, _ := dialects.Named[sqldb.Dialect](dialect.Name())
		assert.Equal(t, dialect, named)
		for _, d := range dialects.All {
			assert.Equal(t, d == dialect, d.Accepts(url), d.Name())
		}
		address, err := dialects.ParseAddress(url)
		require.NoError(t, err)
		assert.Equal(t, dialect, address.Dialect)
	})
	_, found := dialects.Named[sqldb.Dialect]("oracle")
	assert.False(t, found)
}

func TestADialectThatIsOnlyReadHoldsNoLedger(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := dbtest.OpenWithTable(t, url)
		testbed.Exec(t, db, "INSERT INTO t (n) VALUES (7)")
		address := db.Address
		address.Dialect = struct{ sqldb.Dialect }{address.Dialect}
		_, err := address.Open(t.Context(), sqldb.Options{})
		require.ErrorIs(t, err, errs.ErrUsage)

		reader, err := address.OpenReader(t.Context())
		require.NoError(t, err)
		defer reader.Close()
		err = reader.ReadTx(t.Context(), func(ctx context.Context, tx *sqlx.Tx) error {
			var n int
			require.NoError(t, tx.GetContext(ctx, &n, "SELECT n FROM t"))
			assert.Equal(t, 7, n)
			_, err := tx.ExecContext(ctx, "DELETE FROM t")
			return err
		})
		assert.Equal(t, sqldb.WriteRefused, sqldb.CauseOf(err), "%v", err)
	})
}
