package postgres

import (
	"bytes"
	"context"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"io"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// A pgxConn is a driverConn on pgx. It sends statements as lib/pq does, so that a job has
// the same rows and rejects with either.
type pgxConn struct {
	checkingConn
	own *pgconn.PgConn
}

func (c pgxConn) IsValid() bool { return !c.own.IsClosed() && c.checkingConn.IsValid() }

// CheckNamedValue leaves to pgx only the types that database/sql does not know.
func (pgxConn) CheckNamedValue(arg *driver.NamedValue) error {
	value, err := driver.DefaultParameterConverter.ConvertValue(arg.Value)
	if _, isValuer := arg.Value.(driver.Valuer); err == nil || isValuer {
		arg.Value = value
		return err
	}
	return nil
}

// asText has the server judge each value. pgx's own refusals have no SQLSTATE, so they
// would fail the job where a record should be rejected.
func asText(args []driver.NamedValue) []driver.NamedValue {
	args = slices.Clone(args)
	for i, arg := range args {
		switch v := arg.Value.(type) {
		case int64:
			args[i].Value = strconv.FormatInt(v, 10)
		case float64:
			args[i].Value = strconv.FormatFloat(v, 'f', -1, 64)
		case bool:
			args[i].Value = strconv.FormatBool(v)
		case time.Time:
			args[i].Value = string(pq.FormatTimestamp(v))
		}
	}
	return args
}

// uncached also keeps a statement out of pgx's cache, where it would outlive a change
// to its tables, and PgBouncer's loan of a session.
func uncached(args []driver.NamedValue) []driver.NamedValue {
	args = slices.Insert(asText(args), 0, driver.NamedValue{Value: pgx.QueryExecModeDescribeExec})
	for i := range args {
		args[i].Ordinal = i + 1
	}
	return args
}

// errBusy stands for pgx's error, which would pass for a lost connection.
var errBusy = errors.New("a statement came while a query's rows were open: close them first")

func (c pgxConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if c.own.IsBusy() {
		return nil, errBusy
	}
	return c.checkingConn.ExecContext(ctx, query, uncached(args))
}

func (c pgxConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.own.IsBusy() {
		return nil, errBusy
	}
	if len(args) > 0 || !sqldb.IsScript(lexer(), query) {
		return c.checkingConn.QueryContext(ctx, query, uncached(args))
	}
	result, err := c.runScript(ctx, query) // which pgx's Query does not take
	return append(result.answers, &answer{})[0], err
}

func (c pgxConn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	if c.own.IsBusy() {
		return nil, errBusy
	}
	prepared, err := c.checkingConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	full, ok := prepared.(contextStmt)
	if !ok {
		return nil, errors.Join(errors.New("the connector's wrapper hides ExecContext or QueryContext of pgx's statements"), prepared.Close())
	}
	return pgxStmt{full}, nil
}

type contextStmt interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type pgxStmt struct{ contextStmt }

func (s pgxStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.contextStmt.ExecContext(ctx, asText(args))
}

func (s pgxStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.contextStmt.QueryContext(ctx, asText(args))
}

func (c pgxConn) begin(ctx context.Context, script string) (io.Closer, error) {
	if _, err := c.runScript(ctx, script); err != nil {
		return nil, err
	}
	return stopper(context.AfterFunc(ctx, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sqldb.ConnectTimeout)
		defer cancel()
		_ = c.own.CancelRequest(ctx) // the socket is closed soon in any case
	})), nil
}

type stopper func() bool

func (stop stopper) Close() error {
	stop()
	return nil
}

func (c pgxConn) runScript(ctx context.Context, script string) (result scriptResult, err error) {
	results := c.own.Exec(ctx, script)
	for err == nil && results.NextResult() {
		rows := results.ResultReader()
		if fields := rows.FieldDescriptions(); fields != nil {
			var a *answer
			a, err = readPgxAnswer(rows, fields)
			result.answers = append(result.answers, a)
		}
		tag, _ := rows.Close() // results has the error too
		result.Result, result.tag = driver.RowsAffected(tag.RowsAffected()), tag.String()
	}
	return result, c.markIfLost(errors.Join(err, results.Close()))
}

// markIfLost does for what bypasses pgx's stdlib what that does with driver.ErrBadConn.
func (c pgxConn) markIfLost(err error) error {
	if err != nil && c.own.IsClosed() {
		return sqldb.MarkUnavailable(err)
	}
	return err
}

func readPgxAnswer(rows *pgconn.ResultReader, fields []pgconn.FieldDescription) (_ *answer, err error) {
	a := &answer{}
	for _, field := range fields {
		a.columns = append(a.columns, field.Name)
	}
	for rows.NextRow() {
		values := make([]driver.Value, len(fields))
		for i, text := range rows.Values() {
			if values[i], err = decodeText(fields[i].DataTypeOID, text); err != nil {
				return nil, err
			}
		}
		a.rows = append(a.rows, values)
	}
	return a, nil
}

// decodeText gives a value the type that lib/pq does.
func decodeText(oid uint32, text []byte) (driver.Value, error) {
	if text == nil {
		return nil, nil
	}
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.QCharOID:
		return string(text), nil
	case pgtype.BoolOID:
		return text[0] == 't', nil
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		return strconv.ParseInt(string(text), 10, 64)
	case pgtype.Float4OID, pgtype.Float8OID:
		return strconv.ParseFloat(string(text), 64)
	case pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return pq.ParseTimestamp(nil, string(text))
	case pgtype.ByteaOID:
		digits, isHex := bytes.CutPrefix(text, []byte(`\x`))
		if !isHex {
			return nil, errors.New("the session's bytea_output has been changed: set it back to hex")
		}
		return hex.AppendDecode([]byte{}, digits)
	}
	return bytes.Clone(text), nil
}

func (c pgxConn) copyBlocks(ctx context.Context, statement string, blocks iter.Seq[[]byte]) (rows int64, err error) {
	from, to := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer from.Close()
		tag, failure := c.own.CopyFrom(ctx, from, statement)
		rows, err = tag.RowsAffected(), c.markIfLost(failure)
	}()
	defer func() {
		to.CloseWithError(io.ErrUnexpectedEOF) // after a panic in blocks, this fails the COPY
		<-ended
	}()
	for block := range blocks {
		_, _ = to.Write(block) // the next one fails too
		if _, closed := to.Write([]byte{'\n'}); closed != nil {
			break
		}
	}
	_ = to.Close() // a pipe has no error to give
	<-ended
	return rows, err
}
