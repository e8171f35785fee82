package worker

import (
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Every reply and acknowledgement may be lost. The broker then delivers the chunk
// again, or the manager finds its outcome in the ledger.

const (
	handBackDelay = 500 * time.Millisecond
	// maxHandBacks drops a chunk that no worker can take. If its manager is still
	// running, it publishes the chunk again.
	maxHandBacks = 100
)

func (w *Worker) reply(group []*delivery, reply wire.Reply) {
	reply.Step, reply.Epoch, reply.Worker = group[0].Step, group[0].Epoch, w.name
	_ = w.bus.Reply(reply)
}

// confirm reports and acknowledges chunks that are in the ledger.
func (w *Worker) confirm(group []*delivery) {
	commits := make([]wire.Commit, len(group))
	for i, d := range group {
		commits[i] = wire.Commit{Seq: d.Seq, Digest: d.Span.Digest}
	}
	w.reply(group, wire.Reply{Committed: commits})
	w.ack(group)
}

// ack tells the broker that nobody needs the chunks any more.
func (w *Worker) ack(group []*delivery) {
	for _, d := range group {
		w.inFlight.remove(d)
		_ = d.message.Ack()
	}
}

// release returns chunks to the broker, for another worker to take at once.
func (w *Worker) release(group []*delivery) {
	for _, d := range group {
		w.inFlight.remove(d)
		nak(d.message, time.Millisecond)
	}
}

// handBack returns chunks that this worker cannot commit for now, and says why.
func (w *Worker) handBack(group []*delivery, reason error) {
	const longest = 400
	w.stats.handedBack.Add(int64(len(group)))
	w.warnThrottled("handed a chunk back", reason, "job", group[0].job, "execution", group[0].Epoch, "chunk", group[0].Seq)
	text := sqldb.Texts(errs.TextOf(reason), longest)
	w.reply(group, wire.Reply{HandedBack: text.Flag, HandedBackInGo: text.FieldIfOther()})
	for _, d := range group {
		w.inFlight.remove(d)
		nak(d.message, handBackDelay)
	}
}

func nak(message jetstream.Msg, delay time.Duration) {
	if deliveryCount(message) >= maxHandBacks {
		_ = message.Term()
		return
	}
	_ = message.NakWithDelay(delay)
}

// warnThrottled logs a problem that can recur many times a second.
func (w *Worker) warnThrottled(message string, cause error, attributes ...any) {
	if w.logLimit.allow(message) {
		w.log.Warn(message, append(attributes, "cause", w.store.Worded(cause))...)
	}
}

// throttle lets each of a fixed set of messages through now and then.
type throttle struct {
	mu   sync.Mutex
	last map[string]time.Time
}

func (t *throttle) allow(message string) bool {
	const quietTime = 10 * time.Second
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.last[message]) < quietTime {
		return false
	}
	if t.last == nil {
		t.last = map[string]time.Time{}
	}
	t.last[message] = time.Now()
	return true
}
