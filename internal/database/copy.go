package database

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"unsafe"

	"github.com/jmoiron/sqlx"
)

type copyStatement interface {
	driver.Stmt
	CopyData(ctx context.Context, line string) (driver.Result, error)
}

// Copy runs a COPY ... FROM STDIN statement in the transaction that is open on
// conn, and returns the server's count of rows.
//
// Each block is one or more rows in COPY's text format, joined by newlines,
// with none after the last. A block may be reused once the next is asked for.
func Copy(ctx context.Context, conn *sqlx.Conn, statement string, blocks iter.Seq[[]byte]) (rows int64, err error) {
	// The transaction's context already guards the socket. A second watch would
	// cost a goroutine for each block.
	unwatched := context.WithoutCancel(ctx)
	err = conn.Raw(func(inner any) error {
		postgres, ok := inner.(driver.ConnPrepareContext)
		if !ok {
			return errors.New("COPY needs a PostgreSQL connection")
		}
		prepared, err := postgres.PrepareContext(unwatched, statement)
		if err != nil {
			return keepConn(err)
		}
		defer prepared.Close() //nolint:errcheck // Exec reports the same error
		stream, ok := prepared.(copyStatement)
		if !ok {
			return fmt.Errorf("%q is not a COPY statement", statement)
		}
		for block := range blocks {
			//nolint:gosec // the driver copies the text before it returns
			if _, err := stream.CopyData(unwatched, unsafe.String(unsafe.SliceData(block), len(block))); err != nil {
				return keepConn(err)
			}
		}
		result, err := stream.Exec(nil) //nolint:staticcheck // lib/pq's only way to end a COPY
		if err != nil {
			return keepConn(err)
		}
		rows, err = result.RowsAffected()
		return err
	})
	return rows, err
}

// keepConn hides ErrBadConn from Raw, which would answer it by closing the
// connection, and so wait forever for the transaction that is open on it.
func keepConn(err error) error {
	if errors.Is(err, driver.ErrBadConn) {
		return unavailableError{errors.New("the connection to the database was lost")}
	}
	return err
}
