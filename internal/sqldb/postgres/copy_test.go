package postgres_test

import (
	"context"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/testutil/dbtest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func copyIn(ctx context.Context, t *testing.T, db *sqldb.DB, statement string, blocks iter.Seq[[]byte]) (rows int64, err error) {
	err = dbtest.Finish(t, func() error {
		return db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) (err error) {
			rows, err = postgres.Copy(ctx, tx, statement, blocks)
			return err
		})
	})
	return rows, err
}

// reusing yields every block in one buffer.
func reusing(blocks ...string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		buffer := make([]byte, 0, 1<<20)
		for _, block := range blocks {
			if !yield(append(buffer, block...)) {
				return
			}
		}
	}
}

func TestCopy(t *testing.T) {
	db := testbed.Open(t, testbed.Postgres(t))
	testbed.Exec(t, db, "CREATE TABLE t (n serial, s text)")
	long := strings.Repeat("x", 300_000)

	rows, err := copyIn(dbtest.LongContext(t), t, db, "COPY t (s) FROM STDIN", reusing("a\nb\\tc", "", long, `\N`, `\\.`))
	require.NoError(t, err)
	assert.EqualValues(t, 6, rows)
	assert.Equal(t, []string{"a", "b\tc", "", long, "null", `\.`}, testbed.Query[string](t, db, "SELECT coalesce(s, 'null') FROM t ORDER BY n"))

	rows, err = copyIn(dbtest.LongContext(t), t, db, "COPY t (s) FROM STDIN", reusing())
	require.NoError(t, err)
	assert.Zero(t, rows)
}

func TestRefusedCopyKeepsItsCauseAndItsConnection(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.Postgres(t))
	backend := testbed.Get[int](t, db, "SELECT pg_backend_pid()")
	good := slices.Repeat([]string{"1\t" + strings.Repeat("x", 100_000)}, 50)
	for name, c := range map[string]struct {
		statement string
		blocks    []string
		class     sqldb.Class
		cause     string
	}{
		"bad first row": {"COPY t FROM STDIN", append([]string{"one\tx"}, good...), sqldb.BadData, `"one"`},
		"bad last row":  {"COPY t FROM STDIN", append(slices.Clone(good), "one\tx"), sqldb.BadData, `"one"`},
		"bad encoding":  {"COPY t FROM STDIN", []string{"1\t\xff"}, sqldb.BadData, "0xff"},
		"no column":     {"COPY t (gone) FROM STDIN", good, sqldb.Permanent, `"gone"`},
		"not a COPY":    {"SELECT 1", good, sqldb.Permanent, "not a COPY"},
	} {
		_, err := copyIn(dbtest.LongContext(t), t, db, c.statement, reusing(c.blocks...))
		require.ErrorContains(t, err, c.cause, name)
		assert.Equal(t, c.class, sqldb.Classify(err), name)
	}
	assert.Empty(t, dbtest.Numbers(t, db))
	assert.Equal(t, backend, testbed.Get[int](t, db, "SELECT pg_backend_pid()"))
}

func TestCopyOnALostConnection(t *testing.T) {
	block := []byte("1\t" + strings.Repeat("x", 100_000))
	for _, how := range []string{"terminated", "cut", "silent"} {
		for when, more := range map[string]int{"in the middle": 200, "at the end": 0} {
			t.Run(how+" "+when, func(t *testing.T) {
				t.Parallel()
				url := testbed.Postgres(t)
				admin, proxy := dbtest.OpenWithTable(t, url), testbed.NewProxy(t, url)
				db := testbed.Open(t, proxy.URL())
				backend := testbed.Get[int](t, db, "SELECT pg_backend_pid()")
				ctx, cancel := context.WithCancel(dbtest.LongContext(t))
				defer cancel()

				_, err := copyIn(ctx, t, db, "COPY t FROM STDIN", func(yield func([]byte) bool) {
					if !yield(block) {
						return
					}
					switch how {
					case "terminated":
						assert.NoError(t, admin.Write(ctx, dbtest.Statement("SELECT pg_terminate_backend($1, 30000)", backend)))
					case "silent":
						time.AfterFunc(100*time.Millisecond, cancel)
					}
					if fault, ok := faults[how]; ok {
						proxy.Break(fault)
					}
					for i := 0; i < more && yield(block); i++ {
						continue
					}
				})
				dbtest.AssertUnavailable(t, err)

				proxy.Restore()
				_, err = copyIn(dbtest.LongContext(t), t, db, "COPY t FROM STDIN", reusing("2\tx"))
				require.NoError(t, err)
				assert.Equal(t, []int{2}, dbtest.Numbers(t, admin))
			})
		}
	}
}

func TestPanicWhileCopyingIsContained(t *testing.T) {
	db := dbtest.OpenWithTable(t, testbed.Postgres(t))
	_, err := copyIn(dbtest.LongContext(t), t, db, "COPY t FROM STDIN", func(yield func([]byte) bool) {
		yield([]byte("1\tx"))
		panic("in a Valuer")
	})
	var contained *errs.Panic
	require.ErrorAs(t, err, &contained)
	assert.Equal(t, "in a Valuer", contained.Message)
	assert.Empty(t, dbtest.Numbers(t, db))
}
