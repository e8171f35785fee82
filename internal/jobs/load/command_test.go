package load_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// command runs tranche load, and requires its exit code.
func command(t *testing.T, code int, url string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log lockedBuffer
	app := cli.App{Name: "tranche", Jobs: jobs.Jobs(), Stdout: &out, Stderr: &log}
	require.Equal(t, code, app.Run(t.Context(), append([]string{"load", "--db", url}, args...)), log.String())
	return out.String(), log.String()
}

func save(t *testing.T, path, text string) string {
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func texts(t *testing.T, url, query string) []string {
	return testbed.Query[string](t, testbed.Open(t, url), query)
}

func TestBothDatabasesGetTheSameValues(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "Spend 2024.CSV"), "Spend in \xa3;;;;;\r\n;;;;;\r\nOrder;Code;Amount;Day;At;Note\r\n"+
		"1;007;12.345.678.901.234.567,80;31.01.2024;2024-01-31T10:00:00;\"caf\xe9\r\n\\.\"\r\n2;8;-0,50;01.02.2024;2024-02-01;\"\"\r\n3;9;1;;;\r\n")
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		stdout, stderr := command(t, 0, url, path, "--where", "order < 3", "--set", "twice=order * 2")
		require.Contains(t, stdout, "3 read, 2 written, 1 filtered")
		require.Contains(t, stderr, "delimiter semicolon, 6 fields, windows-1252, header on line 3")
		require.Equal(t, []string{"007|12345678901234567.80|2024-01-31|2024-01-31 10:00:00|café\r\n\\.|2", "8|-0.50|2024-02-01|2024-02-01 00:00:00||4"},
			texts(t, url, `SELECT code || '|' || amount || '|' || day || '|' || at || '|' || note || '|' || twice FROM spend_2024 ORDER BY "order"`))
	})
}

func TestDeletingTheOnlyEvidenceIsAccepted(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		testbed.Exec(t, testbed.Open(t, url), "CREATE TABLE t (n integer, day date)")
		path, start := filepath.Join(t.TempDir(), "t.csv"), "N,Day\n1,01/02/2024\n2,01/02/2024\n"
		_, stderr := command(t, 1, url, save(t, path, start+"x,13/02/2024\n4,01/02/2024\n"), "--chunk-size", "1", "--window", "1")
		require.Contains(t, stderr, `t.csv line 4, column "N": "x" is not an integer`)

		command(t, 0, url, save(t, path, start+"4,01/02/2024\n"))
		require.Equal(t, []string{"1 2024-02-01", "2 2024-02-01", "4 2024-02-01"}, texts(t, url, "SELECT n || ' ' || day FROM t ORDER BY n"))
		command(t, 6, url, path)
	})
}

func TestUntypedSQLiteColumnKeepsEmptyText(t *testing.T) {
	url := testbed.SQLite(t)
	testbed.Exec(t, testbed.Open(t, url), "CREATE TABLE t (a, b)")
	command(t, 0, url, save(t, filepath.Join(t.TempDir(), "t.csv"), "a,b\nx,\"\"\n"))
	require.Equal(t, []string{"''"}, texts(t, url, "SELECT quote(b) FROM t"))
}

func TestRecordLargerThanAMessage(t *testing.T) {
	const size = 3 << 20
	path := save(t, filepath.Join(t.TempDir(), "t.csv"), "n,s\n1,x\n2,\""+strings.Repeat("line\r\n", size/6)+"\"\n3,y\n")
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		command(t, 0, url, path)
		require.Equal(t, []string{"1", fmt.Sprint(size), "1"}, texts(t, url, "SELECT length(s) FROM t ORDER BY n"))
	})
}

func TestMistakesAndDryRunsWriteNothing(t *testing.T) {
	url, folder := testbed.SQLite(t), t.TempDir()
	good, ambiguous := save(t, filepath.Join(folder, "a.csv"), "n,s\n1,\x1b[2J\n2\n"), save(t, filepath.Join(folder, "b.csv"), "day\n01/02/2024\n")
	for _, c := range []struct {
		code    int
		message string
		args    []string
	}{
		{3, "cannot read", []string{filepath.Join(folder, "missing.csv")}},
		{3, "cannot read", []string{filepath.Join(folder, "missing.csv"), "--table", "t"}},
		{3, "--date-format", []string{ambiguous}},
		{2, "--table", []string{good, ambiguous}},
		{2, `"nn"`, []string{good, "--where", "nn > 1"}},
		{2, "decimal mark", []string{good, "--decimal", ";"}},
		{2, "needs --widths", []string{good, "--format", "fixed"}},
	} {
		_, stderr := command(t, c.code, url, c.args...)
		require.Contains(t, stderr, c.message)
	}

	stdout, _ := command(t, 0, url, good, "--dry-run")
	for _, want := range []string{"delimiter comma", "CREATE TABLE \"a\" (\n  \"n\" BIGINT,", `1  \x1b[2J`, "line 3: the record has 1 of 2 fields"} {
		require.Contains(t, stdout, want)
	}
	stdout, _ = command(t, 0, url, good, "--dry-run", "--json", "--pad-rows")
	var preview load.Preview
	require.NoError(t, json.Unmarshal([]byte(stdout), &preview))
	require.Equal(t, [][]*string{{new("1"), new("\x1b[2J")}, {new("2"), nil}}, preview.Rows)
	for rows, args := range [][]string{{"fake:0"}, {"fake:1"}, {"fake:200", "--where", "id > 198"}} {
		stdout, _ = command(t, 0, url, append(args, "--dry-run", "--json")...)
		require.NoError(t, json.Unmarshal([]byte(stdout), &preview))
		require.Len(t, preview.Rows, rows)
		require.Contains(t, preview.DDL, `"age" BIGINT`)
	}
	require.NoFileExists(t, url)
}

func TestStandardInputIsNewEachTime(t *testing.T) {
	stdin, url := os.Stdin, testbed.SQLite(t)
	defer func() { os.Stdin = stdin }()
	for _, text := range []string{"n,\n01,\n", "{\"N\": 2}"} {
		file, err := os.Open(save(t, filepath.Join(t.TempDir(), "in"), text))
		require.NoError(t, err)
		os.Stdin = file
		command(t, 0, url, "-", "--table", "t")
		require.NoError(t, file.Close())
	}
	require.Equal(t, []string{"01 text", "2 text"}, texts(t, url, "SELECT n || ' ' || typeof(n) FROM t ORDER BY n"))
}

func TestWideningAColumnLetsTheLoadGoOn(t *testing.T) {
	for _, mode := range [][]string{{"--mode", "append"}, {"--mode", "upsert"}, {"--atomic"}} {
		url := testbed.Postgres(t)
		db := testbed.Open(t, url)
		testbed.Exec(t, db, "CREATE TABLE t (id integer PRIMARY KEY, n integer)")
		args := append([]string{save(t, filepath.Join(t.TempDir(), "t.csv"), "id,n\n1,1\n2,5.5\n"), "--chunk-size", "1", "--window", "1"}, mode...)
		command(t, 1, url, args...)
		testbed.Exec(t, db, "ALTER TABLE t ALTER n TYPE numeric")
		command(t, 0, url, args...)
		require.Equal(t, []string{"1", "5.5"}, texts(t, url, "SELECT n FROM t ORDER BY id"))
	}
}

func TestSQLiteTurnsNoTextIntoAnotherNumber(t *testing.T) {
	url := testbed.SQLite(t)
	testbed.Exec(t, testbed.Open(t, url), `CREATE TABLE t (price money, code string)`)
	path := save(t, filepath.Join(t.TempDir(), "t.csv"), "price;code\n1.500;12\n0,25;x7\n1;007\n2;123456789012345678901\n")
	stdout, stderr := command(t, 0, url, path, "--skip-limit", "2")
	require.Contains(t, stdout+stderr, "2 rejected")
	require.Equal(t, []string{"0.25 x7", "1500 12"}, texts(t, url, `SELECT price || ' ' || code FROM t ORDER BY price`))
}

func TestARefusalStartsWithWhatWasDoubtful(t *testing.T) {
	url := testbed.SQLite(t)
	testbed.Exec(t, testbed.Open(t, url), `CREATE TABLE t (id integer)`)
	path := save(t, filepath.Join(t.TempDir(), "t.json"), `{"page":1,"rows":[{"id":7},{"id":8}]}`)
	for _, args := range [][]string{{path}, {path, "--dry-run"}} {
		_, stderr := command(t, 3, url, args...)
		require.Regexp(t, "--root rows.*no column for", stderr)
	}
	command(t, 0, url, path, "--root", "rows")
	require.Equal(t, []string{"7", "8"}, texts(t, url, `SELECT id FROM t ORDER BY id`))
}
