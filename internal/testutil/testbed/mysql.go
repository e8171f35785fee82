package testbed

import (
	"context"
	"crypto/rand"
	"database/sql"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

var ownMySQL struct {
	sync.Once
	server *server.MySQL
	err    error
}

// MySQLServer returns the test binary's MariaDB or MySQL, which ends with it.
func MySQLServer(t testing.TB) *server.MySQL {
	t.Helper()
	ownMySQL.Do(func() {
		certificate, key := Certificate(t)
		ownMySQL.server, ownMySQL.err = server.StartMySQL(context.Background(), certificate, key)
	})
	require.NoError(t, ownMySQL.err)
	return ownMySQL.server
}

// MySQL returns root's URL of a new, empty database there. The test must import ext/mysql.
func MySQL(t testing.TB) string {
	t.Helper()
	address, name := MySQLServer(t).Address(), "test_"+strings.ToLower(rand.Text())
	pool, err := sql.Open("mysql", "root@tcp("+address+")/")
	require.NoError(t, err)
	defer pool.Close()
	_, err = pool.ExecContext(t.Context(), "CREATE DATABASE "+name+" CHARACTER SET utf8mb4")
	require.NoError(t, err)
	return "mysql://root@" + address + "/" + name
}
