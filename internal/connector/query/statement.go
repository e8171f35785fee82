package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/sqldb"
)

// A statement collects the values of SQL that is being written. They must be bound in the
// order of the text. It keeps its first error.
type statement struct {
	*session
	// with starts the SQL.
	with string
	args []any
	// literal, if set, has values quoted in the text, in place of args.
	literal func(any) (string, error)
	err     error
}

func (s *session) newStatement() *statement {
	return &statement{session: s, with: s.query.With, args: slices.Clone(s.query.Args)}
}

func (st *statement) bind(value any) string {
	if st.literal != nil {
		text, err := st.literal(value)
		st.err = cmp.Or(st.err, err)
		return text
	}
	st.args = append(st.args, value)
	return st.paging.Placeholder(len(st.args))
}

// keyIs compares the key of the rows q with another. It is true of all if that is nil.
func (st *statement) keyIs(operator string, key []byte) string {
	if key == nil {
		return "1 = 1"
	}
	values, err := parseKey(key)
	if err != nil || len(values) != len(st.key) {
		st.err = errDamagedKey
		return ""
	}
	if st.comparesByColumn() {
		return st.columnsAre(st.key, operator, values)
	}
	return "(" + st.order() + ") " + operator + " (" + sqldb.Join(values, ", ", st.bind) + ")"
}

func (s *session) comparesByColumn() bool { return s.key[0].Form.Compare != nil }

// columnsAre spells a comparison of rows out.
func (st *statement) columnsAre(columns []column, operator string, values []any) string {
	first := func(operator string) string { return columns[0].Form.Compare(operator, values[0], st.bind) }
	switch {
	case len(columns) == 1:
		return first(operator)
	case operator == "=":
		return fmt.Sprintf("(%s AND %s)", first("="), st.columnsAre(columns[1:], operator, values[1:]))
	default:
		return fmt.Sprintf("(%s OR %s AND %s)", first(operator[:1]), first("="), st.columnsAre(columns[1:], operator, values[1:]))
	}
}

// keyIsBefore is keyIs for the Before of a range.
func (st *statement) keyIsBefore(end []byte) string {
	if key, included := cutJustAfter(end); included {
		return st.keyIs("<=", key)
	}
	return st.keyIs("<", end)
}

// Which end of the range a row's key equals.
const (
	inside = iota
	atAfter
	atBefore
)

// markedPage includes the range's ends and marks the rows that equal them. Each
// should be one row that is already read; a second shows that the key is not
// unique, by the database's own idea of equal, where > would skip it in silence.
func (st *statement) markedPage(keys chunk.Range, selected string, limit int) string {
	before, included := cutJustAfter(keys.Before)
	mark := "CASE WHEN 1 = 0 THEN 0"
	if keys.After != nil {
		mark += fmt.Sprintf(" WHEN %s THEN %d", st.keyIs("=", keys.After), atAfter)
	}
	if before != nil && !included {
		mark += fmt.Sprintf(" WHEN %s THEN %d", st.keyIs("=", before), atBefore)
	}
	return st.page(selected+", "+mark+" ELSE 0 END", st.keyIs(">=", keys.After), st.keyIs("<=", before), included, limit)
}

// plainPage is for a key that cannot repeat.
func (st *statement) plainPage(keys chunk.Range, selected string, limit int) string {
	_, included := cutJustAfter(keys.Before)
	return st.page(selected, st.keyIs(">", keys.After), st.keyIsBefore(keys.Before), included, limit)
}

func (st *statement) page(selected, lower, upper string, isOneOfMany bool, limit int) string {
	order := st.order()
	if isOneOfMany && len(st.key) > 1 && !st.comparesByColumn() { // PostgreSQL would scan on for as long as the bound's first column is equal
		return fmt.Sprintf("%sSELECT %s FROM (SELECT * FROM tranche_source q WHERE %s ORDER BY %s LIMIT %d) q WHERE %s ORDER BY %[4]s",
			st.with, selected, lower, order, limit, upper)
	}
	return fmt.Sprintf("%sSELECT %s FROM tranche_source q WHERE %s AND %s ORDER BY %s LIMIT %d", st.with, selected, lower, upper, order, limit)
}

// keysFrom selects the keys of limit rows, after passing over some.
func (st *statement) keysFrom(lower string, skip, limit int) string {
	return fmt.Sprintf("SELECT %s FROM tranche_source q WHERE %s ORDER BY %s LIMIT %d OFFSET %d", st.list(st.key, "%s"), lower, st.order(), limit, skip)
}

// bounds selects the key of every nth row in a range, up to count of them. Only a dialect
// with lateral joins gives more than one.
func (st *statement) bounds(keys chunk.Range, nth, count int) string {
	with, found := st.with, st.keysFrom(st.keyIs(">", keys.After), nth-1, 1)
	if count > 1 {
		key := st.list(st.key, "%s")
		previous := sqldb.Join(st.key, ", ", func(c column) string { return "b." + st.paging.Quote(c.Name) })
		with = strings.Replace(with, " AS (", " AS NOT MATERIALIZED (", 1) // as it is used twice
		found = fmt.Sprintf("WITH RECURSIVE tranche_bound AS ((%s) UNION ALL SELECT n.* FROM tranche_bound b, LATERAL (%s) n) SELECT * FROM tranche_bound LIMIT %d",
			found, st.keysFrom("("+key+") > ("+previous+")", nth-1, 1), count)
	}
	return with + "SELECT " + st.exactKey() + " FROM (" + found + ") q WHERE " + st.keyIsBefore(keys.Before)
}

// count selects how many rows a range has, up to limit.
func (st *statement) count(keys chunk.Range, limit int) string {
	return st.with + "SELECT count(*) FROM (" + st.keysFrom(st.keyIs(">", keys.After), 0, limit) + ") q WHERE " + st.keyIsBefore(keys.Before)
}

// list fills format's %s with each of the columns.
func (s *session) list(columns []column, format string) string {
	return sqldb.Join(columns, ", ", func(c column) string { return fmt.Sprintf(format, "q."+s.paging.Quote(c.Name)) })
}

// plainForm leaves a binary key as it is, since the drivers would take its text for its bytes.
func (s *session) plainForm(c column) *sqldb.Form {
	own, exact := s.list([]column{c}, "%s"), s.list([]column{c}, s.paging.Exact)
	form := &sqldb.Form{Value: exact, Field: own, Key: exact, Order: own}
	if s.isBinary(c) {
		form.Key = own
	}
	return form
}

// exactKey selects the key so that it can be sent back unchanged.
func (s *session) exactKey() string {
	return sqldb.Join(s.key, ", ", func(c column) string { return c.Form.Key })
}

func (s *session) order() string {
	return sqldb.Join(s.key, ", ", func(c column) string { return c.Form.Order })
}

func (s *session) isNull(value string) string {
	return fmt.Sprintf(cmp.Or(s.paging.IsNull, "%s IS NULL"), value)
}

func (s *session) isBinary(c column) bool {
	return !s.paging.DynamicTypes && (c.Type == "BYTEA" || strings.Contains(c.Type, "BINARY") || strings.Contains(c.Type, "BLOB"))
}
