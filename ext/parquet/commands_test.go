package parquet_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

const everyType = "../../internal/format/parquet/testdata/pyarrow-snappy.parquet"

// A site is a database and a folder.
type site struct {
	*testing.T
	url, folder string
	db          *sqldb.DB
}

func newSite(t *testing.T, url string) site { return site{t, url, t.TempDir(), testbed.Open(t, url)} }

func (s site) path(name string) string { return filepath.Join(s.folder, name) }
func (s site) exec(statement string)   { testbed.Exec(s, s.db, statement) }

func (s site) texts(query string) []string { return testbed.Query[string](s, s.db, query) }

func (s site) run(code int, args ...string) string {
	s.Helper()
	var output, stderr bytes.Buffer
	got := cli.App{Jobs: jobs.Jobs(), Stdout: &output, Stderr: &stderr}.Run(s.Context(), slices.Concat(args, []string{"--db", s.url}))
	require.Equal(s, code, got, stderr.String())
	return stderr.String() + output.String()
}

func (s site) types(table string) []string {
	return s.texts("SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '" + table + "'::regclass AND attnum > 0 ORDER BY attnum")
}

func (s site) rows(table string) []string {
	return s.texts("SELECT t::text FROM " + table + " t ORDER BY 1")
}

func TestATableComesBackFromParquet(t *testing.T) {
	s := newSite(t, testbed.Postgres(t))
	s.run(0, "load", everyType, "--table", "first", "--decimal", ",", "--date-format", "%d/%m/%Y")
	assert.Equal(t, []string{`1.234 {1.234,NULL} 0001-01-01 \x`}, s.texts(`SELECT concat_ws(' ', small, numbers, day, bytes) FROM first WHERE uint8 = 0`))
	warnings := s.run(0, "export", "--from-table", "first", "--out", s.path("first.parquet"))
	assert.Contains(t, warnings, `column "huge" is written as text`)
	s.run(0, "load", s.path("first.parquet"), "--table", "second")
	assert.Equal(t, s.rows("first"), s.rows("second"))
	want := s.types("first")
	want[slices.Index(want, "numeric(76,0)")] = "text"
	assert.Equal(t, want, s.types("second"))
}

func TestWhatParquetCannotHoldIsWrittenAsText(t *testing.T) {
	s := newSite(t, testbed.Postgres(t))
	s.exec(`CREATE TABLE odd (amount numeric, nan numeric(5,2), until date, day_end time, grid int[], span interval, old timestamptz, flags bool[], round numeric(3,-2), docs jsonb[]);
		INSERT INTO odd VALUES (1.500, 'NaN', 'infinity', '24:00', '{{1},{2}}', '1 mon -1 day', '0044-03-15 10:00+00 BC', '{t,f}', 99900, '{"null",NULL}'),
			(-1000000.125, 1, '2026-01-31', '10:00', '[0:0]={1}', NULL, '20000-01-01 00:00+00', '{}', -100, '{1}')`)
	warnings := s.run(0, "export", "--from-table", "odd", "--out", s.path("odd.parquet"))
	assert.Contains(t, warnings, `column "until" is written as text, as Parquet's type for it cannot hold the value in row 1`)
	s.run(0, "load", s.path("odd.parquet"), "--table", "back")
	assert.Equal(t, []string{"numeric(38,3)", "text", "text", "text", "text", "text", "timestamp with time zone", "boolean[]", "numeric(38,0)", "text"}, s.types("back"))
	s.exec("CREATE TABLE twin (LIKE odd)")
	s.run(0, "load", s.path("odd.parquet"), "--table", "twin")
	assert.Equal(t, s.rows("odd"), s.rows("twin"))

	s.run(0, "export", "--query", "SELECT * FROM odd WHERE false", "--out", s.path("none.parquet"))
	s.run(0, "load", s.path("none.parquet"), "--table", "nothing")
	assert.Equal(t, "date", s.types("nothing")[2])
	assert.Contains(t, s.run(2, "export", "--from-table", "odd", "--out", s.path("odd.parquet.gz")), "leave out .gz")
}

func TestSQLiteGetsJSONAndGivesWhateverItHolds(t *testing.T) {
	s := newSite(t, testbed.SQLite(t))
	s.run(0, "load", everyType, "--table", "t")
	assert.Equal(t, []string{"[1.234,null]"}, s.texts("SELECT numbers FROM t WHERE uint8 = 0"))
	s.exec(`CREATE TABLE loose (n INTEGER, day DATE); INSERT INTO loose VALUES (1, '2026-01-31'), ('many', '2026-01-31 10:00:00')`)
	s.run(0, "export", "--from-table", "loose", "--out", s.path("loose.parquet"))
	s.run(0, "load", s.path("loose.parquet"), "--table", "back")
	assert.Equal(t, []string{"1 2026-01-31", "many 2026-01-31 10:00:00"}, s.texts("SELECT n || ' ' || day FROM back ORDER BY 1"))
}

func TestDeclaredTypesDecideHowValuesAreRead(t *testing.T) {
	s := newSite(t, testbed.Postgres(t))
	type impala struct {
		Code   string
		Name   []byte
		Amount float64
		Price  string
		At     int64 `parquet:",timestamp(nanosecond)"`
	}
	path := save(t, s.path("in.parquet"), []impala{{"007", []byte("Zoë"), 1.234, "1.234", 1}, {"8", []byte{}, 2, "2,5", 1000}})
	assert.Contains(t, s.run(0, "load", path, "--table", "fresh"), `column "At" is text, as it has times that are finer`)
	assert.Equal(t, []string{"text", "bytea", "double precision", "text", "text"}, s.types("fresh"))
	s.exec("CREATE TABLE old (code text, name text, amount numeric, price numeric, twice numeric)")
	s.run(0, "load", path, "--table", "old", "--drop", "at", "--set", "twice=amount*2")
	assert.Equal(t, []string{`(007,Zoë,1.234,1234,2.468)`, `(8,"",2,2.5,4)`}, s.rows("old"))
	assert.Contains(t, s.run(2, "load", path, "--table", "other", "--skip-footer", "1"), "has no use for --skip-footer")
}

func TestAFileThatIsOnlyBegunEmptiesNoTable(t *testing.T) {
	s := newSite(t, testbed.SQLite(t))
	s.run(0, "load", save(t, s.path("t.unnamed"), numbers(1, 0)), "--table", "t")
	require.NoError(t, os.WriteFile(s.path("t.parquet"), []byte("PAR1"), 0o600))
	assert.Contains(t, s.run(3, "load", s.path("t.parquet"), "--mode", "truncate", "--add-columns"), "still being written")
	assert.Equal(t, []string{"good"}, s.texts("SELECT note FROM t"))
}

func TestTheTypesOfSeveralFiles(t *testing.T) {
	s := newSite(t, testbed.Postgres(t))
	whole := save(t, s.path("a.parquet"), []struct{ N int32 }{{1}})
	float := save(t, s.path("b.parquet"), []struct{ N float64 }{{1.234}})
	text := save(t, s.path("c.parquet"), []struct{ N string }{{"1.234"}})
	require.NoError(t, os.WriteFile(s.path("d.csv"), []byte("N\n1.234\n"), 0o600))
	s.run(0, "load", whole, float, "--table", "t")
	assert.Equal(t, []string{"(1)", "(1.234)"}, s.rows("t"))
	assert.Contains(t, s.run(3, "load", float, text, "--table", "u"), `column "N" is text in `+text)
	assert.Contains(t, s.run(3, "load", float, text, "--table", "t"), `column "N" is text in `+text)
	s.run(0, "load", float, text, "--table", "words", "--all-text")
	s.run(0, "load", whole, text, "--table", "words", "--run-id", "more")
	assert.Equal(t, []string{"(1)", "(1.234)", "(1.234)", "(1.234)"}, s.rows("words"))
	s.run(0, "load", float, text, "--table", "lines", "--drop", "n", "--set", "line=_line")
	for _, name := range []string{"0.parquet", "z.parquet"} {
		save(t, s.path(name), []struct{ N *float64 }{{}})
	}
	s.run(0, "load", s.path("[0cz].parquet"), "--table", "sparse")
	assert.Equal(t, []string{"text"}, s.types("sparse"))
	assert.Contains(t, s.run(3, "load", float, s.path("d.csv"), "--table", "u"), "only one has types")
	assert.Contains(t, s.run(3, "load", s.path("d.csv"), float, "--table", "u"), "only one has types")
}

type numbered struct {
	N    int64
	Note string
}

func numbers(count, bad int) []numbered {
	rows := make([]numbered, count)
	for i := range rows {
		if rows[i] = (numbered{int64(i + 1), "good"}); i+1 == bad {
			rows[i].Note = "b\t\"a\"d"
		}
	}
	return rows
}

func TestAFileThatIsWrittenAgainResumesWhoeverReadsIt(t *testing.T) {
	const count, bad = 300_000, 140_000
	for _, onWorkers := range [][2]bool{{true, true}, {true, false}, {false, true}} {
		s := newSite(t, testbed.Postgres(t))
		s.exec("CREATE TABLE t (n bigint, note text CHECK (note = 'good'), line bigint)")
		load := func(code int, onWorkers bool) string {
			return s.run(code, "load", s.path("t.parquet"), "--set", "line=_line", "--window", "2", fmt.Sprint("--workers-read=", onWorkers))
		}
		save(t, s.path("t.parquet"), numbers(count, bad))
		assert.Contains(t, load(1, onWorkers[0]), fmt.Sprint("t.parquet line ", bad))
		save(t, s.path("t.parquet"), numbers(count, 0), library.MaxRowsPerRowGroup(70_000), library.Compression(&library.Zstd))
		if output := load(0, onWorkers[1]); !onWorkers[0] {
			assert.Contains(t, output, "records left to the workers to read")
		}
		assert.Equal(t, []string{fmt.Sprint(count, count)}, s.texts("SELECT count(*) || ' ' || count(DISTINCT n) FROM t WHERE n = line"))
	}
}

func TestARestartIsRefusedIfTextHasBecomeANumber(t *testing.T) {
	s := newSite(t, testbed.Postgres(t))
	s.exec("CREATE TABLE t (n numeric)")
	load := []string{"load", s.path("t.parquet"), "--decimal", ",", "--chunk-size", "1", "--window", "1"}
	save(t, s.path("t.parquet"), []struct{ N string }{{"1"}, {"x"}})
	s.run(1, load...)
	save(t, s.path("t.parquet"), []struct{ N float64 }{{1}, {1.234}})
	assert.Contains(t, s.run(3, load...), `column "N" was text, and it is now float`)
}

func TestRejectsCanBeLoadedAgain(t *testing.T) {
	s := newSite(t, testbed.Postgres(t))
	s.exec("CREATE TABLE t (n bigint, note text CONSTRAINT good CHECK (note = 'good'))")
	s.run(0, "load", save(t, s.path("t.parquet"), numbers(3, 2)), "--skip-limit", "1", "--workers-read")
	s.run(0, "rejects", "1", "--out", s.path("bad.tsv"))
	s.exec("ALTER TABLE t DROP CONSTRAINT good")
	s.run(0, "load", s.path("bad.tsv"), "--table", "t")
	assert.Equal(t, []string{"good", "b\t\"a\"d", "good"}, s.texts("SELECT note FROM t ORDER BY n"))
}

func TestAnIncrementThatIsInPlaceIsNotWrittenAgain(t *testing.T) {
	s := newSite(t, testbed.SQLite(t))
	export := func(code int, name string) []numbered {
		s.run(code, "export", "--from-table", "t", "--since-column", "N", "--out", s.path(name))
		rows, err := library.ReadFile[numbered](s.path(name))
		require.NoError(t, err)
		return rows
	}
	s.exec("CREATE TABLE t (N INTEGER PRIMARY KEY, Note TEXT); INSERT INTO t VALUES (1, 'good'), (2, 'good')")
	all := export(0, "1.parquet")
	for i, restarts := range []bool{true, false} {
		name := fmt.Sprintf("%d.parquet", i+2)
		s.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 'good')", i+3))
		s.exec("CREATE TRIGGER fail BEFORE UPDATE ON tranche_cursor WHEN NEW.pending = '' BEGIN SELECT raise(ABORT, 'no'); END")
		all = append(all, export(1, name)...)
		if s.exec("DROP TRIGGER fail"); restarts {
			assert.Equal(t, all[len(all)-1:], export(0, name))
		}
	}
	all = append(all, export(0, "4.parquet")...)
	assert.Equal(t, numbers(len(all), 0), all)
	assert.GreaterOrEqual(t, len(all), 3)
}
