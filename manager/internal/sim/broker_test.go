package sim

import (
	"slices"
	"time"

	"github.com/tranche/tranche/internal/engine/wire"
)

// broker is a work queue, and plain subjects for the replies.
type broker struct {
	*world
	queue []*publication
}

// A publication is one attempt to publish a chunk.
type publication struct {
	message   []byte
	visibleAt time.Duration
	delivered int
	// leftAt is the turn in which the broker lost it or was done with it, or 0.
	leftAt int64
}

func (b *broker) publish(message []byte) *publication {
	p := &publication{message: message}
	b.after(&b.outside, b.latency(), func() {
		if b.unlucky() {
			p.leftAt = b.turn
			b.note(&b.outside, "chunk lost")
			return
		}
		if b.queue = append(b.queue, p); b.unlucky() {
			b.queue = append(b.queue, &publication{message: message, visibleAt: b.now + b.latency()})
			b.note(&b.outside, "chunk doubled")
		}
	})
	return p
}

// pull waits for a message, and adds up to more of those that are waiting.
func (b *broker) pull(t *thread, more int) (batch []*publication) {
	for {
		soonest := never
		for _, p := range b.queue {
			if p.visibleAt <= b.now && len(batch) <= more {
				p.visibleAt, batch = b.now+ackWait, append(batch, p)
				p.delivered++
			}
			soonest = min(soonest, p.visibleAt)
		}
		if len(batch) > 0 {
			return batch
		}
		t.await(soonest-b.now, func() bool {
			return slices.ContainsFunc(b.queue, func(p *publication) bool { return p.visibleAt < soonest })
		})
	}
}

func (b *broker) ack(p *publication) {
	if at := slices.Index(b.queue, p); at >= 0 && !b.unlucky() {
		p.leftAt, b.queue = b.turn, slices.Delete(b.queue, at, at+1)
	}
}

func (b *broker) handBack(p *publication) { p.visibleAt = b.now + 20*ms }

func (b *broker) wipe() {
	for _, p := range b.queue {
		p.leftAt = b.turn
	}
	b.queue = nil
	b.note(&b.outside, "broker wiped")
}

func (b *broker) reply(r wire.Reply) {
	copies, m := 1, b.managers[r.Epoch-1]
	if b.unlucky() {
		copies = pick(b.world, 0, 0, 2)
		b.note(&b.outside, "reply lost or doubled")
	}
	for range copies {
		b.after(m.host, b.latency(), func() { m.handleReply(r) })
	}
}
