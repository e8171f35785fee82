package jobctx

import (
	"errors"
	"slices"
	"sync"
)

// Kept is what a step's reader holds from one call to the next: on the manager until the
// fence has closed, and on a worker for as long as that serves the step.
type Kept struct {
	// opening is apart from mu, so that Close can end what an open is waiting for.
	opening sync.Mutex

	mu     sync.Mutex
	things []Closer
	closed bool
}

// A Closer is a thing that can be kept.
type Closer interface{ Close() }

// Keep returns the step's one T, which it opens if there is none yet.
func Keep[T Closer](k *Kept, open func() (T, error)) (thing T, err error) {
	k.opening.Lock()
	defer k.opening.Unlock()
	k.mu.Lock()
	things := k.things
	k.mu.Unlock()
	for _, kept := range things {
		if found, ok := kept.(T); ok {
			return found, nil
		}
	}
	if thing, err = open(); err != nil {
		return thing, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed {
		thing.Close()
		return thing, errors.New("the step has ended")
	}
	k.things = append(k.things, thing)
	return thing, nil
}

// Close closes the things, the newest first.
func (k *Kept) Close() {
	k.mu.Lock()
	things := k.things
	k.things, k.closed = nil, true
	k.mu.Unlock()
	for _, thing := range slices.Backward(things) {
		thing.Close()
	}
}
