// Package bisect singles out the bad records among those that a writer refuses
// together.
package bisect

import (
	"math"
	"slices"
	"sync/atomic"
)

// Refusal is a writer's complaint about some of the records it was given.
type Refusal struct {
	Err error
	// Suspects are the indexes of likely culprits. Before, unless it is 0, says that there
	// is one before that index. Either may be wrong.
	Suspects []int
	Before   int
	// Settled says that the records before that index are dealt with. Of the others, the
	// write must have left nothing behind that may not be repeated.
	Settled int
}

// Write writes records [0, n) in order, at most piece at a time, and calls reject
// for each one that is refused when written alone. An error from either function
// ends the work.
func Write(n, piece int, write func(from, to int) (*Refusal, error), reject func(i int, err error) error) error {
	return new(Search).Write(n, piece, write, reject)
}

// A Search is how far a [Write] has got.
type Search struct {
	at int
	// ends are where the coming writes must end, nearest last.
	ends []int
}

// Write is [Write], except that after an error from write, another call goes on with the
// same piece. A refusal that comes with the error may settle a part of that.
func (s *Search) Write(n, piece int, write func(from, to int) (*Refusal, error), reject func(i int, err error) error) error {
	for s.at < n {
		from, end := s.at, s.nextEnd(min(n, s.at+piece))
		refusal, err := write(from, end)
		if refusal != nil {
			s.at = max(from, refusal.Settled)
		}
		switch {
		case err != nil:
			return err
		case refusal == nil || s.at == end:
			s.at = end
		case end-from == 1:
			if err := reject(from, refusal.Err); err != nil {
				return err
			}
			s.at = end
		default:
			s.ends = append(s.ends[:len(s.ends)-1], refusal.cuts(from, s.at, end)...)
		}
	}
	return nil
}

// nextEnd returns the nearest end that is still ahead, or else fallback.
func (s *Search) nextEnd(fallback int) int {
	for len(s.ends) > 0 && s.ends[len(s.ends)-1] <= s.at {
		s.ends = s.ends[:len(s.ends)-1]
	}
	if len(s.ends) == 0 {
		s.ends = append(s.ends, fallback)
	}
	return s.ends[len(s.ends)-1]
}

// cuts says where to divide [at, end), which is left of a write that began at from. The
// nearest comes last.
func (r *Refusal) cuts(from, at, end int) (cuts []int) {
	for _, suspect := range r.Suspects {
		if suspect >= at && suspect < end {
			cuts = append(cuts, suspect, suspect+1)
		}
	}
	switch {
	case len(cuts) > 0:
		slices.Sort(cuts)
		slices.Reverse(cuts)
		return cuts
	case r.Before > at && r.Before <= end:
		return []int{r.Before, (at + r.Before) / 2}
	case at > from: // the fault may have been among the settled records
		return []int{end}
	}
	return []int{end, (at + end) / 2}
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
