package table

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// unwritten describes the columns that the input lacks. What goes wrong in them
// would go wrong for any record, so it fails the job and rejects none. Those
// errors do not wrap the database's, which would be classed as bad data.
type unwritten struct {
	// Columns leaves out the Generated ones, which follow from the record.
	Columns   []string `json:"columns,omitempty"`
	Generated []string `json:"generated,omitempty"`
	// Constraints are those that no record can help breaking.
	Constraints []unwrittenConstraint `json:"constraints,omitempty"`
	// Defaults are those that are computed, and so may fail.
	Defaults []columnDefault `json:"defaults,omitempty"`
	// PartialKey says that a unique index has a condition, which SQLite's errors leave out.
	PartialKey bool `json:"partialKey,omitempty"`
}

type unwrittenConstraint struct {
	Name   string `json:"name"`
	Column string `json:"column"`
	// Sequence is set if the constraint is a unique key that it numbers.
	Sequence string `json:"sequence,omitempty"`
}

type columnDefault struct {
	Column     string `json:"column"`
	Type       string `json:"type"`
	Expression string `json:"expression"`
}

// $2 are the unwritten columns, and $3 says that a trigger may fill them. An
// index lists its plain columns itself, and depends on those of its expressions.
const unwrittenConstraintsPostgres = withTree + `,
  numbered AS (
    SELECT a.attname, coalesce(pg_get_serial_sequence($1, a.attname), (
      SELECT min(s.seqrelid::regclass::text) FROM pg_attrdef f
      JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = f.oid AND d.refclassid = 'pg_class'::regclass
      JOIN pg_sequence s ON s.seqrelid = d.refobjid WHERE f.adrelid = a.attrelid AND f.adnum = a.attnum)) AS sequence
    FROM pg_attribute a WHERE a.attrelid = $1::text::regclass AND a.attname = ANY ($2)),
  indexes AS (
    SELECT c.relname, i.* FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid IN (TABLE below) AND (i.indisunique OR i.indisexclusion)),
  used(name, in_unique_key, relid, attnum) AS (
    SELECT conname, false, conrelid, unnest(conkey) FROM pg_constraint WHERE conrelid IN (TABLE below) AND contype IN ('c', 'f')
    UNION ALL
    SELECT relname, indisunique, indrelid, unnest((indkey::int2[])[:indnkeyatts - 1]) FROM indexes
    UNION ALL
    SELECT relname, false, indrelid, refobjsubid::int2 FROM indexes
    JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = indrelid)
SELECT name, coalesce(min(n.attname::text), min(a.attname::text)) AS "column", coalesce((array_agg(n.sequence ORDER BY n.attname))[1], '') AS sequence
FROM used JOIN pg_attribute a ON a.attrelid = used.relid AND a.attnum = used.attnum
LEFT JOIN numbered n ON in_unique_key AND n.attname = a.attname AND n.sequence IS NOT NULL
GROUP BY name HAVING count(n.sequence) > 0 OR NOT $3 AND bool_and(a.attname = ANY ($2))
ORDER BY name`

const defaultsPostgres = `
SELECT a.attname AS "column", format_type(a.atttypid, a.atttypmod) AS type, pg_get_expr(coalesce(d.adbin, t.typdefaultbin), a.attrelid) AS expression
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = $1 AND a.attname = ANY ($2) AND coalesce(d.adbin, t.typdefaultbin)::text NOT LIKE '{CONST %'
ORDER BY a.attnum`

func (p *plan) planUnwritten(ctx context.Context, tx *sqlx.Tx, table *Table) error {
	u, written := &p.Unwritten, p.names()
	for _, column := range table.Columns {
		if column.Generated {
			u.Generated = append(u.Generated, column.Name)
		} else if !slices.Contains(written, column.Name) {
			u.Columns = append(u.Columns, column.Name)
		}
	}
	if len(u.Columns) == 0 || p.Staged && !p.RejectsLate {
		return nil
	}
	if p.Dialect == sqldb.SQLite {
		return tx.GetContext(ctx, &u.PartialKey, `SELECT EXISTS (SELECT 1 FROM pragma_index_list($1) WHERE "unique" AND partial)`, table.Name)
	}
	if err := tx.SelectContext(ctx, &u.Constraints, unwrittenConstraintsPostgres, p.Table, pq.Array(u.Columns), p.Triggered); err != nil {
		return err
	}
	return tx.SelectContext(ctx, &u.Defaults, defaultsPostgres, table.ID, pq.Array(u.Columns))
}

func (p *plan) defaultFault(column, text string) error {
	return fmt.Errorf("table %s: column %q, which the input lacks, cannot take its default: %s; fix the column's default or type, or add it to the input, and run the job again",
		p.Name, column, text)
}

// unwrittenFaultPostgres returns nil unless the server names a constraint or
// column that the record has no part in.
func (p *plan) unwrittenFaultPostgres(server *pq.Error) error {
	if inFunction := server.Where != "" && !strings.HasPrefix(server.Where, "COPY "); inFunction {
		return nil // which may write to any table
	}
	if server.Code == "23502" && !p.Triggered && slices.Contains(p.Unwritten.Columns, server.Column) {
		return p.defaultFault(server.Column, serverText(server))
	}
	i := slices.IndexFunc(p.Unwritten.Constraints, func(c unwrittenConstraint) bool { return c.Name == server.Constraint })
	if i < 0 {
		return nil
	}
	broken := p.Unwritten.Constraints[i]
	if broken.Sequence == "" {
		return p.defaultFault(broken.Column, serverText(server))
	}
	return fmt.Errorf("table %s: the sequence of column %q gives values that the table already has: %s; advance it, and run the job again: SELECT setval(%s, max(%s)) FROM %s",
		p.Name, broken.Column, serverText(server), pq.QuoteLiteral(broken.Sequence), sqldb.Quote(broken.Column), p.Table)
}

// withDefaultsChecked calls write. If that is refused for no column or constraint
// that the server names, it finds out whether a default fails alike by itself.
// That takes a savepoint, so it waits until a refused chunk is written in pieces,
// which is before any record is rejected.
func (p *plan) withDefaultsChecked(ctx context.Context, tx *sqlx.Tx, write func() error) error {
	if len(p.Unwritten.Defaults) == 0 || !jobctx.InPieces(ctx) {
		return write()
	}
	if err := run(ctx, tx, "SAVEPOINT tranche_defaults"); err != nil { // which ends with the piece's own
		return err
	}
	refusal := write()
	server, ok := errors.AsType[*pq.Error](refusal)
	if !ok || sqldb.Classify(refusal) != sqldb.BadData || server.Table != "" {
		return refusal
	}
	if where := copyContext.FindStringSubmatch(server.Where); where != nil && where[2] != "" {
		return refusal
	}
	for _, d := range p.Unwritten.Defaults {
		// An assignment converts as an INSERT does, where a cast would cut text short.
		assign := pq.QuoteLiteral(fmt.Sprintf("DECLARE tranche_value %s := %s; BEGIN END", d.Type, d.Expression))
		err := run(ctx, tx, "ROLLBACK TO tranche_defaults; DO "+assign)
		if alone, ok := errors.AsType[*pq.Error](err); ok && alone.Code == server.Code && alone.Message == server.Message {
			return p.defaultFault(d.Column, serverText(server))
		}
		if sqldb.Classify(err).Transient() {
			return err
		}
	}
	return refusal
}

var sqliteConstraint = regexp.MustCompile(`(?s)^(UNIQUE|NOT NULL|CHECK) constraint failed: (.*) \(\d+\)$`)

// unwrittenFaultSQLite returns nil unless the message names unwritten columns only.
func (p *plan) unwrittenFaultSQLite(message string) error {
	failed := sqliteConstraint.FindStringSubmatch(message)
	if failed == nil || p.Triggered || failed[1] == "UNIQUE" && p.Unwritten.PartialKey {
		return nil
	}
	subject := failed[2]
	if failed[1] != "CHECK" {
		subject = strings.ReplaceAll(subject, strings.Trim(p.Table, `"`)+".", "")
	}
	named := func(column string) bool { return containsWord(subject, column) }
	i := slices.IndexFunc(p.Unwritten.Columns, named)
	if i < 0 || slices.ContainsFunc(append(p.names(), p.Unwritten.Generated...), named) {
		return nil
	}
	return p.defaultFault(p.Unwritten.Columns[i], message)
}

var nonWord = regexp.MustCompile(`[^\pL\pN_]+`)

func containsWord(text, word string) bool {
	spaced := func(s string) string { return nonWord.ReplaceAllString(" "+strings.ToLower(s)+" ", " ") }
	return strings.Contains(spaced(text), spaced(word))
}

// WithAdvice adds the next step to an error that says that a counter has run out.
func WithAdvice(err error) error {
	if server, ok := errors.AsType[*pq.Error](err); ok && server.Code == "2200H" {
		return fmt.Errorf("%w; widen the sequence (ALTER SEQUENCE ... AS bigint NO MAXVALUE) and its column, and run the job again", err)
	}
	if strings.Contains(err.Error(), "database or disk is full") {
		return fmt.Errorf("%w; free some space, or if an AUTOINCREMENT column has reached its largest value, lower that in the table and in sqlite_sequence; then run the job again", err)
	}
	return err
}
