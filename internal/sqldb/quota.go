package sqldb

import (
	"context"
	"fmt"
	"sync"
)

// A rank says which of a limited pool's connections a transaction may have. Each rank has one
// that those before it cannot take, so none starves or deadlocks on those that wait for it.
type rank int

const (
	// working transactions are handed to a job's writers and tasks.
	working rank = iota
	// reading is for a look-up or a page, which those may be waiting for.
	reading
	// brief transactions are Tranche's own, such as the fence's.
	brief
	// leasing ones renew a lease.
	leasing
)

// LeastConns is the lowest limit that a pool may have.
const LeastConns = int(leasing) + 1

// A quota limits the connections that are in use, and with them those that are open. It has a
// semaphore for each rank, which also counts the ranks before it. A nil one has no limit.
type quota []chan struct{}

func newQuota(limit int) (q quota) {
	for size := limit - LeastConns + 1; limit > 0 && size <= limit; size++ {
		q = append(q, make(chan struct{}, size))
	}
	return q
}

// acquire waits its turn for a connection. release may be called again.
func (q quota) acquire(ctx context.Context, r rank) (release func(), err error) {
	if q == nil {
		return func() {}, nil
	}
	var held []chan struct{}
	release = sync.OnceFunc(func() {
		for _, semaphore := range held {
			<-semaphore
		}
	})
	for _, semaphore := range q[r:] {
		select {
		case semaphore <- struct{}{}:
			held = append(held, semaphore)
		case <-ctx.Done():
			release()
			return nil, ConnError(ctx, fmt.Errorf("no connection came free; raise Config.MaxConns, which is %d", cap(q[leasing])))
		}
	}
	return release, nil
}

// ExecAlone runs a statement that no transaction may hold.
func (r *Reader) ExecAlone(ctx context.Context, statement string) error {
	release, err := r.quota.acquire(ctx, working)
	if err != nil {
		return err
	}
	defer release()
	_, err = r.Pool().ExecContext(ctx, statement)
	return err
}
