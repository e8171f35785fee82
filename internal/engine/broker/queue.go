// Package broker is Tranche's use of NATS: a work queue for each job, a reply
// subject for each step and epoch, and discovery of workers.
//
// Nothing here is trusted to keep a message. Streams live in memory, except in
// a cluster, and either side recreates them when they are gone.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tranche/tranche/internal/errs"
)

const (
	// DefaultNamespace is the prefix of streams and subjects.
	DefaultNamespace = "tranche"
	// ConsumerName is the durable consumer that all of a job's workers share.
	ConsumerName = "workers"

	requestTimeout = 5 * time.Second
	// electionTime allows a cluster a few rounds of voting.
	electionTime = 20 * time.Second
	// ackWait is how soon a dead worker's chunks go to another.
	ackWait = 5 * time.Second
	// maxAge clears out the chunks of executions that are over. A manager that
	// still wants an expired one publishes it again.
	maxAge = time.Hour
)

// Bus is a namespace on a NATS connection.
type Bus struct {
	conn      *nats.Conn
	namespace string
	// domain is the JetStream domain, or "" for the connected server's own.
	domain string
}

var (
	validNamespace = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	validDomain    = regexp.MustCompile(`^[^\s.*>@]+$`)
	unsafeInName   = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
)

// NewBus checks the namespace, which may be empty for the default. A suffix of
// @DOMAIN names a JetStream domain, which a leaf node does not tell its clients.
func NewBus(conn *nats.Conn, namespace string) (Bus, error) {
	if conn == nil {
		return Bus{}, errs.Usage(errors.New("Config.NATS is required"))
	}
	namespace = cmp.Or(namespace, DefaultNamespace)
	prefix, domain, _ := strings.Cut(namespace, "@")
	return Bus{conn, prefix, domain}, CheckNamespace(namespace)
}

// CheckNamespace refuses a namespace or domain that would not stay one token of
// a subject.
func CheckNamespace(namespace string) error {
	prefix, domain, hasDomain := strings.Cut(namespace, "@")
	switch {
	case !validNamespace.MatchString(prefix):
		return errs.Usage(fmt.Errorf("the namespace %q must be 1 to 64 letters, digits, dashes and underscores", prefix))
	case hasDomain && !validDomain.MatchString(domain):
		return errs.Usage(fmt.Errorf("the JetStream domain %q must be one word, without dots, wildcards or @", domain))
	}
	return nil
}

// Connected reports whether the broker is reachable now.
func (b Bus) Connected() bool { return b.conn.IsConnected() }

// clustered reports whether JetStream may be a cluster. The connection cannot tell
// that about another domain.
func (b Bus) clustered() bool { return b.domain != "" || b.conn.ConnectedClusterName() != "" }

// Closed reports whether the connection has given up for good.
func (b Bus) Closed() bool { return b.conn.IsClosed() }

// MaxMessage is the size of the largest message that the broker takes.
func (b Bus) MaxMessage() int { return int(b.conn.MaxPayload()) }

// Flush waits, briefly, until the broker has seen all that was sent.
func (b Bus) Flush(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return b.conn.FlushWithContext(ctx)
}

// Queue is the work queue of one job.
type Queue struct {
	Bus
	js              jetstream.JetStream
	stream, subject string
}

// Queue returns a job's queue, without touching the broker. Close it after use.
func (b Bus) Queue(job string) (*Queue, error) {
	js, err := b.jetStream()
	token := unsafeInName.ReplaceAllStringFunc(job, func(s string) string { return fmt.Sprintf("=%x=", s) })
	return &Queue{Bus: b, js: js, stream: b.namespace + "-requests-" + token, subject: b.namespace + ".requests." + token}, err
}

func (b Bus) jetStream() (jetstream.JetStream, error) {
	// The managers' windows bound what is in flight, so the client's limit is lifted.
	options := []jetstream.JetStreamOpt{jetstream.WithPublishAsyncTimeout(requestTimeout), jetstream.WithPublishAsyncMaxPending(1 << 20)}
	if b.domain != "" {
		return jetstream.NewWithDomain(b.conn, b.domain, options...)
	}
	return jetstream.New(b.conn, options...)
}

// Close releases the queue's subscription. The stream stays.
func (q *Queue) Close() { q.js.CleanupPublisher() }

// Ensure returns the job's consumer, creating it and its stream if need be.
// What exists is never updated, so an operator's tuning stands.
func (q *Queue) Ensure(ctx context.Context) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := q.js.Consumer(ctx, q.stream, ConsumerName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if err = q.createStream(ctx); err == nil {
			err = jetstream.ErrConsumerNotFound
		}
	}
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = q.js.CreateConsumer(ctx, q.stream, jetstream.ConsumerConfig{
			Durable: ConsumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait,
			MaxDeliver: -1, MaxAckPending: -1, MaxWaiting: 10_000,
		})
		if err != nil { // another process may have been quicker
			if theirs, lookup := q.js.Consumer(ctx, q.stream, ConsumerName); lookup == nil {
				return theirs, nil
			}
		}
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return nil, q.noJetStream(err)
	}
	if err != nil {
		return nil, fmt.Errorf("the broker cannot provide the stream %s: %w", q.stream, err)
	}
	return consumer, nil
}

func (b Bus) noJetStream(err error) error {
	if b.domain != "" {
		return fmt.Errorf("the broker has no JetStream in the domain %q (%w); check the name, and that the leaf node is connected", b.domain, err)
	}
	return errs.Errorf("the broker has no JetStream (%w); %s. If it is a leaf node, name its hub's JetStream domain %s \"%s@DOMAIN\"", err,
		errs.Setting{Flag: "start it with -js, or use 'tranche broker'", Field: "enable that in the server"},
		errs.Setting{Flag: "with --nats-domain, or in Go with the Namespace", Field: "with the Namespace"}, b.namespace)
}

// Await is Ensure at start-up. It gives a broker that has just started, or is
// electing a leader, a few seconds.
func (q *Queue) Await(ctx context.Context) (jetstream.Consumer, error) {
	timeout := requestTimeout
	if q.clustered() { // a request during an election gets no answer at all
		timeout = electionTime
	}
	return backoff.Retry(ctx, func() (jetstream.Consumer, error) { return q.Ensure(ctx) },
		backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)), backoff.WithMaxElapsedTime(timeout))
}
