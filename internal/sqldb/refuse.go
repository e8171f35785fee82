package sqldb

import (
	"errors"

	"github.com/tranche/tranche/internal/errs"
)

// errUnreachable marks a failure to open a database that may pass. It is not
// [Unavailable], as nothing waits for a server that has never answered.
var errUnreachable = errors.New("unreachable")

// RefuseUnlessTransient marks an error from a launch's first checks as a refusal.
// A database that is down is not one: schedulers retry a failure, but not that.
func RefuseUnlessTransient(err error) error {
	if Classify(err).Transient() || errors.Is(err, errUnreachable) {
		return err
	}
	return errs.Refuse(err)
}
