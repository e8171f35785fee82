package jobs_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// many is enough records that the reader cannot be at their end while the first
// chunk waits.
const many = 150_000

func loadingUpToGate(r *rig, content string) (path string, load *process, open func()) {
	gate := r.gateAt(1)
	path = r.file("t.csv", content)
	load = r.start("load", path, "--window", "1")
	gate.awaitArrival()
	return path, load, gate.open
}

func TestAFileThatIsOverwrittenDuringItsLoad(t *testing.T) {
	t.Parallel()
	whole := numbers(1, many)
	for name, replacement := range map[string]string{"emptied": "", "by another of the same size": strings.ReplaceAll(whole, "1", "9")} {
		t.Run(name, func(t *testing.T) {
			r := onPostgres(t)
			path, load, open := loadingUpToGate(r, whole)
			before, err := os.Stat(path)
			require.NoError(t, err)
			r.file("t.csv", replacement)
			require.NoError(t, os.Chtimes(path, time.Time{}, before.ModTime()))
			open()
			assert.Contains(t, load.exits(1), "t.csv: it has changed since the job started")
			r.holds(1, r.rows())

			r.load(0, r.file("t.csv", whole))
			r.holds(1, many)
		})
	}
}

func TestAFileThatGrowsDuringItsLoad(t *testing.T) {
	t.Parallel()
	for name, records := range map[string]int{"before its end is read": many, "after that": 10} {
		t.Run(name, func(t *testing.T) {
			r := onPostgres(t)
			path, load, open := loadingUpToGate(r, numbers(1, records))
			file, err := os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0)
			require.NoError(t, err)
			_, err = file.WriteString(strings.TrimPrefix(numbers(records+1, records+5), "n\n"))
			require.NoError(t, err)
			require.NoError(t, file.Close())
			open()
			assert.Contains(t, load.exits(1), "it has changed since the job started")

			r.load(0, path)
			r.holds(1, records+5)
		})
	}
}

func TestAFileThatIsTouchedAndMovedAwayHasNotChanged(t *testing.T) {
	r := onPostgres(t)
	path, load, open := loadingUpToGate(r, numbers(1, many))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	require.NoError(t, os.Rename(path, path+".done"))
	open()
	load.exits(0)
	r.holds(1, many)
}

func TestACrashUnderAnUnloggedTable(t *testing.T) {
	t.Parallel()
	server := testbed.PrivatePostgres(t, "fsync=off")
	r := newRig(t, server.URL())
	crash := func() {
		require.NoError(t, server.Crash())
		require.NoError(t, server.Start(t.Context()))
		r.db = testbed.Open(t, server.URL())
	}
	r.exec(`ALTER TABLE t SET UNLOGGED`)
	gate := r.gateAt(25)
	args := []string{"load", r.file("t.csv", numbers(1, 40)), "--chunk-size", "10", "--window", "1"}
	load := r.start(args...)
	gate.awaitArrival()
	crash()
	assert.Contains(t, load.exits(1), "table t has lost its rows as it is UNLOGGED")

	r.exec(`INSERT INTO t VALUES (0)`)
	assert.Contains(t, r.exits(3, args...), "empty it, and run the same command")
	r.exec(`DELETE FROM t`)
	assert.Contains(t, r.exits(0, args...), "40 read, 40 written")
	r.holds(1, 40)

	r.exits(6, args...)
	crash()
	assert.Contains(t, r.exits(3, args...), "UNLOGGED; add --again")
}

func TestATableThatIsTruncatedUnderALoad(t *testing.T) {
	r := onPostgres(t)
	pipe, feed := r.pipe()
	load := r.start("load", pipe, "--table", "t")
	feed <- numbers(1, 10)
	enginetest.Await(t, "the first rows are in", func() bool { return r.rows() == 10 })
	r.exec(`TRUNCATE t`)
	feed <- "11\n"
	close(feed)
	assert.Contains(t, load.exits(1), "table t has been truncated: it has 1 of the 11 rows that were written")
}

func TestATableThatIsRewrittenHasLostNothing(t *testing.T) {
	r := onPostgres(t)
	r.load(1, r.file("t.csv", numbers(1, 30, 25)), "--chunk-size", "10")
	r.exec(`ALTER TABLE t ALTER n TYPE bigint`)
	r.load(0, r.file("t.csv", numbers(1, 30)))
	r.holds(1, 30)
}

func TestAHalfLoadThatWasDeletedIsNotResumedUnderOtherRows(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.load(1, r.file("a.csv", numbers(1, 30, 25)), "--chunk-size", "10")
		r.exec(`DELETE FROM t`)
		r.load(0, r.file("b.csv", numbers(31, 60)))
		a := r.file("a.csv", numbers(1, 30))
		refusal := r.load(3, a)
		assert.Contains(t, refusal, "table t has been emptied")
		r.follow(refusal, "abandon")
		r.load(0, a)
		r.holds(1, 60)
	})
}

func TestAnEmptiedTableWithTriggersIsNoticedUnlessItWasAlwaysEmpty(t *testing.T) {
	t.Parallel()
	for name, diverts := range map[string]bool{"keeps its rows": false, "sends them elsewhere": true} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) {
				r.exec(fmt.Sprintf(`CREATE TABLE other (n integer);`+testbed.Pick(r.db, `
					CREATE FUNCTION route() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO other VALUES (NEW.n); IF %t THEN RETURN NULL; END IF; RETURN NEW; END $$;
					CREATE TRIGGER route BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION route()`,
					`CREATE TRIGGER route BEFORE INSERT ON t BEGIN INSERT INTO other VALUES (NEW.n); SELECT RAISE(IGNORE) WHERE %t; END`), diverts))
				r.load(1, r.file("a.csv", numbers(1, 30, 25)), "--chunk-size", "10")
				r.exec(`DELETE FROM t`)
				if a := r.file("a.csv", numbers(1, 30)); diverts {
					r.load(0, a)
					assert.Equal(t, 30, testbed.Get[int](t, r.db, `SELECT count(*) FROM other`))
				} else {
					assert.Contains(t, r.load(3, a), "table t has been emptied")
				}
			})
		})
	}
}

func TestAHalfCopyThatWasDeletedIsNotResumedUnderOtherRows(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`CREATE TABLE source (n integer PRIMARY KEY); INSERT INTO source VALUES (1), (2), (3); CREATE UNIQUE INDEX once ON t (n); INSERT INTO t VALUES (3)`)
		args := []string{"copy", "--from-table", "source", "--table", "t", "--chunk-size", "1"}
		r.exits(1, args...)
		r.load(0, r.file("a.csv", numbers(11, 30)))
		assert.NotContains(t, r.exits(1, args...), "emptied", "its rows are still there")
		r.exec(`DELETE FROM t`)
		r.load(0, r.file("b.csv", numbers(31, 60)))
		assert.Contains(t, r.exits(3, args...), "table t has been emptied")
	})
}
