package checkpoint

import (
	"fmt"
	"slices"
)

// MaxShift is how far past its old place a carried span is looked for. It
// bounds what a restart spools before it refuses an altered input.
const MaxShift = 1_000_000

// A LostError says that committed records are no longer in the input.
type LostError struct {
	// Span is where they were.
	Span Span
}

func (e *LostError) Error() string {
	return fmt.Sprintf("the input has changed between records %d and %d, which are already committed", e.Span.Start+1, e.Span.End())
}

// A Locator finds a checkpoint's spans in an input that may have been edited
// between them. It is given each record's hash in turn.
//
// The prefix must be in its old place. If all the carried spans are too, they stay
// there, which keeps positions stable for an input that was not edited. Otherwise
// each is matched at the earliest place after the one before it. That finds them all
// whenever any matching does, and where records repeat, every matching leaves the
// same records to be written.
type Locator struct {
	want     Checkpoint
	position int64
	prefix   Digest
	inPlace  placeCheck
	search   search
}

// NewLocator returns a locator at the start of the input.
func NewLocator(want Checkpoint) *Locator {
	return &Locator{want: want, inPlace: placeCheck{left: want.Carried}, search: search{left: want.Carried}}
}

// Located returns the carried spans at their present positions, once the
// records so far have settled them and the prefix.
func (l *Locator) Located() ([]Span, bool) {
	switch {
	case l.position < l.want.Watermark():
		return nil, false
	case !l.inPlace.failed:
		return l.want.Carried, len(l.inPlace.left) == 0
	default:
		return l.search.found, len(l.search.left) == 0
	}
}

// Next takes the next record. It must not be called once all is located.
func (l *Locator) Next(hash uint64) error {
	l.position++
	if l.position <= l.want.Watermark() {
		l.prefix = l.prefix.Append(hash)
		if l.position == l.want.Watermark() && l.prefix != l.want.Prefix.Digest {
			return &LostError{l.want.Prefix}
		}
		return nil
	}
	l.inPlace.next(l.position, hash)
	l.search.next(l.position, hash)
	if left := l.search.left; len(left) > 0 && l.position > left[0].End()+MaxShift {
		return &LostError{left[0]}
	}
	return nil
}

// End says that the input is over. After it returns nil, all is located.
func (l *Locator) End() error {
	if l.position < l.want.Watermark() {
		return &LostError{l.want.Prefix}
	}
	if len(l.search.left) > 0 {
		return &LostError{l.search.left[0]}
	}
	l.inPlace.failed = l.inPlace.failed || len(l.inPlace.left) > 0
	return nil
}

// placeCheck tests whether each span is where it was.
type placeCheck struct {
	left   []Span
	digest Digest
	failed bool
}

func (p *placeCheck) next(end int64, hash uint64) {
	if p.failed || len(p.left) == 0 || end <= p.left[0].Start {
		return
	}
	p.digest = p.digest.Append(hash)
	if end == p.left[0].End() {
		p.failed = p.digest != p.left[0].Digest
		p.left, p.digest = p.left[1:], 0
	}
}

// search slides a window as long as the next span over the input.
type search struct {
	left, found []Span
	// running is the digest of the seen records since the last match, and ring
	// holds its earlier values.
	running Digest
	seen    int64
	ring    []Digest
	shift   Digest
}

func (s *search) next(end int64, hash uint64) {
	if len(s.left) == 0 {
		return
	}
	want := s.left[0]
	if s.seen == 0 {
		s.ring = slices.Grow(s.ring[:0], int(want.Count))[:want.Count]
		s.shift = shiftFor(want.Count)
	}
	s.ring[s.seen%want.Count] = s.running
	s.running = s.running.Append(hash)
	s.seen++
	if s.seen >= want.Count && s.running.after(s.ring[s.seen%want.Count], s.shift) == want.Digest {
		want.Start = end - want.Count
		s.found = append(s.found, want)
		s.left, s.running, s.seen = s.left[1:], 0, 0
	}
}
