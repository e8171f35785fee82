package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/wait"
)

// pullWait bounds one pull, and so how long one that the broker has lost goes
// unnoticed.
const pullWait = 2 * time.Second

// puller takes one job's chunks from the broker.
type puller struct {
	*Worker
	job      tranche.Job
	queue    *broker.Queue
	consumer jetstream.Consumer
}

func (w *Worker) newPuller(job tranche.Job) (*puller, error) {
	queue, err := w.bus.Queue(job.Name)
	if err != nil {
		return nil, err
	}
	consumer, err := queue.Await(w.stopping)
	return &puller{w, job, queue, consumer}, err
}

// run pulls only while a slot is free, so that a busy worker leaves chunks to
// the others. It does not keep the slot while it waits, or idle jobs would use
// them all up; the jobs take turns because the semaphore is fair.
func (p *puller) run(working context.Context) {
	defer p.queue.Close()
	for p.slots.Acquire(p.stopping, 1) == nil {
		p.slots.Release(1)
		batch, pulled := p.pull()
		if !pulled {
			p.repair()
		}
		for _, group := range groups(batch, p.steps.groupRoom) {
			if p.slots.Acquire(p.stopping, 1) != nil {
				p.release(group)
				continue
			}
			p.busy.Go(func() {
				s := &slot{pool: p.slots, held: true}
				defer s.release()
				p.handle(working, p.job, group, s)
			})
		}
	}
}

// pull waits for one chunk, and adds any small ones that are already waiting.
func (p *puller) pull() (batch []*delivery, pulled bool) {
	ctx, cancel := context.WithTimeout(p.stopping, pullWait)
	defer cancel()
	batch, pulled = p.accept(p.consumer.Fetch(1, jetstream.FetchContext(ctx)))
	if len(batch) == 1 && !batch[0].redelivered() {
		if more := p.steps.groupRoom(batch[0]); more > 0 {
			others, _ := p.accept(p.consumer.FetchNoWait(more))
			batch = append(batch, others...)
		}
	}
	return batch, pulled
}

func (p *puller) accept(fetched jetstream.MessageBatch, err error) (batch []*delivery, pulled bool) {
	if err != nil {
		return nil, false
	}
	for message := range fetched.Messages() {
		pulled = true
		switch chunk, err := p.bus.LocalStore().Decode(message.Data()); {
		case err == nil:
			batch = append(batch, p.inFlight.add(p.job.Name, message, chunk, p.consumer.CachedInfo().Config.AckWait))
		case errors.Is(err, wire.ErrVersion):
			p.warnThrottled("left a message for another worker", err, "job", p.job.Name)
			nak(message, handBackDelay)
		default:
			p.stats.garbage.Add(1)
			p.warnThrottled("dropped a message", err, "job", p.job.Name, "dropped", p.stats.garbage.Load())
			_ = message.Term() // if this is lost, the message comes back here
		}
	}
	return batch, pulled
}

// repair recreates a lost stream or consumer. It is called after every empty pull,
// as that is the only symptom.
func (p *puller) repair() {
	if p.bus.Closed() {
		p.fail(errors.New("the connection to the broker is closed for good"))
	}
	if p.bus.Connected() && p.stopping.Err() == nil {
		if consumer, err := p.queue.Ensure(p.stopping); err == nil {
			p.consumer = consumer
		} else if p.stopping.Err() == nil {
			p.warnThrottled("cannot pull chunks", err, "job", p.job.Name)
		}
	}
	wait.Sleep(p.stopping, 50*time.Millisecond) // a pull can fail at once, again and again
}

// groups sorts chunks into those that may share a transaction. A pull brings chunks
// of any step, so a group is limited by the least groupRoom among its chunks.
func groups(batch []*delivery, groupRoom func(*delivery) int) (all [][]*delivery) {
	slices.SortFunc(batch, func(a, b *delivery) int {
		return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Seq, b.Seq))
	})
	room := 0
	for i, d := range batch {
		limit := groupRoom(d)
		if i > 0 && d.follows(batch[i-1]) && min(room, limit) >= len(all[len(all)-1]) {
			all[len(all)-1], room = append(all[len(all)-1], d), min(room, limit)
		} else {
			room = limit
			all = append(all, []*delivery{d})
		}
	}
	return all
}
