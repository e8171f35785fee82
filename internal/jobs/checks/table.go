package checks

import (
	"context"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// Wrap applies the options to a sink, which is writer or wraps it. It goes around
// all other wrappers, so that --after comes last.
func (o Options) Wrap(sink connector.Sink, writer table.Writer) connector.Sink {
	return tableSink{Sink: sink, options: o, table: writer}
}

// WrapMember is Wrap for one of the tables that are published together. It leaves the SQL to [Around].
func (o Options) WrapMember(sink connector.Sink, writer table.Writer) connector.Sink {
	o.Before, o.After, o.Check = "", "", ""
	return o.Wrap(sink, writer)
}

type tableSink struct {
	connector.Sink
	options Options
	table   table.Writer
}

func (s tableSink) Finish(ctx context.Context, step *chunk.Control) error {
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	return publish(ctx, tx, []Options{s.options}, func() error {
		if err := s.Sink.Finish(ctx, step); err != nil {
			return err
		}
		written, err := ledger.Written(ctx, tx, step.StepID)
		if err == nil && !s.options.expected.holds(written, nil) {
			return fmt.Errorf("%d rows were written, and --expect-rows is %s", written, s.options.expected)
		}
		return err
	})
}
