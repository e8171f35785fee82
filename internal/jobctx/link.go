package jobctx

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tranche/tranche/internal/partition"
)

// ReaderLink is how a reader of files tells its manager things besides records.
// Outside a job it is nil, which ignores them.
type ReaderLink struct {
	// Outlet is set on the manager. Access says who would read its partitions, and is known
	// before the step is open. ChunkRecords is the step's chunk size.
	Outlet       partition.Outlet
	Access       partition.Access
	ChunkRecords int
	// Assignment is set when the reader is to give only that one of its partitions.
	Assignment *partition.Assignment
	Kept       *Kept
	// RetryLimit bounds [AwaitReread]. It is 5 if it is 0, and none if it is negative.
	RetryLimit int
	// Looped says that the reader was led back to input that it had read. See [NoteLoop].
	Looped atomic.Bool

	advanced atomic.Bool

	mu     sync.Mutex
	checks []func(context.Context) error
}

// Assigned returns the Assignment of the scope's Reader, or nil. Each of Tranche's readers
// that emits partitions asks it first, as the public ones can have no method for them.
func Assigned(ctx context.Context) *partition.Assignment {
	if link := scopeOf(ctx).Reader; link != nil {
		return link.Assignment
	}
	return nil
}

// Advance says that input has been read, though it may yield no record.
func (r *ReaderLink) Advance() {
	if r != nil && !r.advanced.Load() { // a store for every record would be dear
		r.advanced.Store(true)
	}
}

// Advanced reports whether input has been read since the last call.
func (r *ReaderLink) Advanced() bool { return r.advanced.Swap(false) }

// BeforeDone adds a check that the input must pass for the step to be done.
func (r *ReaderLink) BeforeDone(check func(context.Context) error) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.checks = append(r.checks, check)
	}
}

// Verify runs those checks.
func (r *ReaderLink) Verify(ctx context.Context) error {
	r.mu.Lock()
	checks := slices.Clone(r.checks)
	r.mu.Unlock()
	for _, check := range checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// WriterLink is how a writer whose records depend on each other tells its manager
// what it needs. Outside a job it is nil.
type WriterLink struct {
	// InsideUserWriter says that the writer is called by one of the user's, which may
	// keep each record somewhere else too. Nothing committed can be taken back then.
	InsideUserWriter bool
	// NoRecords, in Prepare and Resume, says that the input is empty.
	NoRecords atomic.Bool
	// Serial says that chunks must commit one at a time, in the input's order.
	Serial atomic.Bool
	// RejectsLate says that Finish may reject records, so the manager must keep them.
	RejectsLate atomic.Bool
	// Replaces says that the records take the place of the table's old rows, so the step
	// must not finish with nothing but rejects.
	Replaces atomic.Bool
	// Emptied says that the table's old rows are gone, though none of the new are in it yet.
	Emptied atomic.Bool
	// Unresumable says that a restart would be refused once records have been written.
	Unresumable atomic.Bool
	// MayBeProvisional says that a chunk leaves nothing but parts and rejects until the
	// writer's Checkpoint, and may be done again if none has passed it.
	MayBeProvisional atomic.Bool
	// CannotSkip says that Finish has failed at a record which no skip limit would let pass.
	CannotSkip atomic.Bool
	// Reject, in Finish, turns the written record at position into a reject. It
	// fails if that passes the skip limit.
	Reject func(position int64, reason error) error
	// ClaimForItem is set within a ForEach.
	ClaimForItem func(target string, replaces bool) error

	mu      sync.Mutex
	senders map[string]Sender
}

// WithWriter returns the context for one of a writer's optional methods.
func WithWriter(ctx context.Context, link *WriterLink) context.Context {
	s := From(ctx)
	s.Writer = link
	return With(ctx, s)
}

// WithMember returns the context for one of the writers of a sink.All. The names
// of its private values get suffix added, which keeps them apart from the others'.
func WithMember(ctx context.Context, suffix string) context.Context {
	s := From(ctx)
	s.member += suffix
	return With(ctx, s)
}

// WithUserWriter returns the context in which a writer of Tranche's calls one of the user's.
func WithUserWriter(ctx context.Context) context.Context {
	s := From(ctx)
	s.inUserWriter = true
	return With(ctx, s)
}

// InsideUserWriter reports whether that field of the scope's Writer holds, or [WithUserWriter] was called.
func InsideUserWriter(ctx context.Context) bool {
	s := scopeOf(ctx)
	return s.inUserWriter || s.Writer != nil && s.Writer.InsideUserWriter
}

// ClaimForItem refuses a file or table that another item of a ForEach writes too, if one
// would replace the other's records.
func ClaimForItem(ctx context.Context, target string, replaces bool) error {
	if link := scopeOf(ctx).Writer; link != nil && link.ClaimForItem != nil {
		return link.ClaimForItem(target, replaces)
	}
	return nil
}

// MayHaveOtherWriters reports whether other writers may get the same records.
func MayHaveOtherWriters(ctx context.Context) bool {
	return scopeOf(ctx).member != "" || InsideUserWriter(ctx)
}

const badRecordValue = ".badRecord"

// NoteBadRecord records that a step which rejects late has failed at a record.
func NoteBadRecord(ctx context.Context) error { return Set(ctx, badRecordValue, true) }

// FailedAtBadRecord reports whether an earlier execution called NoteBadRecord.
func FailedAtBadRecord(ctx context.Context) bool {
	failed, _ := Get[bool](ctx, badRecordValue)
	return failed
}

const restageValue = ".restage"

// NoteRestage records that the step's Finish has failed with errs.ErrRestage.
func NoteRestage(ctx context.Context) error { return Set(ctx, restageValue, true) }

// MustRestage reports whether an earlier execution called NoteRestage.
func (s Stored) MustRestage() bool { return s.Own[restageValue] != nil }
