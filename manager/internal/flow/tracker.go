package flow

import "time"

// Kind is why a checkpoint was taken.
type Kind string

// The kinds.
const (
	Periodic  Kind = "periodic"
	Savepoint Kind = "savepoint"
	Final     Kind = "final"
)

// Status is how a checkpoint ended.
type Status string

// The statuses.
const (
	Completed Status = "COMPLETED"
	// Subsumed checkpoints were covered together with a newer one.
	Subsumed Status = "SUBSUMED"
	// Aborted checkpoints lay beyond a chunk that failed or was given up.
	Aborted Status = "ABORTED"
)

// Checkpoint is a cut through the input. It is pending until the watermark has
// passed it, however long that takes.
type Checkpoint struct {
	ID     int64
	Kind   Kind
	Status Status
	// Watermark is the cut's position, and once it is completed, the watermark
	// that covered it.
	Watermark int64
	Duration  time.Duration

	triggered time.Time
}

// maxPending bounds the tracker. While it is full, periodic cuts are left out.
const maxPending = 64

// tracker holds the pending checkpoints, oldest first.
type tracker struct {
	pending []Checkpoint
	lastID  int64
}

func (t *tracker) trigger(now time.Time, kind Kind, position int64) {
	if n := len(t.pending); kind == Periodic && n > 0 && (n >= maxPending || t.pending[n-1].Watermark == position) {
		return
	}
	t.lastID++
	t.pending = append(t.pending, Checkpoint{ID: t.lastID, Kind: kind, Watermark: position, triggered: now})
}

// awaitsFence reports that only closing the step completes the checkpoint.
func (c Checkpoint) awaitsFence() bool { return c.Kind == Savepoint && c.Status == "" }

// covered reports whether a fold to position would complete a checkpoint.
func (t *tracker) covered(position int64) bool {
	return len(t.pending) > 0 && t.pending[0].Watermark <= position && !t.pending[0].awaitsFence()
}

// complete ends the checkpoints that the watermark covers.
func (t *tracker) complete(now time.Time, watermark int64) (ended []Checkpoint) {
	for t.covered(watermark) {
		ended, t.pending = append(ended, t.pending[0].end(now, Subsumed)), t.pending[1:]
	}
	if n := len(ended); n > 0 {
		ended[n-1].Status, ended[n-1].Watermark = Completed, watermark
	}
	return ended
}

// settleSavepoint lets a savepoint complete wherever the drain got to: the
// fence has recorded the chunks beyond the watermark too.
func (t *tracker) settleSavepoint(watermark int64) {
	for i := range t.pending {
		if t.pending[i].Watermark = min(t.pending[i].Watermark, watermark); t.pending[i].awaitsFence() {
			t.pending[i].Status = Completed
		}
	}
}

// abortBeyond ends the checkpoints that need a record at or after position.
func (t *tracker) abortBeyond(now time.Time, position int64) (ended []Checkpoint) {
	keep := 0
	for keep < len(t.pending) && t.pending[keep].Watermark <= position && !t.pending[keep].awaitsFence() {
		keep++
	}
	for _, c := range t.pending[keep:] {
		ended = append(ended, c.end(now, Aborted))
	}
	t.pending = t.pending[:keep]
	return ended
}

func (c Checkpoint) end(now time.Time, status Status) Checkpoint {
	c.Status, c.Duration = status, now.Sub(c.triggered)
	return c
}
