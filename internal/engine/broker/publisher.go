package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tranche/tranche/internal/engine/wire"
)

// A Publisher sends one step's chunks in one epoch, and receives the replies. Only
// Listen makes one, so nothing is published before the replies are subscribed to.
type Publisher struct {
	queue *Queue
	sub   *nats.Subscription
	// Replies drops what it has no room for; the ledger makes up for that.
	Replies <-chan *nats.Msg
}

const replyBacklog = 4096

func (b Bus) replySubject(step string, epoch int64) string {
	return fmt.Sprintf("%s.replies.%s.%d", b.namespace, step, epoch)
}

// Listen subscribes to a step's replies, and returns once the broker has the
// subscription.
func (q *Queue) Listen(ctx context.Context, step string, epoch int64) (*Publisher, error) {
	replies := make(chan *nats.Msg, replyBacklog)
	sub, err := q.conn.ChanSubscribe(q.replySubject(step, epoch), replies)
	if err != nil {
		return nil, fmt.Errorf("cannot subscribe to replies: %w", err)
	}
	publisher := &Publisher{queue: q, sub: sub, Replies: replies}
	if err := q.Flush(ctx); err != nil {
		publisher.Close()
		return nil, fmt.Errorf("cannot subscribe to replies: %w", err)
	}
	return publisher, nil
}

// Close ends the subscription.
func (pub *Publisher) Close() { _ = pub.sub.Unsubscribe() } // fails only if it is already over

// Reply sends a worker's reply, without waiting.
func (b Bus) Reply(r wire.Reply) error {
	return b.conn.Publish(b.replySubject(r.Step, r.Epoch), r.Encode())
}

// StopJob asks a step's manager to stop its execution, and returns nil once it has answered.
func (b Bus) StopJob(ctx context.Context, step string, epoch int64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err := b.conn.RequestWithContext(ctx, b.replySubject(step, epoch), wire.Reply{Step: step, Epoch: epoch, StopJob: true}.Encode())
	return err
}

// A PendingPublish is one attempt to publish a message.
type PendingPublish struct {
	Message []byte
	// sent is nil until Publish or GiveUp is called.
	sent atomic.Pointer[publishResult]
}

type publishResult struct {
	// future is nil if the message never left.
	future jetstream.PubAckFuture
	// sequence is the message's place in the stream, once it is known.
	sequence uint64
	// refusal is the broker's reason, if it would not store the message.
	refusal *jetstream.APIError
}

// Publish sends a message without waiting for the broker's answer. It carries
// no message id, which would make the broker ignore a needed repeat. A failure
// shows up in Missing.
func (pub *Publisher) Publish(p *PendingPublish) {
	future, _ := pub.queue.js.PublishAsync(pub.queue.subject, p.Message)
	p.sent.Store(&publishResult{future: future})
}

// GiveUp marks a message that will not be published.
func (p *PendingPublish) GiveUp() { p.sent.Store(&publishResult{}) }

// outcome returns the message's sequence, or 0 while it is on its way.
func (p *PendingPublish) outcome() (sequence uint64, failed bool) {
	s := p.sent.Load()
	switch {
	case s == nil:
		return 0, false
	case s.sequence != 0 || s.future == nil:
		return s.sequence, s.sequence == 0
	}
	select {
	case ack := <-s.future.Ok():
		p.sent.Store(&publishResult{sequence: ack.Sequence})
		return ack.Sequence, false
	case err := <-s.future.Err(): // whatever the cause, the chunk is sent again
		refusal, _ := errors.AsType[*jetstream.APIError](err)
		p.sent.Store(&publishResult{refusal: refusal})
		return 0, true
	default:
		return 0, false
	}
}

// Missing returns the indexes of the messages that the broker will not deliver:
// they never arrived, were lost, or have been acknowledged. It repairs the queue
// on the way. Calls must not overlap.
//
// Messages come oldest first. If the broker refused the oldest, which is the one
// that holds the step up, its reason is returned along with the indexes.
func (pub *Publisher) Missing(ctx context.Context, publishes []*PendingPublish) (missing []int, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	var stored []int
	sequences := make([]uint64, len(publishes))
	for i, p := range publishes {
		var failed bool
		if sequences[i], failed = p.outcome(); failed {
			missing = append(missing, i)
		} else if sequences[i] != 0 {
			stored = append(stored, i)
		}
	}
	stream, consumer, err := pub.queue.inspect(ctx)
	if err != nil {
		return nil, err
	}
	var refusal error
	if len(publishes) > 0 {
		refusal = pub.queue.explainRefusal(publishes[0], consumer)
	}
	if consumer.NumPending == 0 && consumer.NumAckPending == 0 {
		return append(missing, stored...), refusal
	}
	// Fetching a message transfers all of it, so stop at the first that is there. A
	// later audit finds any that are lost behind it.
	slices.SortFunc(stored, func(a, b int) int { return int(sequences[a]) - int(sequences[b]) })
	for _, i := range stored {
		if sequences[i] > consumer.AckFloor.Stream {
			held, err := stream.GetMsg(ctx, sequences[i])
			if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
				return nil, err
			}
			// A stream that was lost hands out the same sequences again.
			if err == nil && bytes.HasPrefix(held.Data, publishes[i].Message[:wire.HeaderSize]) {
				break
			}
		}
		missing = append(missing, i)
	}
	return missing, refusal
}

// explainRefusal returns nil unless the broker refused the message.
func (q *Queue) explainRefusal(p *PendingPublish, consumer *jetstream.ConsumerInfo) error {
	s := p.sent.Load()
	if s == nil || s.refusal == nil {
		return nil
	}
	advice := raiseLimits
	if consumer.NumPending > 0 {
		advice = fmt.Sprintf("start a worker for the %d chunks that it holds, or %s", consumer.NumPending, raiseLimits)
	}
	return fmt.Errorf("the broker refuses to store it in the stream %s: %s (%s)", q.stream, describeRefusal(s.refusal), advice)
}

// inspect returns the stream and the state of its consumer. It replaces a
// consumer that a partial loss has left ahead of the stream, where it would
// pass over new messages.
func (q *Queue) inspect(ctx context.Context) (jetstream.Stream, *jetstream.ConsumerInfo, error) {
	consumer, err := q.Ensure(ctx)
	if err != nil {
		return nil, nil, err
	}
	stream, err := q.js.Stream(ctx, q.stream)
	if err != nil {
		return nil, nil, err
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader == "" && len(cluster.Replicas) > 0 {
		return nil, nil, fmt.Errorf("the stream %s has no leader; bring the broker's missing nodes back", q.stream)
	}
	if consumer.CachedInfo().Delivered.Stream > stream.CachedInfo().State.LastSeq {
		if err := stream.DeleteConsumer(ctx, ConsumerName); err != nil {
			return nil, nil, err
		}
		if consumer, err = q.Ensure(ctx); err != nil {
			return nil, nil, err
		}
	}
	return stream, consumer.CachedInfo(), nil
}
