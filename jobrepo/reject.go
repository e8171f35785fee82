package jobrepo

import (
	"context"
	"iter"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store/inspect"
)

// Reject is a record that was skipped.
type Reject struct {
	Step string
	// Execution is the one that rejected it.
	Execution int64
	// Source is the record's file, if it has one. Line is its line there, or else its number, from 1.
	Source string
	Line   int64
	// Phase is "read", "process" or "write".
	Phase  string
	Reason string
	// Record is as it was in its file. An item of another reader is in JSON.
	Record []byte
}

// Rejects yields all the rejects of an execution's instance, step by step in input order,
// and ends after an error. It reads 500 at a time, and holds no transaction while it yields.
func (r *Repo) Rejects(ctx context.Context, execution int64) iter.Seq2[Reject, error] {
	return func(yield func(Reject, error) bool) {
		rejects, err := r.findRejects(ctx, execution)
		if err != nil {
			yield(Reject{}, errs.ForLibrary(err))
			return
		}
		for found, err := range rejects.All(ctx) {
			reject := Reject{found.Step, found.Execution, found.Source, found.Line, string(found.Phase), found.Reason, found.Record}
			if !yield(reject, err) || err != nil {
				return
			}
		}
	}
}

func (r *Repo) findRejects(ctx context.Context, execution int64) (inspect.Rejects, error) {
	_, e, err := r.store().Execution(ctx, execution)
	if err == nil {
		err = inspect.CheckRejectsKept(e)
	}
	if err != nil {
		return inspect.Rejects{}, err
	}
	return inspect.FindRejects(ctx, r.store(), e)
}
