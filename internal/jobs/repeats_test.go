package jobs_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAFileThatIsInIsNotAppendedAgain(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, empty, glob := r.file("a.csv", numbers(1, 10)), r.file("empty.csv", "n\n"), filepath.Join(r.folder, "*.csv")
		r.load(0, glob)
		b := r.file("b.csv", numbers(11, 20))
		for _, files := range [][]string{{glob}, {a, b}, {b, r.file("resent.csv.gz", numbers(1, 10))}} {
			refusal := r.load(3, files...)
			assert.Regexp(t, `is already in table t.*, from execution 1; name only the files that are new`, refusal)
			assert.Contains(t, refusal, a)
		}
		assert.Equal(t, 1, testbed.Get[int](t, r.db, `SELECT count(*) FROM batch_job_execution`), "a refusal leaves nothing to restart")

		r.load(0, b, empty)
		r.holds(1, 20)

		r.exits(0, "prune", "--older-than", "0s")
		c := r.file("c.csv", numbers(21, 30))
		r.load(3, a, c)
		assert.Contains(t, r.load(0, a, c, "--again"), "its rows will be there twice")
		assert.Contains(t, r.load(0, b, "--run-id", "tuesday"), "its rows will be there twice")
		assert.Equal(t, 50, r.rows())
	})
}

func TestWhatIsNoRepeat(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, twin, b, c := r.file("a.csv", numbers(1, 10)), r.file("twin.csv", numbers(1, 10)), r.file("b.csv", numbers(11, 20)), r.file("c.csv", numbers(21, 30))
		r.load(0, a, twin)
		assert.Equal(t, 20, r.rows(), "two equal files in one list")
		r.exits(0, "load", a, b, "--table", "other")

		for i, atomic := range []string{"--atomic=false", "--atomic"} {
			r.load(0, b, "--mode", "truncate", atomic, "--again")
			r.load(3, b, c)
			r.load(0, a, r.file(atomic+".csv", "n"+strings.Repeat("\n", 3+i)))
			r.holds(1, 20)
		}

		r.exec(`DELETE FROM t`)
		r.load(0, a, r.file("nothing.csv", "n\n\n"))
		r.load(0, b, c)
		r.holds(1, 30)
	})
}

func TestAFileIsInFromItsFirstCommittedChunk(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		a, b, c := r.file("a.csv", numbers(1, 10)), r.file("b.csv", numbers(11, 20, 11)), r.file("c.csv", numbers(21, 30))
		r.load(1, a, b, c, "--window", "1")
		refusal := r.load(3, a, c)
		assert.Contains(t, refusal, "at least in part, from the unfinished execution 1")

		r.exits(0, "abandon", "1")
		r.load(3, c, a)
		r.load(0, b, c, "--skip-limit", "1")
		assert.Equal(t, 29, r.rows())
	})
}

func TestAStagedFileIsInOnlyOnceItIsPublished(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.load(0, r.file("first.csv", numbers(1, 10)))
		a, b := r.file("a.csv", numbers(11, 20)), r.file("b.csv", numbers(21, 30, 25))
		r.load(1, a, b, "--atomic", "--window", "1")
		assert.NotContains(t, r.load(0, a), "half loaded")

		r.file("b.csv", numbers(21, 30))
		assert.Contains(t, r.exits(3, "restart"), "a.csv is already in table t, from execution 3")
		r.load(0, b, "--atomic")
		r.load(3, b, r.file("c.csv", numbers(31, 40)))
		r.holds(1, 30)
	})
}

func TestAFixedCopyOfAHalfLoadedFileIsRefused(t *testing.T) {
	for name, bad := range map[string]int{"late": 190, "in the first chunk": 2} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) {
				r.load(1, r.file("bad.csv", numbers(1, 200, bad)), "--chunk-size", "20")
				before := r.rows()
				fixed := r.file("fixed.csv", strings.ReplaceAll(numbers(1, 200), "\n", "\r\n"))
				refusal := r.load(3, fixed)
				assert.Equal(t, before, r.rows())

				r.load(0, r.file("unrelated.csv", numbers(201, 300)))
				r.follow(refusal, "restart")
				r.load(6, fixed)
				r.holds(1, 300)
			})
		})
	}
}

func TestAFileThatIsBeingLoadedIsRefused(t *testing.T) {
	r := onPostgres(t)
	gate, a, b := r.gateAt(1), r.file("a.csv", numbers(1, 10)), r.file("b.csv", numbers(11, 20))
	first := r.start("load", a, "--table", "t")
	gate.awaitArrival()
	assert.Contains(t, r.load(3, a, b), "a.csv is being loaded into table t, by execution 1")
	r.load(0, b)
	gate.open()
	first.exits(0)
	r.holds(1, 20)
}

func TestAFileIsKnownThroughoutAPartitionedTable(t *testing.T) {
	r := onPostgres(t)
	r.exec(`DROP TABLE t; CREATE TABLE t (n integer) PARTITION BY RANGE (n); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100)`)
	a, b := r.file("a.csv", numbers(1, 10)), r.file("b.csv", numbers(11, 20))
	r.exits(0, "load", a, "--table", "low")
	r.load(3, a)
	r.load(0, b, "--mode", "truncate")
	r.exits(3, "load", b, "--table", "low")
	r.load(0, a)
	r.holds(1, 20)
}

func TestAFileThatHasGrownIsRefusedInItsPlaceOnly(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.load(0, r.file("a.csv", numbers(1, 10)))
		refusal := r.load(3, r.file("a.csv", numbers(1, 50)), r.file("b.csv", numbers(51, 60)))
		assert.Contains(t, refusal, "a.csv has changed since execution 1 loaded it into table t")
		r.holds(1, 10)

		r.load(0, r.file("a.csv", numbers(11, 20)), r.file("next-snapshot.csv", numbers(1, 11)))
		assert.Equal(t, 31, r.rows())
	})
}

func TestACopyThatASpreadsheetHasSavedIsRecognised(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.exec(`ALTER TABLE t ADD name text`)
		r.load(1, r.file("bad.csv", "n,name\n1,Ann\n2,Bob\nx,Cy\n"), "--chunk-size", "1")
		saved := r.file("saved.csv", "n;name\n1;\"Ann\"\n2;\"Bob\"\n3;\"Cy\"\n")
		assert.Contains(t, r.load(3, saved), "starts like")

		r.exits(0, "abandon", "1")
		assert.Contains(t, r.load(0, saved), "its rows will be there twice")
	})
}

func TestFilteredRecordsAreNotTakenForDeletedRows(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		load := []string{r.file("a.csv", numbers(1, 30, 15)), "--where", "n > 10", "--chunk-size", "10", "--window", "1"}
		r.load(1, load...)
		r.load(0, r.file("b.csv", numbers(31, 40)))
		assert.Zero(t, testbed.Get[int](t, r.db, `SELECT count(*) FROM tranche_file WHERE state = 'gone'`))
		r.file("a.csv", numbers(1, 30))
		r.load(0, load...)
		r.holds(11, 40)
	})
}
