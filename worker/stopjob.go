package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/wait"
)

// stopJob asks the step's manager to stop until it confirms. The caller's chunk waits
// meanwhile, so it cannot commit and let the job go on while the request is lost.
func (w *Worker) stopJob(ctx context.Context, s *step) error {
	const pause = 100 * time.Millisecond
	ctx, cancel := s.whileOpen(ctx)
	defer cancel()
	ctx, cancel = context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	for !s.jobStopping.Load() {
		if err := w.bus.StopJob(ctx, s.Ref.Step, s.Ref.Epoch); err == nil {
			s.jobStopping.Store(true)
		} else if !wait.Sleep(ctx, pause) {
			return fmt.Errorf("the manager of execution %d has not confirmed the stop: %w", s.Ref.Epoch, ctx.Err())
		}
	}
	return nil
}
