package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file is what a load, copy or export with {name} does for each of its tables.

// forEachTable returns a preflight that calls check for each table of a command.
func (s *session) forEachTable(job tranche.Job, check func(param.Values) error) func(param.Values) error {
	return func(values param.Values) error {
		if !tableset.IsPattern(values) {
			return adviseOnWildcard(values, check(values))
		}
		var members []tableset.Command
		err := s.inspectTarget(func(target load.Target) (err error) {
			// The job says what it leaves out.
			members, err = tableset.Expand(s.stopping, tableset.Command{Job: job, Params: values}, target.DB, slog.New(slog.DiscardHandler))
			return err
		})
		for _, m := range members {
			if err := check(m.Params); err != nil {
				return fmt.Errorf("for %s: %w", m.Destination(), err)
			}
		}
		return sqldb.RefuseUnlessTransient(err)
	}
}

// adviseOnWildcard adds to a refusal what a --from-table like public.* needs.
func adviseOnWildcard(values param.Values, err error) error {
	if from := values.Storable()["from-table"]; errors.Is(err, errs.ErrRefused) && strings.Contains(from, "*") {
		return usage("%v; for all the tables that %s matches, put {name} in --table or --out", err, from)
	}
	return err
}

// expand makes the run's job that of a set of tables.
func (r *run) expand(values param.Values) {
	c := &r.config
	set := &tableset.Launch{Command: tableset.Command{Job: c.Job, Params: values, Repeats: r.options.Repeats}}
	if c.Job = set.Job(); c.Resume == 0 {
		r.options.Admit = set.Admit
	}
}

// auditEach is [session.audit] for each table that the execution's instance has published.
func (s *session) auditEach(execution int64) error {
	e, ctx, err := s.stepValuesOf(execution)
	if err != nil {
		return err
	}
	steps, err := ledger.Ledger{DB: s.store.Target()}.Steps(ctx, e.Token)
	for _, step := range steps {
		if step.State != ledger.Done { // its file had gone by the last execution
			continue
		}
		if err := s.auditTable(jobctx.WithValues(ctx, jobctx.NewValues(step.Context.V)), execution, step.Spec.V.Params["table"]); err != nil {
			return err
		}
	}
	return err
}

// dryRunEach shows the load of each file.
func (s *session) dryRunEach(l launch) error {
	values, err := param.Bind(graph.Specs(l.job), l.params)
	if err != nil {
		return err
	}
	return s.inspectTarget(func(target load.Target) error {
		return s.previewEach(tableset.Command{Job: l.job, Params: values}, target)
	})
}

func (s *session) previewEach(c tableset.Command, target load.Target) error {
	members, err := tableset.Expand(s.stopping, c, target.DB, s.log)
	if err != nil {
		return err
	}
	previews := make([]*load.Preview, len(members))
	for i, m := range members {
		if previews[i], err = load.DryRun(s.stopping, m.Params, target); err != nil {
			return fmt.Errorf("for %s: %w", m.Destination(), err)
		}
	}
	if s.json {
		return printJSON(s, map[string][]*load.Preview{"tables": previews})
	}
	for _, preview := range previews {
		fmt.Fprint(s.Stdout, describePreview(preview))
	}
	_, err = fmt.Fprint(s.Stdout, dryRunNote)
	return err
}
