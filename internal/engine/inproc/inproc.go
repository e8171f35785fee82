// Package inproc runs a manager and a worker side by side in one process.
package inproc

import (
	"context"
	"errors"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/manager"
)

// A Worker is a worker.Worker, or several that run as one.
type Worker interface {
	Run(ctx context.Context) error
}

// Run runs the manager, with the worker serving it until it ends. If the worker
// ends first, so does the execution: as FAILED if the worker failed.
func Run(ctx context.Context, m *manager.Manager, w Worker) (manager.Result, error) {
	return Serve(ctx, w, m.Run)
}

// Serve is Run for work that may run any number of managers, under the context that it is given.
func Serve[T any](ctx context.Context, w Worker, work func(context.Context) (T, error)) (T, error) {
	managing, endManager := context.WithCancelCause(ctx)
	defer endManager(nil)
	// The worker outlives a cancelled ctx until the fence is closed.
	serving, endWorker := context.WithCancel(context.WithoutCancel(ctx))
	defer endWorker()
	served := make(chan error, 1)
	go func() {
		err := w.Run(serving)
		endManager(errs.Mark(errs.ErrFatal, err))
		served <- err
	}()

	result, err := work(managing)
	endWorker()
	if failure := <-served; failure != nil && errors.Is(err, manager.ErrStopped) {
		return result, failure
	}
	return result, err
}
