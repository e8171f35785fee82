package manager

import (
	"context"
	"sync"

	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
)

// queues are an execution's use of the broker. A job that is made of commands sends
// each step to the workers of that command's job.
type queues struct {
	mu    sync.Mutex
	byJob map[string]*broker.Queue
	// publishers are those of the chunk steps, by name.
	publishers map[string]*broker.Publisher
}

// served is the step as its workers know it.
func (e *execution) served(step *graph.Step) graph.Served {
	if step.Served != nil {
		return *step.Served
	}
	return graph.Served{Job: e.config.Job.Name, Version: e.config.Job.Version, Params: e.params}
}

// awaitQueues finds out early whether the broker will take the job's chunks.
func (e *execution) awaitQueues(ctx context.Context) error {
	for _, step := range e.root.Steps() {
		if step.Chunked == nil && step.Origin.Name != "" {
			continue
		}
		if _, err := e.queueOf(ctx, e.served(step).Job); err != nil {
			return err
		}
	}
	return nil
}

func (e *execution) queueOf(ctx context.Context, job string) (*broker.Queue, error) {
	e.queues.mu.Lock()
	queue, known := e.queues.byJob[job]
	if known {
		e.queues.mu.Unlock()
		return queue, nil
	}
	queue, err := e.bus.Queue(job)
	if err == nil {
		e.queues.byJob[job] = queue
	}
	if e.queues.mu.Unlock(); err == nil {
		_, err = queue.Await(ctx)
	}
	return queue, err
}

// listen subscribes to a chunk step's replies.
func (e *execution) listen(ctx context.Context, step *graph.Step, row ledger.Step) error {
	queue, err := e.queueOf(ctx, e.served(step).Job)
	if err != nil {
		return err
	}
	publisher, err := queue.Listen(ctx, row.ID, e.run.ID)
	if err == nil {
		e.queues.mu.Lock()
		defer e.queues.mu.Unlock()
		e.queues.publishers[step.Name] = publisher
	}
	return err
}

func (e *execution) stopListening(step string) {
	e.queues.mu.Lock()
	publisher := e.queues.publishers[step]
	delete(e.queues.publishers, step)
	e.queues.mu.Unlock()
	_ = errs.Call(e.signals.closing, func() error { publisher.Close(); return nil }) // the broker may have frozen
}

func (q *queues) publisher(step string) *broker.Publisher {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.publishers[step]
}

// servedBy reports whether a worker with these jobs takes any of the chunks.
func (q *queues) servedBy(jobs map[string]string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for job := range q.byJob {
		if _, serves := jobs[job]; serves {
			return true
		}
	}
	return false
}

// closeBroker does not wait long for a broker that has frozen.
func (e *execution) closeBroker() {
	_ = errs.Call(e.signals.closing, func() error {
		e.queues.mu.Lock()
		defer e.queues.mu.Unlock()
		for _, publisher := range e.queues.publishers {
			publisher.Close()
		}
		for _, queue := range e.queues.byJob {
			queue.Close()
		}
		return nil
	})
}
