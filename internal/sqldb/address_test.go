package sqldb_test

import (
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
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
		assert.Equal(t, strings.HasPrefix(want, "postgres:"), address.Dialect == sqldb.Postgres, source)
	}
}

func TestBadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for _, source := range []string{
		"", ":memory:",
		"mysql://app:hunter@db.example/sales",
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

func TestFailedOpenNamesThePlaceButNotThePassword(t *testing.T) {
	good := testbed.Postgres(t)
	db := testbed.Open(t, good)
	role := "role_" + strings.ToLower(rand.Text())
	testbed.Exec(t, db, "CREATE ROLE "+role+" LOGIN PASSWORD 'p@ss/word' IN ROLE "+server.PasswordGroup)
	t.Cleanup(func() { testbed.Exec(t, db, "DROP ROLE "+role) })
	with := func(source, password, suffix string) string {
		address, err := url.Parse(source)
		require.NoError(t, err)
		address.User = url.UserPassword(role, password)
		address.Path += suffix
		return address.String()
	}
	require.Equal(t, role, testbed.Get[string](t, testbed.Open(t, with(good, "p@ss/word", "")), "SELECT current_user"))

	down := testbed.NewProxy(t, good)
	down.Break(testbed.Cut)
	for source, cause := range map[string]string{
		with(good, "wrongword", ""):       "password authentication failed",
		with(good, "p@ss/word", "_gone"):  "does not exist",
		with(down.URL(), "p@ss/word", ""): "the server is up",
	} {
		_, err := dialects.Open(t.Context(), source, sqldb.Options{})
		require.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, "postgres://127.0.0.1:")
		assert.NotRegexp(t, "wrongword|/word|%2Fword", err.Error())
	}
}

func TestTLSIsPreferredAsInPsql(t *testing.T) {
	postgres := testbed.PrivatePostgres(t, "fsync=off")
	encrypted := func(query string) bool {
		return testbed.Get[bool](t, testbed.Open(t, postgres.URL()+query), "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
	}
	assert.False(t, encrypted(""))
	_, err := dialects.Open(t.Context(), postgres.URL()+"?sslmode=require", sqldb.Options{})
	assert.ErrorContains(t, err, "SSL")

	certificate, key := testbed.Certificate(t)
	require.NoError(t, postgres.ServeTLS(t.Context(), certificate, key))
	assert.True(t, encrypted(""))
	assert.False(t, encrypted("?sslmode=disable"))

	root := filepath.Join(t.TempDir(), "root.crt")
	require.NoError(t, os.WriteFile(root, certificate, 0o600))
	assert.True(t, encrypted("?sslrootcert="+root))
	stranger, _ := testbed.Certificate(t)
	require.NoError(t, os.WriteFile(root, stranger, 0o600))
	_, err = dialects.Open(t.Context(), postgres.URL()+"?sslrootcert="+root, sqldb.Options{})
	assert.ErrorContains(t, err, "certificate")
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
