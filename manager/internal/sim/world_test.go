package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// The model's timeouts are the product's, scaled down.
const (
	ackWait      = 120 * ms
	claimWait    = 50 * ms
	fenceGrace   = 20 * ms
	chunkTimeout = 200 * ms
	lease        = 100 * ms
	// stallTimeout outlasts all faults, so a stall is always a bug.
	stallTimeout = 10 * time.Second
	deadline     = time.Minute
)

// A sabotage breaks one rule of the protocol in the model.
type sabotage string

const (
	fenceTakesNoLock      sabotage = "the fence does not wait for chunks"
	gateIgnoresEpoch      sabotage = "the claim does not check the epoch"
	gateBeforeInsert      sabotage = "the claim reads the step row before it inserts"
	foldJumpsGaps         sabotage = "the fold moves the watermark over gaps"
	foldDeletesAllRows    sabotage = "the fold deletes rows beyond the watermark"
	auditAsksBrokerLast   sabotage = "the audit asks the ledger before the broker"
	nothingIsSentAgain    sabotage = "lost chunks are not sent again"
	firstPartIsRenumbered sabotage = "a chunk's first part has a number of its own"
	partNeedNotFollow     sabotage = "a later part need not follow the mark"
	readingOutlivesRival  sabotage = "a reading goes on after a rival's commit"
)

// world is one seed's run.
type world struct {
	scheduler
	*rand.Rand
	sabotage sabotage
	trace    io.Writer
	// seen counts what happened, to show that the seeds reach it.
	seen      map[string]int
	violation error

	// calmAt is when faults stop. Until then, trouble is the chance of each small one.
	calmAt  time.Duration
	trouble float64

	outside  host
	input    input
	db       ledger
	broker   broker
	oracle   oracle
	workers  []*host
	managers []*manager
	finished bool
}

func simulate(seed uint64, s sabotage, trace io.Writer, seen map[string]int) error {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), sabotage: s, trace: trace, seen: seen}
	defer w.close()
	w.calmAt, w.trouble = w.upTo(1200*ms), pick(w, 0, 0.01, 0.04, 0.15)
	w.db.world, w.broker.world, w.oracle = w, w, newOracle(w)
	w.input = newInput(w)
	for range 1 + w.IntN(4) {
		w.startWorker()
	}
	if w.input.live {
		w.spawn(&w.outside, w.input.churn)
	}
	w.spawn(&w.outside, w.operate)
	w.spawn(&w.outside, w.injectFaults)
	for running := true; running; {
		running = w.step(deadline) && w.violation == nil && !w.finished
	}
	w.require(w.finished, "no completion after the faults stopped")
	return w.violation
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds && w.violation == nil {
		w.violation = fmt.Errorf("at %s: "+format, append([]any{w.now}, args...)...)
		w.note(&w.outside, "VIOLATION", w.violation)
	}
}

func (w *world) note(h *host, event string, details ...any) {
	w.seen[event]++
	if w.trace != nil {
		fmt.Fprintln(w.trace, append([]any{fmt.Sprintf("%12s %-10s %s", w.now, h.name, event)}, details...)...)
	}
}

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) upTo(most time.Duration) time.Duration { return time.Duration(w.Int64N(int64(most))) }
func (w *world) calm() bool                            { return w.now >= w.calmAt }
func (w *world) unlucky() bool                         { return !w.calm() && w.Float64() < w.trouble }

// latency has a long tail, which is what opens the windows between statements.
func (w *world) latency() time.Duration {
	if w.unlucky() {
		return w.upTo(pick(w, 20*ms, 80*ms, 250*ms))
	}
	return w.upTo(2 * ms)
}

// operate runs the same command until the step is done.
func (w *world) operate(t *thread) {
	for w.db.step.state != done {
		sure := w.now > w.calmAt+time.Second // no fault still lingers
		m := w.startManager()
		t.await(never, func() bool { return m.ended || m.dead || m.frozenUntil > w.now+lease })
		if !m.ended {
			t.sleep(lease)
		}
		w.require(!sure || w.db.step.state == done, "an execution without faults ended with: %v", m.cause)
		t.sleep(w.upTo(30 * ms))
	}
	t.sleep(time.Second) // for the zombies to do their worst
	w.oracle.checkEnd()
	w.finished = true
}

// injectFaults causes the large faults.
func (w *world) injectFaults(t *thread) {
	pace := pick(w, 40*ms, 120*ms, 400*ms)
	for t.sleep(w.upTo(pace)); !w.calm() && w.db.step.state != done; t.sleep(w.upTo(pace)) {
		m, worker := w.managers[len(w.managers)-1], w.IntN(len(w.workers))
		switch w.IntN(9) {
		case 0:
			w.kill(m.host, "manager killed")
		case 1:
			w.freeze(m.host, "manager frozen")
		case 2:
			w.after(m.host, 0, m.stop)
		case 3:
			w.after(m.host, 0, m.cancel)
		case 4:
			w.kill(w.workers[worker], "worker killed")
			w.replaceWorker(worker)
		case 5, 6:
			w.freeze(w.workers[worker], "worker frozen")
			w.replaceWorker(worker)
		case 7:
			w.broker.wipe()
		case 8:
			w.db.restart()
		}
	}
}

func (w *world) kill(h *host, event string) {
	h.dead = true
	w.note(h, event)
}

func (w *world) freeze(h *host, event string) {
	h.frozenUntil = max(h.frozenUntil, w.now+pick(w, w.upTo(lease), w.upTo(600*ms), never))
	w.note(h, event)
}
