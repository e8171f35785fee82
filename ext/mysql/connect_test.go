package mysql_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAddresses(t *testing.T) {
	for source, want := range map[string]string{
		"mariadb://app:hunter@db.example/shop?zero_dates=null&ssl-mode=REQUIRED": "mysql://db.example:3306/shop",
		"mysql://[::1]:3307":                   "mysql://[::1]:3307/",
		"mysql://app@/shop?socket=/tmp/a.sock": "mysql:///tmp/a.sock/shop",
	} {
		address, err := dialects.ParseAddress(source)
		require.NoError(t, err)
		assert.Equal(t, want, address.Location)
	}
	for _, rest := range []string{
		"hunter", "hunter%zz@h/d", "12/hunter@h/d", "12?hunter@h/d", "12#hunter@h/d", "x@hunter/y@h/d", "x@h?hunter=1", "hunter@tcp(h:3306)/d", "hunter@/d", "hunter@a,b/d",
		"x@h/d?ssl-mode=hunter", "x@h/d?zero_dates=hunter", "x@h/d?allowAllFiles=true", "x@h/d?ssl-mode=required&ssl-ca=hunter",
	} {
		_, err := dialects.ParseAddress("mysql://app:" + rest)
		require.ErrorIs(t, err, errs.ErrUsage, rest)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	s, server := newSite(t), testbed.MySQLServer(t)
	certificate, key := server.TLSFiles()
	stranger := filepath.Join(t.TempDir(), "stranger.pem")
	content, _ := testbed.Certificate(t)
	require.NoError(t, os.WriteFile(stranger, content, 0o600))
	byName := strings.Replace(s.url, "127.0.0.1", "localhost", 1)
	try := func(url, problem string) {
		t.Helper()
		_, _, err := s.read(query.Source{URL: url, SQL: "SELECT 1", MayLackKey: true}, chunk.Range{})
		if problem == "" {
			require.NoError(t, err)
			return
		}
		require.ErrorContains(t, err, problem)
		require.ErrorIs(t, sqldb.RefuseUnlessTransient(err), errs.ErrRefused)
	}
	try(s.url+"?socket="+server.Socket(), "")
	s.exec("ALTER USER " + s.user + "@localhost REQUIRE SSL")
	try(s.url, "")
	try(s.url+"?ssl-mode=disabled", "Access denied")
	try(s.url+"?ssl-mode=verify_identity&ssl-ca="+certificate, "")
	try(byName+"?ssl-mode=verify_identity&ssl-ca="+certificate, "localhost")
	try(byName+"?ssl-ca="+certificate, "")
	try(s.url+"?ssl-ca="+stranger, "unknown authority")
	s.exec("ALTER USER " + s.user + "@localhost REQUIRE X509")
	try(s.url, "Access denied")
	try(s.url+"?ssl-cert="+certificate+"&ssl-key="+key, "")
}

func TestItIsOnlyRead(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1)",
		"CREATE FUNCTION wipe() RETURNS int MODIFIES SQL DATA BEGIN DELETE FROM t; RETURN 1; END")
	root := fmt.Sprintf("mysql://root@%s/%s", s.address, s.name)
	_, _, err := s.read(query.Source{URL: root, SQL: "SELECT wipe()", MayLackKey: true}, chunk.Range{})
	assert.Equal(t, sqldb.WriteRefused, sqldb.CauseOf(err), "%v", err)

	reader, err := dialects.OpenReader(t.Context(), root)
	require.NoError(t, err)
	defer reader.Close()
	for _, statement := range []string{"DROP TABLE t", "SELECT 1; DELETE FROM t", "LOAD DATA LOCAL INFILE 'connect_test.go' INTO TABLE t"} {
		require.Error(t, reader.ReadTx(t.Context(), func(ctx context.Context, tx *sqlx.Tx) error {
			_, err := tx.ExecContext(ctx, statement)
			return err
		}), statement)
	}
	assert.Equal(t, "1\n", s.export("--from-table", "t"))
	stored, err := os.ReadFile(s.target)
	require.NoError(t, err)
	assert.Contains(t, string(stored), s.name)
	assert.NotContains(t, string(stored), "hunter")

	assert.Contains(t, s.run(2, "load", "fake:1", "--table", "t", "--target", s.url), "can only be read from")
	s.target = s.url
	assert.Contains(t, s.run(2, "status"), "can only be read from")
}

func TestARefusalNamesItsCause(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (n int PRIMARY KEY, secret int); CREATE TABLE other (n int)")
	assert.Contains(t, s.command(3, "copy --from-table gone --table t"), "no such table")
	assert.Contains(t, s.run(3, "copy", "--from-table", "t", "--table", "t", "--from", strings.Replace(s.url, "%402", "3", 1)), "Access denied")

	s.exec(fmt.Sprintf("REVOKE SELECT ON %s.* FROM %s@localhost; GRANT SELECT (n) ON t TO %[2]s@localhost", s.name, s.user))
	for _, table := range []string{"t", "other"} {
		_, grant, found := strings.Cut(s.command(3, "copy --table copied_"+table+" --from-table "+table), "GRANT")
		require.True(t, found)
		grant, _, _ = strings.Cut(grant, ";")
		s.exec("GRANT" + grant)
		s.command(0, "copy --table copied_"+table+" --from-table "+table)
	}
}

func TestALostConnectionIsRetriedAndASilentOneIsGivenUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t SELECT i FROM "+numbers+" WHERE i < 20")
	for fault, problem := range map[testbed.Fault]string{testbed.Cut: "", testbed.Silence: "gave no page within"} {
		proxy, count := testbed.NewProxy(t, s.url), 0
		from := query.Source{URL: proxy.URL(), Table: "t", PageSize: 5, Timeout: 2 * time.Second}
		err := query.Items(t.Context(), from, nil, chunk.Range{}, func(_ []byte, n int) error {
			if require.Equal(t, count, n); n == 7 {
				if proxy.Break(fault); fault == testbed.Cut {
					proxy.Restore()
				}
			}
			count++
			return nil
		})
		if problem != "" {
			require.ErrorContains(t, err, problem)
		} else {
			require.NoError(t, err)
			assert.Equal(t, 20, count)
		}
	}
}
