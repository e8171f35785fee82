package chunk

import (
	"time"

	"github.com/tranche/tranche/internal/errs"
)

var (
	// ErrFilter from a processor drops the record and counts it as filtered.
	ErrFilter = errs.ErrFilter

	// ErrStartOver from a [Checker] says that all that was written is gone.
	// The step forgets its progress, and is checked and prepared as if new.
	ErrStartOver = errs.ErrStartOver
)

// A Result is what a step's ProcessBatch makes of one record.
type Result[T any] struct {
	// Item is written, unless there is an Err.
	Item T
	// Err is what a processor would return for the record: [ErrFilter], an error
	// from [Reject] or [Retry], or any other, which fails the job.
	Err error
}

// Reject marks err as the fault of the record. Within the skip limit the record
// is stored as a reject and the job goes on; past it the job fails, naming the
// record. From a writer it means "one of these items", and Tranche finds which.
//
// An error that carries no verdict fails the job, unless it comes from the
// database, whose errors are judged by their code.
func Reject(err error) error {
	return errs.Reject(err, errs.NoItem)
}

// RejectItem is [Reject] for a writer that knows, or has reason to think, that
// Batch.Items[i] is at fault. It saves most of the search, and several can be
// joined with errors.Join. It does not say that any item is written; for that, an
// [External] writer sets Batch.Settled.
func RejectItem(i int, err error) error {
	return errs.Reject(err, i)
}

// Retry marks err as transient. The chunk, or the reader that returns it, is tried
// again after a growing pause, up to the retry limit.
func Retry(err error) error {
	return errs.Retry(err, 0)
}

// RetryAfter is [Retry] with a pause of at least wait.
func RetryAfter(wait time.Duration, err error) error {
	return errs.Retry(err, wait)
}
