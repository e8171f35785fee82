package transfer

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
)

// Copy returns the job that writes a table or query to a table.
func Copy() tranche.Job {
	return tranche.Job{
		Name: "copy", Version: "1", Description: "Copy a table or query into a table",
		Params: append(sourceParams(),
			tranche.Param{Name: "table", Required: true, Help: "the table to write; it is created if it is missing"},
			tranche.Param{Name: "mode", Role: tranche.Shaping, Default: "append", Help: "append, truncate or upsert"},
			tranche.Param{Name: "key", Role: tranche.Shaping, Help: "the columns that an upsert matches rows by, as a,b (default: the primary key)"},
			tranche.Param{Name: "atomic", Type: tranche.Bool, Role: tranche.Shaping, Help: "stage the rows, then publish them in one transaction"},
			tranche.Param{Name: "ignore-extra", Type: tranche.Bool, Role: tranche.Shaping, Help: "leave out the columns that the table lacks"},
		),
		Steps: copySteps,
	}
}

func copySteps(p tranche.Params) ([]tranche.Step, error) {
	source, err := newReader(p)
	if err != nil {
		return nil, err
	}
	mode, err := table.ParseMode(p.String("mode"))
	if err != nil {
		return nil, err
	}
	w := tableWriter{source: source, ignoreExtra: p.Bool("ignore-extra")}
	w.Writer = table.Writer{Name: p.String("table"), Mode: mode, Key: splitList(p.String("key")), Atomic: p.Bool("atomic")}
	w.Columns = w.columns
	return []tranche.Step{tranche.ChunkStep[row.Line, row.Line]{Name: "copy", Reader: source, Writer: w}}, nil
}

// omitted lists the fields of each line that are not written.
const omitted = chunk.Value[[]int](".omitted")

type tableWriter struct {
	table.Writer
	source      reader
	ignoreExtra bool
}

func (w tableWriter) columns(ctx context.Context, step *chunk.Control, existing *table.Table) ([]row.Column, error) {
	all, err := columnsOf(step)
	if err != nil {
		return nil, err
	}
	if existing == nil {
		return all, omitted.Set(ctx, nil)
	}
	if err := w.refuseOwnSource(ctx, step, existing); err != nil {
		return nil, err
	}
	var written []row.Column
	var left []int
	for i, column := range all {
		target, found := existing.Find(column.Name)
		switch {
		case !found && !w.ignoreExtra:
			return nil, errs.Refuse(fmt.Errorf("table %s has no column %q; rename it in a --query, or leave it out with --ignore-extra", w.Name, column.Name))
		case !found, target.Generated:
			left = append(left, i)
		default:
			written = append(written, column)
		}
	}
	return written, omitted.Set(ctx, left)
}

// refuseOwnSource stops a copy from emptying the table that it is about to read,
// or from reading its own rows for ever.
func (w tableWriter) refuseOwnSource(ctx context.Context, step *chunk.Control, existing *table.Table) error {
	target := jobctx.From(ctx).Target
	if w.Atomic || w.Mode == table.Upsert || w.source.location != "" && (target == nil || target.Location != w.source.location) {
		return nil
	}
	same, err := w.source.names(ctx, step, existing)
	if same {
		return errs.Refuse(fmt.Errorf("the source names table %s, which would change while it is read; add --atomic", w.Name))
	}
	return err
}

// names reports whether the source is the table, or is a query that mentions it.
func (r reader) names(ctx context.Context, step *chunk.Control, existing *table.Table) (bool, error) {
	if r.Table == "" {
		return regexp.MatchString(`(?i)(^|[^\pL\pN_])`+regexp.QuoteMeta(existing.Name)+`($|[^\pL\pN_])`, r.SQL)
	}
	from, err := table.Describe(ctx, step.Tx, r.Table)
	return from != nil && from.SQL() == existing.SQL(), err
}

func (w tableWriter) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	left, _ := omitted.Get(ctx)
	if len(left) == 0 {
		return w.Writer.Write(ctx, batch)
	}
	narrow := *batch
	narrow.Items = make([]row.Line, len(batch.Items))
	for i, line := range batch.Items {
		var kept [][]byte
		for j, field := range bytes.Split(line, []byte{'\t'}) {
			if !slices.Contains(left, j) {
				kept = append(kept, field)
			}
		}
		narrow.Items[i] = bytes.Join(kept, []byte{'\t'})
	}
	return w.Writer.Write(ctx, &narrow)
}
