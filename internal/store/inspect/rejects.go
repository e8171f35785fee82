package inspect

import (
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// Rejects are an instance's, and those of the loads that its steps have launched.
type Rejects struct {
	Ledger ledger.Ledger
	// Steps are those of all these instances.
	Steps []ledger.Step

	instances []rejecter
	readsRows map[string]bool
}

// A rejecter is an instance, with the name of the step that launched it, if one did.
type rejecter struct{ token, launcher string }

// CheckRejectsKept refuses an execution whose rejects cannot be known.
func CheckRejectsKept(e history.Execution) error {
	switch {
	case e.Token == "":
		return errs.Refuse(fmt.Errorf("execution %d was not run by Tranche, which has none of its records", e.ID))
	case e.Progress.V.Pruned:
		return errs.Refuse(fmt.Errorf("execution %d has been pruned, and any rejects with it", e.ID))
	}
	return nil
}

// FindRejects finds where an execution's rejects are.
func FindRejects(ctx context.Context, s *store.Store, e history.Execution) (found Rejects, err error) {
	found = Rejects{instances: []rejecter{{token: e.Token}}, readsRows: map[string]bool{}}
	if found.Ledger, err = s.ReadLedgerOf(ctx, e); err != nil {
		return found, err
	}
	own, err := found.Ledger.Steps(ctx, e.Token)
	if err != nil {
		return found, err
	}
	for _, step := range own {
		spec := step.Spec.V
		found.Steps, found.readsRows[step.Name] = append(found.Steps, step), strings.HasPrefix(spec.Version, history.BuiltInVersion) && spec.Job != "load"
		if e.Launch.V.Version == history.JobFileVersion && step.Checkpoint.V.Records() == 0 {
			if err := found.addLaunched(ctx, history.History{DB: s.Repository()}, step); err != nil {
				return found, err
			}
		}
	}
	return found, nil
}

func (r *Rejects) addLaunched(ctx context.Context, repository history.History, launcher ledger.Step) error {
	loads, err := repository.InstancesWith(ctx, history.ParentParam, launcher.ID)
	for _, e := range loads {
		steps, err := r.Ledger.Steps(ctx, e.Token)
		if err != nil {
			return err
		}
		r.Steps, r.instances = append(r.Steps, steps...), append(r.instances, rejecter{e.Token, launcher.Name})
	}
	return err
}

// All yields them step by step. A row that a copy or export read is in CSV, like its header.
func (r Rejects) All(ctx context.Context) iter.Seq2[ledger.Rejected, error] {
	return func(yield func(ledger.Rejected, error) bool) {
		for _, instance := range r.instances {
			for reject, err := range r.Ledger.Rejects(ctx, instance.token) {
				if instance.launcher != "" {
					reject.Step = instance.launcher
				}
				if r.IsRow(reject) {
					reject.Record = csv.AppendLine(nil, row.Line(reject.Record))
				}
				if !yield(reject, err) {
					return
				}
			}
		}
	}
}

// IsRow reports whether a reject is from a table, and so has no line.
func (r Rejects) IsRow(reject ledger.Rejected) bool { return r.readsRows[reject.Step] }
