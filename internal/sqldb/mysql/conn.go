package mysql

import (
	"bufio"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/fxamacker/cbor/v2"

	"github.com/tranche/tranche/internal/sqldb"
)

type driverConn interface {
	sqldb.DriverConn
	driver.NamedValueChecker
}

type driverRows interface {
	driver.RowsColumnTypeDatabaseTypeName
	driver.RowsColumnTypePrecisionScale
}

// A conn can run a statement while another's rows are half read, as the readers that share a
// snapshot need. The protocol cannot, so the rest of those rows is first moved to a file.
type conn struct {
	driverConn
	// unread are the rows that the server is still sending.
	unread *rows
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	c.makeRoom()
	return c.driverConn.ExecContext(ctx, query, args)
}

func (c *conn) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	c.makeRoom()
	return c.driverConn.PrepareContext(ctx, query)
}

// QueryContext prepares every query, as only then do floats come with all their bits.
func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := statement.(driver.StmtQueryContext).QueryContext(ctx, args) //nolint:forcetypeassert // the driver has no others
	if err != nil {
		_ = statement.Close() // it fails only with the connection
		return nil, err
	}
	c.unread = &rows{driverRows: result.(driverRows), conn: c, statement: statement} //nolint:forcetypeassert // as above
	return c.unread, nil
}

// makeRoom leaves any error for the reader of the rows.
func (c *conn) makeRoom() {
	if r := c.unread; r != nil {
		r.err = errors.Join(r.spool(), r.release())
	}
}

type rows struct {
	driverRows
	conn      *conn
	statement driver.Stmt

	// Once the rows are off the connection, the rest are in file, unless there is an err.
	file    *os.File
	spooled *cbor.Decoder
	err     error
}

func (r *rows) spool() (err error) {
	if r.file, err = os.CreateTemp("", "tranche-rows-"); err != nil {
		return fmt.Errorf("cannot set its rows aside; set TMPDIR to a folder with room for them: %w", err)
	}
	_ = os.Remove(r.file.Name()) // so that no kill leaves it behind; where that fails, Close does it
	buffered := bufio.NewWriter(r.file)
	encoder, values := cbor.NewEncoder(buffered), make([]driver.Value, len(r.Columns()))
	for err == nil {
		if err = r.driverRows.Next(values); err == nil {
			err = encoder.Encode(values)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	r.spooled = cbor.NewDecoder(r.file)
	_, err = r.file.Seek(0, io.SeekStart)
	return err
}

func (r *rows) Next(values []driver.Value) error {
	switch {
	case r.err != nil:
		return r.err
	case r.spooled == nil:
		return r.driverRows.Next(values)
	}
	var next []driver.Value
	err := r.spooled.Decode(&next)
	copy(values, next)
	return err
}

func (r *rows) release() error {
	r.conn.unread = nil
	err := r.driverRows.Close()
	_ = r.statement.Close() // it fails only with the connection
	return err
}

func (r *rows) Close() error {
	if r.conn.unread == r {
		return r.release()
	}
	if r.file == nil {
		return nil
	}
	defer os.Remove(r.file.Name()) //nolint:errcheck // usually gone already
	return r.file.Close()
}
