package history

import (
	"slices"

	"github.com/tranche/tranche/internal/engine/wire"
)

// Progress is what a running manager says of itself each time it renews its
// lease, so that any machine with the repository can watch it.
type Progress struct {
	Steps   []StepProgress  `json:"steps,omitempty"`
	Workers []wire.Presence `json:"workers,omitempty"`
	// Samples trace the execution's committed records over its whole length.
	Samples []Sample `json:"samples,omitempty"`
	// MessageInGo is the execution's message as it is worded for a Go program, if that differs.
	MessageInGo string `json:"message_in_go,omitempty"`
	// Pruned says that the rest, the checkpoints and the ledger's rows are gone.
	Pruned bool `json:"pruned,omitempty"`
}

// Step returns nil for a step that has reported nothing.
func (p Progress) Step(name string) *StepProgress {
	if at := slices.IndexFunc(p.Steps, func(s StepProgress) bool { return s.Name == name }); at >= 0 {
		return &p.Steps[at]
	}
	return nil
}

// StepProgress is the state of one chunk step.
type StepProgress struct {
	Name string `json:"name"`
	// Committed and Watermark cover the whole instance.
	Committed int64 `json:"committed"`
	Watermark int64 `json:"watermark"`
	// Total is the size of the input: exact once it has all been read, estimated
	// before that, and 0 if the reader gives no means to.
	Total    int64 `json:"total"`
	InFlight int   `json:"in_flight"`
	// Chunks has a letter for each chunk around the oldest open one, the first
	// being number FirstChunk: c committed, o open, r open and sent again, f failed.
	Chunks     string `json:"chunks"`
	FirstChunk int64  `json:"first_chunk"`
	// Waiting says why nothing has been committed for a while.
	Waiting        string `json:"waiting,omitempty"`
	Resent         int64  `json:"resent"`
	IgnoredReplies int64  `json:"ignored_replies"`
}

// Sample is how many records an execution had committed some time into it.
type Sample struct {
	Seconds float64 `json:"seconds"`
	Records int64   `json:"records"`
}
