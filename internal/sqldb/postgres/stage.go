package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// planStage defines the staging table. A staged row is held to the table's constraints at
// once, where it can still be rejected: by repeating them, or else by a probe.
func (l loader) planStage(ctx context.Context, table *sqldb.Table) error {
	kinds := "c"
	if l.StagesUniqueKeys() {
		kinds = "cpu"
	}
	var indexes []string
	if l.StagesUniqueKeys() && !l.Triggered {
		indexes = l.CopyableConstraints(table, "i")
	}
	if err := l.planProbes(ctx, table); err != nil {
		return err
	}
	if l.Shared != nil {
		return l.planSharedStage(ctx, table, kinds, indexes)
	}
	create := "CREATE TABLE "
	if l.UnloggedStage {
		create = "CREATE UNLOGGED TABLE "
	}
	l.StageDDL = []string{create + l.Stage + " (" + l.helperBody(table, kinds) + ")", replicaIdentityFull(l.Stage)}
	for _, index := range indexes {
		l.StageDDL = append(l.StageDDL, "CREATE UNIQUE INDEX ON "+l.Stage+index)
	}
	if len(l.Probes)+len(l.ForeignKeys) > 0 || l.RejectsLate || l.Ordered {
		l.StageDDL = append(l.StageDDL, "CREATE INDEX ON "+l.Stage+" (tranche_position)")
	}
	return nil
}

// Left for publishing are a key to the table's own tree, which staged rows may satisfy,
// and one to a parent that this role cannot read in full.
const foreignKeysQuery = `
SELECT c.conname, c.confrelid::regclass::text, k.names, ` + brokenKey + fromForeignKeys + `
  AND c.conrelid = $1 AND NOT ` + sameTree + ` AND ` + readableParent + `
ORDER BY 1`

// Left for publishing is a unique index that might take a row whose key is = to another's.
const probedKeysQuery = `SELECT ` + keyColumns + fromUniqueKeys + ` AND i.indrelid = $1 AND ` + equalKeysClash + ` ORDER BY i.indexrelid::regclass::text`

// planProbes chooses the constraints that staged rows are checked for by query.
func (l loader) planProbes(ctx context.Context, table *sqldb.Table) error {
	if l.Triggered { // which may fix a row
		return nil
	}
	var key sqldb.ForeignKey
	err := sqldb.EachRow(ctx, l.Tx.Tx, foreignKeysQuery, []any{table.ID}, []any{&key.Name, &key.Parent, pq.Array(&key.Columns), &key.Broken}, func() {
		if sqldb.Subset(key.Columns, l.Names()) {
			l.ForeignKeys = append(l.ForeignKeys, key)
		}
		key = sqldb.ForeignKey{}
	})
	// A plan that rejects late finds these clashes as it publishes, at less cost for each.
	if err != nil || l.Mode != sqldb.Append || l.OldRowsMayGo || l.RejectsLate || table.Unreadable || len(table.UniqueKeys) == 0 {
		return err
	}
	if empty, err := l.Tx.IsEmpty(ctx, l.Table); empty || err != nil {
		return err
	}
	var columns []string
	l.Probes, l.Only = nil, !table.Partitioned
	return sqldb.EachRow(ctx, l.Tx.Tx, probedKeysQuery, []any{table.ID}, []any{pq.Array(&columns)}, func() {
		if sqldb.Subset(columns, l.Names()) {
			l.Probes = append(l.Probes, slices.Clone(columns))
		}
	})
}

func (l loader) stage(ctx context.Context, batch sqldb.Batch) error {
	if l.Shared != nil {
		return sharedHelper{l}.stage(ctx, batch)
	}
	if err := l.copyInto(ctx, batch, l.Stage); err != nil {
		return err
	}
	return l.probe(ctx, batch, l.Stage)
}

// A probe finds the staged rows whose key the table has, or whose parent is missing.
type probe struct {
	// broken is the condition that the row s is one.
	broken string
	key    []string
	reason string
	// name is that of a foreign key.
	name string
}

func (p probe) value() string { return "concat_ws(', ', " + sqldb.Prefixed("s.", p.key) + ")" }

func (p probe) refusal(value string) error {
	return fmt.Errorf("%s (%s) = %s", p.reason, strings.Join(p.key, ", "), sqldb.Excerpt(value))
}

func (l loader) probes() (probes []probe) {
	table := l.Table
	if l.Only {
		table = "ONLY " + table
	}
	for _, key := range l.Probes {
		clash := fmt.Sprintf("EXISTS (SELECT FROM %s t WHERE (%s) = (%s) OFFSET 0)", table, sqldb.Prefixed("t.", key), sqldb.Prefixed("s.", key))
		probes = append(probes, probe{broken: clash, key: key, reason: "duplicate key: table " + l.Name + " already has"})
	}
	for _, key := range l.ForeignKeys {
		reason := fmt.Sprintf("the row violates foreign key constraint %q: table %s has nothing for", key.Name, key.Parent)
		probes = append(probes, probe{broken: key.Broken, key: key.Columns, reason: reason, name: key.Name})
	}
	return probes
}

// probe rejects an item of a batch in the helper that some probe finds.
func (l loader) probe(ctx context.Context, batch sqldb.Batch, helper string) error {
	last := len(batch.Lines) - 1
	for _, p := range l.probes() {
		var item int
		var value string
		err := l.Tx.QueryRowContext(ctx, fmt.Sprintf(
			"SELECT s.tranche_item, %s FROM %s s WHERE s.tranche_position BETWEEN $1 AND $2 AND %s ORDER BY s.tranche_position LIMIT 1",
			p.value(), helper, p.broken), batch.Position(0), batch.Position(last)).Scan(&item, &value)
		if err == nil {
			return errs.Reject(p.refusal(value), min(item, last))
		}
		if !errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("table %s: %w", l.Name, err)
		}
	}
	return nil
}

func (l loader) Publish(ctx context.Context, runs ...sqldb.Run) error {
	from := l.Stage
	if len(runs) > 0 { // in a form that looks each one up in the index
		from = fmt.Sprintf("(SELECT s.* FROM (VALUES %s) r, LATERAL (SELECT * FROM %s s WHERE tranche_position BETWEEN r.column1 AND r.column2 OFFSET 0) s) piece",
			sqldb.Join(runs, ",", sqldb.Run.String), l.Stage)
	}
	switch {
	case l.Ordered && len(runs) == 0:
		return l.upsertInOrder(ctx, from)
	case l.Mode == sqldb.Upsert:
		return l.upsertCounted(ctx, l.upsertFrom(from), from)
	}
	result, err := l.Tx.ExecContext(ctx, l.insertFrom(from))
	if err != nil || !l.Triggered {
		return err
	}
	return l.CheckPublished(ctx, from, result)
}

func (l loader) ExplainRefusal(ctx context.Context, write func() error) error {
	return l.withDefaultsChecked(ctx, true, func() error {
		err := write()
		if sqldb.Classify(err) == sqldb.BadData {
			return l.explain(err, nil)
		}
		return sqldb.WithAdvice(err)
	})
}

const triggersQuery = withReached + `
SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE reached) AND NOT tgisinternal AND tgenabled <> 'D')
  OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::text::regclass)`

func (l loader) WithJoinSettings(ctx context.Context, savepoint string, read func(triggered bool) error) error {
	// The planner expects few rows on either side of the join, and would pair them all.
	if err := l.Tx.ExecAll(ctx, "SET LOCAL jit = off; SET LOCAL enable_nestloop = off"); err != nil {
		return err
	}
	var triggered bool
	if err := l.Tx.GetContext(ctx, &triggered, triggersQuery, l.Table); err != nil {
		return err
	}
	if err := read(triggered); err != nil {
		return err
	}
	// JIT stays off, as the many small statements that follow look large to the planner.
	return l.Tx.ExecAll(ctx, fmt.Sprintf("ROLLBACK TO %s; SET LOCAL jit = off; RELEASE %[1]s; SAVEPOINT %[1]s", savepoint))
}
