package dialects_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAWriterCannotEndTheTransaction(t *testing.T) {
	type attempt struct {
		name string
		end  func(context.Context, sqldb.Tx) error
	}
	attempts := []attempt{
		{"Tx.Commit", func(_ context.Context, tx sqldb.Tx) error { return tx.Commit() }},
		{"Tx.Rollback", func(_ context.Context, tx sqldb.Tx) error { return tx.Rollback() }},
		{"COMMIT", dbtest.Statement("commit")},
		{"COMMIT", dbtest.Statement("SELECT ';' /* ; */;\n-- done\nCommit; BEGIN")},
		{"COMMIT", dbtest.Statement("COMMIT AND CHAIN")},
		{"END", dbtest.Statement(";END TRANSACTION")},
		{"ROLLBACK", dbtest.Statement("ROLLBACK; BEGIN")},
		{"ABORT", dbtest.Statement("ABORT")},
		{"PREPARE TRANSACTION", dbtest.Statement("PREPARE TRANSACTION 'x'")},
		{"COMMIT", func(ctx context.Context, tx sqldb.Tx) error {
			_, err := sqldb.Select[int](ctx, tx, "COMMIT")
			return err
		}},
		{"COMMIT", func(ctx context.Context, tx sqldb.Tx) error {
			prepared, err := tx.PrepareContext(ctx, "COMMIT")
			if err != nil {
				return err
			}
			defer prepared.Close()
			_, err = prepared.ExecContext(ctx)
			return err
		}},
	}
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := dbtest.OpenWithTable(t, url)
		for _, a := range attempts {
			for _, result := range []error{nil, errs.Reject(errors.New("mine"), 0)} {
				err := db.Write(dbtest.LongContext(t), func(ctx context.Context, tx sqldb.Tx) error {
					require.NoError(t, dbtest.Insert(1)(ctx, tx))
					_ = a.end(ctx, tx)
					_ = dbtest.Insert(2)(ctx, tx)
					return result
				})
				require.ErrorContains(t, err, a.name)
				assert.Equal(t, sqldb.Permanent, sqldb.Classify(err), "%v", err)
				assert.NotErrorAs(t, err, new(*errs.Rejection), "no record is at fault")
				require.Empty(t, dbtest.Numbers(t, db), a.name)
			}
		}
		require.NoError(t, db.Write(dbtest.LongContext(t), dbtest.Insert(3)))
		assert.Equal(t, []int{3}, dbtest.Numbers(t, db))
	})
}

func TestStatementsThatOnlyLookLikeAnEndAreRun(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := dbtest.OpenWithTable(t, url)
		body := testbed.Pick(db,
			`DO $x$ BEGIN PERFORM 1; END $x$; CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END`,
			`CREATE TEMP TRIGGER f AFTER DELETE ON t BEGIN SELECT CASE WHEN true THEN 1 END; END`)
		require.ErrorContains(t, db.Write(dbtest.LongContext(t), dbtest.Statement(body+"; END")), "sent the statement END")
		testbed.Exec(t, db, body+`; INSERT INTO t VALUES (1, '; COMMIT'); -- ; END
			SAVEPOINT s; INSERT INTO t VALUES (2, ''); ROLLBACK TRANSACTION TO SAVEPOINT s`)
		assert.Equal(t, []int{1}, dbtest.Numbers(t, db))
	})
}
