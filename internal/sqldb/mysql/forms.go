package mysql

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A session has the settings that decide how columns can be read. It may be a user's own.
type session struct {
	zone, charsets, zeroDates string
	sortLength                int
	isMariaDB                 bool
}

const sessionQuery = `
SELECT CASE @@time_zone WHEN 'SYSTEM' THEN @@system_time_zone ELSE @@time_zone END,
  CONCAT_WS(' ', @@character_set_connection, @@character_set_results), ` + zeroDatesSetting + `, @@max_sort_length, @@version LIKE '%MariaDB%' LIMIT 1`

func readSession(ctx context.Context, tx *sqlx.Tx) (s session, err error) {
	err = tx.QueryRowContext(ctx, sessionQuery).Scan(&s.zone, &s.charsets, &s.zeroDates, &s.sortLength, &s.isMariaDB)
	return s, err
}

func (s session) isInUTC() bool { return s.zone == "+00:00" || s.zone == "UTC" }

func (Dialect) AdaptForms(ctx context.Context, tx *sqlx.Tx, q sqldb.Query) error {
	s, err := readSession(ctx, tx)
	if err != nil {
		return err
	}
	if s.charsets != "utf8mb4 utf8mb4" {
		return fmt.Errorf("the connection's character sets (%s) would turn some characters into others; open it with charset=utf8mb4", s.charsets)
	}
	collations, err := collationsOf(ctx, tx, q)
	if err != nil {
		return err
	}
	for i, c := range q.Columns {
		sent := parseType(c.Type)
		if sent.family == unknown {
			return fmt.Errorf("column %q is of a type that Tranche does not know; cast it in a query", c.Name)
		}
		declared, _ := declaration(q, c.Name)
		s.adapt(form{Form: c.Form, column: c.Form.Field, declared: parseType(declared.Type), scale: c.Scale, collation: collations[i]}, sent)
	}
	return nil
}

// collationsOf is empty for the columns that are not text.
func collationsOf(ctx context.Context, tx *sqlx.Tx, q sqldb.Query) ([]string, error) {
	collations := make([]string, len(q.Columns))
	var selected []string
	var targets []any
	for i, c := range q.Columns {
		if parseType(c.Type).family == texts {
			selected, targets = append(selected, "COLLATION(MAX("+c.Form.Field+"))"), append(targets, &collations[i])
		}
	}
	if len(selected) == 0 {
		return collations, nil
	}
	return collations, tx.QueryRowContext(ctx, q.With+"SELECT "+strings.Join(selected, ", ")+" FROM tranche_source q WHERE FALSE LIMIT 1", q.Args...).Scan(targets...)
}

// A form is one that is being adapted.
type form struct {
	*sqldb.Form
	column string
	// declared is zero for a query's column.
	declared  dataType
	scale     int64
	collation string
}

func (f form) selectAs(expression string) {
	f.Value, f.Field, f.Key = expression, expression, expression
}

func (f form) cast(to string) string { return "CAST(" + f.column + " AS " + to + ")" }

// adapt leaves long values as they are, since a function's result is NULL beyond max_allowed_packet.
func (s session) adapt(f form, sent dataType) {
	f.selectAs(f.column)
	f.Compare = compareAs(f.column, textBound)
	switch sent.family {
	case integers, decimals, bits:
		f.adaptNumber(sent)
	case floats, doubles:
		f.selectAs(f.column + " + 0e0") // which undoes any rounding for display
		if f.Compare = compareAs(f.column, numberBound); sent.family == floats {
			f.Append = appendFloat
		}
	case dates, datetimes, timestamps:
		s.adaptDate(f, sent.family)
	case times:
		f.selectAs(f.cast("CHAR"))
		f.Append, f.Compare = appendTime, compareAs(f.column, timeBound("TIME(6)"))
	case enums: // these sort by their numbers, but are compared with text as text
		f.Key, f.Compare = f.cast("UNSIGNED"), compareEnum(f.column, f.declared)
	case sets:
		f.Key, f.Order, f.Compare = f.cast("UNSIGNED"), f.cast("UNSIGNED"), compareAs(f.cast("UNSIGNED"), numberBound)
	case texts:
		s.adaptText(f, sent)
	case binaries:
		f.Compare = compareAs(f.column, bytesBound)
		s.limitKeys(f, "LENGTH("+f.column+")")
	default:
		f.refuseKeys("TRUE", "is of type "+sent.name+", which has no reliable order; choose another key")
		if sent.family == shapes {
			f.Append = appendShape
		}
	}
}

func (f form) adaptNumber(sent dataType) {
	f.selectAs(f.column + " + 0") // which undoes ZEROFILL, and keeps a driver from making a boolean of it
	f.Append, f.Compare = appendNumber, compareAs(f.column, numberBound)
	switch {
	case sent.family == bits:
		f.selectAs(f.cast("UNSIGNED"))
		f.OffAxis = "TRUE" // their maximum comes as bytes
	case sent.isWide():
		f.Axis, f.OffAxis = row.Integer, fmt.Sprintf("%s > %d", f.column, int64(math.MaxInt64))
	case sent.family == decimals && f.declared.family == unknown:
		f.refuseKeys(fmt.Sprintf("%s <> ROUND(%[1]s, %d)", f.column, f.scale), "has more digits than the server shows; round it in the query")
	}
}

// adaptDate selects text, as a driver would turn 2026-03-00 into the last of February.
func (s session) adaptDate(f form, of family) {
	text, zone, earliest := f.cast("CHAR"), "", "0001-01-01"
	if of == timestamps {
		zone, earliest = "+00:00", "1970-01-01 00:00:01" // the index serves no earlier bound
	}
	f.selectAs(text)
	f.Compare, f.OffAxis = compareDate(f.column, text), f.column+" < CAST('"+earliest+"' AS DATETIME)"
	if of == timestamps && !s.isInUTC() {
		f.Value = fmt.Sprintf("CASE WHEN %s LIKE '0000%%' THEN %[1]s ELSE CAST(CAST('1970-01-01' AS DATETIME) + INTERVAL UNIX_TIMESTAMP(%s) SECOND AS CHAR) END", text, f.column)
		if !strings.HasPrefix(s.zone, "+") && !strings.HasPrefix(s.zone, "-") {
			f.refuseKeys("TRUE", "is a TIMESTAMP, and the connection's time zone may repeat an hour; open it with time_zone='+00:00', or read by URL")
		}
	}
	if s.zeroDates == nullForZero {
		f.Value = fmt.Sprintf("CASE WHEN %s NOT LIKE '0000%%' AND %[1]s NOT LIKE '%%-00%%' THEN %s END", text, f.Value)
	}
	f.Field, f.Append = f.Value, dateAppender(s.zeroDates, zone)
}
