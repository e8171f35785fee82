package sqldb_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestReadOnlyByDefaultIsNotWrittenTo(t *testing.T) {
	url := testbed.Postgres(t)
	admin, running := openWithTable(t, url), testbed.Open(t, url)
	alter := "ALTER DATABASE " + testbed.Get[string](t, admin, "SELECT current_database()") + " SET default_transaction_read_only = "
	assertRefused := func(db *sqldb.DB) {
		t.Helper()
		err := db.Write(patient(t), insert(1))
		require.ErrorIs(t, err, errs.ErrRefused)
		assert.ErrorContains(t, err, "default_transaction_read_only is on")
		assert.Equal(t, sqldb.Permanent, sqldb.Classify(err))
		assert.Empty(t, numbers(t, db), "it can be read")
	}
	assertRefused(testbed.Open(t, url+"?options=-c%20default_transaction_read_only%3Don"))

	testbed.Exec(t, admin, alter+"on")
	late := testbed.Open(t, url)
	assertRefused(late)

	running.Pool().SetMaxIdleConns(0) // a failover ends the sessions
	assertUnavailable(t, running.Write(patient(t), insert(1)))

	require.Error(t, late.Write(patient(t), insert(1)))
	testbed.Exec(t, admin, alter+"off")
	require.NoError(t, running.Write(patient(t), insert(2)))
	require.NoError(t, late.Write(patient(t), insert(3)))
	assert.Equal(t, []int{2, 3}, numbers(t, admin))
}
