package sqlquery_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli/internal/sqlquery"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func ask(t *testing.T, url, sql string, printer func(io.Writer) sqlquery.Printer) (string, error) {
	var out strings.Builder
	err := sqlquery.Query{DB: url, SQL: sql, Timeout: time.Minute}.Run(t.Context(), printer(&out))
	return out.String(), err
}

func answer(t *testing.T, url, sql string, printer func(io.Writer) sqlquery.Printer) string {
	t.Helper()
	out, err := ask(t, url, sql, printer)
	require.NoError(t, err, sql)
	return out
}

func TestNothingWrites(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db, folder := testbed.Open(t, url), t.TempDir()
		// The server may run as another user, and must be able to write here if it is asked to.
		require.NoError(t, errors.Join(os.Chmod(filepath.Dir(folder), 0o755), os.Chmod(folder, 0o777)))
		file := "'" + filepath.Join(folder, "written") + "'"
		testbed.Exec(t, db, `CREATE TABLE t (n int); INSERT INTO t VALUES (1)`)
		statements := []string{
			`DELETE FROM t`, `/* select */ drop table t`, `CREATE TEMP TABLE u (n int)`, `COMMIT`, `SELECT 1; DELETE FROM t`,
			`SELECT 1; COMMIT; DELETE FROM t`, `SELECT ';' -- '` + "\n; DELETE FROM t", `WITH x AS (SELECT 1) DELETE FROM t`,
			`WITH x AS (SELECT 1) UPDATE t SET n = 2 RETURNING n`, ``, `;`,
		}
		if testbed.IsPostgres(db) {
			testbed.Exec(t, db, `CREATE SEQUENCE s;
				CREATE FUNCTION bump() RETURNS bigint LANGUAGE sql AS 'SELECT nextval(''s'')';
				CREATE FUNCTION unlock() RETURNS void LANGUAGE plpgsql AS 'BEGIN SET TRANSACTION READ WRITE; DELETE FROM t; END'`)
			statements = append(statements,
				`SET TRANSACTION READ WRITE`, `SELECT set_config('transaction_read_only', 'off', true)`, `DO $$ BEGIN DELETE FROM t; END $$`,
				`COPY t TO `+file, `COPY (SELECT 1) TO PROGRAM 'true'`, `SELECT nextval('s')`, `SELECT pg_catalog . "setval" /**/ ('s', 9)`,
				`SELECT ('s'::regclass).nextval`, `SELECT U&"nextv\0061l"('s')`, `SELECT bump()`, `SELECT * INTO u FROM t`, `SELECT * FROM t FOR UPDATE`,
				`WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone`, `EXPLAIN ANALYZE DELETE FROM t`, `EXPLAIN ANALYZE CREATE TABLE u AS SELECT 1`,
				`SELECT lo_export(lo_from_bytea(0, 'x'), `+file+`)`, `SELECT query_to_xml('SELECT lo_create(0)', true, true, '')`,
				`SELECT E'\'', lo_create(0) --'`, "SELECT E'a'\n'\\'', lo_create(0) --'", `SELECT $a$'$a$, lo_create(0) --'`, `SELECT /* /* */ ' */ lo_create(0) --'`)
			_, err := ask(t, url, `SELECT unlock()`, sqlquery.Table)
			assert.ErrorContains(t, err, "read-write mode")
		} else {
			statements = append(statements,
				`ATTACH `+file+` AS other`, `VACUUM INTO `+file, `PRAGMA user_version = 3`, `EXPLAIN PRAGMA query_only = 0`, `EXPLAIN QUERY PLAN PRAGMA query_only = 0`,
				`SELECT 1 AS [']; PRAGMA query_only = 0; DELETE FROM t --'`, `SELECT $a('); ATTACH `+file+` AS other --'`)
		}
		for _, statement := range statements {
			out, err := ask(t, url, statement, sqlquery.Table)
			assert.ErrorIs(t, err, errs.ErrRefused, statement)
			assert.Empty(t, out, statement)
		}
		assert.Equal(t, []int{1}, testbed.Query[int](t, db, `SELECT n FROM t`))
		assert.NoFileExists(t, filepath.Join(folder, "written"))
		if testbed.IsPostgres(db) {
			assert.False(t, testbed.Get[bool](t, db, `SELECT is_called OR to_regclass('u') IS NOT NULL FROM s`))
		}
	})
}

func TestFormats(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := testbed.Open(t, url)
		testbed.Exec(t, db, `CREATE TABLE t (n bigint, x float, name text, day date, at timestamp)`)
		testbed.Exec(t, db, `INSERT INTO t VALUES (9007199254740993, 0.5, $1, '2026-01-31', '2026-01-31 23:59:00.5'), (2, NULL, '日本', NULL, NULL)`, "a;\x1b[2J\n\"")
		const query = "-- nextval('s'); \n SELECT n, x, name, day, at, 'drop;' AS n FROM t ORDER BY t.n DESC; -- done"

		assert.Equal(t, ""+
			"               n    x  name          day         at                     n\n"+
			`9007199254740993  0.5  a;\x1b[2J\n"  2026-01-31  2026-01-31 23:59:00.5  drop;`+"\n"+
			"               2       日本                                             drop;\n", answer(t, url, query, sqlquery.Table))
		assert.Equal(t, "n,x,name,day,at,n\n9007199254740993,0.5,\"a;\x1b[2J\n\"\"\",2026-01-31,2026-01-31 23:59:00.5,drop;\n2,,日本,,,drop;\n", answer(t, url, query, sqlquery.CSV))
		assert.Equal(t, `[{"n":9007199254740993,"x":0.5,"name":"a;\u001b[2J\n\"","day":"2026-01-31","at":"2026-01-31 23:59:00.5","n_2":"drop;"},`+"\n"+ //nolint:testifylint // JSONEq would round n
			`{"n":2,"x":null,"name":"日本","day":null,"at":null,"n_2":"drop;"}]`+"\n", answer(t, url, query, sqlquery.JSON))
		assert.Equal(t, "[]\n", answer(t, url, `SELECT n FROM t WHERE n < 0`, sqlquery.JSON))
		assert.NotEmpty(t, answer(t, url, `EXPLAIN SELECT * FROM t`, sqlquery.Table))
	})
}

func TestPostgresTypes(t *testing.T) {
	url := testbed.Postgres(t)
	assert.Equal(t, `[{"a":1.50,"b":"NaN","c":true,"d":{"k":[1]},"e":"\\x01ff","f":"{1,2}","g":"-Infinity","h":"12:30:00","i":true}]`+"\n", //nolint:testifylint // 1.50 is not 1.5
		answer(t, url, `SELECT 1.50 a, 'NaN'::numeric b, true c, '{"k": [1]}'::jsonb d, '\x01ff'::bytea e, ARRAY[1, 2] f, '-Infinity'::float g,
			'12:30'::time h, pg_total_relation_size('pg_class') > random() i`, sqlquery.JSON))
}

// closedPipe takes some output, and then no more.
type closedPipe struct{ taken int }

func (p *closedPipe) Write(b []byte) (int, error) {
	if p.taken += len(b); p.taken > 100_000 {
		return 0, io.ErrClosedPipe
	}
	return len(b), nil
}

func TestEndlessQueries(t *testing.T) {
	const endless = `WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c`
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		testbed.Open(t, url)
		for _, printer := range []func(io.Writer) sqlquery.Printer{sqlquery.Table, sqlquery.CSV, sqlquery.JSON} {
			assert.ErrorIs(t, sqlquery.Query{DB: url, SQL: endless, Timeout: time.Minute}.Run(t.Context(), printer(&closedPipe{})), io.ErrClosedPipe, "rows are streamed")
		}
		err := sqlquery.Query{DB: url, SQL: endless + " WHERE n < 0", Timeout: 200 * time.Millisecond}.Run(t.Context(), sqlquery.CSV(io.Discard))
		assert.ErrorContains(t, err, "raise --timeout")
	})
}
