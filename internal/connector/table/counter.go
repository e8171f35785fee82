package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// A counter is a column that the input lacks but refers to, and that PostgreSQL
// numbers. A rollback gives no numbers back, so rows that are written again get
// others, and their children the wrong parents.
type counter struct {
	Column string `json:"column"`
	// Sequence is empty if the column owns none.
	Sequence string `json:"sequence,omitempty"`
}

// Any computed default may count, but no input can foresee a UUID.
const counterPostgres = `
SELECT a.attname AS "column", coalesce(pg_get_serial_sequence($1, a.attname), '') AS sequence
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = $1::text::regclass AND a.attname = ANY ($2) AND a.attgenerated = '' AND t.typname <> 'uuid'
  AND (a.attidentity <> '' OR coalesce(d.adbin, t.typdefaultbin)::text NOT LIKE '{CONST %')
ORDER BY 2 DESC, 1 LIMIT 1`

func (p *plan) planCounter(ctx context.Context, step *chunk.Control) error {
	var unwritten []string
	for _, key := range p.SelfKeys {
		if slices.ContainsFunc(key.Columns, p.writes) {
			unwritten = append(unwritten, slices.DeleteFunc(slices.Clone(key.Referenced), p.writes)...)
		}
	}
	if len(unwritten) == 0 || p.Dialect != sqldb.Postgres {
		return nil
	}
	var found []counter
	if err := step.Tx.SelectContext(ctx, &found, counterPostgres, p.Table, pq.Array(unwritten)); err != nil || len(found) == 0 {
		return err
	}
	p.Counter = &found[0]
	p.warnOfTarget(ctx, step, "the table numbers the column that its rows refer to, and a rejected record or an interrupted write shifts the numbers; "+
		"if records refer to each other, put that column in the input", "column", p.Counter.Column)
	return nil
}

// checkMayRenumber fails a publishing that was refused, unless every staged row
// has its parent in the table already.
func (p *plan) checkMayRenumber(ctx context.Context, tx sqldb.Tx, refusal error) error {
	for _, key := range p.SelfKeys {
		if p.Counter == nil || !slices.Contains(key.Referenced, p.Counter.Column) {
			continue
		}
		var awaited bool
		err := tx.GetContext(ctx, &awaited, fmt.Sprintf("SELECT EXISTS (SELECT FROM %s s WHERE %s)", p.Stage, cmp.Or(key.Broken, "true")))
		if err != nil {
			return err
		}
		if awaited {
			jobctx.From(ctx).Writing.CannotSkip.Store(true)
			return &ledger.Failure{Message: p.renumbered(refusal), BadRecord: true}
		}
	}
	return nil
}

// renumbered is text, as an error that wrapped the refusal would be classed as bad data.
func (p *plan) renumbered(refusal error) string {
	reset := "reset what numbers it"
	if p.Counter.Sequence != "" {
		reset = fmt.Sprintf("reset the sequence: SELECT setval(%s, coalesce(max(%s), 0) + 1, false) FROM %s",
			pq.QuoteLiteral(p.Counter.Sequence), sqldb.Quote(p.Counter.Column), p.Table)
	}
	return fmt.Sprintf("table %s refuses a record: %v; it cannot be skipped, as the attempt has used up numbers of column %q, "+
		"and rows would get the wrong parents. Add that column to the input, or %s", p.Name, refusal, p.Counter.Column, reset)
}
