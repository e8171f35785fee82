package transfer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// inRanges has the workers read all but the first 32 rows, in ranges of 32.
const inRanges = " --workers-read --chunk-size 2"

func postgresSite(t *testing.T, statements string) site {
	t.Parallel()
	url := testbed.Postgres(t)
	return site{t, url, t.TempDir(), open(t, url, statements)}
}

// sentRanges reports whether the latest execution has left positions vacant.
func (s site) sentRanges() bool {
	return testbed.Get[int64](s, s.db, `SELECT watermark FROM tranche_step ORDER BY epoch DESC LIMIT 1`) > 1<<30
}

// requireSameExport compares what the workers read, by COPY where they can, with what the manager does.
func (s site) requireSameExport(args ...string) {
	s.Helper()
	byManager, byWorkers := filepath.Join(s.TempDir(), "a.csv"), filepath.Join(s.TempDir(), "b.csv")
	s.run(0, append(words("export --snapshot --out", byManager), args...)...)
	require.False(s, s.sentRanges())
	require.NotContains(s, s.run(0, append(words("export --log-level debug"+inRanges, "--out", byWorkers), args...)...), "without COPY")
	require.True(s, s.sentRanges())
	require.Equal(s, contentOf(s.T, byManager), contentOf(s.T, byWorkers))
}

func TestRangesAdjoinWhateverTheKey(t *testing.T) {
	s := postgresSite(t, `CREATE COLLATION natural_order (provider = icu, locale = 'en-u-kn');
		CREATE TABLE t AS SELECT i % 3 AS tenant, i, md5(i::text)::uuid AS id, decode(md5(i::text) || '005c', 'hex') AS blob,
			(chr(65 + i % 2 * 32) || i || E'''\\N\b\f\013\t\n$1') COLLATE natural_order AS word, (i || ' ')::char(5) AS padded,
			'2020-03-28'::timestamptz + i * interval '1 hour 0.5 seconds' AS at
		FROM generate_series(1, 160) i;
		ALTER TABLE t ADD PRIMARY KEY (tenant, word);
		CREATE INDEX ON t (id); CREATE INDEX ON t (blob); CREATE INDEX ON t (word); CREATE INDEX ON t (padded); CREATE INDEX ON t (at, i)`)
	for _, key := range []string{"tenant,word", "id", "blob", "word", "padded", "at,i"} {
		s.requireSameExport("--from", s.url+"?timezone=Europe/Amsterdam&standard_conforming_strings=off", "--from-table", "t", "--order-key", key)
	}
	s.requireSameExport("--query", "SELECT a.id, b.word FROM t a JOIN t b USING (blob) WHERE a.i % 5 > 0 -- most", "--order-key", "id")
}

func TestRangesAreForLargeTablesWithAnIndex(t *testing.T) {
	eachSite(t, func(s site) {
		copied := func(flags string, more ...string) string {
			output := s.run(0, words("copy --table dst --mode truncate "+flags, more...)...)
			s.requireCopied()
			return output
		}
		s.add(1, 600, 1)
		copied("--from-table src")
		assert.False(s, s.sentRanges())
		copied("--from-table src --snapshot --chunk-size 2")
		assert.False(s, s.sentRanges())
		copied("--from-table src --chunk-size 2")
		assert.Equal(s, testbed.IsPostgres(s.db), s.sentRanges())

		copied("--workers-read --order-key id --query", "SELECT * FROM src WHERE v <> ''")
		assert.True(s, s.sentRanges())
		assert.Contains(s, copied("--workers-read --order-key id --query", "SELECT id + 0 AS id, v, at FROM src"), "no index is known")
		assert.False(s, s.sentRanges())
	})
}

func TestARangeRefusesAKeyThatRepeatsOrIsNull(t *testing.T) {
	s := postgresSite(t, `CREATE TABLE t (k numeric); CREATE INDEX ON t (k);
		CREATE TABLE parent (k int PRIMARY KEY); CREATE TABLE child (PRIMARY KEY (k)) INHERITS (parent);
		INSERT INTO parent SELECT generate_series(1, 100); INSERT INTO child VALUES (66)`)
	export := func(table string) []string {
		return words("export --order-key k"+inRanges, "--from-table", table, "--out", filepath.Join(s.TempDir(), "a.csv"))
	}
	// The first page ends at 34, and the first range at 66.
	for _, extra := range []string{"34.0", "50", "66", "66.0"} {
		s.exec(fmt.Sprintf(`TRUNCATE t; INSERT INTO t SELECT generate_series(1, 100); INSERT INTO t VALUES (%s)`, extra))
		assert.Contains(t, s.run(1, export("t")...), "in more than one row", extra)
	}
	assert.Contains(t, s.run(1, export("parent")...), "in more than one row")
	s.exec(`UPDATE t SET k = NULL WHERE k = 66`)
	assert.Contains(t, s.run(3, export("t")...), "is NULL in some rows")
}

func TestARestartTakesEachRowOnceHoweverItWasRead(t *testing.T) {
	eachSite(t, func(s site) {
		s.exec(`DROP TABLE dst; CREATE TABLE dst (id int, v text CHECK (v <> 'bad'), at timestamp)`)
		s.add(1, 800, 1)
		s.exec(`DELETE FROM src WHERE id % 2 = 1; UPDATE src SET v = 'bad' WHERE id IN (100, 300, 500, 700)`)
		args := "copy --from-table src --table dst"
		// The rate keeps the manager from sending ranges.
		for i, flags := range []string{" --chunk-size 2 --rate 100000", inRanges, " --chunk-size 2 --rate 100000", inRanges} {
			bad := 100 + 200*i
			assert.Contains(s, s.run(1, words(args+flags+" --window 3")...), fmt.Sprintf("record %d:", bad/2))
			s.exec(fmt.Sprintf(`UPDATE src SET v = 'mended' WHERE id = %d`, bad))
		}
		s.exec(`INSERT INTO src (id, v) VALUES (701, 'new'), (900, 'new'); DELETE FROM src WHERE id = 700`)
		s.run(0, words(args)...)
		s.requireCopied()
	})
}

func TestRangesKeepTheOrderAndNumbersOfRecords(t *testing.T) {
	eachSite(t, func(s site) {
		s.add(1, 200, 1)
		s.exec(`UPDATE src SET v = id % 7; CREATE TABLE last (v text PRIMARY KEY, id int CHECK (id NOT IN (20, 67, 150)))`)
		s.run(0, words("copy --from-table src --table last --ignore-extra --mode upsert --skip-limit 3"+inRanges)...)
		assert.True(s, s.sentRanges())
		assert.Equal(s, s.rows("src WHERE id > 193"), s.rows("last"))
		assert.Equal(s, []int{20, 67, 150}, testbed.Query[int](s, s.db, `SELECT line FROM tranche_reject ORDER BY 1`))

		s.exec(`INSERT INTO dst (id, v) VALUES (0, 'gone'), (100, 'old'), (201, 'gone')`)
		s.run(0, words("copy --from-table src --table dst --mode sync --max-delete 2"+inRanges)...)
		assert.True(s, s.sentRanges())
		s.requireCopied()
	})
}

func TestRowsMayBeFarWiderThanTheFirst(t *testing.T) {
	s := postgresSite(t, `CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT i, repeat('x', i / 40 * 300000) FROM generate_series(1, 60) i`)
	s.requireSameExport("--from-table", "t")
}

func TestARestartFillsTheGapsBetweenRanges(t *testing.T) {
	s := postgresSite(t, `CREATE TABLE src (id int PRIMARY KEY, v text, at timestamp); CREATE TABLE dst (LIKE src)`)
	s.add(1, 300, 1)
	// The rows of two ranges fail, once the last range has been committed.
	s.exec(`CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			WHILE NOT EXISTS (SELECT FROM dst WHERE id = 300) LOOP PERFORM pg_sleep(0.01); END LOOP; RAISE 'refused'; END $$`)
	for _, flags := range []string{inRanges, " --rate 100000"} {
		s.exec(`CREATE TRIGGER late BEFORE INSERT ON dst FOR EACH ROW WHEN (NEW.id IN (50, 150)) EXECUTE FUNCTION late()`)
		const args = "copy --from-table src --table dst --mode truncate --concurrency 4"
		s.run(1, words(args+inRanges)...)
		require.Contains(t, testbed.Get[string](t, s.db, `SELECT checkpoint FROM tranche_step ORDER BY epoch DESC LIMIT 1`), "carried")
		s.exec(`DROP TRIGGER late ON dst`)
		s.run(0, words(args+flags)...)
		s.requireCopied()
	}
}

func TestAJobFilesWorkersNeedNoSecretInItsProcess(t *testing.T) {
	s, from := postgresSite(t, `SELECT`), testbed.Postgres(t)
	open(t, from, `CREATE TABLE a (id int PRIMARY KEY, v text); INSERT INTO a SELECT generate_series(1, 100), 'x'; CREATE TABLE b (LIKE a INCLUDING ALL); INSERT INTO b TABLE a`)
	path := filepath.Join(s.folder, "job.yaml")
	require.NoError(t, os.WriteFile(path, []byte("params: {crm: {secret: true}}\nsteps:\n  - {atomic: [{copy: a}, {copy: b}], from: '${crm}'}\n"), 0o600))
	s.run(0, words("run"+inRanges, path, "crm="+from)...)
	assert.True(t, s.sentRanges())
	assert.Len(t, s.rows("a"), 100)
	assert.Equal(t, s.rows("a"), s.rows("b"))
}
