package postgres

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

// lineCopier runs COPY TO, which lib/pq lacks, on connections of pgconn's.
type lineCopier struct {
	info conninfo.Info

	mu     sync.Mutex
	idle   []*pgconn.PgConn
	closed bool
	// quiet gives the connections back to the server soon after their last use.
	quiet *time.Timer
}

var _ sqldb.CopyingBackend = (*backend)(nil)

func (b *backend) NewLineCopier() sqldb.LineCopier {
	if b.info.Servers == nil {
		return nil // only the user's connector can connect
	}
	c := &lineCopier{info: b.info}
	c.quiet = time.AfterFunc(math.MaxInt64, c.closeIdle)
	return c
}

func (c *lineCopier) Copy(ctx context.Context, setup, query string, visit func(row.Line) error) error {
	conn, err := c.take(ctx)
	if err != nil {
		return err
	}
	_, err = conn.CopyTo(ctx, lineWriter(visit), "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; "+setup+"; COPY ("+query+") TO STDOUT; ROLLBACK")
	c.mu.Lock()
	if err == nil && !c.closed {
		c.idle = append(c.idle, conn)
		c.quiet.Reset(time.Second)
		c.mu.Unlock()
		return nil
	}
	c.mu.Unlock()
	hangUp(conn)
	return err
}

func (c *lineCopier) take(ctx context.Context) (conn *pgconn.PgConn, err error) {
	c.mu.Lock()
	if last := len(c.idle) - 1; last >= 0 {
		conn, c.idle = c.idle[last], c.idle[:last]
	}
	c.mu.Unlock()
	if conn != nil {
		return conn, nil
	}
	return connectToAny(c.info, func(server conninfo.Server) (*pgconn.PgConn, error) {
		config, err := c.info.PgconnConfig(server)
		if err != nil {
			return nil, err
		}
		config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
			return pgproto3.NewFrontend(bufio.NewReaderSize(r, 128<<10), w) // its own 8 KiB take a system call each
		}
		return pgconn.ConnectConfig(ctx, config)
	})
}

// hangUp also waits a moment for the request that cancels an interrupted statement.
func hangUp(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // it has only read
	select {
	case <-conn.CleanupDone():
	case <-ctx.Done():
	}
}

func (c *lineCopier) Close() {
	c.mu.Lock()
	c.closed = true
	c.quiet.Stop()
	c.mu.Unlock()
	c.closeIdle()
}

func (c *lineCopier) closeIdle() {
	c.mu.Lock()
	idle := c.idle
	c.idle = nil
	c.mu.Unlock()
	for _, conn := range idle {
		hangUp(conn)
	}
}

// A lineWriter gets the server's messages, each of which is one row.
type lineWriter func(row.Line) error

func (visit lineWriter) Write(message []byte) (int, error) {
	last := len(message) - 1
	if last < 0 || message[last] != '\n' {
		return 0, errors.New("the server sent part of a row")
	}
	return len(message), visit(withoutRareEscapes(message[:last]))
}

// rareEscapes are those that COPY writes and a line does not have.
var rareEscapes = [256]byte{'b': '\b', 'f': '\f', 'v': '\v'}

// withoutRareEscapes changes the line in place.
func withoutRareEscapes(line []byte) []byte {
	from := bytes.IndexByte(line, '\\')
	if from < 0 {
		return line
	}
	to := from
	for ; from < len(line); from, to = from+1, to+1 {
		if line[to] = line[from]; line[to] != '\\' || from+1 == len(line) {
			continue
		}
		if from++; rareEscapes[line[from]] != 0 {
			line[to] = rareEscapes[line[from]]
		} else {
			to++
			line[to] = line[from]
		}
	}
	return line[:to]
}

// Literal leaves the type to the statement, as lib/pq does with an argument.
func (*lineCopier) Literal(value any) (string, error) {
	switch v := value.(type) {
	case int64:
		return pq.QuoteLiteral(strconv.FormatInt(v, 10)), nil
	case []byte:
		return pq.QuoteLiteral(fmt.Sprintf(`\x%x`, v)), nil
	case string:
		if !strings.Contains(v, "\x00") {
			return pq.QuoteLiteral(v), nil
		}
	}
	return "", fmt.Errorf("this %T has no literal", value)
}

// WritesExactly leaves out the types whose cast to text is not their output, such as bool,
// char(n) and inet.
func (*lineCopier) WritesExactly(columnType string) bool {
	return slices.Contains([]string{
		"INT2", "INT4", "INT8", "NUMERIC", "FLOAT4", "FLOAT8", "TEXT", "VARCHAR", "BYTEA", "UUID", "JSON", "JSONB", "DATE", "TIMESTAMP", "TIMESTAMPTZ",
	}, columnType)
}
