package jobctx

import (
	"context"
	"time"
)

type earlierAttemptKey struct{}

// WithEarlierAttempt tells a writer that another worker or execution may have
// been writing the same items until the given time.
func WithEarlierAttempt(ctx context.Context, until time.Time) context.Context {
	return context.WithValue(ctx, earlierAttemptKey{}, until)
}

// EarlierAttempt returns that time, or the zero time.
func EarlierAttempt(ctx context.Context) time.Time {
	until, _ := ctx.Value(earlierAttemptKey{}).(time.Time)
	return until
}
