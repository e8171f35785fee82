package integration

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func (r *rig) rejectedLines() (lines []int) {
	var rejects []struct{ Line int }
	require.NoError(r.t, json.Unmarshal([]byte(r.tranche("rejects").prints()), &rejects))
	for _, reject := range rejects {
		lines = append(lines, reject.Line)
	}
	slices.Sort(lines)
	return lines
}

func TestFault21SkipLimitHoldsOverParallelChunks(t *testing.T) {
	r := remote(t)
	records, lines := exact.Numbered(100), []int{}
	for id := 5; id < 100; id += 10 {
		records[id-1].Name, lines = invalid, append(lines, id+1)
	}
	r.write(inputFile, csv(records))
	gate := r.gate(afterWrite, every, hold)
	r.worker("--concurrency=5")
	r.worker("--concurrency=5")
	first := r.run(asManager, "--skip-limit=1")
	gate.reached(10) // ten open transactions, each with a reject to add
	gate.open()
	assert.Contains(t, first.exits(failed).Error, "skip limit of 1")
	assert.Len(t, r.rejectedLines(), 1)
	assert.Equal(t, 9, r.rows())

	good := slices.DeleteFunc(records, func(r record) bool { return r.Name == invalid })
	r.accounts(r.run(asManager, "--skip-limit=10"), "records", exact.Expect(good, 0, 10))
	assert.Equal(t, lines, r.rejectedLines())
}

func TestFault22RecordThatTheTableRefusesIsRejectedAlone(t *testing.T) {
	t.Parallel()
	const owners = `CREATE TABLE owners AS SELECT id FROM generate_series(1, 100) id WHERE id <> 47; ALTER TABLE owners ADD PRIMARY KEY (id);
		ALTER TABLE records ADD CONSTRAINT owned FOREIGN KEY (id) REFERENCES owners`
	for name, constrain := range map[string]func(*rig){
		"deferred constraint": func(r *rig) { r.exec(owners + ` DEFERRABLE INITIALLY DEFERRED`) },
		"foreign key":         func(r *rig) { r.exec(owners) },
		"trigger":             func(r *rig) { r.refuse(47, "not owned") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, testbed.Postgres(t))
			records := r.input(100)
			constrain(r)
			r.accounts(r.load("--skip-limit=1"), "records", exact.Expect(slices.Delete(records, 46, 47), 0, 1))
			assert.Equal(t, []int{48}, r.rejectedLines())
			assert.Contains(t, testbed.Get[string](t, r.db, `SELECT reason FROM tranche_reject`), "owned")
			assert.Equal(t, "id,name\n47,name-47\n", r.tranche("rejects", "--out=-").prints())
		})
	}
}

func TestFault25InputsAroundTheChunkSizeEnd(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		// Neither a checkpoint nor a timeout may be what ends them.
		r.env = append(r.env, "TRANCHE_CHECKPOINT_INTERVAL=1h", "TRANCHE_STALL_TIMEOUT=1h")
		for _, size := range []int{0, 1, 9, 10, 11} {
			r.exec(`DELETE FROM records`)
			records := r.input(size)
			r.exact(r.load(fmt.Sprint("--run-id=", size)), records)
		}
	})
}

func TestFault25ChunksThatAreFilteredWholeEnd(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		r.env = append(r.env, "TRANCHE_CHECKPOINT_INTERVAL=1h", "TRANCHE_STALL_TIMEOUT=1h")
		records, filtered := exact.Numbered(20), slices.Repeat([]record{{Name: unwanted}}, 10)
		r.write(inputFile, csv(slices.Concat(filtered, records[:10], filtered, records[10:], filtered)))
		r.accounts(r.run(), "records", exact.Expect(records, 30, 0))
	})
}

// alterMidJob changes the table between two chunks of a running job.
func alterMidJob(r *rig, statement string) *process {
	gate := r.gate(atProcess, 55, hold)
	run := r.run("--window=1")
	gate.reached(1)
	r.exec(statement)
	gate.open()
	return run
}

func TestFault26AddedColumnIsIgnored(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(100)
		r.exact(alterMidJob(r, `ALTER TABLE records ADD remark text`), records)
	})
}

func TestFault26DroppedColumnFailsTheJobByName(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		r.input(100)
		assert.Regexp(t, `column (named )?"?name\b`, alterMidJob(r, `ALTER TABLE records DROP name`).exits(failed).Error)
		assert.Equal(t, 50, r.rows())
	})
}
