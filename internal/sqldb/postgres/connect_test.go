package postgres_test

import (
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/connectortest"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// setEnvironment replaces the PG variables with the given NAME=value words.
func setEnvironment(t *testing.T, words string) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "PG") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for word := range strings.FieldsSeq(words) {
		name, value, _ := strings.Cut(word, "=")
		t.Setenv(name, value)
	}
}

func mustParse(t *testing.T, source string) *url.URL {
	parsed, err := url.Parse(source)
	require.NoError(t, err)
	return parsed
}

// deadHost returns an address at which every connection meets the fault.
func deadHost(t *testing.T, source string, fault testbed.Fault) string {
	proxy := testbed.NewProxy(t, source)
	proxy.Break(fault)
	return mustParse(t, proxy.URL()).Host
}

// copyLine returns the one line of a query, which is run on a connection of pgconn's.
func copyLine(t *testing.T, db *sqldb.DB, query string) (line string, err error) {
	copier := db.NewLineCopier()
	defer copier.Close()
	err = copier.Copy(t.Context(), "", query, func(l row.Line) error { line = string(l); return nil })
	return line, err
}

func TestCopyToHasTheSettingsOfOtherConnections(t *testing.T) {
	t.Setenv("PGTZ", "Asia/Tokyo")
	db := testbed.Open(t, testbed.Postgres(t)+"?search_path=a,b&options=-c%20work_mem%3D77&application_name=it's")
	const settings = `SELECT string_agg(current_setting(name), '|') FROM unnest('{timezone,search_path,work_mem,application_name,datestyle,client_encoding}'::text[]) name`
	copied, err := copyLine(t, db, settings)
	require.NoError(t, err)
	assert.Equal(t, testbed.Get[string](t, db, settings), copied)
}

func TestCopyToLeavesNothingOfARefusedOneToTheNext(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	copier := db.NewLineCopier()
	defer copier.Close()
	const state = `SELECT current_setting('work_mem') FROM generate_series(1, 2)`
	usual := testbed.Query[string](t, db, state)
	for _, c := range []struct {
		setup, query, want string
		refusal            error
	}{
		{setup: "SET work_mem = 77; SET nothing = 1", query: "SELECT 1", want: "unrecognized"},
		{setup: "SET work_mem = 77", query: "SELECT nothing", want: "does not exist"},
		{setup: "SET work_mem = 77", query: "SELECT 1 / (9999 - n) FROM generate_series(1, 9999) n", want: "division by zero"},
		{setup: "SET work_mem = 77", query: "SELECT generate_series(1, 99999)", want: "enough", refusal: errors.New("enough")},
	} {
		require.ErrorContains(t, copier.Copy(t.Context(), c.setup, c.query, func(row.Line) error { return c.refusal }), c.want)
		var lines []string
		require.NoError(t, copier.Copy(t.Context(), "", state, func(l row.Line) error { lines = append(lines, string(l)); return nil }), c.want)
		assert.Equal(t, usual, lines, c.want)
	}
}

func TestURLReachesTheDatabaseThatPsqlDoes(t *testing.T) {
	dir, err := os.MkdirTemp("", "pg") //nolint:usetesting // a socket's path must be short, and open to the server's user
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	require.NoError(t, os.Chmod(dir, 0o777))
	access := filepath.Join(dir, "pg_hba.conf")
	require.NoError(t, os.WriteFile(access, []byte("local all all trust\nhost all all 127.0.0.1/32 trust\n"), 0o644))
	private := testbed.PrivatePostgres(t, "fsync=off", "unix_socket_directories="+dir, "hba_file="+access)
	admin := testbed.Open(t, private.URL())
	for _, name := range []string{"prod", "scratch", "prod#2"} {
		_, err := admin.Pool().ExecContext(t.Context(), "CREATE DATABASE "+sqldb.Quote(name))
		require.NoError(t, err)
	}
	live := mustParse(t, private.URL())
	expand := strings.NewReplacer("{host}", live.Host, "{port}", live.Port(), "{user}", live.User.Username(),
		"{dead}", deadHost(t, private.URL(), testbed.Cut), "{dir}", dir, "{escaped}", url.PathEscape(dir)).Replace
	services := expand("# comment\n[other]\ndbname=scratch\n[prod]\nhost=127.0.0.1\nport={port}\ndbname=prod\ndbname=scratch\nkeepalives=1\n" +
		"[elsewhere]\nhost=/nowhere,/nowhere\nport=1,2\nuser=nobody\ndbname=prod\nsslmode=require\n")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "pg_service.conf"), []byte(services), 0o600))
	bin, err := server.PostgresBin()
	require.NoError(t, err)

	const file = "PGSERVICEFILE={dir}/pg_service.conf "
	for _, c := range []struct{ environment, url, host, name string }{
		{file + "PGSERVICE=prod", "{host}/scratch", "{host}", "scratch"},
		{file, "{host}/scratch?service=prod", "{host}", "scratch"},
		{file + "PGSERVICE=elsewhere", "{user}@{host}/scratch?sslmode=disable", "{host}", "scratch"},
		{file + "PGSERVICE=prod PGDATABASE=scratch PGHOST=/nowhere PGPORT=1", "", "{host}", "prod"},
		{file + "PGSERVICE=other", "?service=prod", "{host}", "prod"},
		{"HOME={dir} PGSYSCONFDIR={dir}", "?service=prod", "{host}", "prod"},
		{"PGDATABASE=prod PGHOST=/nowhere,/nowhere PGPORT=1,2", "{host}/scratch", "{host}", "scratch"},
		{"PGHOSTADDR=127.0.0.1", "db.invalid:{port}/scratch", "db.invalid:{port}", "scratch"},
		{"PGGSSENCMODE=disable PGCHANNELBINDING=prefer PGCLIENTENCODING=LATIN1 PGSSLCOMPRESSION=0 PGPORT=", "{host}/prod", "{host}", "prod"},
		{"", "{host}/scratch?dbname=prod", "{host}", "prod"},
		{"", "{host}/prod?dbname=prod&dbname=scratch", "{host}", "scratch"},
		{"", "{host}/prod#2", "{host}", "prod#2"},
		{"", "z.invalid:9/prod?host=127.0.0.1&port={port}", "{host}", "prod"},
		{"", "/prod?hostaddr=127.0.0.1&port={port}", "localhost:{port}", "prod"},
		{"", "db.invalid:{port}/prod?hostaddr=127.0.0.1", "db.invalid:{port}", "prod"},
		{"", "{escaped}:{port}/prod?sslmode=require", "{dir}:{port}", "prod"},
		{"", "/prod?host={dir}&port={port}", "{dir}:{port}", "prod"},
		{"", "{host},{dead}/prod?target_session_attrs=read-write", "{host}", "prod"},
		{"", "{escaped}:1,{host}/prod", "{dir}:1", "prod"},
		{"", "{host}/prod?target_session_attrs=prefer-standby", "{host}", "prod"},
		{"", "{host}/prod?keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=9000", "{host}", "prod"},
		{"", "{host}/prod?keepalives=0&gssencmode=prefer&channel_binding=disable&client_encoding=auto&requiressl=0&connect_timeout=-1", "{host}", "prod"},
	} {
		t.Run(c.environment+" "+c.url, func(t *testing.T) {
			setEnvironment(t, expand("PGUSER={user} "+c.environment))
			source := "postgres://" + expand(c.url)
			const where = "SELECT current_database() || ' ' || current_user || ' ' || coalesce(inet_server_addr()::text, 'socket')"
			psql, err := exec.CommandContext(t.Context(), filepath.Join(bin, "psql"), "-XAtwc", where, source).CombinedOutput()
			require.NoError(t, err, "%s", psql)

			db := testbed.Open(t, source)
			assert.Equal(t, strings.TrimSpace(string(psql)), testbed.Get[string](t, db, where))
			copied, err := copyLine(t, db, where)
			require.NoError(t, err)
			assert.Equal(t, strings.TrimSpace(string(psql)), copied)
			assert.Equal(t, c.name, testbed.Get[string](t, db, "SELECT current_database()"))
			assert.Equal(t, expand("postgres://"+c.host+"/"+c.name), db.Location)
		})
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for _, c := range []struct{ environment, query, want string }{
		{"", "gssencmode=require", "gssencmode=require is not supported"},
		{"", "channel_binding=require", "channel_binding=require is not supported"},
		{"", "channel_binding=requir", "channel_binding=requir is unknown"},
		{"PGCHANNELBINDING=require", "", "PGCHANNELBINDING=require in the environment is not supported"},
		{"", "require_auth=scram-sha-256", "require_auth=scram-sha-256 is not supported"},
		{"", "sslcrl=revoked.pem", "sslcrl=revoked.pem is not supported"},
		{"", "sslcertmode=require", "sslcertmode=require is not supported"},
		{"", "sslpassword=hunter", "sslpassword is not supported"},
		{"", "host=/run&requirepeer=postgres", "requirepeer=postgres is not supported"},
		{"", "sslrootcert=system&sslmode=require", "needs sslmode=verify-full"},
		{"", "sslnegotiation=direct&sslmode=prefer", "needs sslmode=require"},
		{"", "replication=database", "replication=database is not supported"},
		{"", "host=a,b,c&port=1,2", "one for each of the 3 hosts"},
		{"", "host=a,b&hostaddr=127.0.0.1", "one address for each of the 2 hosts"},
		{"", "keepalives_idle=soon", "keepalives_idle=soon must be a whole number"},
		{"PGDATESTYLE=DMY", "", "PGDATESTYLE=DMY in the environment is not supported"},
		{"PGSERVICE=gone HOME=" + t.TempDir(), "", `the service "gone" is not defined`},
	} {
		t.Run(c.want, func(t *testing.T) {
			setEnvironment(t, c.environment)
			_, err := dialects.ParseAddress("postgres://app:hunter@db.example/sales?" + c.query)
			require.ErrorIs(t, err, errs.ErrUsage)
			assert.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "hunter")
		})
	}
}

func TestOldWaysToRequireTLSAreHonoured(t *testing.T) {
	source := testbed.Postgres(t)
	for _, query := range []string{"?requiressl=1", "?ssl=true"} {
		_, err := dialects.Open(t.Context(), source+query, sqldb.Options{})
		assert.ErrorContains(t, err, "SSL is not enabled", query)
	}
}

func TestSearchForAServerIsBounded(t *testing.T) {
	t.Parallel()
	source := testbed.Postgres(t)
	live := mustParse(t, source)
	at := func(first, second, query string) string {
		return fmt.Sprintf("postgres://%s@%s,%s%s?%s", live.User, first, second, live.Path, query)
	}
	cut := deadHost(t, source, testbed.Cut)
	err := dbtest.Finish(t, func() error {
		_, err := dialects.Open(t.Context(), at(cut, cut, "target_session_attrs=prefer-standby"), sqldb.Options{})
		return err
	})
	assert.ErrorContains(t, err, "the server is up")

	db := testbed.Open(t, at(deadHost(t, source, testbed.Silence), live.Host, "connect_timeout=2"))
	assert.Equal(t, live.Path[1:], testbed.Get[string](t, db, "SELECT current_database()"))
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
	private := testbed.PrivatePostgres(t, "fsync=off")
	encrypted := func(query string) bool {
		const ssl = "SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
		db := testbed.Open(t, private.URL()+query)
		copied, err := copyLine(t, db, ssl)
		require.NoError(t, err)
		require.Equal(t, testbed.Get[string](t, db, ssl), copied)
		return copied == "true"
	}
	assert.False(t, encrypted(""))
	_, err := dialects.Open(t.Context(), private.URL()+"?sslmode=require", sqldb.Options{})
	assert.ErrorContains(t, err, "SSL")

	certificate, key := testbed.Certificate(t)
	require.NoError(t, private.ServeTLS(t.Context(), certificate, key))
	assert.True(t, encrypted(""))
	assert.False(t, encrypted("?sslmode=disable"))
	secure, err := pq.NewConnector(private.URL() + "?sslmode=require")
	require.NoError(t, err)
	for _, connector := range []driver.Connector{secure, connectortest.Pgx(t, private.URL()+"?sslmode=require")} {
		db := openWith(t, sqldb.Options{Connector: connector})
		assertTheServerIsToldToCancel(t, db)
		testbed.Exec(t, db, "DROP TABLE t")
	}

	root := filepath.Join(t.TempDir(), "root.crt")
	require.NoError(t, os.WriteFile(root, certificate, 0o600))
	assert.True(t, encrypted("?sslrootcert="+root))
	trusting := testbed.Open(t, private.URL()+"?sslrootcert="+root)
	stranger, _ := testbed.Certificate(t)
	require.NoError(t, os.WriteFile(root, stranger, 0o600))
	_, err = copyLine(t, trusting, "SELECT 1")
	assert.ErrorContains(t, err, "certificate")
	_, err = dialects.Open(t.Context(), private.URL()+"?sslrootcert="+root, sqldb.Options{})
	assert.ErrorContains(t, err, "certificate")
}

func TestFallingBackFromTLSLeavesNoConnectionBehind(t *testing.T) {
	proxy := testbed.NewProxy(t, testbed.Postgres(t))
	require.NotContains(t, proxy.URL(), "sslmode")
	db := testbed.Open(t, proxy.URL())
	require.Eventually(t, func() bool { return proxy.Unclosed() == 1 }, 20*time.Second, 10*time.Millisecond)
	assert.False(t, testbed.Get[bool](t, db, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"))
}
