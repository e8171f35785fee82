package history

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
)

// MaxWindow is the widest window, in chunks.
const MaxWindow = 16384

// Tuning is manager.Tuning as it is stored. Durations are in nanoseconds.
type Tuning struct {
	ChunkSize          int           `json:"chunk_size,omitempty"`
	Window             int           `json:"window,omitempty"`
	CheckpointInterval time.Duration `json:"checkpoint_interval,omitempty"`
	CheckpointRetain   int           `json:"checkpoint_retain,omitempty"`
	ChunkTimeout       time.Duration `json:"chunk_timeout,omitempty"`
	StallTimeout       time.Duration `json:"stall_timeout,omitempty"`
	TaskTimeout        time.Duration `json:"task_timeout,omitempty"`
	ShutdownTimeout    time.Duration `json:"shutdown_timeout,omitempty"`
	Lease              time.Duration `json:"lease,omitempty"`
	RetryLimit         int           `json:"retry_limit,omitempty"`
	SkipLimit          string        `json:"skip_limit,omitempty"`
	Rate               float64       `json:"rate,omitempty"`
	WorkersRead        bool          `json:"workers_read,omitempty"`
}

// Validate reports a setting that no manager can run with.
func (t Tuning) Validate() error { return errs.Usage(t.problem()) }

func (t Tuning) problem() error {
	for name, negative := range map[string]bool{
		"chunk size": t.ChunkSize < 0, "window": t.Window < 0, "checkpoint interval": t.CheckpointInterval < 0,
		"number of checkpoints to retain": t.CheckpointRetain < 0, "chunk timeout": t.ChunkTimeout < 0, "stall timeout": t.StallTimeout < 0,
		"task timeout": t.TaskTimeout < 0, "shutdown timeout": t.ShutdownTimeout < 0, "lease": t.Lease < 0,
	} {
		if negative {
			return fmt.Errorf("the %s must not be negative", name)
		}
	}
	switch {
	case t.Window > MaxWindow:
		return fmt.Errorf("the window must be at most %d chunks", MaxWindow)
	case t.Rate != 0 && !(t.Rate >= 0.001 && t.Rate <= 1e12):
		return errors.New("the rate must be at least 0.001 records a second")
	case t.Lease != 0 && t.Lease < 200*time.Millisecond:
		return errors.New("the lease must be at least 200ms")
	}
	_, err := tally.ParseLimit(t.SkipLimit)
	return err
}

// Or returns t with fallback's settings in place of those that are zero.
func (t Tuning) Or(fallback Tuning) Tuning {
	return Tuning{
		ChunkSize:          cmp.Or(t.ChunkSize, fallback.ChunkSize),
		Window:             cmp.Or(t.Window, fallback.Window),
		CheckpointInterval: cmp.Or(t.CheckpointInterval, fallback.CheckpointInterval),
		CheckpointRetain:   cmp.Or(t.CheckpointRetain, fallback.CheckpointRetain),
		ChunkTimeout:       cmp.Or(t.ChunkTimeout, fallback.ChunkTimeout),
		StallTimeout:       cmp.Or(t.StallTimeout, fallback.StallTimeout),
		TaskTimeout:        cmp.Or(t.TaskTimeout, fallback.TaskTimeout),
		ShutdownTimeout:    cmp.Or(t.ShutdownTimeout, fallback.ShutdownTimeout),
		Lease:              cmp.Or(t.Lease, fallback.Lease),
		RetryLimit:         cmp.Or(t.RetryLimit, fallback.RetryLimit),
		SkipLimit:          cmp.Or(t.SkipLimit, fallback.SkipLimit),
		Rate:               cmp.Or(t.Rate, fallback.Rate),
		WorkersRead:        t.WorkersRead || fallback.WorkersRead,
	}
}
