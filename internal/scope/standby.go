package scope

import "context"

type standbyKey struct{}

// WithStandby says whether a manager that is run with the context is a standby's.
// Such a one resumes an execution only if its manager has died, and nobody else
// has taken over or asked it to stop.
func WithStandby(ctx context.Context, standby bool) context.Context {
	return context.WithValue(ctx, standbyKey{}, standby)
}

// Standby returns what WithStandby was given, or false.
func Standby(ctx context.Context) bool {
	standby, _ := ctx.Value(standbyKey{}).(bool)
	return standby
}
