package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche/internal/connector/table/internal/settle"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// A publisher writes staged records under a savepoint, for [settle.Settle].
type publisher struct {
	*plan
	tx    sqldb.Tx
	graph stagedGraph
	// checkDeferred fails if COMMIT would.
	checkDeferred func() error
}

// publishOrReject publishes all the rows at once, or failing that the good ones.
func (p *plan) publishOrReject(ctx context.Context, tx sqldb.Tx) (err error) {
	w := &publisher{plan: p, tx: tx}
	if w.checkDeferred, err = deferredCheck(ctx, tx); err != nil {
		return err
	}
	if err := run(ctx, tx.Tx, "SAVEPOINT tranche_publish"); err != nil {
		return err
	}
	ctx = jobctx.WithPieces(ctx)
	refusal, err := w.try(ctx, true, func() error { return p.transferAll(ctx, tx.Tx) })
	if refusal == nil || err != nil {
		return err
	}
	if err := p.checkMayRenumber(ctx, tx, refusal.Err); err != nil {
		return err
	}
	if w.graph, err = p.readGraph(ctx, tx); err != nil {
		return err
	}
	if p.Dialect == sqldb.Postgres { // the many small statements look large to the planner
		if err := run(ctx, tx.Tx, "ROLLBACK TO tranche_publish; SET LOCAL jit = off; RELEASE tranche_publish; SAVEPOINT tranche_publish"); err != nil {
			return err
		}
	}
	return settle.Settle(ctx, w.graph.Graph, w, p.Ordered)
}

// deferredCheck spares SQLite its look at every table if no key is deferred.
func deferredCheck(ctx context.Context, tx sqldb.Tx) (func() error, error) {
	if tx.DB.Dialect == sqldb.SQLite {
		deferred, err := sqldb.Get[bool](ctx, tx, `SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE sql LIKE '%INITIALLY%DEFERRED%')`)
		if !deferred {
			return func() error { return nil }, err
		}
	}
	return tx.DeferredCheck(ctx)
}

// Write implements [settle.Target].
func (w *publisher) Write(ctx context.Context, statements [][]int, keep bool) (*settle.Refusal, error) {
	if w.Dialect != sqldb.Postgres { // which alone needs them apart
		statements = [][]int{settle.Merge(statements)}
	}
	return w.try(ctx, keep, func() (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			err = w.transfer(ctx, w.tx.Tx, w.subquery(statements[i]))
		}
		return err
	})
}

// Reject implements [settle.Target].
func (w *publisher) Reject(ctx context.Context, record int, reason error) error {
	return jobctx.From(ctx).Writing.Reject(w.graph.positions[record], reason)
}

func (w *publisher) try(ctx context.Context, keep bool, write func() error) (*settle.Refusal, error) {
	err := w.withDefaultsChecked(ctx, w.tx.Tx, func() error {
		err := write()
		if err == nil {
			err = w.checkDeferred()
		}
		return w.explain(err)
	})
	const undo = "ROLLBACK TO tranche_publish"
	switch _, refused := errors.AsType[*errs.Rejection](err); {
	case refused:
		return &settle.Refusal{Err: err, ForeignKey: violatesForeignKey(err), Unique: violatesUniqueKey(err)}, run(ctx, w.tx.Tx, undo)
	case err != nil:
		return nil, err
	case !keep:
		return nil, run(ctx, w.tx.Tx, undo)
	}
	return nil, run(ctx, w.tx.Tx, "RELEASE tranche_publish; SAVEPOINT tranche_publish")
}

func (w *publisher) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case sqldb.Classify(err) != sqldb.BadData:
		return WithAdvice(err)
	case w.Dialect == sqldb.Postgres:
		return w.explainPostgres(err, nil)
	}
	return w.explainSQLite(err)
}

// subquery selects the staged rows of records, which are in ascending order. Its
// form makes both databases look each run of them up in the index.
func (w *publisher) subquery(records []int) string {
	var runs []byte
	first := records[0]
	for i, record := range records {
		if next := i + 1; next == len(records) || records[next] != record+1 {
			runs = fmt.Appendf(runs, ",(%d,%d)", w.graph.positions[first], w.graph.positions[record])
			first = records[min(next, len(records)-1)]
		}
	}
	return fmt.Sprintf(w.Dialect.Pick(
		"(SELECT s.* FROM (VALUES %s) r, LATERAL (SELECT * FROM %s s WHERE tranche_position BETWEEN r.column1 AND r.column2 OFFSET 0) s) piece",
		"(SELECT s.* FROM (VALUES %s) r CROSS JOIN %s s WHERE tranche_position BETWEEN r.column1 AND r.column2) piece"), runs[1:], w.Stage)
}
