package checks

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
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

func (s tableSink) Check(ctx context.Context, step *chunk.Control) error {
	if err := s.Sink.Check(ctx, step); err != nil {
		return err
	}
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	if _, err := s.beforeIsDue(ctx, tx, step); err != nil {
		return err
	}
	return s.refuseAppendToOwnRows(ctx, tx, step)
}

// refuseAppendToOwnRows is for a step that has started over, and so may change any parameter.
func (s tableSink) refuseAppendToOwnRows(ctx context.Context, tx sqldb.Tx, step *chunk.Control) error {
	if s.table.Mode != table.Append || step.Prepared || jobctx.From(ctx).Execution.First {
		return nil
	}
	target, err := table.FindTarget(ctx, tx, s.table.Name)
	if target == nil || err != nil {
		return err
	}
	mode, err := ledger.LeftRows(ctx, tx, step.StepID, target.Table)
	if mode == "" {
		return err
	}
	if empty, err := target.IsEmpty(ctx, tx); empty || err != nil {
		return err
	}
	return errs.Advise(sqldb.Refusef("table %s has rows from this instance's unfinished %s, which an append would repeat", s.table.Name, mode),
		"add --mode "+string(mode)+", or give the instance up with 'abandon'")
}

func (s tableSink) Prepare(ctx context.Context, step *chunk.Control) error {
	return s.open(ctx, step, func() error { return s.Sink.Prepare(ctx, step) })
}

func (s tableSink) Resume(ctx context.Context, step *chunk.Control) error {
	return s.open(ctx, step, func() error { return s.Sink.Resume(ctx, step) })
}

func (s tableSink) open(ctx context.Context, step *chunk.Control, open func() error) error {
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	// By the finish, a truncate or --before would have removed the old rows.
	if link := jobctx.From(ctx).Writer; link != nil && link.NoRecords.Load() && !s.table.Atomic {
		if err := s.judge(ctx, tx, step, 0); err != nil {
			return standing{rows: s.unchanged(), repeatable: true}.advise(err)
		}
	}
	if err := s.openAfterBefore(ctx, tx, step, open); err != nil {
		return err
	}
	return noteAge(ctx, step, s.table.Staged(ctx) || s.table.Mode == table.Truncate || s.table.Mode == table.Sync)
}

// noteAge keeps the time of the first launch that got this far.
func noteAge(ctx context.Context, step *chunk.Control, mayStartOver bool) error {
	if _, known := jobctx.AgeOf(ctx); known {
		return nil
	}
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	now, err := ledger.Now(ctx, tx)
	if err != nil {
		return err
	}
	return jobctx.NoteAge(ctx, jobctx.Age{Since: now, MayStartOver: mayStartOver})
}

func (s tableSink) Finish(ctx context.Context, step *chunk.Control) error {
	tx, err := sqldb.TxOf(step.Tx)
	if err != nil {
		return err
	}
	tx.Foresee(ctx, func(ctx context.Context) { _, _ = s.table.Target(ctx, tx) })
	written, err := ledger.Written(ctx, tx, step.StepID)
	if err != nil {
		return err
	}
	options := s.options
	if due, err := s.beforeIsDue(ctx, tx, step); err != nil {
		return err
	} else if !due {
		options.Before = ""
	}
	err = publish(ctx, tx, []Options{options}, func() error { return s.finishCounted(ctx, tx, step, written) })
	return s.standing(ctx, written).advise(err)
}

// finishCounted judges the count ahead of the sink's Finish, unless that can still change it.
func (s tableSink) finishCounted(ctx context.Context, tx sqldb.Tx, step *chunk.Control, written int64) error {
	rejected := map[int64]bool{}
	kept := func() int64 { return written - int64(len(rejected)) }
	first, second := func() error { return s.judge(ctx, tx, step, kept()) }, func() error { return s.Sink.Finish(ctx, step) }
	if link := jobctx.From(ctx).Writer; link != nil && link.Reject != nil {
		reject := link.Reject
		link.Reject = func(position int64, reason error) error {
			rejected[position] = true
			return reject(position, reason)
		}
		first, second = second, first
	}
	if err := inTurn(first, second); err != nil {
		return err
	}
	return ledger.NoteWritten(ctx, tx, step.StepID, kept())
}

// judge holds the number of rows written to what the user expects.
func (s tableSink) judge(ctx context.Context, tx sqldb.Tx, step *chunk.Control, written int64) error {
	expected := s.options.expected
	last, err := s.lastWritten(ctx, tx)
	if err != nil {
		return err
	}
	// A schema usually has some tables that stay empty, and a percentage still guards the others.
	allowsNone := expected.allowsNone() || last != nil && *last == 0
	if s.options.refuseEmpty && s.table.Mode == table.Truncate && step.Committed == 0 && !allowsNone {
		return &failure{error: errors.New("the input has no records; add --expect-rows 0.. to let that empty the table"), flag: ExpectRows, ofRows: true}
	}
	return expected.judge(written, last)
}

// lastWritten returns what a percentage is of, or nil if there is no percentage or no last run.
func (s tableSink) lastWritten(ctx context.Context, tx sqldb.Tx) (last *int64, err error) {
	expected := s.options.expected
	if !expected.isRelative() {
		return nil, nil
	}
	target, err := table.FindTarget(ctx, tx, s.table.Name)
	if target != nil && err == nil {
		last, err = ledger.LastWritten(ctx, tx, target.Table)
	}
	if last == nil && err == nil {
		jobctx.Logger(ctx).Info(fmt.Sprintf("--expect-rows %s has no earlier run into table %s to compare with", expected, s.table.Name))
	}
	return last, err
}

func (s tableSink) unchanged() string { return "Table " + s.table.Name + " is as it was" }

func (s tableSink) standing(ctx context.Context, written int64) standing {
	at := standing{repeatable: s.table.Staged(ctx) || s.table.Mode != table.Append || written == 0}
	switch {
	case s.table.Atomic:
		at.rows = s.unchanged()
		return at
	case s.table.Staged(ctx) || written == 0:
		at.rows = "No new row is in table " + s.table.Name
	default:
		at.rows = fmt.Sprintf("The rows are in table %s, as the write was not --atomic", s.table.Name)
	}
	switch s.table.Mode {
	case table.Truncate:
		at.rows += ", and its old rows are gone"
	case table.Sync:
		at.rows += ", and none has been deleted"
	}
	return at
}
