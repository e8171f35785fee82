package integration

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func (r *rig) loadNewFiles(args ...string) *process {
	return r.tranche(append([]string{"load", "*.csv", "--table=records", "--new-files", "--archive=done", "--chunk-size=10"}, args...)...)
}

// holdsOnce requires the table to have the first n records, and the folder no file.
func (r *rig) holdsOnce(n int, archived ...string) {
	r.t.Helper()
	assert.Equal(r.t, []int{n, n, n}, []int{r.rows(), r.number(`SELECT count(DISTINCT id) FROM records`), r.number(`SELECT max(id) FROM records`)})
	for _, name := range archived {
		assert.FileExists(r.t, r.path("done/"+name))
		assert.NoFileExists(r.t, r.path(name))
	}
}

func TestNewFilesGoOnAfterAKillAndAStop(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := exact.Numbered(4000)
		r.write("a.csv", csv(records[:20]))
		r.write("b.csv", csv(records[:3000]))
		r.write("c.csv", csv(records[3000:]))
		killed := r.loadNewFiles("--rate=50")
		r.awaitRows(30)
		killed.Kill()

		interrupted := r.loadNewFiles("--rate=50")
		r.awaitStatus(3, "STARTED")
		interrupted.signal(syscall.SIGTERM).exits(stopped)
		assert.FileExists(t, r.path("b.csv"))

		assert.EqualValues(t, 3980, r.loadNewFiles("--chunk-size=1000").exits(completed).Written)
		r.holdsOnce(4000, "a.csv", "b.csv", "c.csv")
	})
}

func TestANewFileWhoseEndWasNotRecordedIsNotLoadedAgain(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		r.input(20)
		r.tranche("migrate").prints()
		r.exec(testbed.Pick(r.db, `
			CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no'; END $$;
			CREATE TRIGGER refuse BEFORE UPDATE ON batch_job_execution FOR EACH ROW WHEN (NEW.status = 'COMPLETED') EXECUTE FUNCTION refuse()`,
			`CREATE TRIGGER refuse BEFORE UPDATE ON batch_job_execution WHEN NEW.status = 'COMPLETED' BEGIN SELECT RAISE(ABORT, 'no'); END`))
		r.loadNewFiles().exits(failed)
		require.Equal(t, 20, r.rows())
		r.exec(testbed.Pick(r.db, `DROP FUNCTION refuse CASCADE`, `DROP TRIGGER refuse`))

		r.loadNewFiles().exits(completed)
		r.holdsOnce(20, inputFile)
		assert.Equal(t, []string{"FAILED", "COMPLETED"}, r.statuses())
	})
}

func TestNewFilesWithASeparateWorker(t *testing.T) {
	r := remote(t)
	records := exact.Numbered(60)
	r.write("a.csv", csv(records[:30]))
	r.write("b.csv", csv(records))
	// With no worker the first file stalls, and the others are not made to wait as long.
	assert.Contains(t, r.loadNewFiles(asManager, "--stall-timeout=1s").exits(failed).Error, "no progress")
	assert.Equal(t, []string{"FAILED"}, r.statuses())

	first := r.loadNewFiles(asManager, "--lease=2s")
	r.awaitStatus(2, "STARTED")
	require.NoError(t, os.Link(r.path("a.csv"), r.path("resent.csv")))
	r.loadNewFiles(asManager).exits(alreadyRunning)

	r.tranche(asWorker)
	first.exits(completed)
	r.loadNewFiles(asManager).exits(completed)
	r.holdsOnce(60, "a.csv", "b.csv", "resent.csv")
}
