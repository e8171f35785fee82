package checks

import (
	"context"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/engine/chunkstep"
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
		return publish(ctx, tx, options, func() error { return finish(ctx, raw, members) })
	}
}

func publish(ctx context.Context, tx sqldb.Tx, options []Options, finish func() error) error {
	for _, o := range options {
		if err := script.Run(ctx, tx, o.Before, o.Args); err != nil {
			return err
		}
	}
	if err := finish(); err != nil {
		return err
	}
	for _, o := range options {
		if err := script.Run(ctx, tx, o.After, o.Args); err != nil {
			return err
		}
	}
	return nil
}
