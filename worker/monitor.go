package worker

import (
	"context"
	"errors"
	"time"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/wait"
)

const monitorInterval = 400 * time.Millisecond

// monitor polls a step while the worker holds chunks of it. Once the fence has
// closed it ends their attempts and pauses. Until then it sends the manager
// heartbeats.
func (w *Worker) monitor(working context.Context, s *step) {
	ctx, cancel := s.whileOpen(working)
	defer cancel()
	for wait.Sleep(ctx, monitorInterval) {
		if s.held.Load() == 0 {
			continue
		}
		var err error
		if !s.committedWithin(monitorInterval) {
			err = s.Ref.CheckOpen(ctx)
		}
		if errors.Is(err, ledger.ErrFenced) || errors.Is(err, ledger.ErrNoStep) {
			s.end()
		} else if activity := s.activity(); err == nil && activity != "" {
			_ = w.bus.Reply(wire.Reply{Step: s.Ref.Step, Epoch: s.Ref.Epoch, Worker: w.name, Activity: activity}) // another will follow
		}
	}
}

// activity is what a heartbeat reports. It is "" while the step is blocked, which
// could last for ever and so must count as a stall.
func (s *step) activity() wire.Activity {
	switch {
	case s.pausing.Load() > 0:
		return wire.Pausing
	case s.blocked.Load():
		return ""
	}
	return wire.Working
}
