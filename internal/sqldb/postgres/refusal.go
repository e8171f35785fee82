package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// This file tells whose fault a refused write is: a record's, or that of a column which
// the input lacks.

const (
	notNullViolation    = "23502"
	foreignKeyViolation = "23503"
	checkViolation      = "23514"
)

func (Dialect) ErrorDetails(err error) (details sqldb.ErrorDetails) {
	server, ok := serverError(err)
	if !ok {
		return details
	}
	if server.Detail != "" {
		details.Message = serverText(server)
	}
	switch server.Code {
	case foreignKeyViolation:
		details.ForeignKey = true
	case "23505", "23P01": // a unique key, an exclusion constraint
		details.Unique = true
	case "2200H":
		details.Advice = "widen the sequence (ALTER SEQUENCE ... AS bigint NO MAXVALUE) and its column, and run the job again"
	case "53200": // out of memory
		if strings.Contains(server.Hint, "max_locks_per_transaction") {
			details.Advice = "raise the server's max_locks_per_transaction, or write fewer tables or partitions at once"
		}
	}
	// A wrong name or type, a missing privilege, and a feature that is not supported.
	details.Unfit = strings.HasPrefix(string(server.Code), "42") || server.Code == "3F000" || server.Code == "0A000"
	return details
}

func serverText(server *pq.Error) string {
	text := sqldb.Text(server.Message, 500)
	detail := strings.TrimSuffix(server.Detail, ".")
	if (server.Code == notNullViolation || server.Code == checkViolation) && sqldb.IsHelper(server.Table) {
		detail = orderValues.ReplaceAllLiteralString(detail, ")")
	}
	if detail != "" {
		text += " (" + sqldb.Text(detail, 500) + ")"
	}
	return text
}

// orderValues end the failing row of a helper table: its [sqldb.OrderColumns].
var orderValues = regexp.MustCompile(`, -?\d+, -?\d+\)$`)

var copyContext = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)(?:, column (.*?): (?:"|null input))?`)

// explain adds to a refusal of bad data the item, column and value at
// fault, as far as the server tells.
func (l loader) explain(err error, lines []row.Line) error {
	server, ok := serverError(err)
	if !ok || sqldb.Classify(server) != sqldb.BadData {
		return fmt.Errorf("table %s: %w", l.Name, sqldb.WithAdvice(err))
	}
	if fault := l.omittedError(server); fault != nil {
		return fault
	}
	item, column := errs.NoItem, server.Column
	if where := copyContext.FindStringSubmatch(server.Where); where != nil {
		if line, _ := strconv.Atoi(where[1]); line >= 1 && line <= len(lines) {
			item = line - 1
		}
		if where[2] != "" {
			column = where[2]
		}
	}
	return l.rejection(err, server, lines, item, column)
}

// rejection rewords err, which is or wraps server, for the item that it blames.
func (l loader) rejection(err error, server *pq.Error, lines []row.Line, item int, column string) error {
	text := sqldb.HideHelpers(serverText(server), strings.Trim(l.Name, `"`))
	if value, found := l.valueOf(lines, item, column); found && !strings.Contains(text, `"`+value+`"`) {
		text += ": " + sqldb.Excerpt(value)
	}
	err = sqldb.Reword(err, text)
	if column != "" {
		err = &errs.ColumnError{Column: column, Err: err}
	}
	return errs.Reject(err, item)
}

func (l loader) valueOf(lines []row.Line, item int, column string) (string, bool) {
	if item == errs.NoItem {
		return "", false
	}
	i := 0
	for text, valid := range lines[item].Fields() {
		if i < len(l.Columns) && l.Columns[i].Name == column {
			return string(text), valid
		}
		i++
	}
	return "", false
}

// $2 are the omitted columns, and $3 says that a trigger may fill them. An
// index lists its plain columns itself, and depends on those of its expressions.
const omittedConstraintsQuery = withTree + `,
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

const defaultsQuery = `
SELECT a.attname AS "column", format_type(a.atttypid, a.atttypmod) AS type, pg_get_expr(coalesce(d.adbin, t.typdefaultbin), a.attrelid) AS expression
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
WHERE a.attrelid = $1 AND a.attname = ANY ($2) AND coalesce(d.adbin, t.typdefaultbin)::text NOT LIKE '{CONST %'
ORDER BY a.attnum`

func (l loader) planOmitted(ctx context.Context, table *sqldb.Table) error {
	if !l.BlamesDefaults() {
		return nil
	}
	columns := pq.Array(l.Omitted.Columns)
	if err := l.Tx.SelectContext(sqldb.Own(ctx), &l.Omitted.Constraints, omittedConstraintsQuery, l.Table, columns, l.Triggered); err != nil {
		return err
	}
	return l.Tx.SelectContext(sqldb.Own(ctx), &l.Omitted.Defaults, defaultsQuery, table.ID, columns)
}

// omittedError returns nil unless the server names a constraint or
// column that the record has no part in.
func (l loader) omittedError(server *pq.Error) error {
	if inFunction := server.Where != "" && !strings.HasPrefix(server.Where, "COPY "); inFunction {
		return nil // which may write to any table
	}
	if server.Code == notNullViolation && !l.Triggered && slices.Contains(l.Omitted.Columns, server.Column) {
		return l.DefaultError(server.Column, serverText(server))
	}
	i := slices.IndexFunc(l.Omitted.Constraints, func(c sqldb.OmittedConstraint) bool { return c.Name == server.Constraint })
	if i < 0 {
		return nil
	}
	broken := l.Omitted.Constraints[i]
	if broken.Sequence == "" {
		return l.DefaultError(broken.Column, serverText(server))
	}
	return fmt.Errorf("table %s: the sequence of column %q gives values that the table already has: %s; advance it, and run the job again: SELECT setval(%s, max(%s)) FROM %s",
		l.Name, broken.Column, serverText(server), pq.QuoteLiteral(broken.Sequence), sqldb.Quote(broken.Column), l.Table)
}

// withDefaultsChecked calls write. If that is refused for no column or constraint
// that the server names, it finds out whether a default fails alike by itself.
// That takes a savepoint, so it waits until a refused chunk is written piecewise,
// which is before any record is rejected.
func (l loader) withDefaultsChecked(ctx context.Context, piecewise bool, write func() error) error {
	if len(l.Omitted.Defaults) == 0 || !piecewise {
		return write()
	}
	if err := l.Tx.ExecAll(ctx, "SAVEPOINT tranche_defaults"); err != nil { // which ends with the piece's own
		return err
	}
	refusal := write()
	server, ok := serverError(refusal)
	if !ok || sqldb.Classify(refusal) != sqldb.BadData || server.Table != "" {
		return refusal
	}
	if where := copyContext.FindStringSubmatch(server.Where); where != nil && where[2] != "" {
		return refusal
	}
	for _, d := range l.Omitted.Defaults {
		err := l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_defaults; "+tryDefault(d))
		if alone, ok := serverError(err); ok && alone.Code == server.Code && alone.Message == server.Message {
			return l.DefaultError(d.Column, serverText(server))
		}
		if sqldb.Classify(err).Transient() {
			return err
		}
	}
	return refusal
}

// tryDefault is the SQL that computes a default. An assignment converts as an INSERT does,
// where a cast would cut text short.
func tryDefault(d sqldb.ColumnDefault) string {
	return "DO " + pq.QuoteLiteral(fmt.Sprintf("DECLARE tranche_value %s := %s; BEGIN END", d.Type, d.Expression))
}
