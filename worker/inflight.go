package worker

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tranche/tranche/internal/engine/wire"
)

// delivery is a chunk that this worker has taken from the broker.
type delivery struct {
	wire.Chunk
	message    jetstream.Msg
	job        string
	deliveries uint64

	received, extended time.Time
	ackWait            time.Duration
}

// redelivered reports whether a worker may have died while it had the chunk.
func (d *delivery) redelivered() bool { return d.deliveries > 1 }

// follows reports whether d may share a transaction with the chunk before it.
func (d *delivery) follows(before *delivery) bool {
	plain := func(d *delivery) bool { return !d.redelivered() && !d.ByReference && d.Partition == nil }
	return d.Step == before.Step && d.Epoch == before.Epoch && d.Seq > before.Seq && plain(d) && plain(before)
}

func deliveryCount(message jetstream.Msg) uint64 {
	metadata, err := message.Metadata()
	if err != nil {
		return 1
	}
	return metadata.NumDelivered
}

// inFlight holds the deliveries that are not yet answered.
type inFlight struct {
	mu   sync.Mutex
	held map[*delivery]struct{}
}

func (f *inFlight) add(job string, message jetstream.Msg, chunk wire.Chunk, ackWait time.Duration) *delivery {
	now := time.Now()
	d := &delivery{Chunk: chunk, message: message, job: job, deliveries: deliveryCount(message), received: now, extended: now, ackWait: ackWait}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held == nil {
		f.held = map[*delivery]struct{}{}
	}
	f.held[d] = struct{}{}
	return d
}

func (f *inFlight) remove(d *delivery) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.held, d)
}

// extend keeps the broker from redelivering the chunks to another worker. It needs
// no deadline of its own, because attempts are bounded in number and in time.
func (f *inFlight) extend(now time.Time) {
	var due []jetstream.Msg
	f.mu.Lock()
	for d := range f.held {
		if now.Sub(d.extended) >= d.ackWait/5 {
			d.extended, due = now, append(due, d.message)
		}
	}
	f.mu.Unlock()
	for _, message := range due {
		_ = message.InProgress() // at worst, the chunk is attempted twice
	}
}

func (f *inFlight) list() []wire.Held {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := make([]wire.Held, 0, len(f.held))
	for d := range f.held {
		list = append(list, wire.Held{Job: d.job, Step: d.Step, Execution: d.Epoch, Seq: d.Seq, Seconds: time.Since(d.received).Round(time.Millisecond).Seconds()})
	}
	slices.SortFunc(list, func(a, b wire.Held) int {
		return cmp.Or(cmp.Compare(a.Execution, b.Execution), cmp.Compare(a.Seq, b.Seq))
	})
	return list
}

func (w *Worker) presence() wire.Presence {
	const maxListed = 64
	held := w.inFlight.list()
	p := wire.Presence{Worker: w.name, Started: w.started, Jobs: map[string]string{}, Concurrency: w.config.Concurrency, Holding: held[:min(len(held), maxListed)]}
	for _, job := range w.config.Jobs {
		p.Jobs[job.Name] = job.Version
	}
	return p
}
