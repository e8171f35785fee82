package sink

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/record/structs"
	"github.com/tranche/tranche/internal/sqldb"
	_ "github.com/tranche/tranche/internal/sqldb/dialects" // their errors must be known even on a user's own transaction
)

// SQL runs a statement for each item, in the chunk's transaction. Chunks run in
// any order, so the result should not depend on theirs.
type SQL[T any] struct {
	// Statement refers to the item's fields as :name. Required.
	//
	//	UPDATE accounts SET balance = balance + :amount WHERE id = :account_id
	Statement string
	// MustAffect rejects an item whose statement changes no row.
	MustAffect bool
}

// Check implements [chunk.Checker].
func (s SQL[T]) Check(context.Context, *chunk.Control) error {
	_, _, err := s.compile()
	return errs.Usage(err)
}

func (s SQL[T]) compile() (query string, args structs.Fields, err error) {
	fields, err := structs.Of[T]("db")
	if err != nil {
		return "", nil, fmt.Errorf("sink.SQL: %w", err)
	}
	query, names := sqldb.NumberParams(s.Statement)
	if len(names) == 0 {
		return "", nil, errors.New("sink.SQL: the Statement must refer to the item's fields, as :name")
	}
	for _, name := range names {
		i := row.Find(fields.Names(), name)
		if i < 0 {
			return "", nil, fmt.Errorf("sink.SQL: %T has no field for :%s; it has %s", *new(T), name, strings.Join(fields.Names(), ", "))
		}
		args = append(args, fields[i])
	}
	return query, args, nil
}

// Write implements [chunk.Writer].
func (s SQL[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error {
	query, fields, err := s.compile()
	if err != nil {
		return err
	}
	statement, err := batch.Tx.PrepareContext(ctx, query)
	if err != nil {
		return fmt.Errorf("sink.SQL: %w", err)
	}
	defer statement.Close()
	args := make([]any, len(fields))
	for i := range batch.Items {
		for j, field := range fields {
			if args[j], err = structs.Arg(field, &batch.Items[i]); err != nil {
				return chunk.RejectItem(i, err)
			}
		}
		result, err := statement.ExecContext(ctx, args...)
		if rolledBack := sqldb.ExplainRollback(ctx, batch.Tx, err); rolledBack != nil {
			err = rolledBack
		}
		if sqldb.Classify(err) == sqldb.BadData {
			return chunk.RejectItem(i, sqldb.WithDetail(err))
		} else if err != nil {
			return &errs.AtRecord{Position: batch.Position(i), Err: fmt.Errorf("sink.SQL: %w", sqldb.WithAdvice(err))}
		}
		if changed, err := result.RowsAffected(); s.MustAffect && err == nil && changed == 0 {
			return chunk.RejectItem(i, errors.New("the statement changed no row"))
		}
	}
	return nil
}

// Func is a function that writes a batch through its transaction. See
// [chunk.Writer] for what it may assume.
type Func[T any] func(ctx context.Context, batch *chunk.Batch[T]) error

// Write implements [chunk.Writer].
func (f Func[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error { return f(ctx, batch) }

// Call is a function that writes a batch somewhere other than the database. It
// gets no transaction, and each item at least once; see Batch.Key.
type Call[T any] func(ctx context.Context, batch *chunk.Batch[T]) error

// Write implements [chunk.Writer].
func (c Call[T]) Write(ctx context.Context, batch *chunk.Batch[T]) error { return c(ctx, batch) }

// External implements [chunk.External].
func (Call[T]) External() {}
