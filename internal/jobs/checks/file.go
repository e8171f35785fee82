package checks

import (
	"context"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// A FileSink writes a file, which appears only in its Finish.
type FileSink interface {
	connector.Sink
	chunk.Checkpointer
}

// WrapFile applies the options to an export's sink. An increment is resumed at any age, as
// its file may be in place already, and would then be delivered twice.
func (o Options) WrapFile(sink FileSink, isIncrement bool) FileSink {
	return fileSink{sink, o.expected, isIncrement}
}

type fileSink struct {
	FileSink
	expected    rowRange
	isIncrement bool
}

func (s fileSink) Prepare(ctx context.Context, step *chunk.Control) error {
	if err := s.FileSink.Prepare(ctx, step); err != nil {
		return err
	}
	return noteAge(ctx, step, !s.isIncrement)
}

func (s fileSink) Resume(ctx context.Context, step *chunk.Control) error {
	if err := s.FileSink.Resume(ctx, step); err != nil {
		return err
	}
	return noteAge(ctx, step, !s.isIncrement)
}

func (s fileSink) Finish(ctx context.Context, step *chunk.Control) error {
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	written, err := ledger.Written(ctx, tx, step.StepID)
	if err != nil {
		return err
	}
	if err := s.expected.judge(written, nil); err != nil {
		return standing{rows: "The file was not put in place", repeatable: true}.advise(err)
	}
	return s.FileSink.Finish(ctx, step)
}
