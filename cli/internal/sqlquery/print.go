package sqlquery

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/format/csv"
	"github.com/tranche/tranche/internal/sqldb"
)

type kind int

const (
	null kind = iota
	text
	number
	// literal values are JSON already.
	literal
)

type value struct {
	kind kind
	text string
}

func valueOf(dialect sqldb.AdHocQueries, columnType string, scanned any) value {
	switch v := scanned.(type) {
	case nil:
		return value{}
	case int64:
		return value{number, strconv.FormatInt(v, 10)}
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return value{text, strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity").Replace(fmt.Sprint(v))}
		}
		encoded, _ := json.Marshal(v) // it is finite
		return value{number, string(encoded)}
	case bool:
		return value{literal, strconv.FormatBool(v)}
	case time.Time:
		return value{text, v.Format(timeLayout(columnType, v))}
	case []byte:
		switch {
		case dialect.ScansBinary(columnType):
			return value{text, `\x` + hex.EncodeToString(v)}
		case columnType == "NUMERIC" && json.Valid(v):
			return value{number, string(v)}
		case columnType == "JSON" || columnType == "JSONB":
			return value{literal, string(v)}
		}
		return value{text, string(v)}
	}
	return value{text, fmt.Sprint(scanned)}
}

// timeLayout formats a time as its column would, since both drivers parse them.
func timeLayout(columnType string, t time.Time) string {
	const clock, zone = "15:04:05.999999999", "-07:00"
	_, offset := t.Zone()
	switch {
	case columnType == "DATE" && t.Equal(t.Truncate(24*time.Hour)):
		return time.DateOnly
	case columnType == "TIME":
		return clock
	case columnType == "TIMETZ":
		return clock + zone
	case columnType == "TIMESTAMPTZ" || offset != 0:
		return time.DateOnly + " " + clock + zone
	}
	return time.DateOnly + " " + clock
}

// A Printer writes a result in some format. Output is buffered, so a query that
// fails early prints nothing.
type Printer interface {
	begin(columns []string)
	row(values []value) error
	end() error
}

// Table prints aligned columns, with NULL as nothing.
func Table(out io.Writer) Printer { return tablePrinter{term.NewTable(out)} }

type tablePrinter struct{ *term.Table }

func (p tablePrinter) begin(columns []string) { p.Add(columns...) }
func (p tablePrinter) end() error             { return p.Flush() }

func (p tablePrinter) row(values []value) error {
	for i, v := range values {
		if v.kind != null {
			p.Right[i] = v.kind == number
		}
	}
	return p.Row(texts(values)...)
}

func texts(values []value) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = v.text
	}
	return cells
}

// CSV prints a header and rows, with NULL as an empty field.
func CSV(out io.Writer) Printer { return csvPrinter{bufio.NewWriter(out)} }

type csvPrinter struct{ out *bufio.Writer }

func (p csvPrinter) begin(columns []string)   { _ = p.line(columns) } // end has the error
func (p csvPrinter) row(values []value) error { return p.line(texts(values)) }
func (p csvPrinter) end() error               { return p.out.Flush() }

func (p csvPrinter) line(fields []string) error {
	_, err := p.out.Write(append(csv.AppendStrings(p.out.AvailableBuffer(), fields), '\n'))
	return err
}

// JSON prints an array of objects, one on each line. A repeated column name
// gets a suffix, so that no value is lost.
func JSON(out io.Writer) Printer { return &jsonPrinter{out: bufio.NewWriter(out)} }

type jsonPrinter struct {
	out   *bufio.Writer
	names []string
	rows  int
}

func (p *jsonPrinter) begin(columns []string) {
	for _, column := range columns {
		name := column
		for n := 2; slices.Contains(p.names, name) || name != column && slices.Contains(columns, name); n++ {
			name = fmt.Sprintf("%s_%d", column, n)
		}
		p.names = append(p.names, name)
	}
	_ = p.out.WriteByte('[') // end has the error
}

func (p *jsonPrinter) row(values []value) error {
	var line bytes.Buffer
	if p.rows++; p.rows > 1 {
		line.WriteString(",\n")
	}
	line.WriteByte('{')
	for i, v := range values {
		if i > 0 {
			line.WriteByte(',')
		}
		line.Write(append(jsonString(p.names[i]), ':'))
		switch v.kind {
		case null:
			line.WriteString("null")
		case text:
			line.Write(jsonString(v.text))
		default:
			if err := json.Compact(&line, []byte(v.text)); err != nil {
				return err
			}
		}
	}
	line.WriteByte('}')
	_, err := line.WriteTo(p.out)
	return err
}

func jsonString(s string) []byte {
	encoded, _ := json.Marshal(s) // a string cannot fail
	return encoded
}

func (p *jsonPrinter) end() error {
	_, _ = p.out.WriteString("]\n") // Flush has the error
	return p.out.Flush()
}
