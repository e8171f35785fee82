package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/connector/table/internal/depgraph"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file publishes a table that refers to itself, or to another of its group. If the
// database refuses the staged rows as a whole, package depgraph finds the records to reject,
// given how they depend on each other and a way to try writing some.

const savepoint = "tranche_publish"

// A publisher writes staged records under the savepoint. It is a [depgraph.Target].
type publisher struct {
	*load
	// checkDeferred fails if COMMIT would.
	checkDeferred func() error
	// graph numbers the records in the input's order, and positions are theirs.
	graph     *depgraph.Graph
	positions []int64
}

// publishOrReject publishes all the rows at once, or failing that the good ones.
func (l *load) publishOrReject(ctx context.Context) (err error) {
	p := &publisher{load: l}
	if p.checkDeferred, err = l.deferredCheck(ctx); err != nil {
		return err
	}
	if err := l.Tx.ExecAll(ctx, "SAVEPOINT "+savepoint); err != nil {
		return err
	}
	refusal, err := p.try(ctx, true, func() error { return l.loader.Publish(ctx) })
	if refusal == nil || err != nil {
		return err
	}
	if err := l.checkMayRenumber(ctx, refusal.Err); err != nil {
		return err
	}
	if err := l.Tx.SelectContext(ctx, &p.positions, "SELECT DISTINCT tranche_position FROM "+l.Stage+" ORDER BY 1"); err != nil {
		return err
	}
	if err := l.loader.WithJoinSettings(ctx, savepoint, func(triggered bool) error { return p.readGraph(ctx, triggered) }); err != nil {
		return err
	}
	return depgraph.Write(ctx, p.graph, p, l.Ordered)
}

// deferredCheck is [sqldb.Tx.DeferredCheck], but free where no constraint is deferred.
func (l *load) deferredCheck(ctx context.Context) (func() error, error) {
	if query := l.loader.Statements().AnyDeferred; query != "" {
		if deferred, err := sqldb.Get[bool](ctx, l.Tx, query); !deferred {
			return func() error { return nil }, err
		}
	}
	return l.Tx.DeferredCheck(ctx)
}

// checkMayRenumber fails a publishing that was refused, unless every staged row
// has its parent in the table already.
func (l *load) checkMayRenumber(ctx context.Context, refusal error) error {
	for _, key := range l.SelfKeys {
		if l.Counter == nil || !slices.Contains(key.Referenced, l.Counter.Column) {
			continue
		}
		var awaited bool
		err := l.Tx.GetContext(ctx, &awaited, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s s WHERE %s)", l.Stage, cmp.Or(key.Broken, "true")))
		if err != nil {
			return err
		}
		if awaited {
			jobctx.From(ctx).Writer.CannotSkip.Store(true)
			return &ledger.Failure{Message: l.renumbered(refusal), BadRecord: true}
		}
	}
	return nil
}

// Write implements [depgraph.Target].
func (p *publisher) Write(ctx context.Context, statements [][]int, keep bool) (*depgraph.Refusal, error) {
	if p.loader.Statements().UpsertsTwice {
		statements = [][]int{slices.Compact(slices.Sorted(slices.Values(slices.Concat(statements...))))}
	}
	return p.try(ctx, keep, func() (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			err = p.loader.Publish(ctx, p.runsOf(statements[i])...)
		}
		return err
	})
}

// Reject implements [depgraph.Target].
func (p *publisher) Reject(ctx context.Context, record int, reason error) error {
	p.lateRejects++
	return jobctx.From(ctx).Writer.Reject(p.positions[record], reason)
}

func (p *publisher) try(ctx context.Context, keep bool, write func() error) (*depgraph.Refusal, error) {
	err := p.loader.ExplainRefusal(ctx, func() error {
		if err := write(); err != nil {
			return err
		}
		return p.checkDeferred()
	})
	const undo = "ROLLBACK TO " + savepoint
	switch _, refused := errors.AsType[*errs.Rejection](err); {
	case refused:
		details := p.Tx.DB.Dialect.ErrorDetails(err)
		return &depgraph.Refusal{Err: err, ForeignKey: details.ForeignKey, Unique: details.Unique}, p.Tx.ExecAll(ctx, undo)
	case err != nil:
		return nil, err
	case !keep:
		return nil, p.Tx.ExecAll(ctx, undo)
	}
	return nil, p.Tx.ExecAll(ctx, "RELEASE "+savepoint+"; SAVEPOINT "+savepoint)
}

// runsOf joins adjacent records, of which there is at least one, in ascending order.
func (p *publisher) runsOf(records []int) (runs []sqldb.Run) {
	for i, record := range records {
		if i == 0 || records[i-1] != record-1 {
			runs = append(runs, sqldb.Run{First: p.positions[record]})
		}
		runs[len(runs)-1].Last = p.positions[record]
	}
	return runs
}

func (p *publisher) recordAt(position int64) int {
	record, _ := slices.BinarySearch(p.positions, position)
	return record
}

// readGraph has the database compare the keys, as only it knows when two are equal.
func (p *publisher) readGraph(ctx context.Context, triggered bool) error {
	exact, keys := !triggered, []sqldb.SelfKey(nil)
	for _, key := range p.SelfKeys {
		someBlank, allBlank, err := p.blankRowids(ctx, key)
		if err != nil {
			return err
		}
		if allBlank { // a record that waited for its parent would take another's number
			continue
		}
		if exact = exact && key.Refers != "" && key.Broken != "" && !someBlank; key.Refers != "" {
			keys = append(keys, key)
		}
	}
	p.graph = depgraph.NewGraph(len(p.positions), exact)
	for _, key := range keys {
		if err := p.readReferences(ctx, key); err != nil {
			return err
		}
	}
	err := p.eachOrphan(ctx, func(position int64, reason error) { p.graph.Orphan(p.recordAt(position), reason) })
	if err != nil || p.Mode != Upsert {
		return err
	}
	return p.EachRepeat(ctx, p.Stage, func(position, previous int64) { p.graph.Replaces(p.recordAt(position), p.recordAt(previous)) })
}

// blankRowids reports whether the database is left to number some or all of the rows in
// the column that key refers to.
func (l *load) blankRowids(ctx context.Context, key sqldb.SelfKey) (some, all bool, err error) {
	if !key.ToRowid || !sqldb.Subset(key.Referenced, l.Names()) {
		return key.ToRowid, key.ToRowid, nil
	}
	err = l.Tx.QueryRowContext(ctx, fmt.Sprintf("SELECT count(%[1]s) < count(*), count(%[1]s) = 0 FROM %s", sqldb.QuoteAll(key.Referenced), l.Stage)).Scan(&some, &all)
	return some, all, err
}

// readReferences joins each child to one row for each value, however many have it.
func (p *publisher) readReferences(ctx context.Context, key sqldb.SelfKey) error {
	ranked := fmt.Sprintf(`(
		SELECT %[1]s, tranche_position, dense_rank() OVER (ORDER BY %[1]s) - 1 AS tranche_rank, row_number() OVER (PARTITION BY %[1]s) AS tranche_copy
		FROM %s) ranked`, sqldb.QuoteAll(key.Referenced), p.Stage)
	var position int64
	var rank sql.NullInt64
	var holders []depgraph.Parents // by the rank of their value
	query := "SELECT tranche_position AS position, tranche_rank AS rank FROM " + ranked + " ORDER BY 2, 1"
	err := sqldb.EachRow(ctx, p.Tx.Tx, query, nil, []any{&position, &rank}, func() {
		if int(rank.Int64) == len(holders) {
			holders = append(holders, depgraph.Parents{})
		}
		holders[rank.Int64].Add(p.recordAt(position))
	})
	if err != nil {
		return err
	}
	// Each staged row that has no parent in the table, with the rank of the staged value
	// that it refers to, or else with that value.
	query = fmt.Sprintf(`
		SELECT s.tranche_position AS position, p.tranche_rank AS rank, CASE WHEN p.tranche_rank IS NULL THEN concat_ws(', ', %s) ELSE '' END AS value
		FROM (SELECT * FROM %s s WHERE %s) s LEFT JOIN (SELECT * FROM %s WHERE tranche_copy = 1) p ON %s ORDER BY 1, s.tranche_item`,
		sqldb.Prefixed("s.", key.Columns), p.Stage, cmp.Or(key.Broken, "true"), ranked, key.Refers)
	var value string
	lost := key.Violation("the record that it refers to is rejected")
	return sqldb.EachRow(ctx, p.Tx.Tx, query, nil, []any{&position, &rank, &value}, func() {
		if child := p.recordAt(position); rank.Valid {
			p.graph.Needs(child, &holders[rank.Int64], lost)
		} else {
			p.graph.Orphan(child, key.Violation("neither the table nor the input's good records have "+sqldb.Excerpt(value)))
		}
	})
}
