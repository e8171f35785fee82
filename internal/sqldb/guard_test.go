package sqldb_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestBorrowerCannotEndTheTransaction(t *testing.T) {
	type attempt struct {
		name string
		end  func(context.Context, sqldb.Tx) error
	}
	attempts := []attempt{
		{"Tx.Commit", func(_ context.Context, tx sqldb.Tx) error { return tx.Commit() }},
		{"Tx.Rollback", func(_ context.Context, tx sqldb.Tx) error { return tx.Rollback() }},
		{"COMMIT", statement("commit")},
		{"COMMIT", statement("SELECT ';' /* ; */;\n-- done\nCommit; BEGIN")},
		{"COMMIT", statement("COMMIT AND CHAIN")},
		{"END", statement(";END TRANSACTION")},
		{"ROLLBACK", statement("ROLLBACK; BEGIN")},
		{"ABORT", statement("ABORT")},
		{"PREPARE TRANSACTION", statement("PREPARE TRANSACTION 'x'")},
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
		db := openWithTable(t, url)
		for _, a := range attempts {
			for _, result := range []error{nil, errs.Reject(errors.New("mine"), 0)} {
				err := db.Write(patient(t), func(ctx context.Context, tx sqldb.Tx) error {
					require.NoError(t, insert(1)(ctx, tx))
					_ = a.end(ctx, tx)
					_ = insert(2)(ctx, tx)
					return result
				})
				require.ErrorContains(t, err, a.name)
				assert.Equal(t, sqldb.Permanent, sqldb.Classify(err), "%v", err)
				assert.NotErrorAs(t, err, new(*errs.Rejection), "no record is at fault")
				require.Empty(t, numbers(t, db), a.name)
			}
		}
		require.NoError(t, db.Write(patient(t), insert(3)))
		assert.Equal(t, []int{3}, numbers(t, db))
	})
}

func TestStatementsThatOnlyLookLikeAnEndAreRun(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := openWithTable(t, url)
		body := testbed.Pick(db,
			`DO $x$ BEGIN PERFORM 1; END $x$; CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END`,
			`CREATE TEMP TRIGGER f AFTER DELETE ON t BEGIN SELECT CASE WHEN true THEN 1 END; END`)
		require.ErrorContains(t, db.Write(patient(t), statement(body+"; END")), "sent the statement END")
		testbed.Exec(t, db, body+`; INSERT INTO t VALUES (1, '; COMMIT'); -- ; END
			SAVEPOINT s; INSERT INTO t VALUES (2, ''); ROLLBACK TRANSACTION TO SAVEPOINT s`)
		assert.Equal(t, []int{1}, numbers(t, db))
	})
}

func TestNothingCommitsAfterSQLiteRollsBackByItself(t *testing.T) {
	db := testbed.Open(t, testbed.SQLite(t))
	testbed.Exec(t, db, "CREATE TABLE t (n integer UNIQUE ON CONFLICT ROLLBACK)")
	err := db.Write(patient(t), func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, insert(1)(ctx, tx))
		require.Error(t, insert(1)(ctx, tx))
		_ = insert(2)(ctx, tx)
		return tx.Run(ctx, "SAVEPOINT s; INSERT INTO t VALUES (3)")
	})
	require.ErrorContains(t, err, "its error was ignored")
	assert.Empty(t, numbers(t, db))
}
