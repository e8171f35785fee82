package cli

import (
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/store/history"
)

// countDeleted adds to the outcome the rows that the syncs of a completed execution's
// instance have deleted. Only the ledger has that, as it commits with the deletion.
func (s *session) countDeleted(o *outcome, execution int64) error {
	e, err := history.History{DB: s.store.Repository()}.Execution(s.leaving, execution)
	if err != nil {
		return err
	}
	book, err := s.store.Ledger(s.leaving)
	if err != nil {
		return err
	}
	steps, err := book.Steps(s.leaving, e.Token)
	for _, step := range steps {
		if rows, synced := table.Deleted(jobctx.WithValues(s.leaving, jobctx.NewValues(step.Context.V))); synced {
			if o.Deleted == nil {
				o.Deleted = new(int64)
			}
			*o.Deleted += rows
		}
	}
	return err
}
