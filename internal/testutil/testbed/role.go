package testbed

import (
	"crypto/rand"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
)

// Role makes a role with no grants of its own, and returns its name, which needs quotes,
// and the URL by which it logs in to the database that [Postgres] has made at admin.
func Role(t testing.TB, admin string) (name, login string) {
	t.Helper()
	name = `Night's "meta.$$" ` + rand.Text()
	require.NoError(t, administer(admin, "CREATE ROLE "+sqldb.Quote(name)+" LOGIN"))
	t.Cleanup(func() {
		require.NoError(t, administer(admin, "DROP OWNED BY "+sqldb.Quote(name)+" CASCADE; DROP ROLE "+sqldb.Quote(name)))
	})
	address, err := url.Parse(admin)
	require.NoError(t, err)
	address.User = url.User(name)
	return name, address.String()
}
