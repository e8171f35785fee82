package postgres

import (
	"bytes"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// withLiterals writes a statement's arguments into its text, as a script can have none.
// It reports false for what only the server can judge, and for bytes, which are users'
// records: they may be large, and have no place in the server's log.
func withLiterals(statement string, args []driver.NamedValue) (string, bool) {
	if len(args) == 0 {
		return statement, true
	}
	var text strings.Builder
	copied := 0
	for at, token := range lexer().Tokens(statement) {
		if token != "$" {
			continue
		}
		end := len(statement) - len(strings.TrimLeft(statement[at+1:], "0123456789"))
		number, _ := strconv.Atoi(statement[at+1 : end])
		if number < 1 || number > len(args) {
			return "", false
		}
		value, ok := literal(args[number-1].Value)
		if !ok {
			return "", false
		}
		text.WriteString(statement[copied:at] + "(" + value + ")")
		copied = end
	}
	return text.String() + statement[copied:], true
}

func literal(value driver.Value) (string, bool) {
	switch v := value.(type) {
	case nil:
		return "NULL", true
	case bool:
		return strconv.FormatBool(v), true
	case int64:
		return strconv.FormatInt(v, 10), true
	case string:
		return pq.QuoteLiteral(v), utf8.ValidString(v) && !strings.ContainsRune(v, 0)
	}
	return "", false
}

// A scriptResult has the count and tag of the last statement, and the rows of all.
type scriptResult struct {
	driver.Result
	tag     string
	answers []*answer
}

// pqRows is what lib/pq returns for a query.
type pqRows interface {
	driver.RowsNextResultSet
	Result() driver.Result
	Tag() string
}

func (c pqConn) runScript(ctx context.Context, script string) (result scriptResult, err error) {
	opened, err := c.own.QueryContext(ctx, script, nil)
	if err != nil {
		return result, err
	}
	defer opened.Close()
	rows, ok := opened.(pqRows)
	if !ok {
		return result, sqldb.ErrUnsupportedDriver
	}
	for more := true; more; more = rows.NextResultSet() == nil {
		a, err := readAnswer(rows)
		if err != nil {
			return result, err
		}
		result.answers = append(result.answers, a)
	}
	result.Result, result.tag = rows.Result(), rows.Tag()
	return result, nil
}

// answersTo takes the queries that the script ended with.
func (r scriptResult) answersTo(queries []string) []*answer {
	answers := r.answers[len(r.answers)-len(queries):]
	for i, query := range queries {
		answers[i].query = query
	}
	return answers
}

// An answer is a query's rows, in memory.
type answer struct {
	query   string
	columns []string
	rows    [][]driver.Value
}

func readAnswer(rows driver.Rows) (*answer, error) {
	a := &answer{columns: rows.Columns()}
	for {
		values := make([]driver.Value, len(a.columns))
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return a, nil
		} else if err != nil {
			return nil, err
		}
		for i, value := range values {
			if borrowed, ok := value.([]byte); ok {
				values[i] = bytes.Clone(borrowed)
			}
		}
		a.rows = append(a.rows, values)
	}
}

func (a *answer) Columns() []string { return a.columns }
func (*answer) Close() error        { return nil }

func (a *answer) Next(values []driver.Value) error {
	if len(a.rows) == 0 {
		return io.EOF
	}
	copy(values, a.rows[0])
	a.rows = a.rows[1:]
	return nil
}
