package transfer

import (
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Copy returns the job that writes a table or query to a table.
func Copy() tranche.Job {
	return tranche.Job{
		Name: "copy", Version: "1", Description: "Copy a table or query into a table",
		Params: slices.Concat(sourceParams(), []tranche.Param{
			{Name: "table", Required: true, Help: "the table to write, which is created if it is missing; {name} stands for each that --from-table matches"},
			pipeline.ToParam(),
			{Name: "mode", Role: tranche.Shaping, Default: "append", Help: "append, truncate, upsert or sync"},
			pipeline.MaxDeleteParam(),
			{Name: "key", Role: tranche.Shaping, Help: "the columns that an upsert or sync matches rows by, as a,b (default: the primary key)"},
			{Name: "atomic", Type: tranche.Bool, Role: tranche.Shaping, Help: "stage the rows, then publish them in one transaction"},
			{Name: "ignore-extra", Type: tranche.Bool, Role: tranche.Shaping, Help: "leave out the columns that the table lacks"},
			{Name: withKeys, Type: tranche.Bool, Role: tranche.Tuning, Help: "give a new table the source's primary key, NOT NULLs, indexes and foreign keys, and advance its sequences"},
		}, copySinceParams(), pipeline.TableParams(), checks.Params()),
		Steps: Shared{}.copySteps,
	}
}

func (s Shared) copySteps(p tranche.Params) ([]tranche.Step, error) {
	source, err := s.newReader(p)
	if err != nil {
		return nil, err
	}
	mode, err := table.ParseMode(p.String("mode"))
	if err != nil {
		return nil, err
	}
	around, err := checks.Parse(p)
	if err != nil {
		return nil, err
	}
	sink := table.Writer{Name: p.String("table"), Mode: mode, Key: pipeline.SplitNames(p.String("key")), Atomic: p.Bool("atomic")}
	sink.OldRowsMayGo, sink.MaxDelete = around.MayRemoveRows(), p.String("max-delete")
	if err := sink.CheckMaxDelete(); err != nil {
		return nil, err
	}
	if sink.Remote, err = remoteOf(p); err != nil {
		return nil, err
	}
	sink.Group = s.Group
	if sink.Keys, err = s.keysOf(p); err != nil {
		return nil, err
	}
	rows := pipeline.Pipeline{Source: source, Options: pipeline.Options{Table: sink.Name, Upsert: mode.Upserts(), IgnoreExtra: p.Bool("ignore-extra")}}
	rows.Sync = mode == table.Sync
	if err := rows.ReadTableParams(p); err != nil {
		return nil, errs.Usage(err)
	}
	sink.AddColumns = rows.AddColumns
	sink.Columns = func(ctx context.Context, step *chunk.Control, existing *sqldb.Table) ([]row.Column, error) {
		if sink.Keys != nil { // now, and not while the finish holds its locks
			if _, err := sink.Keys(ctx); err != nil {
				return nil, err
			}
		}
		if existing != nil && !sink.Atomic && !mode.Upserts() {
			if err := source.refuseOwnTable(ctx, step, sink.Name, existing); err != nil {
				return nil, err
			}
		}
		if !sink.Atomic {
			if err := source.refuseChangeBy(ctx, step, around.Before, existing); err != nil {
				return nil, err
			}
		}
		return rows.Columns(ctx, step, existing)
	}
	writer, err := source.into(sink, p)
	if err != nil {
		return nil, err
	}
	return []tranche.Step{rows.Step("copy", around.Wrap(writer, sink))}, nil
}

func remoteOf(p tranche.Params) (*connector.Remote, error) {
	return pipeline.RemoteOf(p, map[string]bool{withKeys: p.Bool(withKeys), sinceColumn: p.Has(sinceColumn)})
}

// PreflightRemote looks at a copy's table, if that is on another server than the target.
func PreflightRemote(ctx context.Context, p tranche.Params) error {
	if !connector.IsRemote(param.Values(p).Storable()["table"]) {
		return nil
	}
	remote, err := remoteOf(p)
	if err == nil {
		_, err = remote.Server.Describe(ctx, *remote)
	}
	return err
}

// refuseOwnTable stops a copy from emptying the table that it is about to read,
// or from reading its own rows for ever.
func (r *reader) refuseOwnTable(ctx context.Context, step *chunk.Control, name string, existing *sqldb.Table) error {
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil || r.location != "" && tx.DB.Location != r.location {
		return err
	}
	same, err := r.mayRead(ctx, tx, existing)
	if same {
		return errs.Refuse(fmt.Errorf("the source names table %s, which would change while it is read; add --atomic", name))
	}
	return err
}

// mayRead reports whether the source is the table, or is a query that mentions it.
func (r *reader) mayRead(ctx context.Context, tx sqldb.Tx, existing *sqldb.Table) (bool, error) {
	if r.Table == "" {
		return mentions(r.SQL, existing.Name), nil
	}
	from, err := tx.Describe(ctx, r.Table)
	return from != nil && from.SQL() == existing.SQL(), err
}
