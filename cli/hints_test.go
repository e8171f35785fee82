package cli_test

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// TestHintsAboutTablesLeadToTheRightRows loads a file in a way that is refused or fails,
// does what the message says, and loads it again.
func TestHintsAboutTablesLeadToTheRightRows(t *testing.T) {
	t.Parallel()
	const (
		plain   = "CREATE TABLE t (id integer, up integer);"
		keyed   = "CREATE TABLE t (id integer PRIMARY KEY, up integer);"
		tree    = "CREATE TABLE t (id integer PRIMARY KEY, up integer REFERENCES t);"
		child   = keyed + "CREATE TABLE child (id integer REFERENCES t)"
		rule    = "CREATE RULE r AS ON INSERT TO t DO ALSO NOTIFY t"
		view    = "CREATE TABLE base (id integer, up integer); CREATE VIEW t AS SELECT * FROM base"
		nothing = "SELECT 1"
	)
	for name, c := range map[string]struct {
		postgres, sqlite    bool
		setUp, table, flags string
		code                int
		says                string
		// The way out is a statement in the message, one of the user's own, or other flags.
		printed, statement, newFlags string
		abandon                      bool
	}{
		"no key for a new table": {setUp: nothing, flags: "--mode upsert", code: 3, says: "(--key)", newFlags: "--mode upsert --key id"},
		"no primary key": {
			setUp: plain + "CREATE UNIQUE INDEX i ON t (id)", flags: "--mode upsert", code: 3, says: "(--key)", newFlags: "--mode upsert --key id",
		},
		"no unique index":    {setUp: plain, flags: "--mode upsert --key id", code: 3, printed: `CREATE UNIQUE INDEX .*\)`},
		"no table, no DDL":   {setUp: nothing, flags: "--no-create", code: 3, printed: `CREATE TABLE [^;]*;`},
		"no helper":          {sqlite: true, setUp: keyed, flags: "--no-create --atomic", code: 3, says: "drop the flag", newFlags: "--atomic"},
		"referred to":        {setUp: child, flags: "--mode truncate", code: 3, says: "upsert instead", newFlags: "--mode upsert"},
		"a view":             {postgres: true, setUp: view, flags: "--mode truncate", code: 3, says: "append, or", newFlags: "--mode append"},
		"no schema":          {postgres: true, setUp: nothing, table: "s.t", code: 3, says: "create that first", statement: "CREATE SCHEMA s"},
		"a rule":             {postgres: true, setUp: keyed + rule, flags: "--mode upsert", code: 3, says: "or append", newFlags: "--mode append"},
		"a tree with a rule": {postgres: true, setUp: tree + rule, code: 1, says: `"abandon" and add --atomic`, abandon: true, newFlags: "--atomic"},
		"a tree, no DDL":     {sqlite: true, setUp: tree, flags: "--no-create", code: 1, says: `"abandon" and load it without --no-create`, abandon: true, newFlags: "--mode append"},
		"published": {
			postgres: true, setUp: plain + "CREATE PUBLICATION p FOR TABLE t", flags: "--mode truncate --atomic", code: 3, printed: "ALTER TABLE .* FULL",
		},
		"an identity outside the key": {
			postgres: true, setUp: "CREATE TABLE t (id integer GENERATED ALWAYS AS IDENTITY UNIQUE, up integer UNIQUE)",
			flags: "--mode upsert --key up", code: 3, says: "make it the key", newFlags: "--mode upsert --key id",
		},
		"a lagging sequence": {
			postgres: true, setUp: "CREATE TABLE t (id integer, up integer, n serial UNIQUE); INSERT INTO t VALUES (0, 0, 1), (0, 0, 9)",
			code: 1, printed: `SELECT setval.* FROM [\w".]+`,
		},
	} {
		test := func(t *testing.T, url string) {
			d := databaseWith(t, url, c.setUp)
			d.exits(0, "load", fileWith(t, "other.csv", "a,b\n1,2\n")) // which makes Tranche's tables
			path := fileWith(t, "t.csv", "id,up\n1,2\n2,\n")
			load := func(code int, flags string) string {
				return d.exits(code, append([]string{"load", path, "--table", cmp.Or(c.table, "t"), "--chunk-size", "1", "--window", "1"}, strings.Fields(flags)...)...)
			}
			message := load(c.code, c.flags)
			require.Contains(t, message, c.says)
			switch {
			case c.printed != "":
				d.follow(message, c.printed)
			case c.statement != "":
				testbed.Exec(t, d.db, c.statement)
			case c.abandon:
				d.exits(0, "abandon", "2")
			}
			load(0, cmp.Or(c.newFlags, c.flags))
			assert.Equal(t, []int{12, 20}, d.numbers("SELECT 10 * id + coalesce(up, 0) FROM "+cmp.Or(c.table, "t")+" WHERE id > 0 ORDER BY 1"))
		}
		t.Run(name, func(t *testing.T) {
			switch {
			case c.postgres:
				test(t, testbed.Postgres(t))
			case c.sqlite:
				test(t, testbed.SQLite(t))
			default:
				testbed.EachDatabase(t, test)
			}
		})
	}
}

func TestAtomicKeepsTheOrderForATableThatResolvesConflicts(t *testing.T) {
	t.Parallel()
	d := databaseWith(t, testbed.SQLite(t), "CREATE TABLE t (id integer UNIQUE ON CONFLICT REPLACE, n integer)")
	load := []string{"load", fileWith(t, "t.csv", "id,n\n1,1\n1,2\n1,3\n1,4\n"), "--chunk-size", "1", "--mode", "truncate"}
	assert.Regexp(t, "WARN .*--atomic keeps the input's order", d.exits(0, load...))
	assert.NotContains(t, d.exits(0, append(load, "--atomic", "--again")...), "WARN")
	assert.Equal(t, []int{4}, d.numbers("SELECT n FROM t"))
}

func TestAFailedPublicationIsRepeatedOnceTheStagedRowsAreFixed(t *testing.T) {
	t.Parallel()
	d := databaseWith(t, testbed.Postgres(t), `CREATE TABLE t (id integer, n integer);
		CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM 1 / NEW.n; RETURN NEW; END';
		CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`)
	load := []string{"load", fileWith(t, "t.csv", "id,n\n1,1\n2,0\n"), "--atomic"}
	stage := regexp.MustCompile(`or the rows staged in (\S+), and run the job again`).FindStringSubmatch(d.exits(1, load...))
	require.NotNil(t, stage)
	testbed.Exec(t, d.db, "UPDATE "+stage[1]+" SET n = 5 WHERE n = 0")
	d.exits(0, load...)
	assert.Equal(t, []int{1, 5}, d.numbers("SELECT n FROM t ORDER BY id"))
}
