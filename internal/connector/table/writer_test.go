package table_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

// writer writes table t. Each column is "name" or "name:kind".
func writer(mode table.Mode, atomic bool, columns ...string) table.Writer {
	return table.Writer{Name: "t", Mode: mode, Atomic: atomic,
		Columns: func(context.Context, *chunk.Control, *sqldb.Table) (all []row.Column, _ error) {
			for _, column := range columns {
				name, kind, _ := strings.Cut(column, ":")
				all = append(all, row.Column{Name: name, Kind: row.Kind(kind)})
			}
			return all, nil
		}}
}

// lines takes fields that are separated by "|".
func lines(rows ...string) (all []row.Line) {
	for _, text := range rows {
		all = append(all, row.Line(strings.ReplaceAll(text, "|", "\t")))
	}
	return all
}

func start(t *testing.T, db *sqldb.DB, w table.Writer) *writertest.Step[row.Line] {
	t.Helper()
	return writertest.Start[row.Line](t, db, w)
}

func launch(t *testing.T, db *sqldb.DB, w table.Writer) error {
	return writertest.New[row.Line](t, db, w).Launch()
}

func contents(t *testing.T, db *sqldb.DB) []string {
	t.Helper()
	return testbed.Query[string](t, db, `SELECT id || '|' || coalesce(v, 'NULL') FROM t ORDER BY id, v`)
}

func eachMode(t *testing.T, test func(t *testing.T, mode table.Mode, atomic bool)) {
	for _, mode := range []table.Mode{table.Append, table.Truncate, table.Upsert} {
		for _, atomic := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,atomic=%t", mode, atomic), func(t *testing.T) { test(t, mode, atomic) })
		}
	}
}

const keyed = `DROP TABLE IF EXISTS t; CREATE TABLE t (id integer PRIMARY KEY, v text)`

func TestModes(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		eachMode(t, func(t *testing.T, mode table.Mode, atomic bool) {
			db := writertest.Open(t, url, keyed, `INSERT INTO t VALUES (9, 'old')`)
			step := start(t, db, writer(mode, atomic, "ID", "v"))
			require.NoError(t, step.Write(2, lines(`3|\\.`, `4|`)...))
			require.NoError(t, step.Launch())
			require.NoError(t, step.Write(0, lines(`1|a\tb`, `2|\N`)...))
			if atomic {
				assert.Equal(t, []string{"9|old"}, contents(t, db))
			}
			require.NoError(t, step.Finish())

			want := []string{"1|a\tb", "2|NULL", `3|\.`, "4|"}
			if mode != table.Truncate {
				want = append(want, "9|old")
			}
			assert.Equal(t, want, contents(t, db))
			assert.Empty(t, writertest.Helpers(t, db))
		})
	})
}

func TestBadRecordsAreRejectedWhenWritten(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		eachMode(t, func(t *testing.T, mode table.Mode, atomic bool) {
			db := writertest.Open(t, url, `DROP TABLE IF EXISTS t; DROP TABLE IF EXISTS parent;
				CREATE TABLE parent (id integer PRIMARY KEY); INSERT INTO parent VALUES (1);
				CREATE TABLE t (id integer PRIMARY KEY, v text NOT NULL CHECK (v <> 'bad'), p integer REFERENCES parent);
				INSERT INTO t VALUES (9, 'old', 1)`)
			step := start(t, db, writer(mode, atomic, "id", "v", "p"))
			require.NoError(t, step.Write(0, lines("1|a|1")...))
			bad := []string{"x|b|1", `3|\N|1`, "3|bad|1", "3|b|2", "3|b", "3|b|1|1", "3|\x00|1", "3|\xff|1"}
			switch mode {
			case table.Append:
				bad = append(bad, "1|again|1", "9|again|1")
			case table.Truncate:
				bad = append(bad, "1|again|1")
			case table.Upsert:
				bad = append(bad, `\N|b|1`)
			}
			for _, line := range bad {
				err := step.Write(1, lines("2|fine|1", line)...)
				rejection, ok := errors.AsType[*errs.Rejection](err)
				require.True(t, ok, "%q gave %v", line, err)
				assert.Contains(t, []int{1, errs.NoItem}, rejection.Item, line)
				assert.NotContains(t, err.Error(), "tranche_stage")
				assert.NotContains(t, err.Error(), "tranche_batch")
			}
			err := step.Write(1, lines("2|fine|1", "x7|b|1")...)
			assert.ErrorContains(t, err, `column "id"`)
			assert.ErrorContains(t, err, `"x7"`)
			require.NoError(t, step.Finish())
			assert.Equal(t, "1|a", contents(t, db)[0])
		})
	})
}

func TestABadLineLateInALargeBatchIsNamed(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, `CREATE TABLE t (id integer PRIMARY KEY, v text)`)
		step := start(t, db, writer(table.Append, false, "id", "v"))
		batch := make([]row.Line, 30_000)
		for i := range batch {
			batch[i] = fmt.Appendf(nil, "%d\tv", i)
		}
		withLine := func(at int, line string) *errs.Rejection {
			changed := slices.Clone(batch)
			changed[at] = row.Line(line)
			rejection, ok := errors.AsType[*errs.Rejection](step.Write(0, changed...))
			require.True(t, ok)
			return rejection
		}
		assert.Equal(t, 29_000, withLine(29_000, "x\tv").Item)
		assert.Contains(t, []int{1, errs.NoItem}, withLine(1, "0\tagain").Item)
		require.NoError(t, step.Write(0, batch...))
		assert.Equal(t, len(batch), testbed.Get[int](t, db, "SELECT count(*) FROM t"))
	})
}

func TestCopyCannotBeEndedByARow(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE TABLE t (v varchar(3))`)
	step := start(t, db, writer(table.Append, false, "v"))
	for _, line := range []string{`\.`, `a\.`, `a\`, "a\nb"} {
		assert.ErrorContains(t, step.Write(0, lines("a", line, "b")...), "not escaped", line)
	}
	assert.ErrorContains(t, step.Write(0, lines("long")...), `column "v": value too long for type character varying(3): "long"`)
	require.NoError(t, step.Write(0, lines("")...))
	assert.Equal(t, []string{""}, testbed.Query[string](t, db, `SELECT v FROM t`))
}

func TestManyBlocks(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, keyed)
		var rows []string
		for i := range 3001 {
			rows = append(rows, fmt.Sprintf("%d|%0100d", i, i))
		}
		require.NoError(t, start(t, db, writer(table.Append, false, "id", "v")).Write(0, lines(rows...)...))
		assert.Equal(t, rows, contents(t, db))
	})
}

func TestTriggerThatDropsRowsIsReported(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		eachMode(t, func(t *testing.T, mode table.Mode, atomic bool) {
			db := writertest.Open(t, url, keyed)
			testbed.Exec(t, db, testbed.Pick(db, `
				CREATE OR REPLACE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
				CREATE TRIGGER skip BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.v = 'skip') EXECUTE FUNCTION skip()`,
				`CREATE TRIGGER skip BEFORE INSERT ON t WHEN NEW.v = 'skip' BEGIN SELECT RAISE(IGNORE); END`))
			step := start(t, db, writer(mode, atomic, "id", "v"))
			require.NoError(t, step.Write(0, lines("1|a", "2|skip")...))
			require.NoError(t, step.Finish())
			assert.Equal(t, []string{"1|a"}, contents(t, db))
			assert.Contains(t, step.Log.String(), "sent=2 stored=1")
		})
	})
}

func TestCreatedTableKeepsValues(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url)
		step := start(t, db, writer(table.Append, false, "zip:text", "big:integer", "price:decimal", "day:date", "doc:json", `a "b"?:text`))
		require.NoError(t, step.Write(0, lines("007|9223372036854775807|12345678901234567890.10|2026-01-31|1.50|x")...))
		assert.Equal(t, "007 9223372036854775807 12345678901234567890.10 2026-01-31 1.50 x", testbed.Get[string](t, db,
			`SELECT zip || ' ' || big || ' ' || price || ' ' || day || ' ' || CAST(doc AS text) || ' ' || "a ""b""?" FROM t`))
	})
}

func TestSQLiteRefusesToRound(t *testing.T) {
	db := writertest.Open(t, testbed.SQLite(t), `CREATE TABLE t (n DECIMAL(30, 2))`)
	step := start(t, db, writer(table.Append, false, "n"))
	require.NoError(t, step.Write(0, lines("12.50", "9223372036854775807", "0.25000000000000000000")...))
	assert.ErrorContains(t, step.Write(3, lines("12345678901234567890.10")...), "would round")
	assert.ErrorContains(t, step.Write(3, lines("1,5")...), "not a number")
}

func TestNamesAreFoundAsInPsql(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE SCHEMA sales;
		CREATE TABLE sales.orders (); CREATE TABLE "Orders" (); CREATE TABLE orders (); CREATE TABLE "Mixed" ()`)
	for name, want := range map[string]string{
		`Orders`: `"public"."orders"`, `"Orders"`: `"public"."Orders"`, `SALES.orders`: `"sales"."orders"`, `Mixed`: `"public"."Mixed"`,
	} {
		found, err := sqldb.View(t.Context(), db, func(ctx context.Context, tx sqldb.Tx) (*sqldb.Table, error) {
			return tx.Describe(ctx, name)
		})
		require.NoError(t, err)
		assert.Equal(t, want, found.SQL())
	}
	w := writer(table.Append, false, "id")
	w.Name = "nowhere.t"
	assert.ErrorContains(t, launch(t, db, w), `no schema "nowhere"`)
}

func TestInstancesCreateOneTableAtOnce(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url)
		var group errgroup.Group
		for i := range 8 {
			group.Go(func() error {
				step := writertest.New[row.Line](t, db, writer(table.Append, false, "id:integer", "v"))
				if err := step.Launch(); err != nil {
					return err
				}
				return step.Write(0, lines(fmt.Sprint(i, "|x"))...)
			})
		}
		require.NoError(t, group.Wait())
		assert.Len(t, contents(t, db), 8)
	})
}

func TestAtomicKeepsTheTableAndItsDefaults(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `
		CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n serial, v text, loud text GENERATED ALWAYS AS (upper(v)) STORED, d text NOT NULL DEFAULT 'd');
		CREATE UNIQUE INDEX ON t (lower(v)); CREATE VIEW seen AS SELECT concat(id, n, loud, d) AS line FROM t; GRANT SELECT ON t TO PUBLIC`)
	step := start(t, db, writer(table.Truncate, true, "v"))
	require.NoError(t, step.Write(1, lines("b", "a")...))
	assert.ErrorContains(t, step.Write(3, lines("B")...), "duplicate key")
	require.NoError(t, step.Write(0, lines("c")...))
	require.NoError(t, step.Finish())
	assert.Equal(t, []string{"11Cd", "22Bd", "33Ad"}, testbed.Query[string](t, db, `SELECT line FROM seen ORDER BY 1`))
	assert.True(t, testbed.Get[bool](t, db, `SELECT has_table_privilege('public', 't', 'SELECT')`))
}

func TestAtomicFollowsAnAlteredTable(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, `CREATE TABLE t (id integer, v integer)`)
		step := start(t, db, writer(table.Append, true, "id", "v"))
		require.NoError(t, step.Write(0, lines("1|1")...))
		require.Error(t, step.Write(1, lines("2|two")...))

		testbed.Exec(t, db, keyed)
		require.NoError(t, step.Launch())
		require.NoError(t, step.Write(1, lines("2|two")...))
		testbed.Exec(t, db, `INSERT INTO t VALUES (2, 'in the way')`)
		assert.ErrorContains(t, step.Finish(), "which is unchanged")

		testbed.Exec(t, db, `DELETE FROM t`)
		require.NoError(t, step.Launch())
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"1|1", "2|two"}, contents(t, db))
	})
}
