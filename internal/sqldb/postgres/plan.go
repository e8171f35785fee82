package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// Keys are compared as the constraint does: by its operators, in the parent's
// collation. OFFSET keeps the lookup to one probe of the index for each row.
const (
	brokenKey = `format('%s AND NOT EXISTS (SELECT FROM %s %I.%I p WHERE %s OFFSET 0)',
    format(CASE c.confmatchtype WHEN 'f' THEN 'num_nonnulls(%s) > 0' ELSE 'num_nulls(%s) = 0' END, k.staged),
    CASE parent.relkind WHEN 'r' THEN 'ONLY' END, n.nspname, parent.relname, k.equal)`
	sameTree       = `(coalesce(pg_partition_root(c.confrelid), c.confrelid) = coalesce(pg_partition_root(c.conrelid), c.conrelid))`
	readableParent = `k.readable AND has_schema_privilege(n.oid, 'USAGE') AND NOT row_security_active(c.confrelid)`
)

// fromForeignKeys lists the foreign keys that are in force, as c.
const fromForeignKeys = `
FROM pg_constraint c JOIN pg_class parent ON parent.oid = c.confrelid JOIN pg_namespace n ON n.oid = parent.relnamespace,
  LATERAL (
    SELECT array_agg(s.attname::text ORDER BY u.n) AS names, array_agg(p.attname::text ORDER BY u.n) AS referenced,
      string_agg(format('s.%I', s.attname), ', ' ORDER BY u.n) AS staged,
      string_agg(format('p.%I::%s OPERATOR(%s.%s) s.%I::%s', p.attname, format_type(o.oprleft, -1), o.oprnamespace::regnamespace, o.oprname,
        s.attname, format_type(o.oprright, -1)) || coalesce(' COLLATE ' || nullif(p.attcollation, 0)::regcollation, ''), ' AND ' ORDER BY u.n) AS equal,
      bool_and(has_column_privilege(c.confrelid, p.attnum, 'SELECT')) AS readable
    FROM unnest(c.conkey, c.confkey, c.conpfeqop) WITH ORDINALITY u(own, referenced, op, n)
    JOIN pg_attribute s ON s.attrelid = c.conrelid AND s.attnum = u.own
    JOIN pg_attribute p ON p.attrelid = c.confrelid AND p.attnum = u.referenced
    JOIN pg_operator o ON o.oid = u.op) k
WHERE c.contype = 'f'
  AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid = c.conrelid) -- one of the parent's partitions
  AND pg_get_constraintdef(c.oid) !~ ' NOT ENFORCED|, PERIOD ' AND current_setting('session_replication_role') <> 'replica'`

const selfKeysQuery = withReached + `
SELECT c.conname, k.names, k.referenced, CASE WHEN c.conrelid = $1::text::regclass THEN k.equal ELSE '' END,
  CASE WHEN ` + readableParent + ` THEN ` + brokenKey + ` ELSE '' END,
  CASE WHEN c.condeferrable THEN format('%s.%I', c.connamespace::regnamespace, c.conname) ELSE '' END` + fromForeignKeys + `
  AND c.conrelid IN (TABLE reached) AND ` + sameTree + `
  AND (c.conrelid = $1::text::regclass OR NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid IN (TABLE reached)))
ORDER BY 1`

// $2 is the upsert's key and $3 the columns that it changes. An index that has all
// of the key cannot be broken. An index lists its plain columns itself, and depends
// on those of its expressions and predicate.
const updatesUniqueKeyQuery = withTree + `
SELECT EXISTS (
  SELECT FROM pg_index i, LATERAL (SELECT (i.indkey::int2[])[:i.indnkeyatts - 1] AS plain) k
  WHERE i.indrelid IN (TABLE below) AND (i.indisunique OR i.indisexclusion)
    AND (i.indisexclusion OR NOT $2::text[] <@ ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = i.indrelid AND attnum = ANY (k.plain)))
    AND EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = i.indrelid AND a.attname = ANY ($3::text[])
      AND (a.attnum = ANY (k.plain) OR (i.indexprs IS NOT NULL OR i.indpred IS NOT NULL) AND a.attnum IN (
        SELECT refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = i.indexrelid AND refobjid = i.indrelid))))`

const insertRulesQuery = `
SELECT EXISTS (SELECT FROM pg_rewrite r JOIN pg_class c ON c.oid = r.ev_class
  WHERE c.oid = $1::text::regclass AND c.relkind <> 'v' AND ev_type = '3' AND ev_enabled <> 'D')`

func (l loader) PlanOrder(ctx context.Context, table *sqldb.Table) (obstacles sqldb.StagingObstacles, err error) {
	var key sqldb.SelfKey
	targets := []any{&key.Name, pq.Array(&key.Columns), pq.Array(&key.Referenced), &key.Refers, &key.Broken, &key.DeferrableName}
	err = sqldb.EachRow(sqldb.Own(ctx), l.Tx.Tx, selfKeysQuery, []any{l.Table}, targets, func() {
		l.AddSelfKey(table, key)
		key = sqldb.SelfKey{}
	})
	if updated := l.Updated(); err == nil && len(updated) > 0 {
		err = l.Tx.GetContext(sqldb.Own(ctx), &l.Ordered, updatesUniqueKeyQuery, l.Table, pq.Array(l.Key), pq.Array(updated))
	}
	if err != nil || len(l.SelfKeys) == 0 {
		return obstacles, err
	}
	if err := l.planCounter(ctx); err != nil {
		return obstacles, err
	}
	err = l.Tx.GetContext(sqldb.Own(ctx), &obstacles.InsertRules, insertRulesQuery, l.Table)
	return obstacles, err
}

// Any computed default may count, but no input can foresee a UUID.
const counterQuery = `
SELECT a.attname AS "column", coalesce(pg_get_serial_sequence($1, a.attname), '') AS sequence
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = $1::text::regclass AND a.attname = ANY ($2) AND a.attgenerated = '' AND t.typname <> 'uuid'
  AND (a.attidentity <> '' OR coalesce(d.adbin, t.typdefaultbin)::text NOT LIKE '{CONST %')
ORDER BY 2 DESC, 1 LIMIT 1`

func (l loader) planCounter(ctx context.Context) error {
	var omitted []string
	for _, key := range l.SelfKeys {
		if slices.ContainsFunc(key.Columns, l.Writes) {
			omitted = append(omitted, slices.DeleteFunc(slices.Clone(key.Referenced), l.Writes)...)
		}
	}
	if len(omitted) == 0 {
		return nil
	}
	var found []sqldb.Counter
	if err := l.Tx.SelectContext(ctx, &found, counterQuery, l.Table, pq.Array(omitted)); err != nil || len(found) == 0 {
		return err
	}
	l.Counter = &found[0]
	return nil
}

func (l loader) PlanWrites(ctx context.Context, table *sqldb.Table, warn func(errs.Setting, ...any)) error {
	traits, err := l.checkTraits(ctx, table, warn)
	if err != nil {
		return err
	}
	if err := l.planOmitted(ctx, table); err != nil {
		return err
	}
	switch {
	case l.Staged:
		l.AnyOrder = !l.orderMayShow(table, traits) && !l.OldRowsMayGo // the user's SQL may change the table too
		return l.planStage(ctx, table)
	case l.Mode == sqldb.Upsert, table.RefusesCopy:
		if l.Scratch = l.helperBody(table, "c"); l.Ordered {
			l.Scratch += ", UNIQUE (" + sqldb.OrderColumns + ")" // for its index
		}
	}
	return nil
}

// orderMayShow reports whether the order in which rows are published could change a value,
// or which row is refused.
func (l loader) orderMayShow(table *sqldb.Table, traits targetTraits) bool {
	return l.Mode == sqldb.Upsert || l.RejectsLate || len(l.SelfKeys)+len(l.Omitted.Columns) > 0 || table.View || traits.Triggers || traits.Rules || traits.Foreign != ""
}

// helperBody repeats the table's constraints of the given kinds, unless a trigger may
// fix what they would refuse.
func (l loader) helperBody(table *sqldb.Table, kinds string) string {
	if l.Triggered {
		kinds = ""
	}
	return l.HelperBody(table, func(c sqldb.Column) (string, bool) {
		return columnDefinition(c), c.NotNull && !l.Triggered
	}, l.CopyableConstraints(table, kinds))
}

func columnDefinition(c sqldb.Column) string {
	return sqldb.Quote(c.Name) + " " + c.Type + c.CollateClause()
}

// replicaIdentityFull lets a helper table be changed under a publication FOR ALL TABLES.
func replicaIdentityFull(helper string) string {
	return "ALTER TABLE " + helper + " REPLICA IDENTITY FULL"
}

// targetTraits are what stands in the way of some modes.
type targetTraits struct {
	// Foreign names a foreign table that rows may reach.
	Foreign string
	// Unidentified names a table whose updates or deletes are published, but which
	// has no replica identity.
	Unidentified string
	// Rules says that the table has a rule on INSERT or UPDATE.
	Rules bool
	// Triggers says that rows may reach a table with one of the user's.
	Triggers bool
	// Policy says that a policy lets this role insert.
	Policy bool
}

// $2 and $3 say whether rows will be updated, and deleted.
const traitsQuery = withReached + `
SELECT
  coalesce((SELECT min(ftrelid::regclass::text) FROM pg_foreign_table WHERE ftrelid IN (TABLE reached)), '') AS "foreign",
  coalesce((SELECT min(c.oid::regclass::text) FROM pg_class c
    WHERE ($2 OR $3) AND c.oid IN (TABLE below) AND c.relkind = 'r' AND c.relreplident <> 'f'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisreplident OR indisprimary AND c.relreplident = 'd'))
      AND EXISTS (SELECT FROM pg_publication b, pg_get_publication_tables(b.pubname::text) t
        WHERE ($2 AND b.pubupdate OR $3 AND b.pubdelete)
          AND (t.relid = c.oid OR t.relid IN (SELECT relid FROM pg_partition_ancestors(c.oid))))), '') AS unidentified,
  EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::text::regclass AND ev_type IN ('2', '3') AND ev_enabled <> 'D') AS rules,
  EXISTS (SELECT FROM pg_trigger WHERE tgrelid IN (TABLE reached) AND NOT tgisinternal) AS triggers,
  EXISTS (SELECT FROM pg_policy, unnest(polroles) grantee
    WHERE polrelid = $1::text::regclass AND polpermissive AND polcmd IN ('a', '*')
      AND CASE grantee WHEN 0 THEN true ELSE pg_has_role(grantee, 'USAGE') END) AS policy`

func (l loader) checkTraits(ctx context.Context, table *sqldb.Table, warn func(errs.Setting, ...any)) (traits targetTraits, err error) {
	updates, deletes := l.Mode == sqldb.Upsert && len(l.Key) < len(l.Columns), l.Mode == sqldb.Truncate && l.Atomic() || l.Sync != nil
	if err := l.Tx.GetContext(sqldb.Own(ctx), &traits, traitsQuery, l.Table, updates, deletes); err != nil {
		return traits, fmt.Errorf("table %s: %w", l.Name, err)
	}
	switch {
	case table.RowSecurity && l.Mode == sqldb.Truncate:
		return traits, sqldb.Refusef("table %s cannot be truncated, as row-level security may hide some of its rows from this role; append or upsert, or use a role with BYPASSRLS", l.Name)
	case table.RowSecurity && !traits.Policy:
		return traits, sqldb.Refusef("table %s has row-level security, and no policy lets this role insert; create one, or use a role with BYPASSRLS", l.Name)
	case l.Mode == sqldb.Upsert && traits.Rules:
		return traits, sqldb.Refusef("table %s has a rule on INSERT or UPDATE, with which PostgreSQL cannot upsert; replace the rule with a trigger, or append", l.Name)
	case traits.Unidentified != "":
		return traits, sqldb.Refusef("table %s is in a publication but has no replica identity, so PostgreSQL will not update or delete its rows; give it a primary key, or run: ALTER TABLE %[1]s REPLICA IDENTITY FULL", traits.Unidentified)
	case traits.Foreign != "":
		warn(errs.Sprintf("a foreign table commits apart from the ledger, so rows are written at least once and a crash may repeat some; for exactly once, make the database that holds them the target"),
			"foreign", traits.Foreign)
	}
	return traits, nil
}
