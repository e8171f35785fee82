package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

const listTablesQuery = `
SELECT n.nspname, c.relname, c.relkind NOT IN ('r', 'p'), ARRAY(
  WITH RECURSIVE above(oid) AS (
    SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid)
  SELECT p.relname::text FROM above JOIN pg_class p USING (oid) WHERE p.relnamespace = n.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND n.oid = (SELECT oid FROM pg_namespace WHERE nspname IN (coalesce(nullif($1, ''), current_schema()), $2) ORDER BY nspname <> $1 LIMIT 1)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY c.relname`

func (Dialect) ListTables(ctx context.Context, tx *sqlx.Tx, schema sqldb.Identifier) (tables []sqldb.ListedTable, err error) {
	var t sqldb.ListedTable
	err = sqldb.EachRow(ctx, tx, listTablesQuery, []any{schema.Folded, schema.Typed}, []any{&t.Schema, &t.Name, &t.View, pq.Array(&t.Ancestors)}, func() {
		tables, t = append(tables, t), sqldb.ListedTable{}
	})
	return tables, err
}

// An index is plain if its definition names nothing but columns, their directions, and
// columns that it only carries.
const indexesQuery = `
SELECT c.relname, i.indisunique, EXISTS (SELECT FROM pg_constraint WHERE conindid = c.oid AND contype = 'u'), d.definition,
  k.names, k.descending, split_part(d.definition, ' INCLUDE (', 1) IN (k.plain, k.plain || ' WITH (' || o.options || ')') AND i.indpred IS NULL
    AND d.definition NOT LIKE '% NULLS NOT DISTINCT%'
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid,
  LATERAL (SELECT substr(whole, strpos(whole, t.head) + length(t.head)) AS definition FROM pg_get_indexdef(c.oid) whole,
    (SELECT format('%I.%I ', n.nspname, r.relname) AS head FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace WHERE r.oid = i.indrelid) t) d,
  LATERAL (SELECT string_agg(format('%I=%L', option_name, option_value), ', ') AS options FROM pg_options_to_table(c.reloptions)) o,
  LATERAL (
    SELECT array_agg(coalesce(a.attname::text, '') ORDER BY u.n) AS names, array_agg(u.option & 1 = 1 ORDER BY u.n) AS descending,
      'USING btree (' || string_agg(quote_ident(a.attname) || CASE u.option & 1 WHEN 1 THEN ' DESC' ELSE '' END, ', ' ORDER BY u.n) || ')' AS plain
    FROM unnest(i.indkey::int2[], i.indoption::int2[]) WITH ORDINALITY u(attnum, option, n)
    LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = u.attnum WHERE u.n <= i.indnkeyatts) k
WHERE i.indrelid = $1 AND i.indisvalid AND NOT i.indisprimary AND NOT i.indisexclusion
ORDER BY 1`

// partialKey is a foreign key, c, that says more than its rules can: it is over a period,
// is not enforced, or sets only some of its columns.
const partialKey = `pg_get_constraintdef(c.oid) ~ ' NOT ENFORCED|, PERIOD | SET (NULL|DEFAULT) \('`

const parentKeysQuery = `
SELECT c.conname, k.names, k.referenced, n.nspname, parent.relname, NOT c.convalidated,
  concat(CASE c.confmatchtype WHEN 'f' THEN ' MATCH FULL' END, ' ON UPDATE ' || (a.actions ->> c.confupdtype::text), ' ON DELETE ' || (a.actions ->> c.confdeltype::text),
    CASE WHEN c.condeferrable THEN ' DEFERRABLE' END, CASE WHEN c.condeferred THEN ' INITIALLY DEFERRED' END)
FROM pg_constraint c JOIN pg_class parent ON parent.oid = c.confrelid JOIN pg_namespace n ON n.oid = parent.relnamespace,
  (SELECT '{"r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}'::json AS actions) a,
  LATERAL (
    SELECT array_agg(s.attname::text ORDER BY u.n) AS names, array_agg(p.attname::text ORDER BY u.n) AS referenced
    FROM unnest(c.conkey, c.confkey) WITH ORDINALITY u(own, referenced, n)
    JOIN pg_attribute s ON s.attrelid = c.conrelid AND s.attnum = u.own
    JOIN pg_attribute p ON p.attrelid = c.confrelid AND p.attnum = u.referenced) k
WHERE c.contype = 'f' AND c.conrelid = $1 AND NOT ` + partialKey + `
  AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = c.conparentid AND whole.conrelid = c.conrelid) -- one of the parent's partitions
ORDER BY 1`

const othersQuery = withTree + `
SELECT CASE c.contype WHEN 'c' THEN 'check ' WHEN 'x' THEN 'exclusion constraint ' WHEN 'f' THEN 'foreign key ' ELSE 'the deferring of ' END || c.conname
FROM pg_constraint c WHERE c.conrelid = $1::text::regclass
  AND (c.contype IN ('c', 'x') OR c.contype = 'f' AND ` + partialKey + ` OR c.contype IN ('p', 'u') AND c.condeferrable)
UNION ALL SELECT 'trigger ' || tgname FROM pg_trigger WHERE tgrelid = $1::text::regclass AND NOT tgisinternal
UNION ALL SELECT 'its partitions or heirs, as tables and with keys of their own' FROM below HAVING count(*) > 1
ORDER BY 1`

func (d Dialect) Keys(ctx context.Context, tx *sqlx.Tx, table *sqldb.Table) (sqldb.Keys, error) {
	keys := sqldb.Keys{Dialect: d.Name()}
	var index sqldb.Index
	var plain *bool
	targets := []any{&index.Name, &index.Unique, &index.Constraint, &index.Definition, pq.Array(&index.Columns), pq.Array(&index.Descending), &plain}
	err := sqldb.EachRow(ctx, tx, indexesQuery, []any{table.ID}, targets, func() {
		if plain == nil || !*plain {
			index.Columns, index.Descending = nil, nil
		}
		keys.Indexes, index = append(keys.Indexes, index), sqldb.Index{}
	})
	if err != nil {
		return keys, err
	}
	var key sqldb.ParentKey
	targets = []any{&key.Name, pq.Array(&key.Columns), pq.Array(&key.Referenced), &key.Schema, &key.Table, &key.NotValid, &key.Rules}
	err = sqldb.EachRow(ctx, tx, parentKeysQuery, []any{table.ID}, targets, func() { keys.Parents, key = append(keys.Parents, key), sqldb.ParentKey{} })
	if err != nil {
		return keys, err
	}
	if keys.Numbered, err = numberingsOf(ctx, tx, table); err != nil {
		return keys, err
	}
	return keys, tx.SelectContext(ctx, &keys.Others, othersQuery, table.SQL())
}

const lastValueQuery = `
SELECT CASE WHEN has_sequence_privilege($1::oid, 'SELECT, USAGE') THEN coalesce(pg_sequence_last_value($1::oid), 0) ELSE 0 END`

// numberingsOf leaves out a sequence that does not count up by one, as an identity column would not stand for it.
func numberingsOf(ctx context.Context, tx *sqlx.Tx, table *sqldb.Table) (numbered []sqldb.Numbering, err error) {
	var sequences []sequence
	if err := tx.SelectContext(ctx, &sequences, sequencesQuery, table.SQL(), pq.Array(table.Names())); err != nil {
		return nil, err
	}
	for _, s := range slices.DeleteFunc(sequences, func(s sequence) bool { return s.Increment != 1 }) {
		n := sqldb.Numbering{Column: s.Column}
		if err := tx.GetContext(ctx, &n.Last, lastValueQuery, s.ID); err != nil {
			return nil, err
		}
		numbered = append(numbered, n)
	}
	return numbered, nil
}

// NumberedType lets the column be given values, so that a later upsert can write it.
func (loader) NumberedType(integerType string, _ bool) string {
	return integerType + " GENERATED BY DEFAULT AS IDENTITY"
}

// The mark is a comment, which is dumped and dropped with the table, and outlasts the
// instance that created it.
func (l loader) KeyStatements() sqldb.KeyStatements {
	const mark = "'Tranche adds its indexes and foreign keys when a copy --with-keys completes.'"
	return sqldb.KeyStatements{
		NameTaken: `SELECT EXISTS (SELECT FROM pg_class o JOIN pg_class t USING (relnamespace) WHERE t.oid = $1::text::regclass AND o.relname = $2::text::name)`,
		Mark:      "COMMENT ON TABLE " + l.Table + " IS " + mark,
		Unmark:    "COMMENT ON TABLE " + l.Table + " IS NULL",
		IsMarked:  "SELECT obj_description($1::text::regclass, 'pg_class') IS NOT DISTINCT FROM " + mark,
	}
}

func (l loader) AdvanceSequences(ctx context.Context, numbered []sqldb.Numbering) error {
	var sequences []sequence
	if err := l.Tx.SelectContext(ctx, &sequences, sequencesQuery, l.Table, pq.Array(l.Names())); err != nil {
		return fmt.Errorf("table %s: %w", l.Name, err)
	}
	for _, s := range sequences {
		furthest, past := s.furthest(), ">"
		if s.Descending {
			past = "<"
		} else if i := slices.IndexFunc(numbered, func(n sqldb.Numbering) bool { return strings.EqualFold(n.Column, s.Column) && n.Last > 0 }); i >= 0 {
			furthest = fmt.Sprintf("greatest(%s, %d)", furthest, min(numbered[i].Last, s.Last))
		}
		// No rollback takes a setval back. One that is refused leaves the sequence to be warned of.
		err := l.Tx.ExecAll(ctx, "SAVEPOINT tranche_sequence", fmt.Sprintf(
			"SELECT setval(%s, furthest) FROM (SELECT %s FROM %s%s) t(furthest), %s WHERE furthest %s last_value OR furthest = last_value AND NOT is_called",
			pq.QuoteLiteral(s.Name), furthest, s.SQLTable, s.within(), s.Name, past))
		if sqldb.Classify(err).Transient() {
			return err
		}
		if err := l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_sequence; RELEASE tranche_sequence"); err != nil {
			return err
		}
	}
	return nil
}
