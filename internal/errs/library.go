package errs

import (
	"errors"
	"slices"
)

// relayed is an error that has come as text, from code that may have run in this process.
type relayed interface {
	error
	// LocalCause returns the original error, or nil.
	LocalCause() error
}

// ForLibrary returns err as Tranche's public packages hand it out: it names fields,
// and matches the original of a worker's failure.
func ForLibrary(err error) error {
	if r, ok := errors.AsType[relayed](err); ok && r.LocalCause() != nil {
		return withCause{nameFields(err, true), r.LocalCause()}
	}
	return nameFields(err, true)
}

// withCause keeps its cause out of the chain, so that a failure has the same outcome
// wherever its worker ran.
type withCause struct {
	error
	cause error
}

var outcomes = []error{ErrUsage, ErrRefused, ErrStopped, ErrRunning, ErrComplete}

func (w withCause) Unwrap() error      { return w.error }
func (w withCause) As(target any) bool { return errors.As(w.cause, target) }

func (w withCause) Is(target error) bool {
	return !slices.Contains(outcomes, target) && errors.Is(w.cause, target)
}
