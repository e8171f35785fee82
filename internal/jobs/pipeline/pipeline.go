// Package pipeline is the one step that load, copy and export all run:
//
//	source -> transforms -> sink
//
// The source and the sink are connectors, and this package is what lies between
// them. On the manager, [Pipeline.Columns] matches the source's fields to the
// sink's columns, and stores that plan in the ledger. The workers follow the plan,
// each record taking the shortest path that it can:
//
//	convert.go    a raw record is parsed, and each value checked and converted
//	transform.go  the same, with the expressions of --where and --set
//	project.go    a typed row is only split, and checked where its type is not the column's
//
// Renaming and dropping fields (rename.go) and adding columns (newcolumns.go) change only the plan.
package pipeline

import (
	"context"
	"errors"
	"log/slog"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Pipeline is a source, and what is done to its rows on their way to a sink.
type Pipeline struct {
	Source connector.Source
	Options
	// Sync says that the sink is a table which deletes the rows that the source lacks.
	Sync bool
}

// Step returns the step that writes the rows to sink, whose [connector.ColumnsFunc]
// must be [Pipeline.Columns].
func (p Pipeline) Step(name string, sink connector.Sink) tranche.Step {
	switch raw, transforms := p.Source.Raw(), !p.Expressions.isEmpty(); {
	case raw && transforms:
		return tranche.ChunkStep[row.Line, row.Line]{Name: name, Reader: transformingReader{p.Source}, Writer: p.keepingKeys(sink)}
	case raw:
		return tranche.ChunkStep[row.Line, row.Line]{Name: name, Reader: convertingReader{p.Source}, Writer: p.keepingKeys(sink)}
	case transforms, p.Table == "" && p.Renames != nil:
		return tranche.ChunkStep[row.Line, row.Line]{Name: name, Reader: p.Source, Process: transformLine, Writer: p.keepingKeys(sink)}
	case p.Table != "":
		return tranche.ChunkStep[row.Line, row.Line]{Name: name, Reader: p.Source, Writer: p.keepingKeys(projectingSink{sink})}
	default:
		return tranche.ChunkStep[row.Line, row.Line]{Name: name, Reader: p.Source, Writer: sink}
	}
}

// Columns is the sink's [connector.ColumnsFunc]. It makes the plan.
func (p Pipeline) Columns(ctx context.Context, step *chunk.Control, existing *sqldb.Table) ([]row.Column, error) {
	schema, err := p.Source.Schema(step)
	if err != nil {
		return nil, err
	}
	stored, planned := planValue.Get(ctx)
	if stored != nil && step.Committed > 0 && existing != nil {
		if err := stored.checkFileKinds(ctx, schema.Files); err != nil {
			return nil, err
		}
		resumed, err := stored.resumed(schema, existing, p.Options)
		if err != nil {
			return nil, err
		}
		return resumed.Columns, resumed.store(ctx, p.Options)
	}
	if !p.Source.Raw() && p.Expressions.isEmpty() && p.Renames == nil && p.Table == "" {
		return schema.Columns, nil
	}
	log := jobctx.Logger(ctx)
	planner := planner{Options: p.Options, schema: schema, showValues: log.Enabled(ctx, slog.LevelDebug)}
	// The first release's copy had no plan, and its rest must be read as its start was.
	if planner.passesThrough = !planned && step.Committed > 0 && !p.Source.Raw(); planner.passesThrough && p.Style != (parse.Style{}) {
		return nil, errors.New("an earlier release began this copy, and read no value by the flags that are now given")
	}
	if err := planner.run(ctx, existing); err != nil {
		return nil, err
	}
	notice.LogTo(log).All(planner.notes)
	if omitted, _ := planner.plan.onlyOmits(); planner.passesThrough {
		return planner.plan.Columns, omittedValue.Set(ctx, omitted)
	}
	return planner.plan.Columns, planner.plan.store(ctx, p.Options)
}
