package ledger

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAnyRoleCanIdentifyItsDatabase(t *testing.T) {
	t.Parallel()
	source := testbed.Postgres(t)
	admin := openedStep(t, source)
	identify := func(l Ledger) sqldb.Identity {
		id, err := l.Identify(t.Context())
		require.NoError(t, err)
		return id
	}
	id, plain := identify(admin.Ledger), asNewRole(t, admin, source).Ledger
	assert.NotEmpty(t, id.Cluster)
	assert.Equal(t, id, identify(plain))
	assert.True(t, id.Differs(identify(Ledger{DB: testbed.Open(t, testbed.Postgres(t))})))
	assert.True(t, id.Differs(sqldb.Identity{Cluster: "1", Database: id.Database}))
	assert.False(t, id.Differs(sqldb.Identity{}), "a spec of the first release")

	testbed.Exec(t, admin.DB, `REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC`)
	assert.Equal(t, sqldb.Identity{Database: id.Database}, identify(plain))
	assert.False(t, id.Differs(identify(plain)))
}

func TestAPromotedStandbyKeepsItsIdentity(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), testbed.PrivatePostgres(t, "fsync=off")
	primary := Ledger{DB: testbed.Open(t, server.URL())}
	before, err := primary.Identify(ctx)
	require.NoError(t, err)
	directory := testbed.Get[string](t, primary.DB, `SHOW data_directory`)
	require.NoError(t, server.Stop())
	require.NoError(t, os.WriteFile(filepath.Join(directory, "standby.signal"), nil, 0o666))
	require.NoError(t, server.Start(ctx))

	standby := Ledger{DB: testbed.Open(t, server.URL())}
	require.True(t, testbed.Get[bool](t, standby.DB, `SELECT pg_promote()`))
	after, err := standby.Identify(ctx)
	require.NoError(t, err)
	assert.Equal(t, before, after)
}
