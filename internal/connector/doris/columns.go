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

func (c *column) appendValue(out, text []byte, valid bool) ([]byte, error) {
	fitted, fits := text, true
	switch {
	case !valid && c.NotNull:
		return nil, errors.New("it cannot be NULL")
	case !valid:
	case c.Kind.IsTime():
		fitted, fits = fitTime(text, c.Kind)
	case c.Limit == nil:
	case c.Kind == row.Integer:
		if fits = fitsBits(text, *c.Limit); fits && parse.IsCanonicalInteger(text) {
			return append(out, text...), nil
		}
	case c.Kind == row.Decimal:
		whole, _, _ := bytes.Cut(bytes.TrimLeft(text, "-0"), []byte{'.'})
		fits = format.IsNumber(text, c.Kind) && (len(whole) <= *c.Limit || bytes.ContainsAny(text, "eE"))
	default:
		fits = len(text) <= *c.Limit
	}
	if !fits {
		return nil, parse.Invalid(text, "does not fit "+c.Type)
	}
	return json.AppendValue(out, fitted, valid, c.Kind), nil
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

// An encoder writes each row as a line of JSON.
type encoder struct {
	columns []column
	plain   []row.Column
	// keys are what precedes each column's value.
	keys [][]byte
}

func newEncoder(columns []column) encoder {
	e, before := encoder{columns: columns, plain: rowColumns(columns)}, "{"
	for _, c := range columns {
		e.keys, before = append(e.keys, append(json.AppendValue([]byte(before), []byte(c.Name), true, row.Text), ':')), ","
	}
	return e
}

func (e encoder) appendRow(out []byte, line *row.Line) (_ []byte, err error) {
	if err := format.CheckRow(*line, e.plain); err != nil {
		return nil, err
	}
	i := 0
	for text, valid := range line.Fields() {
		if out, err = e.columns[i].appendValue(append(out, e.keys[i]...), text, valid); err != nil {
			return nil, &errs.ColumnError{Column: e.columns[i].Name, Err: err}
		}
		i++
	}
	return append(out, '}', '\n'), nil
}
