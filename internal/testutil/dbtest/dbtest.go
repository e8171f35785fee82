// Package dbtest has the helpers that the tests of sqldb and of its dialects share.
package dbtest

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// Statement returns the body of a transaction that runs query.
func Statement(query string, args ...any) func(context.Context, sqldb.Tx) error {
	return func(ctx context.Context, tx sqldb.Tx) error { return tx.Run(ctx, query, args...) }
}

// Insert returns the body of a transaction that adds a row to t.
func Insert(n int) func(context.Context, sqldb.Tx) error {
	return Statement("INSERT INTO t (n) VALUES ($1)", n)
}

// OpenWithTable opens a database that has the empty table t.
func OpenWithTable(t *testing.T, url string) *sqldb.DB {
	db := testbed.Open(t, url)
	testbed.Exec(t, db, "CREATE TABLE t (n integer, s text)")
	return db
}

// Numbers returns the committed rows of t.
func Numbers(t *testing.T, db *sqldb.DB) []int {
	return testbed.Query[int](t, db, "SELECT n FROM t ORDER BY n")
}

// LongContext returns a context that outlasts any wait that the test expects.
func LongContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	t.Cleanup(cancel)
	return ctx
}

// Finish fails the test if fn hangs.
func Finish(t *testing.T, fn func() error) error {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- fn() }()
	select {
	case err := <-done:
		return err
	case <-time.After(30 * time.Second):
		require.FailNow(t, "the call hangs")
		return nil
	}
}

// AssertUnavailable checks the class of err.
func AssertUnavailable(t *testing.T, err error) {
	t.Helper()
	assert.Equal(t, sqldb.Unavailable, sqldb.Classify(err), "%v", err)
}

// AssertClasses checks how each query fails, and that t keeps its one row.
func AssertClasses(t *testing.T, db *sqldb.DB, classes map[string]sqldb.Class) {
	t.Helper()
	for query, want := range classes {
		err := db.Write(LongContext(t), Statement(query))
		require.Error(t, err, query)
		assert.Equal(t, want, sqldb.Classify(fmt.Errorf("wrapped: %w", err)), "%s: %v", query, err)
		assert.Equal(t, []int{1}, Numbers(t, db), "after %s", query)
	}
}
