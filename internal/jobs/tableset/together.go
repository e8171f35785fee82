package tableset

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/grants"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/sqldb"
)

// Together returns the step that stages the commands' tables side by side, and publishes
// them in one transaction. It must be inside a [graph.Entry]. The SQL of around, and then
// each command's own, runs once, before and after all the tables. The commands may
// instead all be exports, which then share only their snapshot.
func Together(commands []Command, around checks.Options) tranche.Step {
	return together(commands, around, func(ctx context.Context) (members []Command, err error) {
		for _, c := range commands {
			expanded, err := expandInJob(ctx, c)
			if err != nil {
				return nil, err
			}
			members = append(members, expanded...)
		}
		hasBefore := around.Before != "" || slices.ContainsFunc(commands, func(c Command) bool { return c.text(checks.Before) != "" })
		return withoutLoaded(ctx, members, hasBefore)
	})
}

// withoutLoaded leaves out the appends whose files are in already. A --before may delete
// the rows of any table, so with one it leaves out either all the members or none.
func withoutLoaded(ctx context.Context, members []Command, hasBefore bool) (due []Command, err error) {
	var reasons []string
	for _, m := range members {
		reason := ""
		if m.readsFiles() {
			if reason, err = m.files.AlreadyIn(m.Params)(ctx); err != nil {
				return nil, sqldb.RefuseUnlessTransient(err)
			}
		}
		if reason == "" {
			due = append(due, m)
		} else {
			reasons = append(reasons, reason)
		}
	}
	if hasBefore && len(due) > 0 {
		return members, nil
	}
	for _, reason := range reasons {
		jobctx.Logger(ctx).Info("nothing to load: " + reason)
	}
	return due, nil
}

func expandInJob(ctx context.Context, c Command) ([]Command, error) {
	return Expand(ctx, c, jobctx.From(ctx).DefaultDB, jobctx.Logger(ctx))
}

func together(commands []Command, around checks.Options, expand func(context.Context) ([]Command, error)) tranche.Step {
	return graph.Together{Find: func(ctx context.Context) ([]tranche.Step, chunkstep.JointFinish, error) {
		options, err := optionsOf(commands, around)
		if err != nil {
			return nil, nil, err
		}
		members, err := expand(ctx)
		if err != nil {
			return nil, nil, err
		}
		if err := checkGrants(ctx, members); err != nil {
			return nil, nil, err
		}
		shared, finish := transfer.Shared{Snapshots: query.NewSnapshots(ctx)}, finishEach
		if slices.ContainsFunc(members, Command.writesTable) {
			if shared.Group, err = groupOf(ctx, members); err != nil {
				return nil, nil, sqldb.RefuseUnlessTransient(err)
			}
			finish = shared.Group.Finish(func(publish chunkstep.JointFinish) chunkstep.JointFinish { return checks.Around(publish, options...) })
		}
		notePipes(ctx, members)
		steps, err := stepsOf(members, shared, slices.ContainsFunc(options, checks.Options.MayRemoveRows))
		return steps, func(ctx context.Context, tx *sqlx.Tx, members []chunkstep.Member) error {
			shared.Snapshots.Close() // a source may be the database that is written to
			return finish(ctx, tx, members)
		}, err
	}}
}

// notePipes tells each load if a member's input can be read only once.
func notePipes(ctx context.Context, members []Command) {
	found := slices.ContainsFunc(members, func(m Command) bool { return m.readsFiles() && load.ReadsPipe(ctx, m.text("file")) })
	for _, m := range members {
		if m.readsFiles() {
			m.files.GroupHasPipe = found
		}
	}
}

// checkGrants names what all the members lack, where the first step to start would name only its own.
func checkGrants(ctx context.Context, members []Command) error {
	commands := make([]grants.Command, len(members))
	for i, m := range members {
		commands[i] = grants.Command{Params: m.Params, Together: true}
	}
	return grants.CheckTables(ctx, jobctx.From(ctx).DefaultDB, commands...)
}

// optionsOf is for commands that are not expanded, so that a pattern's SQL runs only once.
func optionsOf(commands []Command, around checks.Options) ([]checks.Options, error) {
	options := []checks.Options{around}
	for _, c := range commands {
		if c.writesTable() {
			own, err := checks.Parse(c.Params)
			if err != nil {
				return nil, err
			}
			options = append(options, own)
		}
	}
	return options, nil
}

func groupOf(ctx context.Context, commands []Command) (*table.Group, error) {
	if len(commands) > maxTables {
		return nil, sqldb.Refusef("there are %d tables, and at most %d go together", len(commands), maxTables)
	}
	members := make([]table.Member, len(commands))
	for i, c := range commands {
		if !c.writesTable() {
			return nil, errs.Usage(errors.New("a file cannot be published in a transaction; export in a step of its own"))
		}
		mode, err := table.ParseMode(c.text("mode"))
		if err != nil {
			return nil, err
		}
		members[i] = table.Member{Step: c.Name, Table: c.Destination(), Mode: mode}
	}
	return table.NewGroup(ctx, jobctx.From(ctx).DefaultDB, members)
}

func stepsOf(members []Command, shared transfer.Shared, hasBefore bool) (steps []tranche.Step, err error) {
	for _, m := range members {
		if m.writesTable() && !m.readsFiles() {
			shared.Copies = append(shared.Copies, tranche.Params(m.Params))
		}
	}
	for _, m := range members {
		m, err := m.with(map[string]string{
			"atomic": "true", checks.RefuseEmpty: "true", checks.GroupHasBefore: strconv.FormatBool(hasBefore),
			checks.Before: "", checks.Check: "", checks.After: "",
		})
		if err != nil {
			return nil, err
		}
		var step tranche.Step = graph.Command{Name: m.Name, Job: m.jobIn(shared), Params: m.Params}
		if m.entry != "" {
			step = graph.Entry{Origin: ledger.Origin{Name: m.entry}, Tuning: m.Tuning, Of: step}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// jobIn returns the command's job as it runs among others.
func (c Command) jobIn(shared transfer.Shared) tranche.Job {
	if c.readsFiles() {
		c.files.Group = shared.Group
		return c.files.Job(c.Job)
	}
	if c.text(transfer.Snapshot) == "false" {
		shared.Snapshots = nil
	}
	return shared.Job(c.Job)
}

func finishEach(_ context.Context, _ *sqlx.Tx, members []chunkstep.Member) error {
	for _, m := range members {
		if err := m.Finish(); err != nil {
			return err
		}
	}
	return nil
}
