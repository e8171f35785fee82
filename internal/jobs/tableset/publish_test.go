package tableset_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// In the order of their names, neither parents nor children come first.
const shop = `
CREATE TABLE people (id integer PRIMARY KEY, name text NOT NULL);
CREATE TABLE orders (id integer PRIMARY KEY, person integer NOT NULL REFERENCES people);
CREATE TABLE parcels (id integer PRIMARY KEY, of_order integer REFERENCES orders (id));
INSERT INTO people VALUES (1, 'old'); INSERT INTO orders VALUES (10, 1); INSERT INTO parcels VALUES (100, 10)`

const yesterday, today = "1:old | 10>1 | 100>10", "2:ann 3:bob | 20>2 30>3 | 200>20"

func (s site) writeShop() {
	s.write("People.csv", "id,name\n2,ann\n3,bob\n", "orders.csv", "id,person\n20,2\n30,3\n", "parcels.jsonl", `{"id":200,"of_order":20}`+"\n")
}

func (s site) shop() string {
	return s.list("SELECT id || ':' || name FROM people") + " | " + s.list("SELECT id || '>' || person FROM orders") + " | " + s.list("SELECT id || '>' || of_order FROM parcels")
}

func TestAFolderIsPublishedInTheOrderOfItsKeys(t *testing.T) {
	for mode, want := range map[string]string{
		"truncate": today, "sync --max-delete 100%": today,
		"append": "1:old 2:ann 3:bob | 10>1 20>2 30>3 | 100>10 200>20", "upsert": "1:old 2:ann 3:bob | 10>1 20>2 30>3 | 100>10 200>20",
	} {
		t.Run(mode, func(t *testing.T) {
			eachSite(t, shop, func(t *testing.T, s site) {
				s.writeShop()
				flags := strings.Fields("--mode " + mode)
				assert.Contains(t, s.load(0, flags...), "5 read, 5 written")
				assert.Equal(t, want, s.shop())
			})
		})
	}
}

func TestASyncMovesAChildBeforeItDeletesTheParent(t *testing.T) {
	eachSite(t, shop, func(t *testing.T, s site) {
		s.write("people.csv", "id,name\n2,ann\n", "orders.csv", "id,person\n10,2\n")
		s.load(0, "--mode", "sync", "--max-delete", "1")
		assert.Equal(t, "2:ann | 10>2 | 100>10", s.shop())
	})
}

func TestKeysAreJudgedOnTheNewRows(t *testing.T) {
	eachSite(t, shop, func(t *testing.T, s site) {
		s.writeShop()
		s.write("orders.csv", "id,person\n20,2\n30,1\n", "parcels.jsonl", `{"id":200,"of_order":20}`+"\n"+`{"id":300,"of_order":30}`+"\n")
		assert.Contains(t, s.load(1, "--mode", "truncate"), `orders.csv line 3: the row violates a foreign key: with its new rows, table people has nothing for (person) = "1"`)
		assert.Equal(t, yesterday, s.shop())

		assert.Contains(t, s.load(0, "--mode", "truncate", "--skip-limit", "2"), "6 read, 4 written, 0 filtered, 2 rejected")
		assert.Equal(t, "2:ann 3:bob | 20>2 | 200>20", s.shop())
		assert.Regexp(t, `(?s)orders.csv line 3.*parcels.jsonl line 2`, s.run(0, "rejects"))
	})
}

func TestAFileThatWasStagedMayBeSentAgain(t *testing.T) {
	eachSite(t, shop, func(t *testing.T, s site) {
		s.writeShop()
		s.write("People.csv", "id,name\n7,gone\n", "parcels.jsonl", `{"id":"x"}`+"\n")
		s.load(1, "--mode", "truncate")
		assert.Equal(t, yesterday, s.shop())
		s.writeShop()
		assert.Contains(t, s.run(0, "restart"), "5 read, 5 written")
		assert.Equal(t, today, s.shop())
	})
}

func TestTheOptionsMayChangeUntilTheSetIsPublished(t *testing.T) {
	eachSite(t, "CREATE TABLE a (n integer); CREATE TABLE b (n integer CHECK (n < 9))", func(t *testing.T, s site) {
		s.write("a.csv", "n\n1\n10\n", "b.csv", "n\n2\n20\n")
		s.load(1)
		assert.Contains(t, s.load(0, "--where", "n < 9"), "4 read, 2 written, 2 filtered")
		assert.Equal(t, "1 2", s.list("SELECT n FROM a UNION ALL SELECT n FROM b"))
	})
}

func TestTheSQLRunsOnceAroundAllTheTables(t *testing.T) {
	eachSite(t, shop+"; CREATE TABLE log (what text, orders integer)", func(t *testing.T, s site) {
		s.writeShop()
		around := []string{"--mode", "truncate", "--before", "INSERT INTO log SELECT 'before', count(*) FROM orders", "--after", "INSERT INTO log SELECT 'after', count(*) FROM orders"}
		assert.Contains(t, s.load(1, append(around, "--check", "SELECT name FROM people JOIN orders ON person = people.id WHERE orders.id = 30")...), "bob")
		assert.Equal(t, yesterday, s.shop())
		s.load(0, append(around, "--check", "SELECT id FROM parcels WHERE id = 100")...)
		assert.Equal(t, today, s.shop())
		assert.Equal(t, "after2 before1", s.list("SELECT what || orders FROM log"))
	})
}

func TestAnEmptyFileEmptiesNoTableUnasked(t *testing.T) {
	eachSite(t, shop, func(t *testing.T, s site) {
		s.writeShop()
		s.write("parcels.jsonl", "")
		assert.Contains(t, s.load(1, "--mode", "truncate"), "--expect-rows 0..")
		assert.Equal(t, yesterday, s.shop())
		s.load(0, "--mode", "truncate", "--expect-rows", "0..")
		assert.Equal(t, "2:ann 3:bob | 20>2 30>3 | ", s.shop())

		// A percentage lets a table stay empty, and guards the others.
		s.load(0, "--mode", "truncate", "--expect-rows", "50%..", "--again")
		s.write("orders.csv", "id,person\n")
		assert.Contains(t, s.load(1, "--mode", "truncate", "--expect-rows", "50%.."), "step orders: the input has no records")
	})
}

func TestATruncateIsRefusedIfAnOutsiderRefersToAMember(t *testing.T) {
	eachSite(t, shop+"; CREATE TABLE remarks (person integer REFERENCES people ON DELETE CASCADE); INSERT INTO remarks VALUES (1)", func(t *testing.T, s site) {
		s.writeShop()
		assert.Contains(t, s.load(3, "--mode", "truncate"), "table people cannot be truncated, as table remarks has a foreign key to it")
		assert.Equal(t, yesterday+" 1", s.shop()+" "+s.list("SELECT person FROM remarks"))
	})
}

func TestPartitionsCountAsTheirTable(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Postgres(t), `
		CREATE TABLE people (id integer PRIMARY KEY) PARTITION BY HASH (id); CREATE TABLE people_0 PARTITION OF people FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE TABLE orders (person integer) PARTITION BY HASH (person); CREATE TABLE orders_0 PARTITION OF orders FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		ALTER TABLE orders_0 ADD FOREIGN KEY (person) REFERENCES people; CREATE TABLE remarks (person integer REFERENCES people_0 ON DELETE CASCADE);
		INSERT INTO people VALUES (1); INSERT INTO orders VALUES (1)`)
	s.write("people.csv", "id\n2\n", "orders.csv", "person\n2\n")
	assert.Contains(t, s.load(3, "--mode", "truncate"), "table remarks has a foreign key to people_0")
	s.exec("DROP TABLE remarks")
	s.load(0, "--mode", "truncate")
	assert.Equal(t, "2", s.list("SELECT person FROM orders"))
}

func TestTablesThatReferToEachOther(t *testing.T) {
	eachSite(t, "", func(t *testing.T, s site) {
		s.exec(testbed.Pick(s.db, `
			CREATE TABLE shops (id integer PRIMARY KEY, boss integer NOT NULL); CREATE TABLE staff (id integer PRIMARY KEY, shop integer NOT NULL REFERENCES shops ON DELETE RESTRICT);
			ALTER TABLE shops ADD FOREIGN KEY (boss) REFERENCES staff ON DELETE RESTRICT;`, `
			CREATE TABLE shops (id integer PRIMARY KEY, boss integer NOT NULL REFERENCES staff ON DELETE RESTRICT);
			CREATE TABLE staff (id integer PRIMARY KEY, shop integer NOT NULL REFERENCES shops ON DELETE RESTRICT);`) +
			"CREATE TABLE sales (seller integer REFERENCES staff)")
		state := func() string {
			return s.list("SELECT 'shop' || id || '>' || boss FROM shops UNION ALL SELECT 'staff' || id || '>' || shop FROM staff UNION ALL SELECT 'sale>' || seller FROM sales")
		}
		s.write("shops.csv", "id,boss\n1,5\n", "staff.csv", "id,shop\n5,1\n", "sales.csv", "seller\n5\n")
		s.load(0)

		s.write("shops.csv", "id,boss\n2,5\n", "staff.csv", "id,shop\n6,2\n", "sales.csv", "seller\n5\n6\n")
		assert.Regexp(t, `refer to each other.*boss.*5`, s.load(1, "--mode", "truncate", "--skip-limit", "9"))
		assert.Equal(t, "sale>5 shop1>5 staff5>1", state())

		s.write("shops.csv", "id,boss\n2,6\n")
		assert.Contains(t, s.load(0, "--mode", "truncate", "--skip-limit", "9"), "1 rejected")
		assert.Equal(t, "sale>6 shop2>6 staff6>2", state())

		if testbed.IsPostgres(s.db) { // which can do without helper tables
			s.write("shops.csv", "id,boss\n3,7\n", "staff.csv", "id,shop\n7,3\n", "sales.csv", "seller\n6\n7\n")
			s.load(0, "--mode", "truncate", "--skip-limit", "9", "--no-create")
			assert.Equal(t, "sale>7 shop3>7 staff7>3", state())
		}
	})
}

func TestAnOlderSnapshotKeepsAllOfTheOldRows(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Postgres(t), shop)
	s.writeShop()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(t, s.db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, tx.ExecAll(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "SET LOCAL idle_in_transaction_session_timeout = 0", "SELECT FROM people"))
		s.load(0, "--mode", "truncate")
		var seen int
		require.NoError(t, tx.GetContext(ctx, &seen, "SELECT parcels.id FROM people JOIN orders ON person = people.id JOIN parcels ON of_order = orders.id"))
		assert.Equal(t, 100, seen)
		return nil
	}))
	assert.Equal(t, today, s.shop())
}

func TestALockThatIsHeldFailsTheSetAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Postgres(t), shop)
	s.writeShop()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(t, s.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, tx.ExecAll(ctx, "SET LOCAL idle_in_transaction_session_timeout = 0", "LOCK people IN ROW EXCLUSIVE MODE"))
		assert.Contains(t, s.load(1, "--mode", "truncate", "--stall-timeout", "5s"), "cannot lock table people")
		return nil
	}))
	assert.Equal(t, yesterday, s.shop())
	assert.Contains(t, s.load(0, "--mode", "truncate"), "with 5 records done")
	assert.Equal(t, today, s.shop())
}

func TestTablesOfOneBlockEachHaveTheirMode(t *testing.T) {
	eachSite(t, shop, func(t *testing.T, s site) {
		s.writeShop()
		run := func(code int, people, orders, lastTable string) string {
			s.write("job.yaml", fmt.Sprintf(`
name: shop
steps:
  - atomic:
      - {load: People.csv, table: people, mode: %s}
      - {load: orders.csv, table: orders, mode: %s}
      - {load: parcels.jsonl, name: last, table: %s, mode: truncate}`, people, orders, lastTable))
			return s.run(code, "run", filepath.Join(s.dir, "job.yaml"))
		}
		assert.Contains(t, run(3, "truncate", "upsert", "parcels"), "table people cannot be truncated, as table orders has a foreign key to it")
		assert.Contains(t, run(3, "upsert", "upsert", "ORDERS"), "both write table")
		assert.Equal(t, yesterday, s.shop())
		run(0, "sync, max-delete: 1", "truncate", "parcels")
		assert.Equal(t, today, s.shop())
	})
}

func TestAKeyWithoutAnIndexIsGivenOneMeanwhile(t *testing.T) {
	const rows = 5000
	numbers := fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < %d) ", rows)
	eachSite(t, shop+";"+numbers+"INSERT INTO people SELECT i, 'old' FROM n;"+numbers+"INSERT INTO orders SELECT i + 10, i FROM n", func(t *testing.T, s site) {
		s.writeShop()
		indexes := testbed.Pick(s.db, "SELECT indexname FROM pg_indexes WHERE tablename = 'orders'", "SELECT name FROM sqlite_schema WHERE tbl_name = 'orders'")
		before := s.list(indexes)
		assert.Contains(t, s.load(0, "--mode", "truncate"), "table orders has no index on its foreign key to people, so one is built")
		assert.Equal(t, today, s.shop())
		assert.Equal(t, before, s.list(indexes))
	})
}

func TestAnAppendRepeatsNoFileOfTheSet(t *testing.T) {
	eachSite(t, "", func(t *testing.T, s site) {
		s.write("a.csv", "n\n1\n", "b.csv", "n\n2\n")
		s.load(0)
		s.load(6)
		s.write("b.csv", "n\n3\n")
		assert.Contains(t, s.load(3), "a.csv is already in table a")
		s.load(0, "--again")
		assert.Equal(t, "1 1 2 3", s.list("SELECT n FROM a UNION ALL SELECT n FROM b"))

		s.exec("DROP TABLE b")
		assert.Contains(t, s.load(3), "table b has been dropped")
	})
}

func TestARestartKeepsTheAgainOfTablesThatHadNotBegun(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.SQLite(t), "")
	firstFour := func(text string) { s.write("a.csv", text, "b.csv", text, "c.csv", text, "d.csv", text) }
	firstFour("n\n1\n")
	s.write("e.csv", "n\n5\n")
	s.load(0)
	firstFour("n\nbad\n")
	s.load(1, "--again")
	firstFour("n\n2\n")
	s.run(0, "restart")
	assert.Equal(t, "1 2 5 5", s.list("SELECT n FROM a UNION ALL SELECT n FROM e"))
}

func TestAJobFilePassesOverTheFilesThatAreIn(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.SQLite(t), "")
	run := func(code int, keys string) {
		s.write("job.yaml", `steps: [{load: "*.csv", table: "{name}"`+keys+`}]`)
		s.run(code, "run", filepath.Join(s.dir, "job.yaml"))
	}
	s.write("a.csv", "n\n1\n", "b.csv", "n\n2\n")
	run(0, "")
	run(0, ", before: DELETE FROM a")
	s.write("b.csv", "n\n3\n")
	run(3, ", before: DELETE FROM a")
	run(0, "")
	assert.Equal(t, "1 2 3", s.list("SELECT n FROM a UNION ALL SELECT n FROM b"))
}

func TestFilesThatGiveNoTableOfTheirOwnAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.SQLite(t), "")
	s.write("Order Lines.csv", "n\n1\n", `x"; DROP TABLE y; --.csv`, "n\n2\n")
	for name, says := range map[string]string{"order-lines.tsv": "would both go to order_lines", "---.csv": "gives no name", "README.md": "may not be data"} {
		s.write(name, "n\n3\n")
		assert.Contains(t, s.load(3), says)
		require.NoError(t, os.Remove(filepath.Join(s.dir, name)))
	}
	preview := s.load(0, "--dry-run")
	assert.Regexp(t, `(?s)CREATE TABLE "order_lines".*CREATE TABLE "x_drop_table_y".*nothing was written`, preview)
	assert.Empty(t, s.list("SELECT name FROM sqlite_schema WHERE name = 'order_lines'"))
	s.load(0)
	assert.Equal(t, "1 2", s.list("SELECT n FROM order_lines UNION ALL SELECT n FROM x_drop_table_y"))
}
