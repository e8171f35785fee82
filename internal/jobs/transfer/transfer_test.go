package transfer_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

type outcome struct {
	Code          int `json:"-"`
	Instance      int
	Read, Written int
	Error         string
}

// command runs the real command line on the database at url.
func command(ctx context.Context, url string, args ...string) (o outcome) {
	var stdout, stderr bytes.Buffer
	o.Code = cli.App{Jobs: jobs.Jobs(), Stdout: &stdout, Stderr: &stderr}.Run(ctx, slices.Concat(args, []string{"--db", url, "--json"}))
	if json.Unmarshal(stdout.Bytes(), &o) != nil {
		o.Error = stderr.String()
	}
	return o
}

func succeed(t *testing.T, url string, args ...string) outcome {
	t.Helper()
	o := command(t.Context(), url, args...)
	require.Zero(t, o.Code, o.Error)
	return o
}

func open(t *testing.T, url, statements string) *sqldb.DB {
	db := testbed.Open(t, url)
	testbed.Exec(t, db, statements)
	return db
}

func contentOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

const manyTypes = `CREATE TABLE t (id serial PRIMARY KEY, small smallint, big bigint, exact numeric(30, 4), single real, double float8, flag bool,
	word varchar(9), padded char(4), body text, day date, clock time(3), zoned timetz, local timestamp(2), instant timestamptz, span interval,
	blob bytea, doc json, tree jsonb, uid uuid, host inet, net cidr, mac macaddr, bits bit(3), cash money, list int[], words varchar(5)[],
	during tstzrange, place point, search tsvector)`

func TestEveryPostgresTypeSurvives(t *testing.T) {
	t.Parallel()
	from, to := testbed.Postgres(t), testbed.Postgres(t)
	source := open(t, from, manyTypes+`; INSERT INTO t VALUES
		(1, -32768, 9223372036854775807, 12345678901234567890.1230, 0.1, 0.30000000000000004, true, '', 'a', E'\\N\t\n\r\\.é', '0044-03-15 BC',
		 '24:00', '10:00+05:30', 'infinity', '1880-01-01 00:00:00.000001+05', '-1 day +02:00', '\x005c', '{"a": 1,  "a": 2}', '{"b": [1.50]}',
		 gen_random_uuid(), '10.0.0.1', '10.0.0.0/8', '08:00:2b:01:02:03', '101', 12.34, '{{1,NULL},{3,4}}', '{"a b",""}', '[2026-01-01,)', '(1.5,2)', 'a:1');
		INSERT INTO t (id, exact, single, double, blob, instant) VALUES (2, 'NaN', '-Infinity', '-0', '', '0001-01-01 00:00+05'), (3, NULL, NULL, NULL, NULL, NULL)`)
	hostile := from + "?timezone=Asia/Kolkata&intervalstyle=sql_standard&bytea_output=escape"
	succeed(t, to, "copy", "--from", hostile, "--from-table", "t", "--table", "t")

	target := testbed.Open(t, to)
	for _, query := range []string{
		`SELECT t::text FROM t ORDER BY id`,
		`SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass ORDER BY attnum`,
	} {
		assert.Equal(t, testbed.Query[string](t, source, query), testbed.Query[string](t, target, query))
	}
}

func TestTypesOfTheSourcesOwn(t *testing.T) {
	t.Parallel()
	from, to := testbed.Postgres(t), testbed.Postgres(t)
	open(t, from, `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN age AS int NOT NULL;
		CREATE TABLE t (m mood PRIMARY KEY, a age); INSERT INTO t VALUES ('glad', 2), ('sad', 1)`)
	succeed(t, to, "copy", "--from", from, "--query", "SELECT m, a, 'x' AS c, a / 2.0 AS half FROM t; -- all of them", "--order-key", "m", "--table", "t")
	assert.Equal(t, "text integer text numeric glad", testbed.Get[string](t, testbed.Open(t, to),
		`SELECT concat_ws(' ', pg_typeof(m), pg_typeof(a), pg_typeof(c), pg_typeof(half), m) FROM t WHERE a = 2`))
}

func TestPostgresToSQLiteAndBack(t *testing.T) {
	t.Parallel()
	postgres, sqlite, folder := testbed.Postgres(t), testbed.SQLite(t), t.TempDir()
	db := open(t, postgres, `CREATE TABLE t (id bigint PRIMARY KEY, exact numeric, f float8, flag bool, body text, day date, local timestamp, at timestamptz, b bytea, doc jsonb);
		INSERT INTO t VALUES (1, -12345678901234567890.10, 1.5, false, E'=007 "a",\n', '2026-01-31', '2026-01-31 23:59:00.5', '2026-01-31 01:00+02', '\x00ff', '{"a": [1]}');
		INSERT INTO t (id, exact, body) VALUES (2, 'NaN', '')`)
	succeed(t, sqlite, "copy", "--from", postgres, "--from-table", "t", "--table", "t", "--key", "id")
	succeed(t, postgres, "copy", "--from", sqlite, "--from-table", "t", "--table", "back")
	assert.Equal(t, testbed.Query[string](t, db, `SELECT t::text FROM t ORDER BY id`), testbed.Query[string](t, db, `SELECT back::text FROM back ORDER BY id`))

	for name, want := range map[string]string{
		"t.csv": "id,exact,f,flag,body,day,local,at,b,doc\n" +
			`1,-12345678901234567890.10,1.5,false,"'=007 ""a"",` + "\n" + `",2026-01-31,2026-01-31 23:59:00.5,2026-01-30 23:00:00+00:00,\x00ff,"{""a"": [1]}"` + "\n" +
			`2,NaN,,,"",,,,,` + "\n",
		"t.jsonl": `{"id":1,"exact":-12345678901234567890.10,"f":1.5,"flag":false,"body":"=007 \"a\",\n","day":"2026-01-31","local":"2026-01-31 23:59:00.5",` +
			`"at":"2026-01-30 23:00:00+00:00","b":"\\x00ff","doc":{"a":[1]}}` + "\n" +
			`{"id":2,"exact":"NaN","f":null,"flag":null,"body":"","day":null,"local":null,"at":null,"b":null,"doc":null}` + "\n",
	} {
		for _, url := range []string{postgres, sqlite} {
			succeed(t, url, "export", "--from-table", "t", "--out", filepath.Join(folder, name), "--escape-formulas")
			assert.Equal(t, want, contentOf(t, filepath.Join(folder, name)))
		}
	}
}

func TestExportThenLoad(t *testing.T) {
	t.Parallel()
	text := rapid.Ptr(rapid.OneOf(
		rapid.SampledFrom([]string{"", " ", `\N`, `\.`, "NULL", "007", "\ufeffa"}), rapid.StringMatching(`[a#=,;|"' \t\r\n\\é]*`), rapid.StringMatching(`[^\x00]*`)), true)
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := open(t, url, `CREATE TABLE t (id int PRIMARY KEY, a text, b text); CREATE TABLE back (id int, a text, b text)`)
		for seed, name := range []string{"t.csv", "t.tsv.gz", "t.jsonl.zst"} {
			var rows sqldb.Rows
			for id, pair := range rapid.SliceOfN(rapid.SliceOfN(text, 2, 2), 300, 300).Example(seed) {
				rows.Add(id, pair[0], pair[1])
			}
			testbed.Exec(t, db, `DELETE FROM t`)
			testbed.Exec(t, db, `INSERT INTO t VALUES `+rows.SQL(), rows.Args...)
			path := filepath.Join(t.TempDir(), name)
			succeed(t, url, "export", "--from-table", "t", "--out", path)
			succeed(t, url, "load", path, "--table", "back", "--mode", "truncate")
			type record struct{ A, B *string }
			assert.Equal(t, testbed.Query[record](t, db, `SELECT a, b FROM t ORDER BY id`), testbed.Query[record](t, db, `SELECT a, b FROM back ORDER BY id`), name)
		}
	})
}

const manyRows = `CREATE TABLE t (id int PRIMARY KEY, v text);
	WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) INSERT INTO t SELECT i, 'row ' || i FROM n`

// interrupt runs a slow job, and leaves it once it has committed something.
func interrupt(t *testing.T, url string, db *sqldb.DB, chunkSize string, args ...string) (message string) {
	const progress = `SELECT coalesce(sum(watermark), 0) FROM tranche_step`
	before := testbed.Get[int](t, db, progress)
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	ended := make(chan outcome, 1)
	go func() {
		ended <- command(ctx, url, append(args, "--rate", "20", "--chunk-size", chunkSize, "--checkpoint-interval", "20ms", "--lease", "2s")...)
	}()
	require.Eventually(t, func() bool { return len(ended) > 0 || testbed.Get[int](t, db, progress) > before }, time.Minute, 10*time.Millisecond)
	leave()
	o := <-ended
	require.Equal(t, 4, o.Code, o.Error)
	return o.Error
}

func TestInterruptedExportHasTheSameBytes(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := open(t, url, manyRows)
		for _, name := range []string{"t.csv.gz", "t.jsonl.zst"} {
			clean, broken := filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), name)
			assert.Equal(t, 3000, succeed(t, url, "export", "--from-table", "t", "--out", clean).Written)

			args := []string{"export", "--from-table", "t", "--out", broken}
			interrupt(t, url, db, "7", args...)
			interrupt(t, url, db, "3", args...)
			assert.NoFileExists(t, broken)
			resumed := succeed(t, url, args...)
			assert.Equal(t, contentOf(t, clean), contentOf(t, broken))
			left, err := os.ReadDir(filepath.Dir(broken))
			require.NoError(t, err)
			assert.Len(t, left, 1)
			assert.Equal(t, resumed.Instance+1, succeed(t, url, args...).Instance, "a finished export starts anew")
		}
	})
}

func TestCopyResumesOnlyFromItsOwnSource(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		from := testbed.Postgres(t)
		open(t, from, manyRows)
		from = strings.Replace(from, "@", ":hunter2@", 1)
		db := open(t, url, `CREATE TABLE t (id int, v text CHECK (v <> 'row 1500'))`)
		failed := command(t.Context(), url, "copy", "--from", from, "--from-table", "t", "--table", "t", "--chunk-size", "100")
		require.Equal(t, 1, failed.Code)
		assert.Contains(t, failed.Error, "record 1500")

		assert.Contains(t, command(t.Context(), url, "restart").Error, "give --from again")
		assert.Contains(t, command(t.Context(), url, "restart", "--from", testbed.SQLite(t)).Error, "but this job's")
		assert.Equal(t, 2999, succeed(t, url, "restart", "--from", from, "--skip-limit", "1").Written)
		assert.Equal(t, "2999 2999", testbed.Get[string](t, db, `SELECT count(*) || ' ' || count(DISTINCT id) FROM t`))
		assert.NotContains(t, fmt.Sprint(testbed.Query[string](t, db, `SELECT parameter_value FROM batch_job_execution_params UNION ALL SELECT orders FROM tranche_step`)), "hunter2")
	})
}

func TestAnEmptiedTableIsRefusedAndAbandonLeavesNothing(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := open(t, url, manyRows+`; CREATE TABLE u (id int PRIMARY KEY, v text CHECK (v <> 'row 3000'))`)
		args := []string{"copy", "--from-table", "t", "--table", "u", "--mode", "upsert", "--chunk-size", "500", "--window", "1"}
		require.Equal(t, 1, command(t.Context(), url, args...).Code)
		testbed.Exec(t, db, `DELETE FROM u`)
		refused := command(t.Context(), url, args...)
		assert.Equal(t, 3, refused.Code)
		assert.Contains(t, refused.Error, "table u has been emptied")

		require.NotEmpty(t, writertest.Helpers(t, db))
		succeed(t, url, "abandon", "2")
		assert.Empty(t, writertest.Helpers(t, db))
	})
}

func TestCopyColumnsAndRefusals(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		db := open(t, url, `CREATE TABLE t (id int PRIMARY KEY, extra text, twice int, v text); INSERT INTO t VALUES (1, 'x', 0, 'a'), (2, 'x', 0, 'b');
			CREATE TABLE u (v text, id int, twice int GENERATED ALWAYS AS (id * 2) STORED)`)
		for want, args := range map[string][]string{
			"--ignore-extra":        {"--from-table", "t", "--table", "u"},
			"the source names":      {"--from-table", "T", "--table", "t", "--mode", "truncate"},
			"add --atomic":          {"--query", `SELECT * FROM "t"`, "--order-key", "id", "--table", "t", "--mode", "truncate"},
			"no such table":         {"--from-table", "nope", "--table", "u"},
			"in more than one row;": {"--from-table", "t", "--order-key", "extra", "--table", "w"},
		} {
			o := command(t.Context(), url, append([]string{"copy"}, args...)...)
			assert.Equal(t, 3, o.Code, want)
			assert.Contains(t, o.Error, want)
		}
		succeed(t, url, "copy", "--from-table", "t", "--table", "u", "--ignore-extra")
		assert.Equal(t, []string{"a2", "b4"}, testbed.Query[string](t, db, `SELECT v || twice FROM u ORDER BY id`))
		succeed(t, url, "copy", "--query", "SELECT * FROM t WHERE id > 1", "--order-key", "id", "--table", "t", "--mode", "truncate", "--atomic")
		assert.Equal(t, []string{"b"}, testbed.Query[string](t, db, `SELECT v FROM t`))

		empty := filepath.Join(t.TempDir(), "empty.csv")
		succeed(t, url, "export", "--query", "SELECT id, v FROM t WHERE id < 0", "--order-key", "id", "--out", empty)
		assert.Equal(t, "id,v\n", contentOf(t, empty))
	})
}

func TestAnExportNeverReplacesItsDatabase(t *testing.T) {
	folder := t.TempDir()
	from, repository := filepath.Join(folder, "from.db"), filepath.Join(folder, "jobs.db")
	db := open(t, from, "CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (7)")
	for _, out := range []string{from, repository} {
		o := command(t.Context(), repository, "export", "--from", from, "--from-table", "t", "--format", "csv", "--out", out)
		require.Equal(t, 3, o.Code)
		require.Contains(t, o.Error, "would replace the database")
	}
	require.Equal(t, []int{7}, testbed.Query[int](t, db, "SELECT id FROM t"))
}
