package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// omittedValue lists the fields of each typed row that are not written.
const omittedValue = chunk.Value[[]int](".omitted")

// planProjection keeps the columns that the table has and can write.
func (o Options) planProjection(ctx context.Context, columns []row.Column, existing *sqldb.Table) (written []row.Column, err error) {
	switch {
	case o.Table == "":
		return columns, nil
	case existing == nil:
		return columns, omittedValue.Set(ctx, nil)
	}
	var omitted []int
	for i, column := range columns {
		switch match, found := existing.Find(column.Name); {
		case !found && !o.IgnoreExtra:
			return nil, errs.Refuse(fmt.Errorf("table %s has no column %q; rename it in a --query, or leave it out with --ignore-extra", o.Table, column.Name))
		case !found, match.Generated:
			omitted = append(omitted, i)
		default:
			written = append(written, column)
		}
	}
	return written, omittedValue.Set(ctx, omitted)
}

// projecting drops the omitted fields as rows are written. A processor could, but
// a step that has one gets smaller chunks.
func projecting(sink connector.Sink) connector.Sink {
	if checkpointer, ok := sink.(chunk.Checkpointer); ok {
		return checkpointingSink{projectingSink{sink}, checkpointer}
	}
	return projectingSink{sink}
}

type checkpointingSink struct {
	projectingSink
	chunk.Checkpointer
}

type projectingSink struct{ connector.Sink }

func (s projectingSink) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	omitted, _ := omittedValue.Get(ctx)
	if len(omitted) == 0 {
		return s.Sink.Write(ctx, batch)
	}
	projected := *batch
	projected.Items = make([]row.Line, len(batch.Items))
	for i, line := range batch.Items {
		var kept [][]byte
		for j, field := range bytes.Split(line, []byte{'\t'}) {
			if !slices.Contains(omitted, j) {
				kept = append(kept, field)
			}
		}
		projected.Items[i] = bytes.Join(kept, []byte{'\t'})
	}
	return s.Sink.Write(ctx, &projected)
}
