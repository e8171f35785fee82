package sqldb_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func assertClasses(t *testing.T, db *sqldb.DB, classes map[string]sqldb.Class) {
	t.Helper()
	for query, want := range classes {
		err := db.Write(patient(t), statement(query))
		require.Error(t, err, query)
		assert.Equal(t, want, sqldb.Classify(fmt.Errorf("wrapped: %w", err)), "%s: %v", query, err)
		assert.Equal(t, []int{1}, numbers(t, db), "after %s", query)
	}
}

func TestClassifyConstraints(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		testbed.Exec(t, db, `CREATE TABLE t (
			n integer PRIMARY KEY CHECK (n > 0), s text NOT NULL, parent integer REFERENCES t DEFERRABLE INITIALLY DEFERRED);
			INSERT INTO t VALUES (1, '', NULL)`)
		assertClasses(t, db, map[string]sqldb.Class{
			"INSERT INTO t VALUES (1, '', NULL)":     sqldb.BadData,
			"INSERT INTO t VALUES (-1, '', NULL)":    sqldb.BadData,
			"INSERT INTO t VALUES (2, NULL, NULL)":   sqldb.BadData,
			"INSERT INTO t VALUES ('two', '', NULL)": sqldb.BadData,
			"INSERT INTO t VALUES (2, '', 99)":       sqldb.BadData, // refused by COMMIT
			"INSERT INTO t (gone) VALUES (1)":        sqldb.Permanent,
			"INSERT INTO gone VALUES (1)":            sqldb.Permanent,
			"NOT SQL":                                sqldb.Permanent,
		})
	})
}

func TestClassifySQLiteRollbackByTrigger(t *testing.T) {
	db := openWithTable(t, testbed.SQLite(t))
	testbed.Exec(t, db, `INSERT INTO t VALUES (1, '');
		CREATE TRIGGER refuse BEFORE INSERT ON t BEGIN SELECT RAISE(ROLLBACK, 'no'); END`)
	assertClasses(t, db, map[string]sqldb.Class{"INSERT INTO t VALUES (2, '')": sqldb.BadData})
}

func TestClassifyPostgres(t *testing.T) {
	db := openWithTable(t, testbed.Postgres(t))
	testbed.Exec(t, db, "INSERT INTO t VALUES (1, '')")
	raise := func(condition string) string { return "DO $$ BEGIN RAISE " + condition + "; END $$" }
	assertClasses(t, db, map[string]sqldb.Class{
		"SELECT '2026-02-31'::date":                                sqldb.BadData,
		"SELECT (SELECT generate_series(1, 2))":                    sqldb.BadData,
		raise("'a trigger says no'"):                               sqldb.BadData,
		raise("with_check_option_violation"):                       sqldb.BadData,
		raise("deadlock_detected"):                                 sqldb.Contended,
		raise("serialization_failure"):                             sqldb.Contended,
		"SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)": sqldb.Contended,
		"SELECT pg_terminate_backend(pg_backend_pid())":            sqldb.Unavailable,
		"SET TRANSACTION READ ONLY; DELETE FROM t":                 sqldb.Unavailable,
		raise("too_many_connections"):                              sqldb.Unavailable,
		raise("sequence_generator_limit_exceeded"):                 sqldb.Permanent,
		raise("program_limit_exceeded"):                            sqldb.BadData,
		raise("disk_full"):                                         sqldb.Permanent,
		raise("insufficient_privilege"):                            sqldb.Permanent,
	})

	require.NoError(t, db.Write(patient(t), func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, tx.Run(ctx, "LOCK TABLE t"))
		assert.Equal(t, sqldb.Contended, sqldb.Classify(db.Write(ctx, statement("LOCK TABLE t NOWAIT"))))
		return nil
	}))
}

func TestLimitsOfTheServerAreNotBadData(t *testing.T) {
	wraparound := &pq.Error{Code: "54000", File: "varsup.c"}
	assert.Equal(t, sqldb.Permanent, sqldb.Classify(wraparound))
}

func TestOtherErrorsArePermanent(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		for _, own := range []error{errors.New("mine"), io.EOF, context.DeadlineExceeded} {
			err := db.Write(t.Context(), func(context.Context, sqldb.Tx) error { return own })
			assert.Equal(t, own, err)
			assert.Equal(t, sqldb.Permanent, sqldb.Classify(err))
		}
	})
}

func TestPersist(t *testing.T) {
	deadlock, duplicate := &pq.Error{Code: "40P01"}, &pq.Error{Code: "23505"}
	for _, last := range []error{nil, duplicate, io.EOF} {
		script := []error{deadlock, &pq.Error{Code: "57P03"}, last}
		err := sqldb.Retry(t.Context(), func() (err error) {
			err, script = script[0], script[1:]
			return err
		})
		assert.Equal(t, last, err)
		assert.Empty(t, script)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.Equal(t, deadlock, finish(t, func() error {
		return sqldb.Retry(ctx, func() error { cancel(); return deadlock })
	}))
}
