package sqltable

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/sqltable/internal/settle"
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
func (p *plan) readGraph(ctx context.Context, tx database.Tx) (g stagedGraph, err error) {
	if err := tx.SelectContext(ctx, &g.positions, "SELECT DISTINCT tranche_position FROM "+p.Stage+" ORDER BY 1"); err != nil {
		return g, err
	}
	triggered := p.Triggered
	if p.Dialect == database.Postgres {
		if err := tx.GetContext(ctx, &triggered, triggersPostgres, p.Table); err != nil {
			return g, err
		}
	}
	exact := !triggered && !slices.ContainsFunc(p.SelfKeys, func(k selfKey) bool { return k.Refers == "" || k.Broken == "" })
	g.Graph = settle.NewGraph(len(g.positions), exact)
	for _, key := range p.SelfKeys {
		if key.Refers != "" {
			if err := p.readReferences(ctx, tx, g, key); err != nil {
				return g, err
			}
		}
	}
	if p.Mode == Upsert {
		err = p.eachRepeat(ctx, tx.Tx, p.Stage, func(position, previous int64) { g.Replaces(g.recordAt(position), g.recordAt(previous)) })
	}
	return g, err
}

// A reference is a staged row that has no parent in the table, with one of the
// records that could be its parent, or else with its key's value.
type reference struct {
	Position int64
	Item     int64
	Parent   sql.NullInt64
	Value    string
}

func (p *plan) readReferences(ctx context.Context, tx database.Tx, g stagedGraph, key selfKey) error {
	if key.Broken == "" {
		key.Broken = "true"
	}
	query := fmt.Sprintf(`
		SELECT s.tranche_position AS position, s.tranche_item AS item, p.tranche_position AS parent,
			CASE WHEN p.tranche_position IS NULL THEN concat_ws(', ', %s) ELSE '' END AS value
		FROM (SELECT * FROM %s s WHERE %s) s LEFT JOIN %[2]s p ON %[4]s ORDER BY 1, 2, 3`,
		prefixed("s.", key.Columns), p.Stage, key.Broken, key.Refers)
	lost, last := key.violation("the record that it refers to is rejected"), reference{Position: -1}
	return eachResult(ctx, tx.Tx, query, func(r reference) {
		switch child := g.recordAt(r.Position); {
		case !r.Parent.Valid:
			g.Orphan(child, key.violation("neither the table nor the input's good records have "+excerpt(r.Value)))
		case r.Position == last.Position && r.Item == last.Item:
			g.Or(g.recordAt(r.Parent.Int64))
		default:
			g.Needs(child, g.recordAt(r.Parent.Int64), lost)
		}
		last = r
	})
}
