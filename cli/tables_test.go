package cli_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A database is one that commands write to, and a test looks at.
type database struct {
	t   *testing.T
	url string
	db  *sqldb.DB
}

func databaseWith(t *testing.T, url, statements string) database {
	d := database{t, url, testbed.Open(t, url)}
	testbed.Exec(t, d.db, statements)
	return d
}

// exits runs a command on the database, and returns all that it prints.
func (d database) exits(code int, args ...string) string {
	d.t.Helper()
	c := exits(d.t, code, slices.Concat(args, []string{"--db", d.url})...)
	return c.stdout.String() + c.stderr.String()
}

func (d database) numbers(query string) []int { return testbed.Query[int](d.t, d.db, query) }

// follow runs the statement that a message advises.
func (d database) follow(message, pattern string) {
	d.t.Helper()
	statement := regexp.MustCompile(pattern).FindString(message)
	require.NotEmpty(d.t, statement, message)
	testbed.Exec(d.t, d.db, statement)
}

func rewrite(t *testing.T, path, content string) {
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestATruncateWithOnlyRejectsFails(t *testing.T) {
	t.Parallel()
	const (
		plain   = "CREATE TABLE t (id integer PRIMARY KEY, up integer CHECK (up < 50))"
		tree    = "CREATE TABLE t (id integer PRIMARY KEY, up integer REFERENCES t)"
		kept    = "keeps its old rows"
		emptied = "old rows are gone"
	)
	for name, c := range map[string]struct{ table, records, flags, says string }{
		"unreadable":          {plain, "x,\ny,\n", "--atomic --skip-limit 100", kept},
		"refused":             {plain, "1,70\n2,70\n", "--atomic --skip-limit 100", kept},
		"all of a percentage": {plain, "x,\ny,\n", "--atomic --skip-limit 100%", kept},
		"the rest filtered":   {plain, "1,70\n-1,\n", "--atomic --skip-limit 100 --where id>0", kept},
		"not atomic":          {plain, "x,\ny,\n", "--skip-limit 100", emptied},
		"late":                {tree, "1,70\n2,1\n", "--atomic --skip-limit 100", "(every record is rejected)\nNo record is in the table yet. Fix the records"},
		"early and late":      {tree, "x,\n2,70\n", "--atomic --skip-limit 100%", "every record is rejected"},
		"late, not atomic":    {tree, "1,70\n2,1\n", "--skip-limit 100", emptied},
	} {
		t.Run(name, func(t *testing.T) {
			testbed.EachDatabase(t, func(t *testing.T, url string) {
				d := databaseWith(t, url, c.table+"; INSERT INTO t VALUES (9, NULL)")
				path := fileWith(t, "t.csv", "id,up\n"+c.records)
				load := append([]string{"load", path, "--mode", "truncate", "--chunk-size", "1"}, strings.Fields(c.flags)...)
				for range 2 {
					assert.Contains(t, regexp.MustCompile(`\n +`).ReplaceAllString(d.exits(1, load...), "\n"), c.says)
					assert.Equal(t, c.says == emptied, len(d.numbers("SELECT id FROM t WHERE id = 9")) == 0)
				}
				rewrite(t, path, "id,up\n1,\n2,1\n3,70\n")
				assert.Contains(t, d.exits(0, load...), "2 written, 0 filtered, 1 rejected")
				assert.Equal(t, []int{1, 2}, d.numbers("SELECT id FROM t ORDER BY id"))
			})
		})
	}
}

func TestATruncateWithOnlyRejectsMayChangeItsFlags(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d := databaseWith(t, url, "CREATE TABLE t (id integer, n integer); INSERT INTO t VALUES (9, 9)")
		load := []string{"load", fileWith(t, "t.csv", "id,n\n1,none\n2,none\n"), "--mode", "truncate", "--atomic", "--skip-limit", "100"}
		assert.Contains(t, d.exits(1, load...), "See why with 'rejects 1'")
		assert.Contains(t, d.exits(0, "rejects", "1"), `"none" is not an integer`)
		d.exits(0, append(load, "--null", "none")...)
		assert.Equal(t, []int{1, 2}, d.numbers("SELECT id FROM t ORDER BY id"))
	})
}

func TestARestartOfOnlyRejectsSparesALaterLoad(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d := databaseWith(t, url, "CREATE TABLE t (id integer, n integer)")
		d.exits(1, "load", fileWith(t, "t.csv", "id,n\n1,x\n"), "--mode", "truncate", "--skip-limit", "100")
		d.exits(0, "load", fileWith(t, "t.csv", "id,n\n2,2\n"), "--mode", "truncate")
		d.exits(0, "restart", "--all")
		d.exits(3, "restart", "1")
		assert.Equal(t, []int{2}, d.numbers("SELECT id FROM t"))
	})
}

func TestACopyWithOnlyRejectsKeepsTheOldRows(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d := databaseWith(t, url, "CREATE TABLE t (id integer CHECK (id > 0)); INSERT INTO t VALUES (9)")
		from := databaseWith(t, testbed.SQLite(t), "CREATE TABLE s (id integer PRIMARY KEY); INSERT INTO s VALUES (-1), (-2)")
		command := []string{"copy", "--from", from.url, "--from-table", "s", "--table", "t", "--mode", "truncate", "--atomic", "--skip-limit", "100"}
		d.exits(1, command...)
		d.exits(1, command...)
		assert.Equal(t, []int{9}, d.numbers("SELECT id FROM t"))
		testbed.Exec(t, from.db, "UPDATE s SET id = -id")
		d.exits(0, command...)
		assert.Equal(t, []int{1, 2}, d.numbers("SELECT id FROM t ORDER BY id"))
	})
}

func TestATruncateWithNoRejectsMayEmptyTheTable(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d := databaseWith(t, url, "CREATE TABLE t (id integer, n integer)")
		for _, content := range []string{"id,n\n", "id,n\n-1,1\n"} {
			testbed.Exec(t, d.db, "INSERT INTO t VALUES (9, 9)")
			d.exits(0, "load", fileWith(t, "t.csv", content), "--mode", "truncate", "--atomic", "--skip-limit", "100", "--where", "id > 0")
			assert.Empty(t, d.numbers("SELECT id FROM t"))
		}
	})
}

const setval = `SELECT setval\(.*;`

func TestASequenceThatIsLeftBehind(t *testing.T) {
	t.Parallel()
	d := databaseWith(t, testbed.Postgres(t), `CREATE SCHEMA "it's"; CREATE SEQUENCE loose; CREATE SEQUENCE down INCREMENT -1 MAXVALUE 7;
		CREATE SEQUENCE short MAXVALUE 6; CREATE TABLE parted (id int GENERATED ALWAYS AS IDENTITY, v text) PARTITION BY RANGE (id);
		CREATE TABLE part PARTITION OF parted DEFAULT`)
	path := fileWith(t, "in.csv", "id,v\n1,a\n7,b\n")
	for _, c := range []struct {
		table, id, flags string
		next             int
	}{
		{"plain", "id serial", "", 8},
		{"by_default", "id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY", "--atomic", 8},
		{"always", "id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "--mode upsert", 8},
		{"not_owned", "id numeric DEFAULT nextval('loose')", "--mode truncate --atomic", 8},
		{"descending", "id int DEFAULT nextval('down')", "", 0},
		{"limited", "id int DEFAULT nextval('short')", "", 2},
		{`"it's"."A ""b"" \ $1 %s"`, `"I'd" serial PRIMARY KEY`, "--mode upsert --atomic", 8},
		{"parted", "", "", 8},
	} {
		if c.id != "" {
			testbed.Exec(t, d.db, fmt.Sprintf("CREATE TABLE %s (%s, v text)", c.table, c.id))
		}
		load := append([]string{"load", path, "--table", c.table}, strings.Fields(c.flags)...)
		log := d.exits(0, load...)
		assert.Regexp(t, "WARN column .* its sequence", log)
		d.follow(log, setval)
		column := "id"
		if strings.HasPrefix(c.id, `"`) {
			column, _, _ = strings.Cut(c.id, " ")
		}
		testbed.Exec(t, d.db, "INSERT INTO "+c.table+" (v) VALUES ('new')")
		assert.Equal(t, []int{c.next}, d.numbers("SELECT "+column+" FROM "+c.table+" WHERE v = 'new'"), c.table)
	}

	testbed.Exec(t, d.db, "CREATE TABLE copied (id serial, v text)")
	d.follow(d.exits(0, "copy", "--from", d.url, "--from-table", "always", "--table", "copied"), setval)
	testbed.Exec(t, d.db, "INSERT INTO copied DEFAULT VALUES")
	assert.Equal(t, []int{1, 7, 8, 9}, d.numbers("SELECT id FROM copied ORDER BY id"))
}

func TestASequenceThatIsAheadIsNotMentioned(t *testing.T) {
	t.Parallel()
	d := databaseWith(t, testbed.Postgres(t), `CREATE TABLE level (id serial, v text); SELECT setval('level_id_seq', 7);
		CREATE TABLE unused (id int GENERATED BY DEFAULT AS IDENTITY (START 8), v text); CREATE TABLE unwritten (n serial, id int, v text);
		CREATE SEQUENCE s; CREATE TABLE computed (id int DEFAULT nextval('s') + 100, v text)`)
	for _, table := range []string{"level", "unused", "unwritten", "computed"} {
		assert.NotContains(t, d.exits(0, "load", fileWith(t, "in.csv", "id,v\n1,a\n7,b\n"), "--table", table), "setval", table)
	}
}

func TestALargeTableIsComparedWithItsSequenceByIndex(t *testing.T) {
	t.Parallel()
	d := databaseWith(t, testbed.Postgres(t), `CREATE TABLE t (id serial, v text);
		INSERT INTO t SELECT generate_series(1, 200000); SELECT setval('t_id_seq', 200000)`)
	assert.Regexp(t, "INFO column .* could not be compared", d.exits(0, "load", fileWith(t, "t.csv", "id,v\n300000,a\n")))
	testbed.Exec(t, d.db, "CREATE INDEX ON t (id)")
	assert.Regexp(t, "WARN column .* its sequence", d.exits(0, "load", fileWith(t, "t.csv", "id,v\n300001,a\n")))
}

func TestANewTableWithACloseName(t *testing.T) {
	t.Parallel()
	path := fileWith(t, "in.csv", "id,v\n1,a\n")
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d := databaseWith(t, url, `CREATE TABLE orders (id int, v text); CREATE TABLE customers (id int, v text); CREATE TABLE sales_2024 (id int, v text)`)
		meant := map[string]string{"order": "orders", "custmers": "customers", "sales_2025": "", "tranche_steps": "", "batch_job_instances": ""}
		if testbed.IsPostgres(d.db) {
			testbed.Exec(t, d.db, `CREATE TABLE "Items" (id int, v text); CREATE SCHEMA shop; CREATE TABLE shop.prices (id int, v text);
				CREATE TABLE shop.stocks (id int, v text); CREATE TABLE shop.carts (id int, v text)`)
			meant["items"], meant["prices"], meant["shop.cart"], meant["stock"] = `"Items"`, "shop.prices", "shop.carts", ""
		}
		for name, existing := range meant {
			preview, log := d.exits(0, "load", path, "--table", name, "--dry-run"), d.exits(0, "load", path, "--table", name)
			if existing == "" {
				assert.NotContains(t, preview+log, "is new", name)
				continue
			}
			warning := fmt.Sprintf("table %s is new, and its name is close to that of the existing %s;", name, existing)
			assert.Contains(t, preview, "warning: "+warning)
			assert.Equal(t, 1, strings.Count(log, "WARN "+warning), log)
			assert.NotContains(t, d.exits(0, "load", path, "--table", existing), "is new")
			assert.Equal(t, []int{1}, d.numbers("SELECT id FROM "+existing))
		}
	})
}

func TestAKeyWithACommaIsQuotedInEveryCommand(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		d := databaseWith(t, url, `CREATE TABLE s ("a,b" integer NOT NULL UNIQUE, n integer); CREATE TABLE t ("a,b" integer UNIQUE, n integer);
			INSERT INTO s VALUES (1, 10); INSERT INTO t VALUES (1, 0)`)
		d.exits(0, "load", fileWith(t, "s.csv", "\"a,b\",n\n1,11\n2,22\n"), "--mode", "upsert", "--key", `"a,b",`)
		d.exits(0, "copy", "--from", url, "--from-table", "s", "--order-key", `"a,b"`, "--table", "t", "--mode", "upsert", "--key", ` "a,b",`)
		assert.Equal(t, []int{11, 22}, d.numbers("SELECT n FROM t ORDER BY n"))
	})
}
