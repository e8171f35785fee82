package tableset_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// eachPair runs test for each kind of source with each kind of target.
func eachPair(t *testing.T, test func(t *testing.T, from, to site)) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, source string) {
		from := newSite(t, source, "")
		from.exec(`CREATE TABLE people (id ` + testbed.Pick(from.db, "serial PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT") + `,
				email text NOT NULL UNIQUE, boss integer REFERENCES people, age integer DEFAULT 18);
			CREATE TABLE "Orders" (region text, n integer, person integer NOT NULL REFERENCES people ON DELETE CASCADE, PRIMARY KEY (region, n));
			CREATE TABLE lines (region text, n integer, FOREIGN KEY (region, n) REFERENCES "Orders" DEFERRABLE INITIALLY DEFERRED);
			CREATE INDEX by_person ON "Orders" (person DESC);
			CREATE UNIQUE INDEX by_mail ON people (lower(email)) WHERE boss IS NULL;
			CREATE VIEW adults AS SELECT * FROM people;
			INSERT INTO people (email, boss) VALUES ('ann', 2), ('bob', NULL), ('gone', NULL); DELETE FROM people WHERE id = 3;
			INSERT INTO "Orders" VALUES ('n', 1, 1), ('s', 1, 2); INSERT INTO lines VALUES ('n', 1), ('n', 1)`)
		testbed.EachDatabase(t, func(t *testing.T, target string) {
			from.t = t
			test(t, from, newSite(t, target, ""))
		})
	})
}

func (s site) copyAll(code int, from site, flags ...string) string {
	s.t.Helper()
	return s.run(code, append([]string{"copy", "--from", from.url, "--from-table", testbed.Pick(from.db, "public.*", "*"), "--table", "{name}"}, flags...)...)
}

func (s site) refuses(statement string) {
	s.t.Helper()
	err := s.db.Write(s.t.Context(), func(ctx context.Context, tx sqldb.Tx) error { return tx.ExecAll(ctx, statement) })
	assert.Equal(s.t, sqldb.BadData, sqldb.Classify(err), "%s: %v", statement, err)
}

func (s site) indexesOf(table string) string {
	return s.list(testbed.Pick(s.db, "SELECT indexname FROM pg_indexes WHERE tablename", "SELECT name FROM sqlite_schema WHERE type = 'index' AND tbl_name") + " = '" + table + "'")
}

func TestASchemaIsCopiedWithItsKeys(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to site) {
		said := to.copyAll(0, from, "--with-keys", "--mode", "truncate")
		assert.Contains(t, said, "6 read, 6 written")
		assert.Contains(t, said, "no ordinary table: adults")
		assert.Contains(t, said, "the default of column age")
		if from.db.Dialect == to.db.Dialect {
			to.refuses("INSERT INTO people (email) VALUES ('BOB')")
		} else {
			assert.Contains(t, said, "index by_mail, which is on more than plain columns")
		}
		assert.Contains(t, to.indexesOf("Orders"), "by_person")
		for _, statement := range []string{
			"INSERT INTO people (id, email) VALUES (1, 'key')", "INSERT INTO people (id, email, boss) VALUES (9, 'ann', 1)", "INSERT INTO people (id) VALUES (9)",
			"INSERT INTO people (id, email, boss) VALUES (9, 'x', 8)", `INSERT INTO "Orders" VALUES ('w', 1, 9)`, "INSERT INTO lines VALUES ('w', 1)",
		} {
			to.refuses(statement)
		}
		to.exec(`INSERT INTO lines VALUES ('w', 1); INSERT INTO "Orders" VALUES ('w', 1, 2)`) // which is deferred
		to.exec("INSERT INTO people (email) VALUES ('new')")
		assert.Greater(t, testbed.Get[int](t, to.db, "SELECT id FROM people WHERE email = 'new'"), testbed.Pick(to.db, 3, 2))

		to.copyAll(0, from, "--with-keys", "--mode", "truncate")
		to.exec("DELETE FROM lines; DELETE FROM people WHERE id = 1")
		assert.Equal(t, "bob s", to.list(`SELECT email FROM people UNION ALL SELECT region FROM "Orders"`))
	})
}

func TestOneTableIsCopiedWithTheKeysThatFit(t *testing.T) {
	eachPair(t, func(t *testing.T, from, to site) {
		copyOne := func(source, table string, flags ...string) string {
			return to.run(0, append([]string{"copy", "--from", from.url, "--from-table", source, "--table", table, "--with-keys"}, flags...)...)
		}
		assert.Contains(t, copyOne("Orders", "early"), "the foreign key (person) to people, as there is no table")
		assert.Contains(t, copyOne("people", "people", "--mode", "upsert", "--rename", "email=mail"), "index by_mail, as a column of it is renamed")
		to.refuses("INSERT INTO people (id, mail, boss) VALUES (9, 'ann', 1)")
		to.refuses("INSERT INTO people (id, mail, boss) VALUES (9, 'x', 8)")

		assert.Contains(t, copyOne("Orders", "late", "--drop", "region"), "its primary key, as a column of it is not copied")
		to.refuses("INSERT INTO late VALUES (1, 9)")
		assert.Contains(t, to.indexesOf("late"), "by_person_2")
	})
}

func TestKeysAreAddedByWhicheverRunCompletes(t *testing.T) {
	t.Parallel()
	from := newSite(t, testbed.SQLite(t), `CREATE TABLE people (id INTEGER PRIMARY KEY); INSERT INTO people VALUES (1);
		CREATE TABLE orders (id INTEGER PRIMARY KEY, person integer REFERENCES people); CREATE INDEX by_person ON orders (person); INSERT INTO orders VALUES (1, 1);
		CREATE TABLE own (n integer); CREATE INDEX by_n ON own (n); INSERT INTO own VALUES (1)`)
	to := newSite(t, testbed.Postgres(t), "CREATE TABLE own (n integer)")
	to.copyAll(1, from, "--with-keys", "--check", "SELECT 1")
	to.run(0, "abandon", "1")
	to.copyAll(0, from, "--with-keys")
	assert.Equal(t, "by_person orders_pkey", to.indexesOf("orders"))
	to.refuses("INSERT INTO orders VALUES (2, 9)")
	assert.Empty(t, to.indexesOf("own"), "a table that was there is not altered")
}

func TestRowsThatBreakACopiedKeyAreNotPublished(t *testing.T) {
	eachSite(t, "", func(t *testing.T, to site) {
		from := newSite(t, testbed.SQLite(t), `CREATE TABLE people (id INTEGER PRIMARY KEY); INSERT INTO people VALUES (1), (2);
			CREATE TABLE orders (id INTEGER PRIMARY KEY, person integer REFERENCES people); INSERT INTO orders VALUES (3, 1)`)
		flags := []string{"--with-keys", "--where", "id != 1"}
		assert.Regexp(t, `foreign key.*\(person\)`, to.copyAll(1, from, flags...))
		assert.Empty(t, to.list("SELECT id FROM people UNION ALL SELECT id FROM orders"))

		from.exec("UPDATE orders SET person = 2")
		to.copyAll(0, from, flags...)
		assert.Equal(t, "2 3", to.list("SELECT id FROM people UNION ALL SELECT id FROM orders"))
		to.refuses("INSERT INTO orders VALUES (4, 1)")
	})
}

func TestAKeyThatTheTargetCannotMakeIsNamed(t *testing.T) {
	t.Parallel()
	from := newSite(t, testbed.Postgres(t), `CREATE FUNCTION twice(integer) RETURNS integer IMMUTABLE LANGUAGE sql AS 'SELECT 2 * $1';
		CREATE TABLE t (n integer); CREATE INDEX by_twice ON t (twice(n)); CREATE INDEX by_n ON t (n); INSERT INTO t VALUES (1)`)
	to := newSite(t, testbed.Postgres(t), "")
	assert.Regexp(t, `goes without its source's index by_twice.*run: CREATE INDEX`, to.copyAll(0, from, "--with-keys"))
	assert.Equal(t, "by_n", to.indexesOf("t"))
}

func TestEachTableIsExportedToAFileInTheFolder(t *testing.T) {
	eachSite(t, `CREATE TABLE tranche_notes (n integer PRIMARY KEY); CREATE TABLE "../{name}" (n integer); INSERT INTO tranche_notes VALUES (1); INSERT INTO "../{name}" VALUES (2)`, func(t *testing.T, s site) {
		assert.Contains(t, s.run(3, "export", "--from-table", "*", "--out", filepath.Join(s.dir, "out", "{name}.csv")), "create it first")
		for range 2 { // the second finds Tranche's own tables there
			s.run(0, "export", "--from-table", "*", "--out", filepath.Join(s.dir, "{name}.csv"))
		}
		files := map[string]string{}
		entries, err := os.ReadDir(s.dir)
		require.NoError(t, err)
		for _, entry := range entries {
			content, err := os.ReadFile(filepath.Join(s.dir, entry.Name()))
			require.NoError(t, err)
			files[entry.Name()] = string(content)
		}
		assert.Equal(t, map[string]string{"tranche_notes.csv": "n\n1\n", "%2E.%2F%7Bname%7D.csv": "n\n2\n"}, files)
	})
}

func TestCopiesBesideTheirSourcesAreNotCopied(t *testing.T) {
	eachSite(t, `CREATE TABLE "a.b" (n integer PRIMARY KEY); INSERT INTO "a.b" VALUES (1)`, func(t *testing.T, s site) {
		for range 2 {
			assert.Contains(t, s.run(0, "copy", "--from-table", "*", "--table", "old_{name}", "--mode", "truncate"), "1 read")
		}
		assert.Equal(t, "1", s.list(`SELECT n FROM "old_a.b"`))
		assert.Contains(t, s.run(2, "copy", "--from-table", "*", "--table", "{name}"), "onto itself")
		assert.Contains(t, s.run(2, "copy", "--from-table", "a*", "--table", "t"), "{name}")
		assert.Contains(t, s.run(3, "copy", "--from-table", "z*", "--table", "t_{name}"), "no table matches z*")
	})
}

func TestNoRowIsCopiedTwiceThroughItsParentTable(t *testing.T) {
	t.Parallel()
	from := newSite(t, testbed.Postgres(t), `CREATE TABLE log (n integer PRIMARY KEY) PARTITION BY LIST (n); CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1);
		CREATE TABLE base (n integer); CREATE TABLE heir () INHERITS (base); INSERT INTO log VALUES (1); INSERT INTO heir VALUES (2)`)
	to := newSite(t, testbed.SQLite(t), "")
	assert.Contains(t, to.copyAll(0, from, "--with-keys"), "2 read")
	assert.Equal(t, "1 2", to.list("SELECT n FROM log UNION ALL SELECT n FROM base"))
}
