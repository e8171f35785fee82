package sqldb

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/tranche/tranche/internal/wait"
)

// Retry calls fn until it succeeds, fails for good, or ctx ends. It pauses
// with jitter between calls, and returns fn's last error.
func Retry(ctx context.Context, fn func() error) error {
	pauses := backoff.ExponentialBackOff{
		InitialInterval: 10 * time.Millisecond, MaxInterval: 500 * time.Millisecond,
		Multiplier: 2, RandomizationFactor: 0.5,
	}
	for {
		err := fn()
		if err == nil || !Classify(err).Transient() || !wait.Sleep(ctx, pauses.NextBackOff()) {
			return err
		}
	}
}

// RetryFor is Retry for a call with a result. It starts no call after the
// timeout, but lets a running one go on until ctx ends.
func RetryFor[T any](ctx context.Context, timeout time.Duration, fn func(context.Context) (T, error)) (result T, err error) {
	retrying, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = Retry(retrying, func() error {
		result, err = fn(ctx)
		return err
	})
	return result, err
}
