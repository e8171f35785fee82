package broker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/internal/engine/wire"
)

const (
	discoveryWait = 300 * time.Millisecond
	maxWorkers    = 1000
)

func (b Bus) discoverySubject() string { return b.namespace + ".workers" }

// AnswerDiscovery makes a worker known until stop is called.
func (b Bus) AnswerDiscovery(presence func() wire.Presence) (stop func(), err error) {
	sub, err := b.conn.Subscribe(b.discoverySubject(), func(call *nats.Msg) {
		if answer, err := json.Marshal(presence()); err == nil {
			_ = call.Respond(answer) // a lost answer only leaves this worker out of a list
		}
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = sub.Unsubscribe() }, nil
}

// Discover returns the workers that answer promptly, by name.
func (b Bus) Discover(ctx context.Context) ([]wire.Presence, error) {
	if !b.Connected() {
		return nil, errors.New("the broker is unreachable")
	}
	sub, err := b.conn.SubscribeSync(b.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only if it is already over
	if err := b.conn.PublishRequest(b.discoverySubject(), sub.Subject, nil); err != nil {
		return nil, err
	}
	if err := b.Flush(ctx); err != nil {
		return nil, errors.New("the broker does not answer")
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryWait)
	defer cancel()
	var workers []wire.Presence
	for len(workers) < maxWorkers {
		answer, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			break
		}
		var p wire.Presence
		if json.Unmarshal(answer.Data, &p) == nil && p.Worker != "" {
			workers = append(workers, p)
		}
	}
	slices.SortFunc(workers, func(a, b wire.Presence) int { return strings.Compare(a.Worker, b.Worker) })
	return workers, nil
}
