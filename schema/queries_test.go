package schema_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

// answers has, for each query of the manual, a pattern for its whole result on
// the history that makeHistory leaves. A * stands for the rest of a value.
var answers = map[string]string{
	"What is running, and what is it waiting for?": "8|slow|people|6|8|75*|chunk 7 (*) is waiting, and worker * has held it for *",
	"What needs a restart?":                        "4|report|sum|failed|*the books do not balance*\n6|load|*|refused|*\n7|report|sum|died|",
	"How did each job last end?":                   "load|6|FAILED|2*\nreport|7|STARTED|NULL\nslow|8|STARTED|NULL",
	"What did each instance do, over all its attempts?": "1|load|2|3|1|2\n2|load|1|1|0|0\n3|report|1|0|0|0\n" +
		"4|load|2|1|0|0\n5|report|1|0|0|0\n6|slow|1|6|0|0",
	"Has this file been loaded?":            "1|FAILED|*customers.csv\n2|COMPLETED|*customers.csv",
	"Which records were rejected, and why?": "2|3|*|2,young|*young*\n2|6|*|5,old|*old*",
	"Which jobs reject most?":               "load|load|*|2",
	"How are the checkpoints doing?":        "...3|load|final|COMPLETED|1|*|2*\n2|load|final|COMPLETED|6|*|2*...",
}

func matching(pattern string) string {
	return "^" + strings.NewReplacer(`\*`, `[^|\n]*`, `\.\.\.`, `(?s:.*)`).Replace(regexp.QuoteMeta(pattern)) + "$"
}

func manual(t *testing.T) string {
	page, err := os.ReadFile("../docs/sql.md")
	require.NoError(t, err)
	return string(page)
}

var failingJob = tranche.Job{
	Name:   "report",
	Params: []tranche.Param{{Name: "day"}},
	Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{
			tranche.TaskStep{Name: "open", Run: func(context.Context, *sqlx.Tx) error { return nil }},
			tranche.TaskStep{Name: "sum", Run: func(context.Context, *sqlx.Tx) error { return errors.New("the books do not balance") }},
		}, nil
	},
}

// stuckJob commits six of its eight records, and holds the others.
var stuckJob = tranche.Job{
	Name: "slow",
	Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[source.FakeRow, source.FakeRow]{
			Name: "people", Reader: source.Fake{Rows: 8}, Writer: sink.Table[source.FakeRow]{Name: "people"}, ChunkSize: 1,
			Process: func(ctx context.Context, row source.FakeRow) (source.FakeRow, error) {
				if row.ID > 6 {
					<-ctx.Done()
				}
				return row, ctx.Err()
			},
		}}, nil
	},
}

// makeHistory leaves an execution of every kind, the last still running.
func makeHistory(t *testing.T, url string, db *sqldb.DB) {
	run := command(t, url, failingJob)
	testbed.Exec(t, db, `CREATE TABLE customers (id integer, age integer)`)
	customers := writeFile(t, "customers.csv", "id,age\n1,30\n2,young\n3,40\n4,12\n5,old\n6,50\n")
	run(1, "load", customers, "--where", "age >= 18")
	run(0, "load", customers, "--where", "age >= 18", "--skip-limit", "2")
	run(0, "load", writeFile(t, "towns.csv", "id,name\n1,Aalborg\n"))
	run(1, "run", "report", "day=1")
	more := writeFile(t, "more.csv", "id,age\n7,20\n8,unknown\n")
	run(1, "load", more, "--table", "customers", "--chunk-size", "1", "--window", "1")
	run(3, "load", more, "--table", "customers", "--trim")
	run(1, "run", "report", "day=2")
	// This is what a killed manager leaves, once its lease has run out.
	testbed.Exec(t, db, `
		UPDATE batch_job_execution SET status = 'STARTED', end_time = NULL, exit_message = '' WHERE job_execution_id = 7;
		UPDATE batch_step_execution SET status = 'STARTED', end_time = NULL WHERE job_execution_id = 7 AND step_name = 'sum';
		UPDATE tranche_execution SET lease_until = 1 WHERE job_execution_id = 7`)

	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan int, 1)
	go func() {
		ended <- cli.App{Jobs: []tranche.Job{stuckJob}, Stdout: io.Discard, Stderr: io.Discard}.Run(ctx, []string{"run", "slow", "--window", "1", "--db", url})
	}()
	t.Cleanup(func() { cancel(); <-ended })
	require.Eventually(t, func() bool {
		return table(t, db, `SELECT count(*) FROM tranche_progress WHERE waiting IS NOT NULL AND written = 6`) == "1"
	}, time.Minute, 100*time.Millisecond)
}

func TestTheManualsQueries(t *testing.T) {
	t.Parallel()
	queries := map[string]string{}
	for _, match := range regexp.MustCompile("(?s)### ([^\n]+)\n\n```sql\n(.*?)```").FindAllStringSubmatch(manual(t), -1) {
		queries[match[1]] = match[2]
	}
	require.Len(t, queries, strings.Count(manual(t), "```sql"))
	require.ElementsMatch(t, slices.Collect(maps.Keys(answers)), slices.Collect(maps.Keys(queries)))

	testbed.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		db := testbed.Open(t, url)
		makeHistory(t, url, db)
		for title, query := range queries {
			assert.Regexp(t, matching(answers[title]), table(t, db, query), title)
		}
		assert.Equal(t, "1\n4\n5\n6\n7", table(t, db, `SELECT job_execution_id FROM tranche_failures ORDER BY 1`))
		assert.Equal(t, "7", table(t, db, `SELECT DISTINCT job_execution_id FROM tranche_progress WHERE manager_lost`))
	})
}

func TestTheManualNamesEveryTableAndViewColumn(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		command(t, url)(0, "migrate")
		db := testbed.Open(t, url)
		names := testbed.Query[string](t, db, testbed.Pick(db,
			`SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'`,
			`SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite%'`))
		require.NotEmpty(t, names)
		for _, name := range names {
			assert.True(t, strings.Contains(manual(t), "`"+name+"`"), "docs/sql.md does not name %s", name) //nolint:testifylint // Contains would print the page
		}
		for _, view := range []string{"tranche_progress", "tranche_failures", "tranche_rejects"} {
			columns := testbed.Query[string](t, db, testbed.Pick(db,
				`SELECT column_name FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position`,
				`SELECT name FROM pragma_table_info($1)`), view)
			row := regexp.MustCompile("(?m)^\\| `" + view + "`.*").FindString(manual(t))
			assert.Contains(t, row, "| `"+strings.Join(columns, "`, `")+"` |")
		}
	})
}

func TestViewsWithTheLedgerElsewhereAndAnyBytes(t *testing.T) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		repository := testbed.Postgres(t)
		target := testbed.Open(t, url)
		testbed.Exec(t, target, `CREATE TABLE ages (id integer, age integer)`)
		file := writeFile(t, "ages.csv", "id,age\n1,2\n2,\xff\x00\n")
		command(t, repository)(0, "load", file, "--encoding", "utf-8", "--skip-limit", "1", "--target", url, "--meta-schema", "jobs")

		view := testbed.Pick(target, "jobs.tranche_rejects", "tranche_rejects")
		assert.Equal(t, "1|load|"+file+"|3|2,\xff\x00", table(t, target, `SELECT job_execution_id, job_name, source, line, record FROM `+view))
		assert.Regexp(t, "^2,", table(t, target, `SELECT record_text FROM `+view))
		assert.Equal(t, "COMPLETED|2|100.0|1|1", table(t, testbed.Open(t, repository), `SELECT status, done, percent, written, rejected FROM jobs.tranche_progress`))
	})
}
