// Package errs holds Tranche's error vocabulary: verdicts on a record ([Reject],
// [Retry]), which package chunk exports; the marks that choose an exit code
// ([Usage], [Refuse]); errors that name a [Setting]; and [Recover] and [Await],
// which guard calls into a user's code.
package errs

import (
	"errors"
	"fmt"
	"time"
)

// Verdicts that carry no cause.
var (
	ErrFilter    = errors.New("record filtered")
	ErrStartOver = errors.New("the step must start over")
)

// NoItem is the Item of a rejection that names none.
const NoItem = -1

// Rejection blames a record.
type Rejection struct {
	error
	// Item is the suspect's index in the batch, or NoItem.
	Item int
	// Before, unless it is 0, says that the culprit is among the items before that index.
	Before int
}

func (r *Rejection) Unwrap() error { return r.error }

// Reject wraps err, unless it is nil, in a Rejection.
func Reject(err error, item int) error {
	if err == nil {
		return nil
	}
	return &Rejection{error: err, Item: item}
}

// JudgesRecord reports whether err rejects or filters a record.
func JudgesRecord(err error) bool {
	_, rejected := errors.AsType[*Rejection](err)
	return rejected || errors.Is(err, ErrFilter)
}

// NamedRejections returns the rejections in err that name one of a batch's items, and
// whether err has no other cause.
func NamedRejections(err error, items int) (named []*Rejection, only bool) {
	switch e := err.(type) { //nolint:errorlint // each branch of the tree is visited in turn
	case *Rejection:
		if e.Item == NoItem {
			return NamedRejections(e.error, items)
		} else if e.Item >= 0 && e.Item < items {
			return []*Rejection{e}, true
		}
	case interface{ Unwrap() error }:
		return NamedRejections(e.Unwrap(), items)
	case interface{ Unwrap() []error }:
		only = true
		for _, branch := range e.Unwrap() {
			more, all := NamedRejections(branch, items)
			named, only = append(named, more...), only && all
		}
	}
	return named, only && len(named) > 0
}

// AtRecord is a writer's failure at one record, which it does not reject. The worker says
// where that is, as a position means nothing to people: it leaps between partitions.
type AtRecord struct {
	Position int64
	Err      error
}

func (e *AtRecord) Error() string { return e.Err.Error() }
func (e *AtRecord) Unwrap() error { return e.Err }

// Transient asks for another attempt.
type Transient struct {
	error
	// Wait is the least pause before it.
	Wait time.Duration
}

func (t *Transient) Unwrap() error { return t.error }

// Retry wraps err, unless it is nil, in a Transient.
func Retry(err error, wait time.Duration) error {
	if err == nil {
		return nil
	}
	return &Transient{err, wait}
}

// ColumnError says which column of a record is at fault.
type ColumnError struct {
	Column string
	Err    error
}

func (c *ColumnError) Error() string { return fmt.Sprintf("column %q: %v", c.Column, c.Err) }
func (c *ColumnError) Unwrap() error { return c.Err }

// Why a launch did not run. Each has its own exit code.
var (
	ErrUsage    = errors.New("wrong usage")
	ErrRefused  = errors.New("refused")
	ErrStopped  = errors.New("stopped")
	ErrRunning  = errors.New("already running")
	ErrComplete = errors.New("already complete")
)

// ErrStalled marks the failure of a step that made no progress, which is not its input's fault.
var ErrStalled = errors.New("stalled")

// ErrUnreachable marks a failure to reach a server that may be transient. It is no refusal,
// but neither is it retried, as nothing waits for a server that has never answered.
var ErrUnreachable = errors.New("unreachable")

// ErrFatal marks the cause of a manager's cancelled context, to end its
// execution as FAILED rather than STOPPED.
var ErrFatal = errors.New("fatal")

type marked struct {
	error
	mark error
}

func (m marked) Unwrap() []error { return []error{m.error, m.mark} }

// Mark makes err, unless it is nil, match mark without changing its text.
func Mark(mark, err error) error {
	if err == nil {
		return nil
	}
	return marked{err, mark}
}

// Usage marks err as a mistake in the command or configuration.
func Usage(err error) error { return Mark(ErrUsage, err) }

// Refuse marks err as a reason not to start writing.
func Refuse(err error) error { return Mark(ErrRefused, err) }

// ErrRestage marks a failure of a Finish that has published nothing, and blames the
// staged rows. The next launch starts the step over, so any of its input may be fixed.
var ErrRestage = errors.New("the rows must be staged again")

// ErrStageLost marks a failure that has published nothing, as a crash of the database has
// taken the staged rows. The input can be read again, so the manager does that unasked.
var ErrStageLost = errors.New("the staged rows are lost")

// ErrAdvised marks an error whose text ends with what to do about it.
var ErrAdvised = errors.New("advised")

// Advise adds the next step to err, in place of any that its callers would add.
func Advise[Text string | Setting](err error, next Text) error {
	return Mark(ErrAdvised, Errorf("%w; %s", err, next))
}
