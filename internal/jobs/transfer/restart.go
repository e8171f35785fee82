package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
)

// This file decides whether a restart can go on from the committed rows. That depends
// both on how they were read and on where they are, so the sinks ask the reader.

// mustRestage returns a [chunk.ErrStartOver] if rows that no one has seen yet are of no use.
func (r *reader) mustRestage(step *chunk.Control) error {
	switch {
	case step.Committed == 0:
		return nil
	case r.snapshot:
		return errs.Mark(chunk.ErrStartOver, errors.New("its rows were of a snapshot that has ended, and all must be of one"))
	default:
		return errs.Mark(chunk.ErrStartOver, r.cutShort)
	}
}

// tableSink is a copy's.
type tableSink struct {
	table.Writer
	source *reader
}

func (s tableSink) Check(ctx context.Context, step *chunk.Control) error {
	if err := s.Writer.Check(ctx, step); err != nil {
		return err
	}
	if step.Committed == 0 && s.Mode == table.Append && s.Remote == nil && !s.Staged(ctx) && query.IsOnePass(ctx) {
		jobctx.Logger(ctx).Info("the source has no key, so this append cannot be restarted once it has written rows; with --atomic or --order-key it could")
		jobctx.From(ctx).Writer.Unresumable.Store(true)
	}
	switch cutShort := s.source.cutShort; {
	case s.Staged(ctx) || step.Written == 0:
		return s.source.mustRestage(step)
	case cutShort != nil && s.Mode != table.Append, cutShort != nil && s.Remote != nil: // an outbox leaves out what it has delivered
		return errs.Mark(chunk.ErrStartOver, cutShort)
	case cutShort != nil:
		return errs.Advise(errs.Refuse(fmt.Errorf("%w, and starting over would repeat the %s that are in table %s", cutShort, humanize.Comma(step.Written), s.Name)),
			fmt.Sprintf("delete those, run 'abandon %d', and copy again with --atomic or --order-key, which can be restarted", step.Execution))
	case s.source.snapshot:
		jobctx.Logger(ctx).Warn(fmt.Sprintf("the snapshots differ: %s rows of table %s are of an earlier one than the rest; with --atomic a restart would read them all again",
			humanize.Comma(step.Written), s.Name))
	}
	return nil
}

// fileSink is an export's.
type fileSink struct {
	file.Writer
	source *reader
}

func (s fileSink) Check(ctx context.Context, step *chunk.Control) error {
	if err := s.Writer.Check(ctx, step); err != nil {
		return err
	}
	// Only here, as a user's processor or hook must not see a committed record again.
	jobctx.From(ctx).Writer.MayBeProvisional.Store(true)
	return s.source.mustRestage(step)
}
