package query

import (
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
)

var errSeenEnough = errors.New("enough has been seen")

// lookAhead reads some columns for a connector.Schema, and leaves no trace in the step.
func (r Rows) lookAhead(ctx context.Context, columns []row.Column, visit func(row.Line) bool) error {
	s, err := r.open(ctx, jobctx.From(ctx).DefaultDB)
	if err != nil {
		return err
	}
	defer s.close() //nolint:errcheck // only read
	selected, err := s.columnsFor(columns)
	if err != nil {
		return err
	}
	err = read(ctx, s, chunk.Range{}, s.lines(selected, columns), func(_ []byte, line row.Line) error {
		if !visit(line) {
			return errSeenEnough
		}
		return nil
	})
	if errors.Is(err, errSeenEnough) {
		return nil
	}
	return err
}

func (r Rows) hasPlainTimes(ctx context.Context, column row.Column) (bool, error) {
	s, err := r.open(ctx, jobctx.From(ctx).DefaultDB)
	if err != nil {
		return false, err
	}
	defer s.close() //nolint:errcheck // only read
	var others []int
	isPlain := fmt.Sprintf(s.paging.PlainTimes[column.Kind], "q."+s.paging.Quote(column.Name))
	err = s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		return tx.SelectContext(ctx, &others, s.query.With+"SELECT 1 FROM tranche_source q WHERE NOT ("+isPlain+") LIMIT 1", s.query.Args...)
	})
	return len(others) == 0, err
}
