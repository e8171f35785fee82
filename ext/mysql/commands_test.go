package mysql_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

func TestASchemaIsCopiedWithItsKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
		CREATE TABLE Customers (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, email varchar(50) NOT NULL, kind int, bio text, CHECK (kind > 0),
			UNIQUE KEY email (email), KEY kind (kind), KEY bio (bio(5)), FULLTEXT words (bio)) AUTO_INCREMENT = 50;
		CREATE TABLE orders (id int AUTO_INCREMENT PRIMARY KEY, customer bigint unsigned NOT NULL, kind int,
			CONSTRAINT `+"`who``s`"+` FOREIGN KEY (customer) REFERENCES Customers (id) ON DELETE CASCADE ON UPDATE CASCADE);
		CREATE TABLE log (n int, note text);
		CREATE TABLE old (id bigint unsigned AUTO_INCREMENT PRIMARY KEY) ENGINE = MyISAM;
		CREATE VIEW seen AS SELECT id FROM orders;
		INSERT INTO Customers VALUES (1, 'a', 1, ''), (2, 'b', 1, NULL); INSERT INTO orders VALUES (7, 2, 1); INSERT INTO old VALUES (18446744073709551000)`,
		"INSERT INTO log SELECT i, '' FROM "+numbers)
	copying := "copy --from-table " + s.name + ".* --table {name} --with-keys --mode truncate"
	s.command(0, copying)
	assert.Equal(t, []string{"Customers"}, s.inTarget(`SELECT "table" FROM pragma_foreign_key_list('orders')`))

	s.target = testbed.Postgres(t)
	output := s.command(0, copying)
	for _, warning := range []string{"index bio", "index words", "its checks", "the collation utf8mb4", "old is stored by MyISAM", "no ordinary table: seen"} {
		assert.Contains(t, output, warning)
	}
	assert.Equal(t, []string{"2000 2000"}, s.inTarget("SELECT count(DISTINCT n) || ' ' || count(note) FROM log"))
	assert.Equal(t, []string{"18446744073709551000"}, s.inTarget("SELECT id::text FROM old"))
	assert.Equal(t, []string{`FOREIGN KEY (customer) REFERENCES "Customers"(id) ON UPDATE CASCADE ON DELETE CASCADE`, "PRIMARY KEY (id)"},
		s.inTarget("SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'orders'::regclass AND contype <> 'n' ORDER BY 1"))
	assert.Equal(t, []string{"Customers_pkey", "email", "kind"}, s.inTarget("SELECT indexname FROM pg_indexes WHERE tablename = 'Customers' ORDER BY 1"))
	testbed.Exec(t, testbed.Open(t, s.target), `INSERT INTO "Customers" (email) VALUES ('c'); INSERT INTO orders (customer) VALUES (50)`)
	assert.Equal(t, []string{"8 bigint"}, s.inTarget("SELECT id || ' ' || pg_typeof(customer) FROM orders WHERE customer = 50"))
}

func TestASnapshotIsOfOneMoment(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE keyless (n int, f float, note text, gap int); CREATE TABLE keyed (n int PRIMARY KEY); CREATE TABLE emptied LIKE keyed; CREATE TABLE queried LIKE keyed",
		"INSERT INTO keyless SELECT i, 0.1, '', NULL FROM "+numbers, "INSERT INTO keyed VALUES (1); INSERT INTO emptied VALUES (1)")
	snapshots := query.NewSnapshots(t.Context())
	defer snapshots.Close()
	from := func(table string) query.Source {
		return query.Source{URL: s.url, Table: table, MayLackKey: true, Snapshots: snapshots}
	}
	snapshots.Expect(from("missing"))
	snapshots.Expect(from("keyed"))
	snapshots.Expect(query.Source{URL: s.url, SQL: "SELECT * FROM queried WHERE n > ?;", Args: []any{0}})
	var rows []string
	require.NoError(t, query.Lines(t.Context(), from("keyless"), nil, chunk.Range{}, func([]row.Column) error { return nil }, func(_ []byte, line row.Line) error {
		if rows = append(rows, strings.ReplaceAll(string(line), "\t", "|")); len(rows) == 1 { // while the server is sending the rest
			s.exec("INSERT INTO keyed VALUES (2); DELETE FROM keyless; TRUNCATE emptied")
			for _, table := range []string{"keyed", "queried"} {
				_, err := s.admin.ExecContext(t.Context(), "SET lock_wait_timeout = 0; RENAME TABLE "+table+" TO replaced")
				require.ErrorContains(t, err, "Lock wait timeout")
			}
			assert.Equal(t, []string{"1"}, s.rows(from("keyed")))
		}
		return nil
	}))
	require.Len(t, rows, 2000)
	assert.Equal(t, rows, s.rows(from("keyless")))
	assert.Contains(t, rows, `1999|0.1||\N`)
	_, _, err := s.read(from("emptied"), chunk.Range{})
	require.ErrorContains(t, err, "Table definition has changed")
}

func TestOnlyNewerRowsAreCopied(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (id bigint unsigned PRIMARY KEY, ts timestamp(6) NULL, dt datetime NOT NULL, d date NOT NULL)")
	add := func(id int) {
		s.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, '2020-01-0%[1]d 10:00:00.5', '2020-01-0%[1]d 10:00', '2020-01-0%[1]d')", id))
	}
	copyBy := func(code int, column string) string {
		return s.command(code, fmt.Sprintf("copy --from-table t --table by_%s --mode upsert --key id --since-column %[1]s --json", column))
	}
	for _, ids := range [][]int{{1, 2, 3}, {4}} {
		for _, id := range ids {
			add(id)
		}
		for _, column := range []string{"id", "ts", "dt", "d"} {
			assert.Regexp(t, fmt.Sprintf(`"written": ?%d\b`, max(2, len(ids))), copyBy(0, column))
		}
	}
	s.exec("INSERT INTO t VALUES (9223372036854775808, 0, 0, 0)")
	for _, column := range []string{"id", "ts", "dt", "d"} {
		assert.Contains(t, copyBy(3, column), "must hold only integers, or only dates")
	}
}

func TestAQueryKeepsItsOrderAndItsParameters(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE t (id int PRIMARY KEY, note text, at timestamp NULL)", `INSERT INTO t VALUES (1, 'a\\', '2026-01-31 10:00'), (2, 'b', NULL), (3, 'a\\', '2026-01-31 12:00')`)
	assert.Equal(t, "3\n2\n1\n", s.export("--query", `SELECT "id" FROM t ORDER BY id DESC; # the newest first`))
	assert.Equal(t, "3\n2\n", s.export("--query", "WITH u AS (SELECT id FROM t) SELECT id FROM u ORDER BY id DESC LIMIT 2"))
	assert.Equal(t, "3\n1\n", s.export("--query", `SELECT id FROM t WHERE note = 'a\' ORDER BY id DESC;`))

	file := filepath.Join(t.TempDir(), "job.yaml")
	require.NoError(t, os.WriteFile(file, []byte(`
params: {note: {}, low: {type: integer}, since: {type: time}}
steps:
  - {copy: t, from: "`+s.url+`", order-key: id, query: "SELECT id, '$1 ?' AS v FROM t WHERE note = :note AND id >= :low AND id > :low - 1 AND at > :since"}`), 0o600))
	s.run(0, "run", file, `note=a\`, "low=1", "since=2026-01-31T12:00:00+01:00")
	assert.Equal(t, []string{"3 $1 ?"}, s.inTarget("SELECT id || ' ' || v FROM t"))
}

func TestWorkersReadRanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE src (kind enum('z','a'), name varchar(9), n int NOT NULL, PRIMARY KEY (kind, name), KEY (n))",
		"INSERT INTO src SELECT 1 + i % 2, CONCAT(ELT(1 + i % 3, 'a', 'B', 'ç'), i), i + 1 FROM "+numbers+" WHERE i < 200")
	for _, key := range []string{"kind,name", "n"} {
		rig := enginetest.New(t, testbed.SQLite(t))
		var err error
		rig.NATS, err = nats.Connect(testbed.NATS(t))
		require.NoError(t, err)
		t.Cleanup(rig.NATS.Close)
		config := rig.Config(transfer.Copy(), manager.Tuning{WorkersRead: true, ChunkSize: 4})
		config.Params = map[string]string{
			transfer.From: s.url, transfer.Location: "mysql://" + s.address + "/" + s.name, "from-table": "src", "order-key": key, "table": "numbers", "ignore-extra": "true",
		}
		m := rig.Launch(config)
		m.AwaitInFlight(t, 9+3)
		// As in another process, the workers must not find the manager's session.
		testbed.Exec(t, rig.DB, `UPDATE tranche_step SET context = replace(context, '".ranges":{"id":"', '".ranges":{"id":"other')`)
		serve := func(url string) enginetest.Serving {
			return rig.Serve(worker.Config{Namespace: config.Namespace, Secrets: map[string]string{transfer.From: url}}, transfer.Copy())
		}
		other := serve(s.url + "?zero_dates=null")
		enginetest.Await(t, "it hands a range back", func() bool { return other.Stats().HandedBack > 0 })
		other.Cancel()
		require.NoError(t, other.Wait())
		serve(s.url)
		_, err = m.Wait()
		require.NoError(t, err)
		assert.Equal(t, "200 200", testbed.Get[string](t, rig.DB, "SELECT count(*) || ' ' || count(DISTINCT n) FROM numbers"))
	}
}
