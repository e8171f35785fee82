// Package bisect singles out the bad records among those that a writer refuses
// together.
package bisect

import (
	"math"
	"sync/atomic"
)

// NoSuspect is the suspect of a refusal that names no record.
const NoSuspect = -1

// Refusal is a writer's complaint about some of the records it was given.
type Refusal struct {
	Err error
	// Suspect is the index of the likely culprit, or NoSuspect. It may be wrong.
	Suspect int
}

// Write writes records [0, n) in order, at most piece at a time, and calls reject
// for each one that is refused when written alone. A refused write must leave
// nothing behind. An error from either function ends the work.
func Write(n, piece int, write func(from, to int) (*Refusal, error), reject func(i int, err error) error) error {
	var ends []int // where the coming writes must end, nearest last
	for at := 0; at < n; {
		end := min(n, at+piece)
		if len(ends) > 0 {
			end, ends = ends[len(ends)-1], ends[:len(ends)-1]
		}
		refusal, err := write(at, end)
		switch {
		case err != nil:
			return err
		case refusal == nil:
			at = end
		case end-at == 1:
			if err := reject(at, refusal.Err); err != nil {
				return err
			}
			at = end
		case refusal.Suspect == at:
			ends = append(ends, at+1)
		case refusal.Suspect > at && refusal.Suspect < end:
			ends = append(ends, refusal.Suspect+1, refusal.Suspect)
		default:
			ends = append(ends, end, (at+end)/2)
		}
	}
	return nil
}

// Estimator learns how often a step's writer refuses records. Goroutines may share
// one: a lost update only costs speed.
type Estimator struct {
	// gap is the usual number of records between refused ones, or 0 if there
	// have been none for a while.
	gap atomic.Int64
}

// ExpectsRefusal reports whether the next write is likely to be refused.
func (e *Estimator) ExpectsRefusal() bool { return e.gap.Load() > 0 }

// PieceSize returns how many of n records to write at a time. Small pieces cost
// round trips, and large ones lose more work to each refusal.
func (e *Estimator) PieceSize(n int) int {
	const recordsPerRoundTrip = 125
	gap := e.gap.Load()
	if gap == 0 {
		gap = int64(n)
	}
	return max(1, int(math.Sqrt(2*recordsPerRoundTrip*float64(gap))))
}

// Observe takes the outcome of writing n records.
func (e *Estimator) Observe(n, refused int) {
	switch gap := e.gap.Load(); {
	case refused > 0:
		e.gap.Store(max(1, (gap+int64(n/refused))/2))
	case gap > 4*int64(n):
		e.gap.Store(0)
	default:
		e.gap.Store(2 * gap)
	}
}
