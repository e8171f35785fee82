package chunk

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// A Writer stores items, on a worker. Write is called from several goroutines.
//
// Whatever Write does through Batch.Tx happens exactly once. It may be called
// again with all or some of the same items after a rollback, which is how a
// bad record is singled out.
type Writer[T any] interface {
	Write(ctx context.Context, batch *Batch[T]) error
}

// A Batch is one or more items to write, in input order.
//
// Items is the writer's own to reorder or keep, but what they point to must not
// be changed, as they may be written again. Indexes, also that of [RejectItem],
// always refer to the order in which the items came. The other fields are valid
// only until Write returns.
type Batch[T any] struct {
	Items []T

	// Tx is the transaction that also records the chunk as done. Ending it fails
	// the job, and commits nothing. It is nil for an [External] writer.
	Tx *sqlx.Tx

	// Position is the place in the input, from 0, of the record behind Items[i].
	// A writer that stores it must follow Control.Moves. Positions rise with the input,
	// but leap between the partitions that workers read.
	Position func(i int) int64
	// Key is an idempotency key for Items[i]. It is the same on every attempt
	// and every restart, as long as the input is not edited and, where the reader
	// emits items rather than raw records, their type and time zones stay the same.
	Key func(i int) string

	// Settled is for an [External] writer to set before it returns an error. It
	// says that each of the first Settled items is either written or named by a
	// [RejectItem] in the error, so they need not be sent again. If that is all
	// of them, it counts only if the error is made of nothing but RejectItems.
	// A writer that calls others, and has more to do after them, gives each a copy
	// of the batch, or it would pass on their word as its own.
	Settled int
}

// An External writer works outside the database, so it gets no transaction and
// each item at least once. Batch.Key lets the receiver drop repeats.
type External interface {
	External()
}

// A Checker is a [Writer] that looks at its target on every launch, before
// anything is written. Its transaction is read-only. An error refuses the
// launch; see also [ErrStartOver].
type Checker interface {
	Check(ctx context.Context, step *Control) error
}

// A Preparer is a [Writer] that sets its target up, once for each job instance
// however often that is restarted.
type Preparer interface {
	Prepare(ctx context.Context, step *Control) error
}

// A Resumer is a [Writer] that is told of each restart that follows its
// preparation, before any chunk is sent.
type Resumer interface {
	Resume(ctx context.Context, step *Control) error
}

// A Checkpointer is a [Writer] that acts whenever the watermark moves, in the
// transaction that moves it.
type Checkpointer interface {
	Checkpoint(ctx context.Context, step *Control) error
}

// A Finisher is a [Writer] that acts when every record is committed. Its
// transaction also marks the step as done. What it does outside the database
// must be safe to repeat.
type Finisher interface {
	Finish(ctx context.Context, step *Control) error
}

// Control is what a writer's optional methods are given. They run on the
// manager, and are called again if the database fails under them. A [Value]
// that they set is stored with their transaction and reaches the workers.
type Control struct {
	// Tx is on the target database. Except in Check, no other manager can take
	// the step over while it is open.
	Tx *sqlx.Tx

	// StepID identifies this step of this job instance: 32 hex digits, with
	// a suffix such as _2 for each of several writers that share the step.
	StepID string
	// Execution is the id of the job execution that is running.
	Execution int64

	// Header is the input's first header, if it has one.
	Header Header
	// Prepared reports whether an earlier launch got as far as Prepare.
	Prepared bool
	// Committed counts the records that are written, filtered or rejected.
	Committed int64
	// Written, in Check, counts those of them that are written.
	Written int64
	// Watermark is the position before which every record is committed.
	Watermark int64
	// Moves, in Resume, lists the committed records that an edit of the input
	// has shifted. Only a writer that stores positions needs it.
	Moves []Move

	// NoCreate reports that the operator forbids DDL.
	NoCreate bool
}

// A Move says that the Count records that started at position From now start
// at To. The moves of one restart happen at once, and keep the records' order.
type Move struct {
	From, To, Count int64
}
