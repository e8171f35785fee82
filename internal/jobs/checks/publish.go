package checks

import (
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/sqldb"
)

// Around returns a finish that runs every Before, then finish, every Check, and every After.
func Around(finish chunkstep.JointFinish, options ...Options) chunkstep.JointFinish {
	return func(ctx context.Context, raw *sqlx.Tx, members []chunkstep.Member) error {
		tx, err := sqldb.TxOf(raw)
		if err != nil {
			return err
		}
		at := standing{rows: "Nothing was published, so every table is as it was", repeatable: true}
		return at.advise(publish(ctx, tx, options, func() error { return finish(ctx, raw, members) }))
	}
}

// publish puts the user's SQL around finish.
func publish(ctx context.Context, tx sqldb.Tx, options []Options, finish func() error) error {
	hasBefore := false
	for _, o := range options {
		hasBefore = hasBefore || o.Before != ""
		if err := o.run(ctx, tx, Before, o.Before); err != nil {
			return err
		}
	}
	if err := finish(); hasBefore && sqldb.Classify(err) == sqldb.BadData {
		// Only now can it be seen which of the old rows are still in the way.
		return &failure{error: refusalIn(err), ofRows: true, flag: Before}
	} else if err != nil {
		return err
	}
	if err := runChecks(ctx, tx, options); err != nil {
		return err
	}
	for _, o := range options {
		if err := o.run(ctx, tx, After, o.After); err != nil {
			return err
		}
	}
	return nil
}

// refusalIn returns the database's own words, without the advice that was put around them.
func refusalIn(err error) error {
	for inner := errors.Unwrap(err); sqldb.Classify(inner) == sqldb.BadData; inner = errors.Unwrap(inner) {
		err = inner
	}
	return fmt.Errorf("the rows cannot be published after --before: %w", sqldb.WithDetail(err))
}

func (o Options) run(ctx context.Context, tx sqldb.Tx, flag, sql string) error {
	if err := script.Run(ctx, tx, sql, o.Args); err != nil {
		return statementFailure(flag, fmt.Errorf("--%s failed: %w", flag, err))
	}
	return nil
}

// A failure is one that an option has brought about.
type failure struct {
	error
	flag string
	// ofRows says that the data may be at fault, and not only the option.
	ofRows bool
}

func (f *failure) Unwrap() error { return f.error }

// statementFailure blames the rows too if the database has refused a value, as when
// a unique index cannot be built.
func statementFailure(flag string, err error) error {
	return &failure{error: err, flag: flag, ofRows: sqldb.Classify(err) == sqldb.BadData}
}

// A standing is where a step's rows are if its finish fails.
type standing struct {
	// rows says so, as a sentence without its full stop.
	rows string
	// repeatable says that starting the step over would repeat no row.
	repeatable bool
}

// advise adds the standing and the next step to a failure. If the data may be at fault, it
// has the next launch read the input again where it can, so that a fix of it counts.
func (s standing) advise(err error) error {
	f, ok := errors.AsType[*failure](err)
	if !ok || errors.Is(err, errs.ErrAdvised) {
		return err
	}
	var next string
	switch {
	case !f.ofRows:
		next = "Remove the cause and run the command again; no row is written twice"
	case s.repeatable:
		next = "Fix the input or --" + f.flag + " and run the command again; it reads the input afresh"
		err = errs.Mark(errs.ErrRestage, err)
	case f.flag == ExpectRows:
		next = "Add any missing records to the input or change --expect-rows, and run the command again; no row is written twice"
	default:
		next = "Fix them there or change --" + f.flag + ", and run the command again; no row is written twice. " +
			"To load a fixed input in their place, delete them and 'abandon' this run first"
	}
	return errs.Mark(errs.ErrAdvised, fmt.Errorf("%w\n%s. %s.", err, s.rows, next)) //nolint:staticcheck,revive // sentences, on a line of their own
}
