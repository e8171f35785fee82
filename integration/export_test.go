package integration

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// With its own workers, an export has the chunks since its last checkpoint only in memory.
func TestExportRedoesWhatAKillTookFromMemory(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		r.exec(`CREATE TABLE source (id int PRIMARY KEY, n text);
			WITH RECURSIVE i(id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM i WHERE id < 5000)
			INSERT INTO source SELECT id, CASE WHEN id % 5 = 0 THEN 'bad' ELSE '0' || id END FROM i`)
		export := func(args ...string) *process {
			return r.tranche(append([]string{"export", "--from-table=source", "--out=out.csv", "--set=n=int(n)", "--skip-limit=1000", "--checkpoint-interval=1h"}, args...)...)
		}
		slowly := func(execution int, until string, args ...string) *process {
			p := export(append(args, "--rate=50")...).says("writing to")
			r.await(until, func() bool { return r.number(`SELECT count(*) FROM `+until+` AND epoch = $1`, execution) > 0 })
			return p
		}
		const inMemory = `tranche_chunk WHERE process_skips > 0`

		slowly(1, inMemory).Kill()
		assert.Zero(t, r.tranche("stop", "1", "--now").exits(completed).Read)
		slowly(2, `tranche_tally WHERE written > 0`, "--checkpoint-interval=20ms").Kill()
		slowly(3, inMemory).Kill()
		slowly(4, inMemory).signal(syscall.SIGTERM).exits(stopped)
		assert.Positive(t, r.number(`SELECT write_count FROM batch_step_execution WHERE job_execution_id = 4`), "a stop keeps its work")

		last := export()
		res := last.exits(completed)
		assert.NotContains(t, last.Stderr.String(), "from the start")
		assert.Equal(t, []int64{5000, 4000, 1000}, []int64{res.Read, res.Written, res.Rejected})
		assert.Equal(t, 4000, r.number(`SELECT sum(write_count) FROM batch_step_execution`))
		assert.Equal(t, 1000, r.number(`SELECT count(*) FROM tranche_reject`))
		want := []byte("id,n\n")
		for id := 1; id <= 5000; id++ {
			if id%5 != 0 {
				want = fmt.Appendf(want, "%d,%[1]d\n", id)
			}
		}
		got, err := os.ReadFile(r.path("out.csv"))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got))
	})
}
