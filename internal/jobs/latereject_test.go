package jobs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// treeWithLedger has an empty table that refers to itself, and the ledger's tables.
func treeWithLedger(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t, testbed.SQLite(t))
	r.load(0, r.file("empty.csv", "n\n"))
	r.create(tree)
	return r
}

func TestALateRejectIsNotTakenFromAChunkThatNeverCommitted(t *testing.T) {
	r := treeWithLedger(t)
	r.exec(`CREATE TRIGGER broken BEFORE INSERT ON tranche_chunk WHEN NEW.position > 0 BEGIN SELECT RAISE(ABORT, 'broken'); END`)
	r.load(1, r.csv("n,up", chain(6)...), "--chunk-size=2")
	r.exec(`DROP TRIGGER broken`)
	r.load(0, r.csv("n,up", append(chain(5), "6,99")...), "--chunk-size=10", "--skip-limit=1")
	r.rejected(5, "7: 6,99")
}

func TestLateRejectsShareTheLimitWithRejectsMadeMeanwhile(t *testing.T) {
	r := treeWithLedger(t)
	// This stands for a parallel step, which rejects a record during the finish.
	r.exec(`CREATE TRIGGER meanwhile AFTER INSERT ON tranche_reject BEGIN
		INSERT INTO tranche_reject_total SELECT instance_token, 1 FROM tranche_step WHERE step_id = NEW.step_id; END`)
	assert.Contains(t, r.load(1, r.csv("n,up", "1,", "2,99"), "--skip-limit=1"), "other steps have used up the skip limit")
	assert.Zero(t, r.rows())
}
