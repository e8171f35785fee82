package postgres

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// A sequence numbers a column of the table. Its names are quoted for SQL.
type sequence struct {
	Column        string
	SQLColumn     string `db:"sql_column"`
	SQLTable      string `db:"sql_table"`
	Name          string
	ID, Increment int64
	Descending    bool
	// Cast turns one of the column's values into an integer, if it is not one.
	Cast string
	// First and Last are the numbers that it starts and ends with.
	First, Last int64
	// Indexed says that the column's extremes can be had without a scan.
	Indexed bool
	// Selectable says that the role has SELECT on the sequence, and not only USAGE.
	Selectable bool
}

// A partition's identity is its parent's. A default that does more than call nextval
// makes values that cannot be compared with the sequence's, and a cycle repeats by design.
const sequencesQuery = withTree + `
SELECT a.attname AS column, quote_ident(a.attname) AS sql_column,
  (pg_identify_object('pg_class'::regclass, a.attrelid, 0)).identity AS sql_table,
  (pg_identify_object('pg_class'::regclass, s.seqrelid, 0)).identity AS name,
  s.seqrelid::bigint AS id, s.seqincrement AS increment,
  s.seqincrement < 0 AS descending, s.seqstart AS first, CASE WHEN s.seqincrement < 0 THEN s.seqmin ELSE s.seqmax END AS last,
  CASE WHEN a.atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) THEN '' ELSE '::bigint' END AS cast,
  has_sequence_privilege(s.seqrelid, 'SELECT') AS selectable,
  NOT EXISTS (SELECT FROM below JOIN pg_class c USING (oid) WHERE c.relkind <> 'p' AND NOT EXISTS (
    SELECT FROM pg_index i JOIN pg_attribute k ON (k.attrelid, k.attnum) = (i.indrelid, i.indkey[0])
    WHERE i.indrelid = c.oid AND k.attname = a.attname AND i.indisvalid AND i.indpred IS NULL
      AND pg_index_column_has_property(i.indexrelid, 1, 'orderable'))) AS indexed
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid AND t.typcategory = 'N', LATERAL (
  SELECT d.refobjid FROM pg_attrdef f JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid
  WHERE (f.adrelid, f.adnum) = (a.attrelid, a.attnum) AND d.refclassid = 'pg_class'::regclass
    AND pg_get_expr(f.adbin, f.adrelid) ~ '^nextval\(.*::regclass\)$'
  UNION
  SELECT d.objid FROM pg_attribute p JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND (d.refobjid, d.refobjsubid) = (p.attrelid, p.attnum)
  WHERE p.attrelid IN (TABLE above) AND p.attname = a.attname AND d.classid = 'pg_class'::regclass AND d.deptype = 'i'
) source(oid) JOIN pg_sequence s ON s.seqrelid = source.oid
WHERE a.attrelid = $1::text::regclass AND a.attname = ANY ($2) AND (a.atthasdef OR a.attidentity <> '') AND NOT s.seqcycle
ORDER BY a.attnum`

// unindexedRows is how many rows are compared with a sequence where no index helps.
const unindexedRows = 200_000

func (l loader) LaggingSequences(ctx context.Context) (lagging []sqldb.LaggingSequence, err error) {
	var sequences []sequence
	if err := l.Tx.SelectContext(sqldb.Own(ctx), &sequences, sequencesQuery, l.Table, pq.Array(l.Names())); err != nil {
		return nil, fmt.Errorf("table %s: %w", l.Name, err)
	}
	for _, s := range sequences {
		if err := l.Tx.ExecAll(ctx, "SAVEPOINT tranche_sequence"); err != nil {
			return nil, err
		}
		// No lack of a right, and no odd type, is worth failing a load that is complete.
		var behind, sure bool
		_ = l.Tx.QueryRowContext(ctx, s.comparison()).Scan(&behind, &sure)
		if err := l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_sequence; RELEASE tranche_sequence"); err != nil {
			return nil, err
		}
		if behind || !sure {
			lagging = append(lagging, sqldb.LaggingSequence{Column: s.Column, CatchUp: s.catchUp(), Unsure: !behind})
		}
	}
	return lagging, nil
}

// comparison selects whether the sequence is behind the rows that it looks at, and
// whether those are all.
func (s sequence) comparison() string {
	rows, complete := s.SQLTable, "true"
	if !s.Indexed {
		rows = fmt.Sprintf("(SELECT %s FROM %s LIMIT %d) first_rows", s.SQLColumn, s.SQLTable, unindexedRows)
		complete = fmt.Sprintf("(SELECT count(*) < %d FROM %s)", unindexedRows, rows)
	}
	state := "SELECT last_value, is_called FROM " + s.Name
	if !s.Selectable {
		state = fmt.Sprintf("SELECT coalesce(v, %d) AS last_value, v IS NOT NULL AS is_called FROM pg_sequence_last_value(%s) v", s.First, pq.QuoteLiteral(s.Name))
	}
	past := ">"
	if s.Descending {
		past = "<"
	}
	return fmt.Sprintf("SELECT coalesce(furthest %s last_value OR furthest = last_value AND NOT is_called, false), %s FROM (SELECT %s FROM %s%s) t(furthest), (%s) s",
		past, complete, s.furthest(), rows, s.within(), state)
}

func (s sequence) catchUp() string {
	return fmt.Sprintf("SELECT setval(%s, %s) FROM %s%s;", pq.QuoteLiteral(s.Name), s.furthest(), s.SQLTable, s.within())
}

func (s sequence) furthest() string {
	if s.Descending {
		return "min(" + s.SQLColumn + ")" + s.Cast
	}
	return "max(" + s.SQLColumn + ")" + s.Cast
}

// within leaves out the values that lie beyond a limit which the sequence was given.
func (s sequence) within() string {
	switch {
	case slices.Contains([]int64{math.MaxInt16, math.MaxInt32, math.MaxInt64, math.MinInt16, math.MinInt32, math.MinInt64}, s.Last):
		return ""
	case s.Descending:
		return fmt.Sprintf(" WHERE %s >= %d", s.SQLColumn, s.Last)
	}
	return fmt.Sprintf(" WHERE %s <= %d", s.SQLColumn, s.Last)
}
