package database_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/testbed"
)

func assertClasses(t *testing.T, db *database.DB, classes map[string]database.Class) {
	t.Helper()
	for query, want := range classes {
		err := db.Write(patient(t), statement(query))
		require.Error(t, err, query)
		assert.Equal(t, want, database.Classify(fmt.Errorf("wrapped: %w", err)), "%s: %v", query, err)
		assert.Equal(t, []int{1}, numbers(t, db), "after %s", query)
	}
}

func TestClassifyConstraints(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		testbed.Exec(t, db, `CREATE TABLE t (
			n integer PRIMARY KEY CHECK (n > 0), s text NOT NULL, parent integer REFERENCES t DEFERRABLE INITIALLY DEFERRED);
			INSERT INTO t VALUES (1, '', NULL)`)
		assertClasses(t, db, map[string]database.Class{
			"INSERT INTO t VALUES (1, '', NULL)":     database.BadData,
			"INSERT INTO t VALUES (-1, '', NULL)":    database.BadData,
			"INSERT INTO t VALUES (2, NULL, NULL)":   database.BadData,
			"INSERT INTO t VALUES ('two', '', NULL)": database.BadData,
			"INSERT INTO t VALUES (2, '', 99)":       database.BadData, // refused by COMMIT
			"INSERT INTO t (gone) VALUES (1)":        database.Permanent,
			"INSERT INTO gone VALUES (1)":            database.Permanent,
			"NOT SQL":                                database.Permanent,
		})
	})
}

func TestClassifySQLiteRollbackByTrigger(t *testing.T) {
	db := openWithTable(t, testbed.SQLite(t))
	testbed.Exec(t, db, `INSERT INTO t VALUES (1, '');
		CREATE TRIGGER refuse BEFORE INSERT ON t BEGIN SELECT RAISE(ROLLBACK, 'no'); END`)
	assertClasses(t, db, map[string]database.Class{"INSERT INTO t VALUES (2, '')": database.BadData})
}

func TestClassifyPostgres(t *testing.T) {
	db := openWithTable(t, testbed.Postgres(t))
	testbed.Exec(t, db, "INSERT INTO t VALUES (1, '')")
	raise := func(condition string) string { return "DO $$ BEGIN RAISE " + condition + "; END $$" }
	assertClasses(t, db, map[string]database.Class{
		"SELECT '2026-02-31'::date":                                database.BadData,
		"SELECT (SELECT generate_series(1, 2))":                    database.BadData,
		raise("'a trigger says no'"):                               database.BadData,
		raise("with_check_option_violation"):                       database.BadData,
		raise("deadlock_detected"):                                 database.Contended,
		raise("serialization_failure"):                             database.Contended,
		"SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)": database.Contended,
		"SELECT pg_terminate_backend(pg_backend_pid())":            database.Unavailable,
		"SET TRANSACTION READ ONLY; DELETE FROM t":                 database.Unavailable,
		raise("too_many_connections"):                              database.Unavailable,
		raise("sequence_generator_limit_exceeded"):                 database.Permanent,
		raise("program_limit_exceeded"):                            database.BadData,
		raise("disk_full"):                                         database.Permanent,
		raise("insufficient_privilege"):                            database.Permanent,
	})

	require.NoError(t, db.Write(patient(t), func(ctx context.Context, tx database.Tx) error {
		require.NoError(t, tx.Run(ctx, "LOCK TABLE t"))
		assert.Equal(t, database.Contended, database.Classify(db.Write(ctx, statement("LOCK TABLE t NOWAIT"))))
		return nil
	}))
}

func TestLimitsOfTheServerAreNotBadData(t *testing.T) {
	wraparound := &pq.Error{Code: "54000", File: "varsup.c"}
	assert.Equal(t, database.Permanent, database.Classify(wraparound))
}

func TestOtherErrorsArePermanent(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		for _, own := range []error{errors.New("mine"), io.EOF, context.DeadlineExceeded} {
			err := db.Write(t.Context(), func(context.Context, database.Tx) error { return own })
			assert.Equal(t, own, err)
			assert.Equal(t, database.Permanent, database.Classify(err))
		}
	})
}

func TestPersist(t *testing.T) {
	deadlock, duplicate := &pq.Error{Code: "40P01"}, &pq.Error{Code: "23505"}
	for _, last := range []error{nil, duplicate, io.EOF} {
		script := []error{deadlock, &pq.Error{Code: "57P03"}, last}
		err := database.Persist(t.Context(), func() (err error) {
			err, script = script[0], script[1:]
			return err
		})
		assert.Equal(t, last, err)
		assert.Empty(t, script)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.Equal(t, deadlock, finish(t, func() error {
		return database.Persist(ctx, func() error { cancel(); return deadlock })
	}))
}
