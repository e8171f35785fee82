package dialects_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/migrate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestMetaSchemaIsQuotedOrIgnored(t *testing.T) {
	const schema = `a"; DROP b`
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, err := dialects.Open(t.Context(), url, sqldb.Options{MetaSchema: schema})
		require.NoError(t, err)
		defer db.Close()
		if db.Dialect.HasSchemas() {
			testbed.Exec(t, db, "CREATE SCHEMA "+sqldb.Quote(schema))
		}
		testbed.Exec(t, db, "CREATE TABLE meta.t AS SELECT 7 AS n")
		assert.Equal(t, 7, testbed.Get[int](t, db, "SELECT n FROM "+testbed.Pick(db, `"a""; DROP b".t`, "t")))
	})
}

func TestDropTableTakesAnyNameAndAMissingTable(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, name := testbed.Open(t, url), sqldb.Quote(`it's 100% "odd" \ $$`)
		for range 2 { // creating fails unless the last drop worked
			testbed.Exec(t, db, db.Dialect.DropTable(name))
			testbed.Exec(t, db, "CREATE TABLE "+name+" (n int)")
		}
	})
}

func TestEveryDialectMigratesToTheSameVersions(t *testing.T) {
	parts := []migrate.Part{migrate.Spring, migrate.Repository, migrate.Ledger}
	var first migrate.State
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, err := dialects.Open(t.Context(), url, sqldb.Options{MetaSchema: "jobs"})
		require.NoError(t, err)
		defer db.Close()
		require.NoError(t, migrate.Up(t.Context(), db, false, parts...))
		state, err := migrate.Inspect(t.Context(), db, parts...)
		require.NoError(t, err)
		if first == nil {
			first = state
		}
		assert.Equal(t, first, state)
		assert.True(t, metaExists(t, db, "tranche_step"))
		assert.Equal(t, db.Dialect.HasUnloggedTables(), metaExists(t, db, "tranche_crash_marker"))
	})
}

func metaExists(t *testing.T, db *sqldb.DB, name string) bool {
	exists, err := sqldb.View(t.Context(), db, func(ctx context.Context, tx sqldb.Tx) (bool, error) {
		return db.Dialect.MetaExists(ctx, tx, name)
	})
	require.NoError(t, err)
	return exists
}

func TestOnlyTheStepsOwnHelpersAreDropped(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		stays := map[string]bool{"tranche_stage_aa": false, "tranche_keys_aa_1": false, "tranche_stage_bb": true, "tranche_other_aa": true}
		for table := range stays {
			testbed.Exec(t, db, "CREATE TABLE "+table+" (n integer)")
		}
		require.NoError(t, db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error { return db.Dialect.DropHelpers(ctx, tx, "aa") }))
		for table, want := range stays {
			assert.Equal(t, want, metaExists(t, db, table), table)
		}
	})
}

func TestEveryConnectionSeesOneIdentity(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		identify := func() sqldb.Identity {
			db := testbed.Open(t, url)
			id, err := sqldb.View(t.Context(), db, db.Dialect.Identify)
			require.NoError(t, err)
			return id
		}
		id := identify()
		assert.NotEmpty(t, id.Database)
		assert.Equal(t, id, identify())
	})
}
