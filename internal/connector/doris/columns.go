package doris

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/formats"
	"github.com/tranche/tranche/internal/format/json"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A column has what Doris tells of the values that it takes. One bad value would fail a
// whole batch there, so workers reject what they can. It is stored.
type column struct {
	Name    string   `json:"name"`
	Kind    row.Kind `json:"kind"`
	Type    string   `json:"type"`
	NotNull bool     `json:"notNull,omitempty"`
	// Limit is an integer's bits, a decimal's digits before the point, or a text's bytes.
	Limit *int `json:"limit,omitempty"`
}

// A property is a column as the frontend describes it. Older versions leave out the last two.
type property struct {
	Name, Type, Precision, Scale string
	IsNullable                   string `json:"is_nullable"`
	TypeSQL                      string `json:"type_sql"`
}

var integerBits = map[string]int{"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64, "LARGEINT": 128}

var kinds = map[string]row.Kind{
	"BOOLEAN": row.Boolean, "FLOAT": row.Float, "DOUBLE": row.Float,
	"DATE": row.Date, "DATEV2": row.Date, "DATETIME": row.Timestamp, "DATETIMEV2": row.Timestamp, "TIMESTAMPTZ": row.Instant,
	"JSON": row.JSON, "JSONB": row.JSON, "VARIANT": row.JSON, "ARRAY": row.JSON, "MAP": row.JSON, "STRUCT": row.JSON,
}

func (p property) column() column {
	c := column{Name: p.Name, Kind: row.Text, Type: p.Type, NotNull: p.IsNullable == "No"}
	if kind, known := kinds[p.Type]; known {
		c.Kind = kind
	} else if bits, isInteger := integerBits[p.Type]; isInteger {
		c.Kind, c.Limit = row.Integer, &bits
	} else if strings.HasPrefix(p.Type, "DECIMAL") {
		precision, _ := strconv.Atoi(p.Precision) // without one, Doris judges
		scale, _ := strconv.Atoi(p.Scale)
		if c.Kind = row.Decimal; precision > 0 {
			c.Type, c.Limit = fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), new(precision-scale)
		}
	} else if _, size, _ := strings.Cut(strings.ToUpper(p.TypeSQL), "CHAR("); size != "" {
		if length, err := strconv.Atoi(strings.TrimSuffix(size, ")")); err == nil {
			c.Type, c.Limit = strings.ToUpper(p.TypeSQL), &length
		}
	}
	return c
}

// describe asks for the table's columns. A load would drop, unseen, a value that has none.
func (a address) describe(ctx context.Context) (*sqldb.Table, map[string]column, error) {
	schema, err := ask[struct {
		Properties []property
		Exception  string
	}](ctx, a, a.endpoint(a.table, "_schema"))
	switch {
	case errors.Is(err, errFrontend):
		err = errs.Advise(err, "Tranche creates no table in Doris, so check its name, or create it there")
	case isTransient(err):
		err = errs.Advise(err, "check the URL and that the server is up")
	case err == nil && len(schema.Properties) == 0:
		err = fmt.Errorf("it has no columns: %s", a.quote(schema.Exception))
	}
	if err != nil {
		return nil, nil, errs.Mark(errs.ErrAdvised, sqldb.RefuseUnlessTransient(fmt.Errorf("cannot describe table %s: %w", a.name(), err)))
	}
	table, columns := &sqldb.Table{Name: a.name()}, map[string]column{}
	for _, p := range schema.Properties {
		c := p.column()
		// Doris does not tell which have a default.
		table.Columns, columns[c.Name] = append(table.Columns, sqldb.Column{Name: c.Name, Kind: c.Kind, Type: c.Type, NotNull: c.NotNull, HasDefault: true}), c
	}
	return table, columns, nil
}

// fit returns a line's field as the column takes it.
func (c *column) fit(field []byte) ([]byte, error) {
	if string(field) == row.Null {
		if c.NotNull {
			return nil, errors.New("it cannot be NULL")
		}
		return field, nil
	}
	fits := true
	switch {
	case c.Kind.IsTime():
		field, fits = fitTime(field, c.Kind)
	case c.Limit == nil:
	case c.Kind == row.Integer:
		fits = fitsBits(field, *c.Limit)
	case c.Kind == row.Decimal:
		whole, _, _ := bytes.Cut(bytes.TrimLeft(field, "-0"), []byte{'.'})
		fits = format.IsNumber(field, c.Kind) && (len(whole) <= *c.Limit || bytes.ContainsAny(field, "eE"))
	default:
		fits = len(field) <= *c.Limit || len(row.Unescape(field)) <= *c.Limit
	}
	if !fits {
		return nil, parse.Invalid(row.Unescape(field), "does not fit "+c.Type)
	}
	return field, nil
}

func fitsBits(field []byte, bits int) bool {
	if bits <= 64 {
		_, err := strconv.ParseInt(string(field), 10, bits)
		return err == nil
	}
	n, ok := new(big.Int).SetString(string(field), 10)
	return ok && n.BitLen() < bits
}

// fitTime gives a column that has no zone the wall clock, as the target's tables get it.
func fitTime(field []byte, kind row.Kind) ([]byte, bool) {
	if (len(field) == len(time.DateOnly) || len(field) == len(time.DateTime)) && field[len("2006")] == '-' {
		return field, true
	}
	at, ok := row.ParseTime(string(field))
	if !ok || kind != row.Timestamp {
		return field, ok
	}
	return at.AppendFormat(nil, time.DateTime+".999999"), true
}

// rowColumns are the columns as sources and encoders know them.
func rowColumns(columns []column) []row.Column {
	plain := make([]row.Column, len(columns))
	for i, c := range columns {
		plain[i] = row.Column{Name: c.Name, Kind: c.Kind}
	}
	return plain
}

// newEncoder returns what appends a row as a line of JSON, for one goroutine.
func newEncoder(columns []column) (func(out []byte, line *row.Line) ([]byte, error), error) {
	output, err := formats.OutputNamed(json.LinesName)
	if err != nil {
		return nil, err
	}
	encoder := output.NewEncoder(format.EncoderOptions{Columns: rowColumns(columns)})
	var fitted []byte
	return func(out []byte, line *row.Line) (_ []byte, err error) {
		i := 0
		fitted = fitted[:0]
		for field := range bytes.SplitSeq(*line, []byte{'\t'}) {
			if i < len(columns) { // the encoder counts them
				if field, err = columns[i].fit(field); err != nil {
					return nil, &errs.ColumnError{Column: columns[i].Name, Err: err}
				}
			}
			fitted, i = append(append(fitted, field...), '\t'), i+1
		}
		return encoder.AppendRow(out, fitted[:len(fitted)-1])
	}, nil
}
