package table

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Chunks commit in any order, which must not decide whether a record is refused.
// It could where the table has a foreign key to itself: such a table is staged, and
// takes all its rows in one statement. And it could where an upsert changes another
// unique key: then chunks go one at a time, and are applied in the input's order.

func (p *plan) planOrder(ctx context.Context, step *chunk.Control, table *Table) (err error) {
	if p.SelfKeys, err = p.findSelfKeys(ctx, step.Tx, table); err != nil {
		return err
	}
	if p.Mode == Upsert {
		if p.Ordered, err = p.updatesUniqueKey(ctx, step.Tx, table); err != nil {
			return err
		}
	}
	if len(p.SelfKeys) > 0 {
		if err := p.planCounter(ctx, step); err != nil {
			return err
		}
		if p.StagingAdvice, err = p.obstacleToStaging(ctx, step); err != nil {
			return err
		}
		p.RejectsLate = p.StagingAdvice == "" && jobctx.From(ctx).Writing != nil
	}
	if old, ok := planValue.Get(ctx); ok && step.Committed > 0 {
		p.RejectsLate = old.RejectsLate
	}
	if p.RejectsLate && !p.Staged {
		p.Staged, p.Implicit = true, true
	}
	return nil
}

const stagingPostgres = `
SELECT coalesce(has_schema_privilege(coalesce(nullif($2, ''), current_schema()), 'CREATE'), false),
  EXISTS (SELECT FROM pg_rewrite r JOIN pg_class c ON c.oid = r.ev_class
    WHERE c.oid = $1::text::regclass AND c.relkind <> 'v' AND ev_type = '3' AND ev_enabled <> 'D')`

// obstacleToStaging returns what the user would have to change, or "".
func (p *plan) obstacleToStaging(ctx context.Context, step *chunk.Control) (remedy string, err error) {
	mayCreate, hasRules := true, false
	if p.Dialect == sqldb.Postgres {
		err = step.Tx.QueryRowContext(ctx, stagingPostgres, p.Table, jobctx.MetaSchema(ctx)).Scan(&mayCreate, &hasRules)
	}
	switch {
	case jobctx.SharesStep(ctx): // whose other writers would keep a record that is rejected late
		remedy = "make the table the only writer of a step, with nothing wrapped around it"
	case step.NoCreate || !mayCreate:
		remedy = "load it without --no-create, as a role that may create tables in the --meta-schema"
	case hasRules && !p.Staged: // which COPY ignores
		remedy = "add --atomic, which applies the table's rules"
	}
	return remedy, err
}

// adopt stores the plan, and tells the manager what it needs.
func (p *plan) adopt(ctx context.Context) error {
	switch writing := jobctx.From(ctx).Writing; {
	case writing == nil:
	case p.RejectsLate:
		writing.RejectsLate.Store(true)
		writing.Emptied.Store(p.truncatesFirst())
	case !p.Staged && (p.Ordered || len(p.SelfKeys) > 0):
		writing.Serial.Store(true)
	}
	return planValue.Set(ctx, p)
}

// $2 is the upsert's key and $3 the columns that it changes. An index that has all
// of the key cannot be broken. An index lists its plain columns itself, and depends
// on those of its expressions and predicate.
const updatesUniqueKeyPostgres = withTree + `
SELECT EXISTS (
  SELECT FROM pg_index i, LATERAL (SELECT (i.indkey::int2[])[:i.indnkeyatts - 1] AS plain) k
  WHERE i.indrelid IN (TABLE below) AND (i.indisunique OR i.indisexclusion)
    AND (i.indisexclusion OR NOT $2::text[] <@ ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = ANY (k.plain)))
    AND EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = i.indrelid AND a.attname = ANY ($3::text[])
      AND (a.attnum = ANY (k.plain) OR (i.indexprs IS NOT NULL OR i.indpred IS NOT NULL) AND a.attnum IN (
        SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid = i.indrelid))))`

// SQLite does not say which columns an expression or predicate uses.
const computedKeySQLite = `
SELECT EXISTS (SELECT 1 FROM pragma_index_list($1) i, pragma_index_xinfo(i.name) c WHERE i."unique" AND (i.partial OR c.cid = -2))`

// updatesUniqueKey reports whether an upsert can change the value that a row has in
// another unique key or exclusion constraint.
func (p *plan) updatesUniqueKey(ctx context.Context, tx *sqlx.Tx, table *Table) (updates bool, err error) {
	changed := slices.DeleteFunc(p.names(), func(name string) bool { return slices.Contains(p.Key, name) })
	if len(changed) == 0 {
		return false, nil
	}
	for _, column := range table.Columns {
		if column.Generated {
			changed = append(changed, column.Name)
		}
	}
	if p.Dialect == sqldb.Postgres {
		err = tx.GetContext(ctx, &updates, updatesUniqueKeyPostgres, p.Table, pq.Array(p.Key), pq.Array(changed))
		return updates, err
	}
	for _, unique := range table.UniqueKeys {
		if !sqldb.Subset(p.Key, unique) && slices.ContainsFunc(unique, func(name string) bool { return slices.Contains(changed, name) }) {
			return true, nil
		}
	}
	err = tx.GetContext(ctx, &updates, computedKeySQLite, table.Name)
	return updates, err
}

// eachRepeat calls found, in the input's order, for each record of a helper table
// that has the key of an earlier one, with the position of the nearest such.
func (p *plan) eachRepeat(ctx context.Context, tx *sqlx.Tx, helper string, found func(position, previous int64)) error {
	return eachResult(ctx, tx, fmt.Sprintf(`
		SELECT tranche_position, tranche_previous FROM (
			SELECT tranche_position, lag(tranche_position) OVER (PARTITION BY %s ORDER BY tranche_position) AS tranche_previous FROM %s
		) r WHERE tranche_previous < tranche_position ORDER BY 1`, sqldb.QuoteAll(p.Key), helper),
		func(r struct {
			Position int64 `db:"tranche_position"`
			Previous int64 `db:"tranche_previous"`
		}) {
			found(r.Position, r.Previous)
		})
}

// upsertInOrder applies every record of a helper table, as one that is replaced may
// have freed a value first. PostgreSQL cannot change a row twice in one statement,
// so each repeat of a key begins another.
func (p *plan) upsertInOrder(ctx context.Context, tx *sqlx.Tx, helper string) error {
	starts := []int64{0}
	err := p.eachRepeat(ctx, tx, helper, func(position, previous int64) {
		if previous >= starts[len(starts)-1] {
			starts = append(starts, position)
		}
	})
	ends := append(slices.Clone(starts[1:]), math.MaxInt64)
	const runsPerTrip = 200
	var unsent []string
	for i := 0; i < len(starts) && err == nil; i++ {
		rows := fmt.Sprintf("(SELECT * FROM %s WHERE tranche_position >= %d AND tranche_position < %d) run", helper, starts[i], ends[i])
		if p.Triggered { // so each statement's rows are counted
			err = p.transfer(ctx, tx, rows)
		} else if unsent = append(unsent, p.upsertFrom(rows)); len(unsent) == runsPerTrip || i == len(starts)-1 {
			err, unsent = run(ctx, tx, strings.Join(unsent, "; ")), unsent[:0]
		}
	}
	return err
}

// eachResult scans a query's rows one at a time, as there may be very many.
func eachResult[T any](ctx context.Context, tx *sqlx.Tx, query string, use func(T)) error {
	rows, err := tx.QueryxContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var result T
		if err := rows.StructScan(&result); err != nil {
			return err
		}
		use(result)
	}
	return rows.Err()
}
