package manager

import (
	"context"
	"time"
)

// provisional reports whether the step's output waits in this process's memory, so that a
// chunk counts only once a checkpoint has passed it.
func (p *stepOpener) provisional() bool {
	return p.scope.Parts != nil && p.writerLink.MayBeProvisional.Load()
}

// lastCheckpoint saves the provisional chunks that the fence would discard. It returns cause,
// or its own error if there is none.
func (d *driver) lastCheckpoint(cause error) error {
	if !d.provisional() || d.opened.Load() == nil {
		return cause
	}
	if cause == nil {
		_, err := d.update(d.signals.working, d.foldTx)
		if err != nil {
			d.machine.Cancel(time.Now(), err)
		}
		return err
	}
	// A failure here costs only work, so it gets one try, which leaves a stop time for the fence.
	ctx, cancel := context.WithTimeout(d.signals.closing, d.tuning.drainTimeout())
	defer cancel()
	grace := (d.tuning.ShutdownTimeout - d.tuning.drainTimeout()) / 3
	defer context.AfterFunc(d.signals.working, func() { time.AfterFunc(grace, cancel) })()
	d.fold(ctx)
	return cause
}
