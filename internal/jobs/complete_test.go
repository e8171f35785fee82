package jobs_test

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestACompletedLoadWhoseTableIsGoneIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		load := []string{r.file("a.csv", numbers(1, 10)), "--if-complete", "ok"}
		r.load(0, load...)
		r.exec(`DELETE FROM t WHERE n > 5`)
		r.load(0, load...)
		r.holds(1, 5)

		r.exec(`DROP TABLE t`)
		assert.Contains(t, r.load(3, load...), "table t has been dropped; add --again")
		r.exits(0, "prune", "--older-than", "0s")
		r.load(3, load...)
		r.load(0, append(load, "--again")...)
		r.holds(1, 10)
	})
}

func TestACompletedLoadWhoseTableWasMadeAgainIsRefused(t *testing.T) {
	r := onPostgres(t)
	for _, atomic := range []string{"--atomic=false", "--atomic"} {
		load := []string{r.file("a.csv", numbers(1, 10)), atomic, "--run-id", atomic}
		r.load(0, load...)
		r.load(6, load...)
		r.exec(`DROP TABLE t; CREATE TABLE t (n integer)`)
		assert.Contains(t, r.load(3, load...), "dropped and created again")
	}
}

func TestACompletedLoadWhoseTargetWasRestored(t *testing.T) {
	t.Parallel()
	target := testbed.SQLite(t)
	r := newRig(t, target)
	r.flags = []string{"--db", testbed.SQLite(t), "--target", target}
	backUp := func() (restore func()) {
		backup := testbed.SQLite(t)
		_, err := r.db.Pool().ExecContext(t.Context(), `VACUUM INTO $1`, backup)
		require.NoError(t, err)
		return func() {
			require.NoError(t, r.db.Close())
			require.NoError(t, os.Rename(backup, target))
			r.db = testbed.Open(t, target)
		}
	}
	load := []string{r.file("a.csv", numbers(1, 30, 25)), "--chunk-size", "10", "--if-complete", "ok"}
	toStart := backUp()
	r.load(1, load...)
	toHalfway := backUp()
	r.file("a.csv", numbers(1, 30))
	r.load(0, load...)

	toHalfway()
	refusal := r.load(3, load...)
	assert.Contains(t, refusal, "restored to when it was half done")
	r.holds(1, 20)
	r.follow(refusal, "restart")
	assert.Contains(t, r.load(0, append(load, "--json")...), `"read":30,"written":30`)
	r.holds(1, 30)

	toStart()
	assert.Contains(t, r.load(3, load...), "knows nothing of it")
	r.exits(3, "restart", "3")
	r.load(0, append(load, "--again")...)
	r.holds(1, 30)
}

func TestACompletedLoadWithOtherFlagsIsRefused(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		load := []string{r.file("a.csv", numbers(1, 10)), "--mode", "truncate", "--if-complete", "ok"}
		r.load(0, append(load, "--where", "n < 4")...)
		assert.Regexp(t, `where was "n < 4".* not set; add --again`, r.load(3, load...))
		r.holds(1, 3)
		r.load(0, append(load, "--again")...)
		r.load(0, append(load, "--atomic")...)
		r.holds(1, 10)

		r.load(0, r.file("b.csv", numbers(11, 20)), "--mode", "truncate")
		assert.Contains(t, r.load(0, load...), "the rows of execution 2 are no longer in table t, which execution 3 has truncated")
	})
}

type brokenOutput struct{}

func (brokenOutput) Write([]byte) (int, error) { return 0, errors.New("the terminal has gone") }

// cutOffs are the two places where a command can die with all its rows in.
var cutOffs = map[string]func(r *rig, args ...string){
	"before it has reported": func(r *rig, args ...string) { r.startWith(brokenOutput{}, args...).exits(1) },
	"before it has recorded its end": func(r *rig, args ...string) {
		r.exits(0, args...)
		r.exec(`
			UPDATE batch_job_execution SET status = 'STARTED' WHERE job_execution_id = (SELECT max(job_execution_id) FROM tranche_execution);
			UPDATE tranche_execution SET unfinished = true WHERE job_execution_id = (SELECT max(job_execution_id) FROM tranche_execution)`)
	},
}

func eachCutOff(t *testing.T, test func(t *testing.T, r *rig, cutOff func(args ...string))) {
	t.Parallel()
	for name, cutOff := range cutOffs {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) { test(t, r, func(args ...string) { cutOff(r, args...) }) })
		})
	}
}

func TestACopyThatWasCutOffAtItsEndAsksOnce(t *testing.T) {
	eachCutOff(t, func(t *testing.T, r *rig, cutOff func(...string)) {
		r.exec(`CREATE TABLE source (n integer PRIMARY KEY); INSERT INTO source VALUES (1), (2)`)
		args := []string{"copy", "--from-table", "source", "--table", "t"}
		cutOff(args...)
		assert.Contains(t, r.exits(3, args...), "--again")
		r.holds(1, 2)

		r.exec(`UPDATE source SET n = n + 2`)
		r.exits(0, args...)
		r.exec(`UPDATE source SET n = n + 2`)
		cutOff(args...)
		r.holds(1, 6)
	})
}

func TestTheRetryOfACopyWithAgainIsNotASecondCopy(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`CREATE TABLE source (n integer PRIMARY KEY); INSERT INTO source VALUES (1), (2)`)
		args := []string{"copy", "--from-table", "source", "--table", "t", "--again"}
		cutOffs["before it has recorded its end"](r, args...)
		r.exits(3, args...)
		r.holds(1, 2)
	})
}

func TestTheNextRunThatReplacesRowsIsNotSwallowed(t *testing.T) {
	eachCutOff(t, func(t *testing.T, r *rig, cutOff func(...string)) {
		r.exec(`CREATE TABLE source (n integer PRIMARY KEY); INSERT INTO source VALUES (1), (2)`)
		args := []string{"copy", "--from-table", "source", "--table", "t", "--mode", "truncate"}
		cutOff(args...)
		r.exec(`UPDATE source SET n = n + 2`)
		r.exits(0, args...)
		r.holds(3, 4)

		args = []string{"load", r.file("t.csv", numbers(1, 10)), "--mode", "truncate"}
		cutOff(args...)
		r.file("t.csv", numbers(11, 20))
		r.exits(0, args...)
		r.holds(11, 20)
		r.exits(6, args...)
	})
}

func TestAPipeIsTheRunThatWasCutOffOnlyIfItIsTheSame(t *testing.T) {
	eachCutOff(t, func(t *testing.T, r *rig, cutOff func(...string)) {
		piping := func(content string) []string {
			pipe, feed := r.pipe()
			feed <- content
			close(feed)
			return []string{"load", pipe, "--table", "t"}
		}
		cutOff(piping(numbers(1, 10))...)
		assert.Contains(t, r.exits(0, piping(numbers(1, 10))...), "10 read, 10 written")
		r.holds(1, 10)

		cutOff(piping(numbers(11, 20))...)
		r.exits(0, piping(numbers(21, 30))...)
		r.holds(1, 30)

		r.exits(0, piping(numbers(21, 30))...) // that one was reported
		assert.Equal(t, 40, r.rows())
	})
}

func TestADatabaseThatIsDownIsAFailureAndNoRefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.SQLite(t))
	proxy := testbed.NewProxy(t, testbed.Postgres(t))
	proxy.Break(testbed.Cut)
	r.exits(1, "copy", "--from", proxy.URL(), "--from-table", "source", "--table", "t")
	r.exits(1, "export", "--from", proxy.URL(), "--from-table", "source", "--out", r.file("out.csv", ""))
}

func TestOnlyTheInputThatAnInstanceEndedWithIsComplete(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.load(1, r.file("daily.csv", numbers(1, 3, 3)))
		r.load(0, r.file("daily.csv", numbers(3, 10)))
		r.load(0, r.file("monday.csv", numbers(1, 3, 3)), "--skip-limit", "1", "--if-complete", "ok")
		r.holds(1, 10)

		r.load(1, r.file("b.csv", numbers(11, 20, 20)), "--chunk-size", "5")
		r.load(0, r.file("b.csv", numbers(11, 20)))
		assert.Contains(t, r.load(3, r.file("old.csv", numbers(11, 20, 20)), "--if-complete", "ok"), "went on with an edited version")
		r.holds(1, 20)
	})
}
