package chunkstep

import (
	"context"

	"github.com/jmoiron/sqlx"
)

// A JointFinish ends several steps in one transaction, which also marks them all as
// done. It must call each member's Finish once, in the order that it chooses, and is
// called again if the database fails under it. Until it commits no member is done, so
// a restart checks and resumes each as it would any unfinished step.
type JointFinish func(ctx context.Context, tx *sqlx.Tx, members []Member) error

// A Member is one of the steps of a [JointFinish], with all of its records committed.
type Member struct {
	// Step is its name.
	Step string
	// Call runs hook as one of the step's writer's optional methods, with its values.
	Call func(hook Hook) error
	// Finish calls its writer's Finish.
	Finish func() error
}
