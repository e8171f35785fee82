package flow

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACheckpointWaitsForChunksThatEndOutOfOrder(t *testing.T) {
	s := newScript(t, 3)
	s.after(interval).expect()
	s.commit(3, 2).expect("release [3 2]")
	s.commit(1).expect("release [1]", "fold")
	s.after(time.Second).Folded(s.now, 30)
	done := s.Ready(s.now).Checkpoints
	assert.Equal(t, []string{"periodic 1 COMPLETED at 30"}, describe(done))
	assert.Equal(t, time.Second, done[0].Duration)
	s.after(interval).expect() // nothing new, so no cut
}

func TestACheckpointThatFoundNothingSentCutsAtTheNextChunk(t *testing.T) {
	s := newScript(t, 0)
	s.after(interval).expect()
	s.after(time.Second).add(2)
	s.commit(1).expect("release [1]", "fold")
	s.Folded(s.now, 10)
	s.expect("periodic 1 COMPLETED at 10")
	s.after(interval - 1).commit(2).expect("release [2]")
}

func TestDataAndCheckpointsDoNotWaitForEachOther(t *testing.T) {
	s := newScript(t, 2, func(c *Config) { c.Window.Chunks = 2 })
	s.commit(1).expect("release [1]")
	s.add(1)
	require.False(t, s.HasRoom())
	s.after(interval).expect("fold") // though the window is full and the cut is not covered
	s.commit(2, 3).expect("release [2 3]")
	s.add(2) // though the fold is still under way
	s.Folded(s.now, 10)
	s.expect("fold")
	s.Folded(s.now, 30)
	s.expect("periodic 1 COMPLETED at 30")
}

func TestANewerCoveredCheckpointSubsumesOlderOnes(t *testing.T) {
	s := newScript(t, 0)
	for range 3 {
		s.add(1)
		s.after(interval).expect()
	}
	s.commit(2, 1).expect("release [2 1]", "fold")
	s.Folded(s.now, 20)
	s.expect("periodic 1 SUBSUMED at 10", "periodic 2 COMPLETED at 20")
}

func TestAFailedFoldIsRepeatedAfterAPause(t *testing.T) {
	s := newScript(t, 1)
	s.commit(1).after(interval).expect("release [1]", "fold")
	s.FoldFailed(s.now)
	s.after(audit - 1).expect()
	s.after(1).expect("fold")
	s.Folded(s.now, 10)
	s.expect("periodic 1 COMPLETED at 10")
	assert.NoError(t, s.Cause())
}

func TestAFailedChunkAbortsTheCheckpointsBehindIt(t *testing.T) {
	s := newScript(t, 0)
	for range 3 {
		s.add(1)
		s.after(interval).expect()
	}
	s.Audited(s.now, Findings{Failed: []Failure{{2, errBad}}})
	s.expect("release [2]", "periodic 2 ABORTED at 20", "periodic 3 ABORTED at 30")
	s.commit(1, 3).expect("release [1 3]", "over")
	s.expectClose(10, "periodic 1 COMPLETED at 10")
}

func TestCancellingAbortsWhatIsPending(t *testing.T) {
	s := newScript(t, 2)
	s.after(interval).expect()
	s.Stop(s.now)
	s.Cancel(s.now, ErrStopped)
	s.expect("over")
	assert.False(t, s.Committed(s.now, 1))
	s.expectClose(10, "periodic 1 ABORTED at 20", "savepoint 2 ABORTED at 20")
}

func TestTheEndOfTheInputMakesTheFinalCheckpoint(t *testing.T) {
	s := newScript(t, 2)
	s.after(interval).InputEnded()
	s.expect()
	s.commit(2, 1).expect("release [2 1]", "over")
	s.expectClose(20, "periodic 1 SUBSUMED at 20", "final 2 COMPLETED at 20")

	empty := newScript(t, 0)
	empty.InputEnded()
	empty.expect("over")
	empty.expectClose(0, "final 1 COMPLETED at 0")
}

func TestASavepointCompletesAtTheFence(t *testing.T) {
	drained := newScript(t, 2)
	drained.Stop(drained.now)
	drained.Stop(drained.now)
	assert.False(t, drained.HasRoom())
	drained.commit(1, 2).expect("release [1 2]", "over")
	drained.expectClose(20, "savepoint 1 COMPLETED at 20")

	late := newScript(t, 3)
	late.Stop(late.now)
	late.commit(1, 3).after(drain - 1).expect("release [1 3]")
	late.after(1).expect("over")
	late.expectClose(10, "savepoint 1 COMPLETED at 10")
}

func TestMemoryIsBounded(t *testing.T) {
	stuck := newScript(t, 0, func(c *Config) { c.AuditInterval, c.StallTimeout = 100*stall, 100*stall })
	for range 5 * maxPending {
		stuck.add(1)
		stuck.after(interval).expect()
	}
	assert.Len(t, stuck.tracker.pending, maxPending)

	long := newScript(t, 0, func(c *Config) { c.Distance.Chunks = 10 })
	for seq := int64(1); seq <= 1000; seq++ {
		long.Add(long.now, Chunk{Start: 10*seq - 10, End: 10 * seq})
		if long.commit(seq).Ready(long.now).Fold {
			long.Folded(long.now, 10*seq)
		}
		require.Less(t, len(long.window.chunks), 5)
	}
}
