package query_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// shared reads a database's tables in one snapshot.
type shared struct {
	t         *testing.T
	url       string
	db        *sqldb.DB
	snapshots *query.Snapshots
}

func newShared(t *testing.T, url string) shared {
	s := shared{t, url, testbed.Open(t, url), query.NewSnapshots(t.Context())}
	testbed.Exec(t, s.db, `CREATE TABLE keyed (id int PRIMARY KEY);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100) INSERT INTO keyed SELECT i FROM n;
		CREATE TABLE heap AS SELECT * FROM keyed`)
	return s
}

// count reads a query, or a table, and calls atFirst between its first page and the next.
func (s shared) count(source query.Source, atFirst func()) (rows int, err error) {
	source.URL, source.Snapshots, source.MayLackKey = s.url, s.snapshots, true
	err = query.Lines(s.t.Context(), source, nil, chunk.Range{}, func([]row.Column) error { return nil }, func([]byte, row.Line) error {
		if rows++; rows == 1 && atFirst != nil {
			atFirst()
		}
		return nil
	})
	return rows, err
}

func (s shared) requireAll(table string, atFirst func()) {
	s.t.Helper()
	rows, err := s.count(query.Source{Table: table}, atFirst)
	require.NoError(s.t, err)
	require.Equal(s.t, 100, rows)
}

func TestSourcesShareOneState(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		s := newShared(t, url)
		s.requireAll("heap", func() {
			testbed.Exec(t, s.db, `DELETE FROM keyed WHERE id > 50; DELETE FROM heap WHERE id > 50; CREATE INDEX added ON keyed (id)`)
			_, err := s.count(query.Source{SQL: "SELECT nope FROM heap"}, nil)
			require.ErrorContains(t, err, "nope")
			s.requireAll("keyed", func() { s.requireAll("heap", nil) })
		})
		s.snapshots.Close()
		testbed.Exec(t, s.db, `DROP TABLE heap`) // which would wait for its lock
	})
}

func TestATableThatWasReplacedAfterTheSnapshotIsNotTakenForEmpty(t *testing.T) {
	t.Parallel()
	for _, replace := range []string{
		`TRUNCATE heap; INSERT INTO heap VALUES (1)`,
		`DROP TABLE heap; CREATE TABLE heap AS SELECT 1 AS id`,
	} {
		s := newShared(t, testbed.Postgres(t))
		s.requireAll("keyed", func() { testbed.Exec(t, s.db, replace) })
		_, err := s.count(query.Source{Table: "heap"}, nil)
		assert.ErrorContains(t, err, "table heap was truncated, rewritten or replaced")
	}
}

func TestALostSnapshotIsNotTakenAgain(t *testing.T) {
	t.Parallel()
	s := newShared(t, testbed.Postgres(t))
	_, err := s.count(query.Source{Table: "keyed"}, func() {
		const holder = ` FROM pg_stat_activity WHERE datname = current_database() AND query = 'RELEASE tranche_page'`
		testbed.Exec(t, s.db, `SELECT pg_terminate_backend(pid)`+holder)
		enginetest.Await(t, "the session has ended", func() bool { return testbed.Get[int](t, s.db, `SELECT count(*)`+holder) == 0 })
	})
	require.ErrorContains(t, err, "run the same command again")
	_, err = s.count(query.Source{Table: "heap"}, nil)
	require.ErrorContains(t, err, "has ended")
}
