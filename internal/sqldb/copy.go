package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"unsafe"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
)

type copyStatement interface {
	driver.Stmt
	CopyData(ctx context.Context, line string) (driver.Result, error)
}

// Copy runs a COPY ... FROM STDIN statement in the transaction that ctx came
// from, and returns the server's count of rows.
//
// Each block is one or more rows in COPY's text format, joined by newlines,
// with none after the last. A block may be reused once the next is asked for.
// A panic in blocks is returned as a [verdict.Panic].
func Copy(ctx context.Context, statement string, blocks iter.Seq[[]byte]) (rows int64, err error) {
	conn, ok := ctx.Value(connKey{}).(*sqlx.Conn)
	if !ok {
		return 0, errors.New("COPY needs the context that came with the transaction")
	}
	// The transaction's context already guards the socket. A second watch would
	// cost a goroutine for each block.
	unwatched := context.WithoutCancel(ctx)
	err = conn.Raw(func(inner any) error {
		// Raw takes a panic for a bad connection; see keepConn.
		return keepConn(errs.Contain(func() error {
			rows, err = copyBlocks(unwatched, inner, statement, blocks)
			return err
		}))
	})
	return rows, err
}

func copyBlocks(ctx context.Context, conn any, statement string, blocks iter.Seq[[]byte]) (int64, error) {
	postgres, ok := conn.(*guardedConn)
	if !ok || postgres.dialect != Postgres {
		return 0, errors.New("COPY needs a PostgreSQL connection")
	}
	prepared, err := postgres.PrepareContext(ctx, statement)
	if err != nil {
		return 0, err
	}
	defer prepared.Close()
	stream, ok := prepared.(copyStatement)
	if !ok {
		return 0, fmt.Errorf("%q is not a COPY statement", statement)
	}
	for block := range blocks {
		//nolint:gosec // the driver copies the text before it returns
		if _, err := stream.CopyData(ctx, unsafe.String(unsafe.SliceData(block), len(block))); err != nil {
			return 0, err
		}
	}
	result, err := stream.Exec(nil) // lib/pq's only way to end a COPY
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// keepConn hides ErrBadConn from Raw, which would answer it by closing the
// connection, and so wait forever for the transaction that is open on it.
func keepConn(err error) error {
	if errors.Is(err, driver.ErrBadConn) {
		return unavailableError{errors.New("the connection to the database was lost")}
	}
	return err
}
