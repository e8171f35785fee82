package jobctx

import (
	"errors"
	"sync"
)

// Kept is what a step's reader holds from one call to the next: on the manager until the
// fence has closed, and on a worker for as long as that serves the step.
type Kept struct {
	mu     sync.Mutex
	things []Closer
	closed bool
}

// A Closer is a thing that can be kept.
type Closer interface{ Close() }

// Keep returns the step's one T, which it opens if there is none yet.
func Keep[T Closer](k *Kept, open func() (T, error)) (thing T, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		return thing, errors.New("the step has ended")
	}
	for _, kept := range k.things {
		if found, ok := kept.(T); ok {
			return found, nil
		}
	}
	if thing, err = open(); err == nil {
		k.things = append(k.things, thing)
	}
	return thing, err
}

// Close closes the things, the newest first.
func (k *Kept) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for k.closed = true; len(k.things) > 0; k.things = k.things[:len(k.things)-1] {
		k.things[len(k.things)-1].Close()
	}
}
