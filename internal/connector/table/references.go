package table

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/connector/table/internal/settle"
	"github.com/tranche/tranche/internal/sqldb"
)

// stagedGraph is how the staged records depend on each other. They are numbered
// in the input's order.
type stagedGraph struct {
	*settle.Graph
	positions []int64
}

func (g stagedGraph) recordAt(position int64) int {
	record, _ := slices.BinarySearch(g.positions, position)
	return record
}

const triggersPostgres = withReached + `
SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE reached) AND NOT tgisinternal AND tgenabled <> 'D')
  OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::text::regclass)`

// readGraph has the database compare the keys, as only it knows when two are equal.
// On PostgreSQL it leaves settings for the caller to roll back.
func (p *plan) readGraph(ctx context.Context, tx sqldb.Tx) (g stagedGraph, err error) {
	if err := tx.SelectContext(ctx, &g.positions, "SELECT DISTINCT tranche_position FROM "+p.Stage+" ORDER BY 1"); err != nil {
		return g, err
	}
	triggered := p.Triggered
	if p.Dialect == sqldb.Postgres {
		// The planner expects few rows on either side of the join, and would pair them all.
		if err := run(ctx, tx.Tx, "SET LOCAL jit = off; SET LOCAL enable_nestloop = off"); err != nil {
			return g, err
		}
		if err := tx.GetContext(ctx, &triggered, triggersPostgres, p.Table); err != nil {
			return g, err
		}
	}
	exact, keys := !triggered, []selfKey(nil)
	for _, key := range p.SelfKeys {
		someBlank, allBlank, err := p.blankRowids(ctx, tx, key)
		if err != nil {
			return g, err
		}
		if allBlank { // a record that waited for its parent would take another's number
			continue
		}
		if exact = exact && key.Refers != "" && key.Broken != "" && !someBlank; key.Refers != "" {
			keys = append(keys, key)
		}
	}
	g.Graph = settle.NewGraph(len(g.positions), exact)
	for _, key := range keys {
		if err := p.readReferences(ctx, tx, g, key); err != nil {
			return g, err
		}
	}
	if p.Mode == Upsert {
		err = p.eachRepeat(ctx, tx.Tx, p.Stage, func(position, previous int64) { g.Replaces(g.recordAt(position), g.recordAt(previous)) })
	}
	return g, err
}

// blankRowids reports whether SQLite is left to number some or all of the rows in
// the column that key refers to.
func (p *plan) blankRowids(ctx context.Context, tx sqldb.Tx, key selfKey) (some, all bool, err error) {
	if !key.ToRowid || !sqldb.Subset(key.Referenced, p.names()) {
		return key.ToRowid, key.ToRowid, nil
	}
	err = tx.QueryRowContext(ctx, fmt.Sprintf("SELECT count(%[1]s) < count(*), count(%[1]s) = 0 FROM %s", sqldb.QuoteAll(key.Referenced), p.Stage)).Scan(&some, &all)
	return some, all, err
}

// A reference is a staged row that has no parent in the table, with the rank of the
// staged value that it refers to, or else with that value.
type reference struct {
	Position int64
	Rank     sql.NullInt64
	Value    string
}

// readReferences joins each child to one row for each value, however many have it.
func (p *plan) readReferences(ctx context.Context, tx sqldb.Tx, g stagedGraph, key selfKey) error {
	ranked := fmt.Sprintf(`(
		SELECT %[1]s, tranche_position, dense_rank() OVER (ORDER BY %[1]s) - 1 AS tranche_rank, row_number() OVER (PARTITION BY %[1]s) AS tranche_copy
		FROM %s) ranked`, sqldb.QuoteAll(key.Referenced), p.Stage)
	var holders []settle.Parents // by rank
	err := eachResult(ctx, tx.Tx, "SELECT tranche_position AS position, tranche_rank AS rank FROM "+ranked+" ORDER BY 2, 1", func(r reference) {
		if int(r.Rank.Int64) == len(holders) {
			holders = append(holders, settle.Parents{})
		}
		holders[r.Rank.Int64].Add(g.recordAt(r.Position))
	})
	if err != nil {
		return err
	}
	query := fmt.Sprintf(`
		SELECT s.tranche_position AS position, p.tranche_rank AS rank, CASE WHEN p.tranche_rank IS NULL THEN concat_ws(', ', %s) ELSE '' END AS value
		FROM (SELECT * FROM %s s WHERE %s) s LEFT JOIN (SELECT * FROM %s WHERE tranche_copy = 1) p ON %s ORDER BY 1, s.tranche_item`,
		sqldb.Prefixed("s.", key.Columns), p.Stage, cmp.Or(key.Broken, "true"), ranked, key.Refers)
	lost := key.violation("the record that it refers to is rejected")
	return eachResult(ctx, tx.Tx, query, func(r reference) {
		if child := g.recordAt(r.Position); r.Rank.Valid {
			g.Needs(child, &holders[r.Rank.Int64], lost)
		} else {
			g.Orphan(child, key.violation("neither the table nor the input's good records have "+excerpt(r.Value)))
		}
	})
}
