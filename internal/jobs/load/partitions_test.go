package load_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

const onWorkers = "records left to the workers to read"

// wideRows returns the records from first up to last, of two lines each and 1,000 to a split.
func wideRows(first, last int) string {
	var text strings.Builder
	for i := first; i < last; i++ {
		fmt.Fprintf(&text, "%d,%d,\"%s\n1,2\"\n", i, i%100, strings.Repeat("x", 1030))
	}
	return text.String()
}

func TestAFixedFileResumesWhoeverReadsIt(t *testing.T) {
	for _, flags := range [][2]string{{"true", "true"}, {"true", "false"}, {"false", "true"}} {
		url, path := testbed.Postgres(t), filepath.Join(t.TempDir(), "t.csv")
		testbed.Exec(t, testbed.Open(t, url), "CREATE TABLE t (n integer, k integer, note text)")
		start, end := "n,k,note\n"+wideRows(0, 1500), wideRows(1502, 9000)
		_, stderr := command(t, 1, url, save(t, path, start+"x,0,\n"+end), "--workers-read="+flags[0], "--window", "2")
		require.Contains(t, stderr, `t.csv line 3002, column "n": "x" is not an integer`)

		command(t, 0, url, save(t, path, start+wideRows(1500, 1502)+end), "--workers-read="+flags[1])
		require.Equal(t, []string{"9000 9000"}, texts(t, url, "SELECT count(*) || ' ' || count(DISTINCT n) FROM t"))
	}
}

func TestWorkersThatReadKeepAnUpsertsOrderAndTheLines(t *testing.T) {
	path := save(t, filepath.Join(t.TempDir(), "t.csv"), "n,k,note\n"+wideRows(0, 2500)+"x,0,\n"+wideRows(2500, 4000))
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		testbed.Exec(t, testbed.Open(t, url), "CREATE TABLE t (n integer, k integer PRIMARY KEY, note text, line integer)")
		_, stderr := command(t, 0, url, path, "--workers-read", "--mode", "upsert", "--skip-limit", "1", "--set", "line=_line")
		require.Contains(t, stderr, onWorkers)
		require.Equal(t, []string{"100"}, texts(t, url, "SELECT count(*) FROM t WHERE n = 3900 + k AND line = 2 * n + 3"))
		require.Equal(t, []string{"5002"}, texts(t, url, "SELECT line FROM tranche_reject"))
	})
}

func TestWorkersReadOnlyTheNewEndOfAFile(t *testing.T) {
	url, path := testbed.Postgres(t), filepath.Join(t.TempDir(), "t.csv")
	testbed.Exec(t, testbed.Open(t, url), "CREATE TABLE t (n integer, k integer, note text)")
	for _, rows := range []int{2500, 6000} {
		command(t, 0, url, save(t, path, "n,k,note\n"+wideRows(0, rows)), "--table", "t", "--new-files", "--workers-read")
		require.Equal(t, []string{fmt.Sprint(rows, rows)}, texts(t, url, "SELECT count(*) || ' ' || count(DISTINCT n) FROM t"))
	}
}
