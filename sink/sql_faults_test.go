package sink_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
	"github.com/tranche/tranche/sink"
)

func TestSQLFailsWhereNoItemCanBeRejected(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url)
		testbed.Exec(t, db, testbed.Pick(db,
			`CREATE TABLE t (n smallserial, text text); SELECT setval('t_n_seq', 32766)`,
			`CREATE TABLE t (text text UNIQUE ON CONFLICT ROLLBACK)`))
		err := writertest.Start[note](t, db, sink.SQL[note]{Statement: `INSERT INTO t (text) VALUES (:text)`}).Write(0, notes("a", "a")...)
		var at *errs.AtRecord
		require.ErrorAs(t, err, &at)
		assert.EqualValues(t, 1, at.Position)
		assert.ErrorContains(t, err, testbed.Pick(db, "widen the sequence", "to ABORT"))
		_, rejected := errors.AsType[*errs.Rejection](err)
		assert.False(t, rejected)
		assert.Equal(t, sqldb.Permanent, sqldb.Classify(err))
	})
}
