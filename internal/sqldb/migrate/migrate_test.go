package migrate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

var allParts = []Part{Spring, Repository, Ledger}

func TestManyStartAtOnceAndAnIncompatibleSchemaIsRefused(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		require.ErrorIs(t, Up(t.Context(), db, true, allParts...), errs.ErrRefused)
		var group errgroup.Group
		for range 8 {
			own := testbed.Open(t, url)
			group.Go(func() error { return Up(t.Context(), own, false, allParts...) })
		}
		require.NoError(t, group.Wait())
		require.NoError(t, Up(t.Context(), db, true, allParts...), "a current schema needs no DDL")

		known := len(migrations(db.Dialect, Ledger))
		const record = `INSERT INTO tranche_schema (part, version, readable_from) VALUES ('ledger', $1, $2)`
		testbed.Exec(t, db, record, 997, known)
		require.NoError(t, Up(t.Context(), db, true, allParts...), "a newer schema that allows this program")
		state, err := Inspect(t.Context(), db, Ledger)
		require.NoError(t, err)
		assert.Equal(t, State{Ledger: known}, state)

		testbed.Exec(t, db, record, 998, known+1)
		testbed.Exec(t, db, record, 999, known) // cannot undo what 998 did
		err = Up(t.Context(), db, false, allParts...)
		assert.ErrorIs(t, err, errs.ErrRefused)
		assert.ErrorContains(t, err, "version 999 of the ledger tables")
	})
}

func TestOnlyAMigrationThatSaysSoAllowsOlderPrograms(t *testing.T) {
	assert.Contains(t, recordVersion(Ledger, 3, "-- readable from 1\nCREATE INDEX i ON t (a);"), "VALUES ('ledger', 3, 1);")
	assert.Contains(t, recordVersion(Ledger, 3, "-- Drops a.\nALTER TABLE t DROP a;"), "VALUES ('ledger', 3, 3);")
}

func TestAwkwardSchemaNames(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t)
	for _, name := range []string{"meta", `My "meta.x'; $1 é`} {
		db, err := dialects.Open(t.Context(), url, sqldb.Options{MetaSchema: name})
		require.NoError(t, err)
		assert.NoError(t, Up(t.Context(), db, false, allParts...), name)
		assert.NoError(t, Up(t.Context(), db, true, allParts...), name)
		assert.Equal(t, 6, testbed.Get[int](t, db, `SELECT count(*) FROM pg_tables WHERE schemaname = $1 AND tablename LIKE 'batch%'`, name))
		assert.Zero(t, testbed.Get[int](t, db, `SELECT count(*) FROM pg_tables WHERE schemaname = 'public'`))
		require.NoError(t, db.Close())
	}
}
