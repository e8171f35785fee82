package query

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
)

// Rows is the [connector.Source] of a table or query. Its header has the columns.
type Rows struct{ Source }

// Raw implements [connector.Source].
func (Rows) Raw() bool { return false }

// Read implements [chunk.Reader].
func (r Rows) Read(ctx context.Context, feed *chunk.Feed[row.Line]) error {
	return r.ReadRange(ctx, chunk.Range{}, feed)
}

// ReadRange implements [chunk.RangeReader].
func (r Rows) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[row.Line]) error {
	return Lines(ctx, r.Source, jobctx.From(ctx).DefaultDB, keys, func(columns []row.Column) (err error) {
		names := make([]string, len(columns))
		for i, column := range columns {
			names[i] = column.Name
		}
		header := chunk.Header{Source: r.name(), Bytes: csv.AppendStrings(nil, names)}
		if header.Format, err = json.Marshal(columns); err != nil {
			return err
		}
		return feed.Header(header)
	}, feed.Keyed)
}

// Schema implements [connector.Source].
func (r Rows) Schema(step *chunk.Control) (connector.Schema, error) {
	schema := connector.Schema{Source: r.name()}
	if err := json.Unmarshal(step.Header.Format, &schema.Columns); err != nil {
		return schema, fmt.Errorf("the source did not describe its columns: %w", err)
	}
	return schema, nil
}
