package table_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/sqldb/sqlite"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

// blamesRecord reports whether a worker would reject a record for err.
func blamesRecord(err error) bool {
	_, rejected := errors.AsType[*errs.Rejection](err)
	return rejected || sqldb.Classify(err) == sqldb.BadData
}

func assertRefused(t *testing.T, err error, want string) {
	t.Helper()
	assert.ErrorIs(t, err, errs.ErrRefused)
	assert.ErrorContains(t, err, want)
}

// asPlainRole opens the database as a new role that owns none of its tables.
func asPlainRole(t *testing.T, admin *sqldb.DB, source string) *sqldb.DB {
	t.Helper()
	role := "loader_" + strings.ToLower(rand.Text())
	testbed.Exec(t, admin, fmt.Sprintf(`CREATE ROLE %s LOGIN; GRANT ALL ON SCHEMA public TO %[1]s; GRANT ALL ON ALL TABLES IN SCHEMA public TO %[1]s`, role))
	t.Cleanup(func() { testbed.Exec(t, admin, fmt.Sprintf(`DROP OWNED BY %s; DROP ROLE %[1]s`, role)) })
	address, err := url.Parse(source)
	require.NoError(t, err)
	query := address.Query()
	query.Set("options", "-c role="+role)
	address.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return testbed.Open(t, address.String())
}

func TestTruncateIsRefusedIfAForeignKeyReachesItsTree(t *testing.T) {
	const (
		whole     = `CREATE TABLE whole (id int PRIMARY KEY, v text, up int) PARTITION BY RANGE (id);`
		partition = whole + `CREATE TABLE mid PARTITION OF whole DEFAULT PARTITION BY RANGE (id); CREATE TABLE t PARTITION OF mid DEFAULT;
			CREATE TABLE sibling PARTITION OF whole FOR VALUES FROM (100) TO (200);`
		parent = `CREATE TABLE t (id int PRIMARY KEY, v text, up int) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF t DEFAULT;`
	)
	db := writertest.Open(t, testbed.Postgres(t))
	for _, c := range []struct{ ddl, want string }{
		{partition + `CREATE TABLE items (id int REFERENCES whole ON DELETE CASCADE)`, "items has a foreign key to whole"},
		{partition + `ALTER TABLE whole ADD FOREIGN KEY (up) REFERENCES whole ON DELETE CASCADE`, "whole has a foreign key to whole"},
		{partition + `ALTER TABLE sibling ADD FOREIGN KEY (up) REFERENCES t ON DELETE SET NULL`, "sibling has a foreign key to it"},
		{parent + `CREATE TABLE items (id int REFERENCES part ON DELETE CASCADE)`, "items has a foreign key to part"},
		{keyed + `; CREATE TABLE part (PRIMARY KEY (id)) INHERITS (t); CREATE TABLE items (id int REFERENCES part ON DELETE SET DEFAULT)`, "items has a foreign key to part"},
		{partition + `CREATE TABLE items (id int REFERENCES sibling ON DELETE CASCADE)`, ""},
		{parent + `ALTER TABLE t ADD FOREIGN KEY (up) REFERENCES t ON DELETE CASCADE`, ""},
	} {
		testbed.Exec(t, db, `DROP TABLE IF EXISTS items, whole, t CASCADE;`+c.ddl)
		for _, atomic := range []bool{false, true} {
			if err := launch(t, db, writer(table.Truncate, atomic, "id", "v")); c.want == "" {
				assert.NoError(t, err, c.ddl)
			} else {
				assertRefused(t, err, c.want)
			}
		}
	}
}

func TestAForeignKeyAddedWhileStagingStopsThePublishing(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, keyed, `INSERT INTO t VALUES (9, 'old')`)
		step := start(t, db, writer(table.Truncate, true, "id", "v"))
		require.NoError(t, step.Write(0, lines("1|a")...))
		testbed.Exec(t, db, `CREATE TABLE items (id int REFERENCES T ON DELETE CASCADE); INSERT INTO items VALUES (9)`)
		assert.ErrorContains(t, step.Finish(), "table items has a foreign key")
		assertRefused(t, step.Launch(), "drop the foreign key")
		assert.Equal(t, 9, testbed.Get[int](t, db, `SELECT id FROM items`))

		testbed.Exec(t, db, `DROP TABLE items`)
		require.NoError(t, step.Launch())
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"1|a"}, contents(t, db))
	})
}

func TestAtomicTruncateFailsIfOldRowsSurvive(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, keyed, `INSERT INTO t VALUES (9, 'old')`)
		testbed.Exec(t, db, testbed.Pick(db, `CREATE RULE keep AS ON DELETE TO t DO INSTEAD NOTHING`,
			`CREATE TRIGGER keep BEFORE DELETE ON t BEGIN SELECT RAISE(IGNORE); END`))
		step := start(t, db, writer(table.Truncate, true, "id", "v"))
		require.NoError(t, step.Write(0, lines("1|a")...))
		assert.ErrorContains(t, step.Finish(), "keeps DELETE from removing")
		assert.Equal(t, []string{"9|old"}, contents(t, db))
	})
}

func TestRowSecurity(t *testing.T) {
	source := testbed.Postgres(t)
	admin := writertest.Open(t, source, keyed, `ALTER TABLE t ENABLE ROW LEVEL SECURITY`)
	db := asPlainRole(t, admin, source)
	assertRefused(t, launch(t, db, writer(table.Append, false, "id", "v")), "no policy lets this role insert")
	testbed.Exec(t, admin, `CREATE POLICY mine ON t USING (v <> 'theirs')`)
	eachMode(t, func(t *testing.T, mode table.Mode, atomic bool) {
		testbed.Exec(t, admin, `DELETE FROM t; INSERT INTO t VALUES (9, 'theirs')`)
		step := writertest.New[row.Line](t, db, writer(mode, atomic, "id", "v"))
		if mode == table.Truncate {
			assertRefused(t, step.Launch(), "row-level security")
			return
		}
		require.NoError(t, step.Launch())
		require.NoError(t, step.Write(0, lines("1|a", "2|b")...))
		if !atomic {
			for _, line := range []string{"3|theirs", "9|taken", "x|c"} {
				assert.True(t, blamesRecord(step.Write(2, lines(line)...)), line)
			}
		}
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"1|a", "2|b", "9|theirs"}, contents(t, admin))
	})

	testbed.Exec(t, admin, `ALTER ROLE `+testbed.Get[string](t, db, `SELECT current_user`)+` BYPASSRLS`)
	step := start(t, db, writer(table.Truncate, true, "id", "v"))
	require.NoError(t, step.Write(0, lines("3|c")...))
	require.NoError(t, step.Finish())
	assert.Equal(t, []string{"3|c"}, contents(t, admin))
}

func TestViews(t *testing.T) {
	const grouped = `CREATE VIEW w AS SELECT DISTINCT id, v FROM t;`
	views := map[sqldb.Dialect][]struct{ ddl, refusal string }{
		postgres.Dialect{}: {
			{ddl: `CREATE VIEW w AS SELECT * FROM t`},
			{ddl: grouped + `CREATE RULE r AS ON INSERT TO w DO INSTEAD INSERT INTO t VALUES (NEW.id, NEW.v)`},
			{ddl: grouped + `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO t VALUES (NEW.*); RETURN NEW; END';
				CREATE TRIGGER f INSTEAD OF INSERT ON w FOR EACH ROW EXECUTE FUNCTION f()`},
			{grouped, "takes no rows"},
			{`CREATE VIEW w AS SELECT id, upper(v) AS v FROM t`, `column "v"`},
			{`CREATE MATERIALIZED VIEW w AS SELECT * FROM t`, "materialized view"},
		},
		sqlite.Dialect{}: {
			{ddl: grouped + `CREATE TRIGGER f INSTEAD OF INSERT ON w BEGIN INSERT INTO t VALUES (NEW.id, NEW.v); END`},
			{grouped, "INSTEAD OF INSERT trigger"},
		},
	}
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := writertest.Open(t, url, keyed)
		for _, view := range views[db.Dialect] {
			testbed.Exec(t, db, `DROP VIEW IF EXISTS w;`+view.ddl)
			for _, atomic := range []bool{false, true} {
				w := writer(table.Append, atomic, "id", "v")
				w.Name = "w"
				if view.refusal != "" {
					assertRefused(t, launch(t, db, w), view.refusal)
					continue
				}
				testbed.Exec(t, db, `DELETE FROM t`)
				step := start(t, db, w)
				require.NoError(t, step.Write(0, lines("1|a", "2|b")...), view.ddl)
				if !atomic {
					assert.True(t, blamesRecord(step.Write(2, lines("1|again")...)), view.ddl)
				}
				require.NoError(t, step.Finish())
				assert.Equal(t, []string{"1|a", "2|b"}, contents(t, db))
				w.Mode = table.Truncate
				assertRefused(t, launch(t, db, w), "name the table that holds its rows")
			}
		}
	})
}

func TestUpsertIsRefusedForATableWithRules(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), keyed, `CREATE RULE r AS ON INSERT TO t DO ALSO NOTIFY loaded`)
	assertRefused(t, launch(t, db, writer(table.Upsert, false, "id", "v")), "has a rule")
	require.NoError(t, start(t, db, writer(table.Append, false, "id", "v")).Write(0, lines("1|a")...))
}

func TestSQLiteRollbackEndsTheChunkWithAdvice(t *testing.T) {
	const trigger = `DROP TRIGGER IF EXISTS no; CREATE TRIGGER no BEFORE INSERT ON t WHEN NEW.v = 'bad' BEGIN SELECT RAISE(%s, 'not that'); END`
	db := writertest.Open(t, testbed.SQLite(t), keyed, fmt.Sprintf(trigger, "ROLLBACK"))
	step := start(t, db, writer(table.Append, false, "id", "v"))
	err := step.Write(0, lines("1|a", "2|bad")...)
	assert.ErrorContains(t, err, "not that")
	assert.ErrorContains(t, err, "to ABORT")
	assert.False(t, blamesRecord(err))

	err = db.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
		err := sqldb.ExplainRollback(ctx, tx.Tx, tx.Run(ctx, `INSERT INTO t VALUES (2, 'bad')`))
		require.NoError(t, tx.Run(ctx, `INSERT INTO t VALUES (3, 'too late')`))
		return err
	})
	require.Error(t, err)
	assert.Empty(t, contents(t, db))

	for _, action := range []string{"ABORT", "FAIL"} {
		testbed.Exec(t, db, fmt.Sprintf(trigger, action))
		assert.True(t, blamesRecord(step.Write(0, lines("1|a", "2|bad")...)))
		assert.Empty(t, contents(t, db))
	}
}

func TestSQLiteConflictClauses(t *testing.T) {
	ddl := func(action string) string {
		return `CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL ON CONFLICT ` + action + ` DEFAULT 'd' UNIQUE ON CONFLICT ` + action + `)`
	}
	eachMode(t, func(t *testing.T, mode table.Mode, atomic bool) {
		step := start(t, writertest.Open(t, testbed.SQLite(t), ddl("ROLLBACK")), writer(mode, atomic, "id", "v"))
		assert.True(t, blamesRecord(step.Write(0, lines(`1|\N`)...)))
	})
	for action, want := range map[string][]string{"IGNORE": {"1|a"}, "REPLACE": {"2|a", "3|d"}} {
		db := writertest.Open(t, testbed.SQLite(t), ddl(action))
		assert.Contains(t, start(t, db, writer(table.Append, false, "id", "v")).Log.String(), "--atomic keeps the input's order")
		step := start(t, db, writer(table.Append, true, "id", "v"))
		require.NoError(t, step.Write(1, lines("2|a", `3|\N`)...))
		require.NoError(t, step.Write(0, lines("1|a")...))
		require.NoError(t, step.Finish())
		assert.Equal(t, want, contents(t, db))
	}
}

func TestPublicationOfAllTables(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE PUBLICATION everything FOR ALL TABLES`)
	for _, w := range []table.Writer{writer(table.Upsert, false, "id", "v"), writer(table.Truncate, true, "id", "v")} {
		w.Key = []string{"id"}
		testbed.Exec(t, db, `DROP TABLE IF EXISTS t; CREATE TABLE t (id int UNIQUE, v text)`)
		err := launch(t, db, w)
		assertRefused(t, err, "no replica identity")
		_, advice, _ := strings.Cut(err.Error(), "run: ")
		testbed.Exec(t, db, advice)

		step := start(t, db, w)
		require.NoError(t, step.Write(0, lines("1|a")...))
		step.Control.Moves = []chunk.Move{{From: 0, To: 1, Count: 1}}
		require.NoError(t, step.Launch())
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"1|a"}, contents(t, db))
	}
}

func TestForeignTableIsWarnedOfOnceInALaunch(t *testing.T) {
	source := testbed.Postgres(t)
	remote := writertest.Open(t, source, keyed)
	address, err := url.Parse(source)
	require.NoError(t, err)
	db := writertest.Open(t, testbed.Postgres(t), fmt.Sprintf(`CREATE EXTENSION postgres_fdw;
		CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%s', port '%s', dbname '%s');
		CREATE USER MAPPING FOR CURRENT_USER SERVER other OPTIONS (user '%s');
		CREATE TABLE whole (id int, v text) PARTITION BY RANGE (id);
		CREATE TABLE near PARTITION OF whole FOR VALUES FROM (100) TO (200);
		CREATE FOREIGN TABLE far PARTITION OF whole FOR VALUES FROM (0) TO (100) SERVER other OPTIONS (table_name 't');
		CREATE VIEW seen AS SELECT * FROM whole`, address.Hostname(), address.Port(), address.Path[1:], address.User.Username()))
	w := writer(table.Append, false, "id", "v")
	for i, name := range []string{"far", "whole", "seen"} {
		w.Name = name
		step := start(t, db, w)
		assert.Equal(t, 1, strings.Count(step.Log.String(), "at least once"), name)
		require.NoError(t, step.Write(0, lines(fmt.Sprint(i, "|", name))...))
		require.NoError(t, step.Launch())
		assert.Equal(t, 2, strings.Count(step.Log.String(), "foreign=far"), name)
	}
	assert.Equal(t, []string{"0|far", "1|whole", "2|seen"}, contents(t, remote))
	w.Name = "near"
	assert.Empty(t, start(t, db, w).Log.String())
}
