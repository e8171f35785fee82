package sim

import (
	"iter"
	"math"
	"slices"
	"time"
)

const (
	ms    = time.Millisecond
	never = time.Duration(math.MaxInt64 / 2)
)

// A host is an operating-system process: its threads freeze and die together.
type host struct {
	name        string
	frozenUntil time.Duration
	dead        bool
}

// A thread runs until it waits. Only one runs at a time, so a seed decides
// every interleaving.
type thread struct {
	*scheduler
	host   *host
	wakeAt time.Duration
	ready  func() bool

	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
}

type scheduler struct {
	now     time.Duration
	threads []*thread
	// turn orders events that happen at the same time.
	turn int64
}

type killed struct{}

func (s *scheduler) clock() time.Time { return time.Unix(1e9, 0).Add(s.now) }

func (s *scheduler) spawn(h *host, body func(*thread)) {
	t := &thread{scheduler: s, host: h, wakeAt: s.now}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if p := recover(); p != nil && p != (killed{}) {
				panic(p)
			}
		}()
		t.yield = yield
		body(t)
	})
	s.threads = append(s.threads, t)
}

// after is spawn for an action that never waits.
func (s *scheduler) after(h *host, delay time.Duration, action func()) {
	s.threads = append(s.threads, &thread{host: h, wakeAt: s.now + delay, stop: func() {}, resume: func() (struct{}, bool) {
		action()
		return struct{}{}, false
	}})
}

// await reports whether ready came true before the timeout.
func (t *thread) await(timeout time.Duration, ready func() bool) bool {
	if !ready() {
		t.ready = ready
		t.sleep(timeout)
		t.ready = nil
	}
	return ready()
}

func (t *thread) sleep(length time.Duration) {
	if t.wakeAt = t.now + length; !t.yield(struct{}{}) {
		panic(killed{})
	}
}

// step runs the thread that is due first, unless that is after the deadline.
func (s *scheduler) step(deadline time.Duration) bool {
	var next *thread
	at := deadline
	for _, t := range s.threads {
		due := t.wakeAt
		if t.host.dead || t.ready != nil && t.ready() {
			due = s.now
		}
		if due = max(due, t.host.frozenUntil); due < at {
			next, at = t, due
		}
	}
	if next == nil {
		return false
	}
	s.now = max(s.now, at)
	s.turn++
	alive := false
	if next.host.dead {
		next.stop()
	} else {
		_, alive = next.resume()
	}
	if !alive {
		s.threads = slices.DeleteFunc(s.threads, func(t *thread) bool { return t == next })
	}
	return true
}

func (s *scheduler) close() {
	for _, t := range s.threads {
		t.stop()
	}
}
