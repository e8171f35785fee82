package jobctx

import (
	"context"
	"sync/atomic"
)

// Writing is what a writer whose records depend on each other asks of its manager.
// Outside a job it is nil.
type Writing struct {
	// Wrapped says that the writer is called by one of the user's, which may keep
	// each record somewhere else too. Nothing that is committed can be taken back then.
	Wrapped bool
	// Serial says that chunks must commit one at a time, in the input's order.
	Serial atomic.Bool
	// RejectsLate says that Finish may reject records, so the manager must keep them.
	RejectsLate atomic.Bool
	// Emptied says that the table's old rows are gone, though none of the new are in it yet.
	Emptied atomic.Bool
	// CannotSkip says that Finish has failed at a record which no skip limit would let pass.
	CannotSkip atomic.Bool
	// Reject, in Finish, turns the written record at position into a reject. It
	// fails if that passes the skip limit.
	Reject func(position int64, reason error) error
}

// IsWrapped returns the context's Writing.Wrapped.
func IsWrapped(ctx context.Context) bool {
	writing := From(ctx).Writing
	return writing != nil && writing.Wrapped
}

// WithWriting returns the context for one of a writer's optional methods.
func WithWriting(ctx context.Context, w *Writing) context.Context {
	s := From(ctx)
	s.Writing = w
	return With(ctx, s)
}

const badRecordValue = ".badRecord"

// NoteBadRecord records that a step which rejects late has failed at a record.
func NoteBadRecord(ctx context.Context) error { return Set(ctx, badRecordValue, true) }

// FailedAtBadRecord reports whether an earlier execution called NoteBadRecord.
func FailedAtBadRecord(ctx context.Context) bool {
	failed, _ := Get[bool](ctx, badRecordValue)
	return failed
}
