package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// writeParentsFirst writes straight to a table that refers to itself, where it
// cannot be staged. A parent that is missing may yet come, so that fails the job
// and rejects nothing.
func (p *plan) writeParentsFirst(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	write := p.writeCheckedSQLite
	if p.Dialect == sqldb.Postgres {
		write = p.writeCheckedPostgres
	}
	missing, err := write(ctx, batch)
	switch {
	case p.Counter != nil && (missing != nil || sqldb.Classify(err) == sqldb.BadData):
		return fmt.Errorf("%s; then fix the record and run the job again", p.renumbered(cmp.Or(missing, err)))
	case missing == nil:
		return err
	case len(batch.Items) > 1: // to narrow it down
		return chunk.Reject(missing)
	}
	// Not wrapped, as it would be classed as bad data.
	return fmt.Errorf("table %s: record %d: %s; its parent may come later, which this load cannot wait for, so it is not skipped: "+
		"fix or remove the record, or put parents before their children, and run the job again. To load in any order, start afresh with \"abandon\" and %s",
		p.Name, batch.Position(0)+1, missing.Error(), cmp.Or(p.StagingAdvice, "run the same command"))
}

func (p *plan) writeCheckedPostgres(ctx context.Context, batch *chunk.Batch[row.Line]) (missing, err error) {
	for _, key := range p.SelfKeys {
		// Setting it also keeps a worker that has deferred all keys from judging this one.
		if key.DeferrableName != "" {
			if err := run(ctx, batch.Tx, "SET CONSTRAINTS "+key.DeferrableName+" IMMEDIATE"); err != nil {
				return nil, err
			}
		}
	}
	err = p.write(ctx, batch)
	server, ok := errors.AsType[*pq.Error](err)
	if ok && violatesForeignKey(err) && slices.ContainsFunc(p.SelfKeys, func(k selfKey) bool { return k.Name == server.Constraint }) {
		return errors.New(serverText(server)), nil
	}
	return nil, err
}

// writeCheckedSQLite looks parents up, as SQLite does not say which key is broken,
// and checks a deferred one only at COMMIT.
func (p *plan) writeCheckedSQLite(ctx context.Context, batch *chunk.Batch[row.Line]) (missing, err error) {
	refusal := p.write(ctx, batch)
	refused := violatesForeignKey(refusal)
	if refusal != nil && (!refused || len(batch.Items) > 1) {
		return nil, refusal
	}
	for _, key := range p.SelfKeys {
		switch {
		case !refused && !key.MayBeDeferred:
		case key.Broken != "":
			if missing, err = p.findOrphan(ctx, batch, key); missing != nil || err != nil {
				return missing, err
			}
		case refused:
			return errors.New(refusal.Error()), nil
		}
	}
	return nil, refusal
}

func (p *plan) findOrphan(ctx context.Context, batch *chunk.Batch[row.Line], key selfKey) (missing, err error) {
	rows, err := p.cellsOf(batch, false)
	if err != nil {
		return nil, err
	}
	columns := sqldb.Join(p.names(), ", ", func(name string) string { return "? AS " + sqldb.Quote(name) })
	lookup, err := batch.Tx.PreparexContext(ctx, fmt.Sprintf("SELECT concat_ws(', ', %s) FROM (SELECT %s) s WHERE %s", sqldb.Prefixed("s.", key.Columns), columns, key.Broken))
	if err != nil {
		return nil, err
	}
	defer lookup.Close()
	for i := range batch.Items {
		var values []string
		if err := lookup.SelectContext(ctx, &values, rows.row(i)...); err != nil {
			return nil, err
		}
		if len(values) > 0 {
			return key.violation("the table has nothing for " + excerpt(values[0])), nil
		}
	}
	return nil, nil
}
