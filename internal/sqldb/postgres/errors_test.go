package postgres_test

import (
	"context"
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestClassifyPostgres(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.Postgres(t))
	testbed.Exec(t, db, "INSERT INTO t VALUES (1, '')")
	raise := func(condition string) string { return "DO $$ BEGIN RAISE " + condition + "; END $$" }
	dbtest.AssertClasses(t, db, map[string]sqldb.Class{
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

	require.NoError(t, db.Write(dbtest.LongContext(t), func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, tx.Run(ctx, "LOCK TABLE t"))
		assert.Equal(t, sqldb.Contended, sqldb.Classify(db.Write(ctx, dbtest.Statement("LOCK TABLE t NOWAIT"))))
		return nil
	}))
}

func TestLimitsOfTheServerAreNotBadData(t *testing.T) {
	wraparound := &pq.Error{Code: "54000", File: "varsup.c"}
	assert.Equal(t, sqldb.Permanent, sqldb.Classify(wraparound))
}
