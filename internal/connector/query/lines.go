package query

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// Lines tells start of the columns, and then emits the rows in a range of
// keys as lines. The source must be of a known dialect.
func Lines(ctx context.Context, source Source, defaultDB *sqldb.DB, keys chunk.Range, start func([]row.Column) error, emit func(key []byte, line row.Line) error) error {
	s, err := source.open(ctx, defaultDB)
	if err != nil {
		return err
	}
	defer s.Close()
	s.addCopier()
	err = s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
		s.columns, err = s.catalog.ResultColumns(ctx, tx, s.query)
		return err
	})
	if err != nil {
		return err
	}
	if t := s.query.Table; t != nil && t.Unversioned != "" && s.Snapshots != nil && keys.Before == nil {
		jobctx.Logger(ctx).Warn(fmt.Sprintf("%s is stored by %s, which has no snapshots, so each of its rows is read as it is when its turn comes", s.name(), t.Unversioned))
	}
	if err := start(s.columns); err != nil {
		return err
	}
	if err := s.pinKey(ctx, keys); err != nil {
		return err
	}
	if err := s.prepareRanges(ctx, s.copier != nil); err != nil {
		return err
	}
	return read(ctx, s, keys, s.copiedLines(worthCopying), emit)
}

// appendInstant formats a moment the same in any session's time zone, which is
// left as it is because the user's query may depend on it.
func appendInstant(line []byte, text string) []byte {
	if at, ok := row.ParseTime(text); ok && at.UTC().Year() >= 1 {
		return row.AppendTime(line, row.Instant, at)
	}
	return row.AppendText(line, text)
}

func (s *session) lines(selected []column, columns []row.Column) decoder[row.Line] {
	values, targets := scanTargets(len(columns))
	var buffer []byte
	return decoder[row.Line]{
		selected: sqldb.Join(selected, ", ", func(c column) string { return c.Form.Value }),
		targets:  func(*row.Line) ([]any, error) { return targets, nil },
		complete: func(line *row.Line) (_ int, err error) {
			buffer = buffer[:0]
			for i, value := range values {
				if text, ok := value.(string); ok && columns[i].Kind == row.Bytes && s.paging.DynamicTypes {
					value = []byte(text)
				}
				if own := selected[i].Form.Append; own == nil || value == nil {
					buffer = appendValue(buffer, value, columns[i].Kind)
				} else if buffer, err = own(buffer, value); err != nil {
					return 0, fmt.Errorf("column %q: %w", columns[i].Name, err)
				}
				buffer = append(buffer, '\t')
			}
			*line = slices.Clone(buffer[:len(buffer)-1])
			return len(buffer), nil
		},
	}
}

// appendValue formats the database's own text, or a dynamically typed value,
// which need not be of the column's kind.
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
		if kind == row.Instant { // one without an offset is in UTC
			return appendInstant(line, v)
		}
		return row.AppendText(line, v)
	default:
		return row.AppendText(line, fmt.Sprint(v))
	}
}

// Rows is the [connector.Source] of a table or query. Its header has the columns.
type Rows struct{ Source }

// Raw implements [connector.Source].
func (Rows) Raw() bool { return false }

// Read implements [chunk.Reader].
func (r Rows) Read(ctx context.Context, feed *chunk.Feed[row.Line]) error {
	return r.ReadRange(ctx, chunk.Range{}, feed)
}

// ReadRange implements [chunk.RangeReader].
func (r Rows) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[row.Line]) error {
	return Lines(ctx, r.Source, jobctx.From(ctx).DefaultDB, keys, func(columns []row.Column) (err error) {
		header := chunk.Header{Source: r.name(), Bytes: csv.AppendStrings(nil, row.ColumnNames(columns))}
		if header.Format, err = json.Marshal(columns); err != nil {
			return err
		}
		return feed.Header(header)
	}, feed.Keyed)
}

// Schema implements [connector.Source].
func (r Rows) Schema(step *chunk.Control) (connector.Schema, error) {
	schema := connector.Schema{Source: r.name(), HasPlainTimes: r.hasPlainTimes}
	if err := json.Unmarshal(step.Header.Format, &schema.Columns); err != nil {
		return schema, fmt.Errorf("the source did not describe its columns: %w", err)
	}
	schema.LookAhead = func(ctx context.Context, positions []int, visit func(row.Line) bool) error {
		columns := make([]row.Column, len(positions))
		for i, position := range positions {
			columns[i] = schema.Columns[position]
		}
		return r.lookAhead(ctx, columns, visit)
	}
	return schema, nil
}
