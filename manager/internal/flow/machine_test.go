package flow

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// script drives a machine whose chunk n covers records [10n-10, 10n).
type script struct {
	*Machine
	t     *testing.T
	now   time.Time
	added int64
}

const (
	interval = 10 * time.Second
	audit    = time.Minute
	drain    = 5 * time.Second
	stall    = time.Hour
)

var errBad = errors.New("bad")

func newScript(t *testing.T, chunks int, adjust ...func(*Config)) *script {
	roomy := Load{1000, 1e6, 1e6}
	config := Config{Window: roomy, Distance: roomy, CheckpointInterval: interval, AuditInterval: audit, StallTimeout: stall, DrainTimeout: drain}
	for _, fn := range adjust {
		fn(&config)
	}
	s := &script{t: t, now: time.Unix(1, 0)}
	s.Machine = New(config, s.now)
	s.add(chunks)
	return s
}

func (s *script) add(chunks int) {
	s.t.Helper()
	for range chunks {
		require.True(s.t, s.HasRoom())
		s.added++
		s.Add(s.now, Chunk{Start: 10*s.added - 10, End: 10 * s.added, Bytes: 100})
		s.expect(fmt.Sprintf("publish [%d]", s.added))
	}
}

func (s *script) commit(seqs ...int64) *script {
	s.t.Helper()
	for _, seq := range seqs {
		require.True(s.t, s.Committed(s.now, seq))
	}
	return s
}

func (s *script) after(d time.Duration) *script {
	s.now = s.now.Add(d)
	return s
}

func describe(checkpoints []Checkpoint) (words []string) {
	for _, c := range checkpoints {
		words = append(words, fmt.Sprintf("%s %d %s at %d", c.Kind, c.ID, c.Status, c.Watermark))
	}
	return words
}

func (s *script) expect(want ...string) {
	s.t.Helper()
	r := s.Ready(s.now)
	var got []string
	list := func(name string, seqs []int64) {
		if len(seqs) > 0 {
			got = append(got, fmt.Sprint(name, " ", seqs))
		}
	}
	list("publish", r.Publish)
	list("release", r.Release)
	list("audit", r.Audit)
	if got = append(got, describe(r.Checkpoints)...); r.Fold {
		got = append(got, "fold")
	}
	if r.Send != nil {
		got = append(got, fmt.Sprint("send ", *r.Send))
	}
	if r.Over {
		got = append(got, "over")
	}
	require.Equal(s.t, strings.Join(want, "; "), strings.Join(got, "; "))
}

func (s *script) expectClose(watermark int64, want ...string) {
	s.t.Helper()
	require.Equal(s.t, want, describe(s.Close(s.now, watermark)))
}

func TestEachBoundOfTheWindowHolds(t *testing.T) {
	for _, window := range []Load{{2, 1e6, 1e6}, {1000, 20, 1e6}, {1000, 1e6, 150}} {
		s := newScript(t, 2, func(c *Config) { c.Window = window })
		assert.False(t, s.HasRoom())
		assert.True(t, s.commit(2).HasRoom())
	}
}

func TestASlowChunkHoldsTheReaderAtTheDistance(t *testing.T) {
	s := newScript(t, 4, func(c *Config) { c.Distance.Chunks = 4 })
	s.commit(2, 3, 4).expect("release [2 3 4]")
	assert.False(t, s.HasRoom())
	s.commit(1).expect("release [1]", "fold")
	s.Folded(s.now, 40)
	assert.True(t, s.HasRoom())
}

func TestLateRepeatedAndUnknownRepliesChangeNothing(t *testing.T) {
	s := newScript(t, 3)
	s.commit(1, 3).after(interval).expect("release [1 3]", "fold")
	s.Folded(s.now, 10)
	before := s.View()
	for _, seq := range []int64{1, 3, 4, 0, -1, 1 << 62} {
		assert.False(t, s.after(time.Millisecond).Committed(s.now, seq), seq)
	}
	s.expect()
	assert.Equal(t, View{Committed: 20, Open: Load{1, 10, 100}, OldestOpen: 2, Letters: "oc", FirstLetter: 2}, before)
	assert.Equal(t, before, s.View())
	assert.Positive(t, s.Idle(s.now))
}

func TestOnlyWhatBrokerAndLedgerBothLackIsSentAgain(t *testing.T) {
	s := newScript(t, 5)
	s.after(audit).expect("audit [1 2 3 4 5]")
	s.after(audit).expect() // one audit at a time
	s.commit(5)
	s.Audited(s.now, Findings{Missing: []int64{1, 2, 3, 5}, Committed: []int64{3}, Watermark: 10})
	s.expect("publish [2]", "release [5 3 1]", "fold")
	assert.Equal(t, "crcoc", s.View().Letters)
}

func TestAWorkerCanAskForAnAuditAtOnce(t *testing.T) {
	s := newScript(t, 2)
	s.LookInLedger()
	s.expect("audit [1 2]")
	s.LookInLedger() // the audit under way may have looked too early
	s.expect()
	s.Audited(s.now, Findings{})
	s.expect("audit [1 2]")
}

func TestAFailureDrainsAndNamesTheFirstBadChunk(t *testing.T) {
	s := newScript(t, 4)
	s.Audited(s.now, Findings{Failed: []Failure{{3, errors.New("later")}}})
	assert.False(t, s.HasRoom())
	s.Audited(s.now, Findings{Failed: []Failure{{2, errBad}, {4, errors.New("last")}}, Missing: []int64{2, 3, 4}})
	s.expect("release [3 2 4]")
	s.Stop(s.now)
	s.commit(1).expect("release [1]", "over")
	assert.Equal(t, errBad, s.Cause())
}

func TestAFailureReplacesAStopButNotAnotherFailure(t *testing.T) {
	s := newScript(t, 1)
	s.Stop(s.now)
	s.after(drain-1).Fail(s.now, errBad)
	s.Fail(s.now, errors.New("second"))
	s.expect()
	s.after(1).expect("over")
	assert.Equal(t, errBad, s.Cause())
}

func TestAStallEndsTheStep(t *testing.T) {
	s := newScript(t, 0)
	s.after(stall - 1).ReaderAdvanced(s.now)
	s.after(stall - 1).expect()
	s.add(1)
	s.after(stall - 1).ReaderAdvanced(s.now) // no progress while a chunk waits
	s.after(1).expect("over")
	assert.Equal(t, ErrStalled, s.Cause())
}

func TestALedgerThatLostACommitEndsTheStep(t *testing.T) {
	s := newScript(t, 3)
	s.commit(1, 2).after(interval).expect("release [1 2]", "fold")
	s.Folded(s.now, 10)
	s.expect("over")
	assert.Equal(t, ErrLedgerBehind, s.Cause())
}

func TestUnderARateChunksAreSentAsTheyFallDue(t *testing.T) {
	const stretch = 3 * stall // of ten records
	s := newScript(t, 1, func(c *Config) { c.Rate = 10 / stretch.Seconds() })
	s.commit(1)
	for range 5 {
		s.after(stretch / 6).Ready(s.now)
		assert.False(t, s.HasRoom())
	}
	s.after(stretch/6 - rateLead/2).Ready(s.now)
	assert.True(t, s.HasRoom())
	assert.NoError(t, s.Cause(), "the wait is no stall")
}

func TestHeartbeatsAndPartsHoldAStallOff(t *testing.T) {
	s := newScript(t, 1)
	s.after(stall - 1).Heartbeat(s.now)
	s.after(stall - 1).Ready(s.now)
	assert.Equal(t, 2*stall-2, s.Idle(s.now), "a heartbeat is no progress")
	s.Audited(s.now, Findings{Advanced: true})
	s.after(stall - 1).Ready(s.now)
	require.NoError(t, s.Cause())
	s.after(1).Ready(s.now)
	assert.ErrorIs(t, s.Cause(), ErrStalled)
}

func TestHeldOutputAsksForAFoldAndWaitsOnlyForOneUnderWay(t *testing.T) {
	s := newScript(t, 2)
	s.Holding(2 * foldHeld)
	s.commit(2).expect("release [2]")
	assert.True(t, s.HasRoom())
	s.commit(1).expect("release [1]", "fold")
	assert.False(t, s.HasRoom())
	s.Folded(s.now, 20)
	assert.True(t, s.HasRoom())
}

func TestTheWindowCountsHeldOutputThatIsLargerThanItsInput(t *testing.T) {
	s := newScript(t, 3, func(c *Config) { c.Window.Bytes = 2 * foldHeld })
	s.commit(2).expect("release [2]")
	s.Holding(foldHeld)
	assert.False(t, s.HasRoom(), "the two open chunks will make as much as the window")
	s.commit(3).expect("release [3]")
	assert.True(t, s.HasRoom())

	for held, chunks := range map[int64]int{foldHeld - 1: 5, foldHeld: 10} {
		s = newScript(t, chunks, func(c *Config) { c.Window.Bytes = 2 * foldHeld })
		s.commit(2).expect("release [2]")
		s.Holding(held)
		assert.True(t, s.HasRoom(), "%d bytes, with one of %d chunks committed, are too small a sample", held, chunks)
	}
}

func TestThePartsOfOpenChunksAreFoldedAtEachInterval(t *testing.T) {
	s := newScript(t, 2)
	s.Audited(s.now, Findings{Advanced: true})
	s.expect()
	s.after(interval).expect("fold")
	s.Folded(s.now, 0)
	s.after(interval).expect()
	assert.NoError(t, s.Cause())
}
