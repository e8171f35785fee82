package compat

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
)

// From v4 on, a version also has a database with a job whose workers read partitions.
const (
	partitionsDump, partitionMessage = "partitions.sql", "partition.chunk"
	rangePositions                   = 1 << 36
)

var named = launch{name: "named", job: "named"}

// makePartitionFixtures leaves the first partition with 20 records before the watermark,
// the second carried, and the third unfolded.
func makePartitionFixtures(t *testing.T, url, folder string) {
	r := newRig(t, url, "")
	failing := named
	failing.params = map[string]string{"fail-at": "25"}
	chunks, stop := r.intercept(failing, 0, rangePositions)
	r.deliver(named.job, chunks[rangePositions])
	r.deliver(named.job, chunks[0])
	stop()

	chunks, stop = r.intercept(named, 20, 20+2*rangePositions)
	defer stop()
	r.deliver(named.job, chunks[20+2*rangePositions])
	out := filepath.Join(folder, r.db.Dialect.Name())
	write(t, out, partitionMessage, chunks[20])
	write(t, out, partitionsDump, r.dumpAsIfKilled(folder))
}

func TestEarlierPartitionsAreResumed(t *testing.T) {
	t.Parallel()
	for _, folder := range versions(t) {
		if name := filepath.Base(folder); name != "v1" && name != "v2" && name != "v3" {
			t.Run(name, func(t *testing.T) { resumePartitions(t, folder) })
		}
	}
}

func resumePartitions(t *testing.T, folder string) {
	for _, delivered := range []bool{false, true} {
		testbed.EachDatabase(t, func(t *testing.T, url string) {
			address, err := dialects.ParseAddress(url)
			require.NoError(t, err)
			files := filepath.Join(folder, address.Dialect.Name())
			r := newRig(t, url, string(read(t, files, partitionsDump)))
			require.True(t, testbed.Get[bool](t, r.db, `SELECT state = 'open' AND watermark = 20 AND checkpoint LIKE '%"carried":%"vacant":%' FROM tranche_step`))
			require.Equal(t, 40, testbed.Get[int](t, r.db, `SELECT sum(records - vacant) FROM tranche_chunk`))
			if delivered {
				reply, err := wire.DecodeReply(r.deliver(named.job, read(t, files, partitionMessage)).Data)
				require.NoError(t, err)
				assert.Equal(t, []wire.Commit{{Seq: 1}}, reply.Committed)
				assert.Equal(t, 10, testbed.Get[int](t, r.db, `SELECT written FROM tranche_chunk WHERE position = 20`))
			}

			m, err := manager.New(r.config(named, 7))
			require.NoError(t, err)
			result, err := m.Run(t.Context())
			require.NoError(t, err)
			assert.Equal(t, manager.Result{Job: named.job, Instance: 1, Execution: 3, Status: "COMPLETED", Read: records, Written: records - 3, Rejected: 3}, result)
			r.checkTable(named.name)
			assert.Equal(t, []int{5, 15, 35}, testbed.Query[int](t, r.db, `SELECT line FROM tranche_reject ORDER BY position`))
		})
	}
}
