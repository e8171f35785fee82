package jobctx

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// A Sender passes on what a writer's chunks have staged, to a server that cannot share their
// transaction. The manager calls it outside any, once at a time, and holds the reader back
// while it is behind. Every record has been sent before the writer's Finish is called.
type Sender interface {
	// Send does a bounded share of the order, and returns the position before which it is done.
	Send(ctx context.Context, order SendOrder) (done int64, err error)
}

// A SendOrder is for the records before Watermark, which are all committed.
type SendOrder struct {
	Watermark int64
	// Flush says that they are done only once the server has them. Otherwise a few may wait for more.
	Flush bool
	// Last says that the input has no others.
	Last bool
	// Timeout is how long the server may make no progress.
	Timeout time.Duration
	// Fenced commits a short transaction, unless a later execution has taken the step over.
	// It may call write again.
	Fenced func(ctx context.Context, write func(context.Context, sqldb.Tx) error) error
}

// SetSender is for a writer's Prepare and Resume. writer is its StepID.
func (w *WriterLink) SetSender(writer string, sender Sender) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.senders == nil {
		w.senders = map[string]Sender{}
	}
	w.senders[writer] = sender
}

// Senders returns those that are set.
func (w *WriterLink) Senders() []Sender {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.senders))
}
