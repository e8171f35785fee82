package nights

import (
	"syscall"
	"time"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// An interruption is a signal, sent a delay after a command has got so far.
type interruption struct {
	headway
	delay      time.Duration
	signal     syscall.Signal
	hasSetback bool
}

// headway is the records that a command has committed, and the steps that it has finished.
type headway struct{ Records, Steps int }

// randomInterruptions returns those of one chore, in order.
func (s *story) randomInterruptions(records int) (all []*interruption) {
	for range pick(s.dice, []int{0, 1, 1, 1, 2}) {
		i := &interruption{signal: syscall.SIGKILL, hasSetback: s.chance(60)}
		if s.chance(15) {
			i.signal = syscall.SIGTERM
		}
		switch s.IntN(8) {
		case 0: // as it starts
			i.delay = s.upTo(100 * time.Millisecond)
		case 1: // as it finishes
			i.Records, i.delay = records, s.upTo(10*time.Millisecond)
		case 2: // before it can archive, record or report what it has done
			if i.Steps = 1; s.inJobFile {
				i.Steps++
			}
		default:
			i.Records = s.between(1, max(1, records/2))
		}
		all = append(all, i)
	}
	return all
}

// rate slows the command so that there is time to strike.
func (i *interruption) rate() int {
	if i.Records == 0 {
		return 0
	}
	return max(6*i.Records, 30)
}

// headwayAfter returns that of the executions which came after one.
func (s *story) headwayAfter(execution int64) headway {
	return testbed.Get[headway](s.t, s.db, `
		SELECT (SELECT coalesce(sum(records), 0) FROM tranche_chunk WHERE epoch > $1) AS records,
			(SELECT count(*) FROM tranche_step WHERE epoch > $1 AND state = 'done') AS steps`, execution)
}
