package query

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// ReadLines tells start of the columns, and then emits the rows in a range of
// keys as lines. The source must be PostgreSQL or SQLite.
func ReadLines(ctx context.Context, source Source, keys chunk.Range, start func([]row.Column) error, emit func(key []byte, line row.Line) error) error {
	s, err := source.open(ctx)
	if err != nil {
		return err
	}
	defer s.close() //nolint:errcheck // only read
	describe := s.sqliteColumns
	if s.dialect == sqldb.Postgres {
		describe = s.postgresColumns
	}
	var columns []row.Column
	err = s.view(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
		columns, err = describe(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	if err := start(columns); err != nil {
		return err
	}
	return read(ctx, s, keys, s.lines(columns), emit)
}

// postgresColumns gives a column its exact type only if every server has that.
func (s *session) postgresColumns(ctx context.Context, tx *sqlx.Tx) ([]row.Column, error) {
	var columns []row.Column
	err := tx.SelectContext(ctx, &columns, s.with+`
		SELECT t.typname AS kind,
			CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typtype <> 'p' THEN format_type(t.oid, -1) ELSE '' END AS type
		FROM (SELECT) one LEFT JOIN (SELECT * FROM tranche_source LIMIT 0) q ON true
		CROSS JOIN unnest(ARRAY[`+s.list(s.columns, "pg_typeof(%s)", ", ")+`]) WITH ORDINALITY c(id, n)
		JOIN pg_catalog.pg_type own ON own.oid = c.id
		JOIN pg_catalog.pg_type t ON t.oid = coalesce(nullif(own.typbasetype, 0), own.oid)
		ORDER BY c.n`, s.Args...)
	for i := range columns {
		c := &columns[i]
		c.Name, c.Kind = s.columns[i].name, table.PostgresKind(string(c.Kind))
		if s.table == nil || c.Type == "" {
			continue
		}
		if declared, _ := s.table.Find(c.Name); strings.HasSuffix(strings.TrimSuffix(declared.Type, "[]"), ")") || strings.Contains(declared.Type, ") with") {
			c.Type = declared.Type // with its length or precision
		}
	}
	return columns, err
}

// appendInstant spells a moment the same in any session's time zone, which is
// left as it is because the user's query may depend on it.
func appendInstant(line []byte, text string) []byte {
	if at, ok := table.ParseTime(text); ok && at.UTC().Year() >= 1 {
		return at.UTC().AppendFormat(line, "2006-01-02 15:04:05.999999999-07:00")
	}
	return row.AppendText(line, text)
}

// sqliteColumns goes by the declared types, and where there is none, as for a
// count, by the values.
func (s *session) sqliteColumns(ctx context.Context, tx *sqlx.Tx) ([]row.Column, error) {
	columns := make([]row.Column, len(s.columns))
	var untyped []column
	var found []any
	classes := make([]sql.NullString, len(s.columns))
	for i, c := range s.columns {
		columns[i] = row.Column{Name: c.name, Kind: table.SQLiteKind(c.typ)}
		if columns[i].Kind == row.Other {
			untyped, found = append(untyped, c), append(found, &classes[i])
		}
	}
	if len(untyped) == 0 {
		return columns, nil
	}
	query := s.with + "SELECT " + s.list(untyped, "group_concat(DISTINCT nullif(typeof(%s), 'null'))", ", ") + " FROM tranche_source q"
	if err := tx.QueryRowContext(ctx, query, s.Args...).Scan(found...); err != nil {
		return nil, err
	}
	for i, class := range classes {
		switch class.String {
		case "integer":
			columns[i].Kind = row.Integer
		case "real":
			columns[i].Kind = row.Float
		case "integer,real", "real,integer":
			columns[i].Kind = row.Decimal
		case "blob":
			columns[i].Kind = row.Bytes
		}
	}
	return columns, nil
}

func (s *session) lines(columns []row.Column) shape[row.Line] {
	values := make([]any, len(columns))
	targets := make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var buffer []byte
	return shape[row.Line]{
		selected: s.list(s.columns, s.exact(), ", "),
		targets:  func(*row.Line) ([]any, error) { return targets, nil },
		complete: func(line *row.Line) (int, error) {
			buffer = buffer[:0]
			for i, value := range values {
				if text, ok := value.(string); ok && columns[i].Kind == row.Bytes && s.dialect == sqldb.SQLite {
					value = []byte(text)
				}
				buffer = append(appendValue(buffer, value, columns[i].Kind), '\t')
			}
			*line = slices.Clone(buffer[:len(buffer)-1])
			return len(buffer), nil
		},
	}
}

// appendValue spells PostgreSQL's text, or what SQLite has stored, which need
// not be of the column's kind.
func appendValue(line []byte, value any, kind row.Kind) []byte {
	switch v := value.(type) {
	case nil:
		return append(line, row.Null...)
	case int64:
		if kind == row.Boolean && (v == 0 || v == 1) {
			return strconv.AppendBool(line, v == 1)
		}
		return strconv.AppendInt(line, v, 10)
	case float64:
		return row.AppendFloat(line, v, 64)
	case []byte:
		if kind == row.Text || kind == row.JSON {
			return row.AppendText(line, v)
		}
		return hex.AppendEncode(append(line, `\\x`...), v)
	case string:
		if kind == row.Instant { // without an offset, SQLite means UTC
			return appendInstant(line, v)
		}
		return row.AppendText(line, v)
	default:
		return row.AppendText(line, fmt.Sprint(v))
	}
}
