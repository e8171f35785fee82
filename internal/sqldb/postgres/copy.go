package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"iter"
	"unsafe"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

type copyStatement interface {
	driver.Stmt
	CopyData(ctx context.Context, line string) (driver.Result, error)
}

// Copy runs a COPY ... FROM STDIN statement in tx, and returns the
// server's count of rows.
//
// Each block is one or more rows in COPY's text format, joined by newlines,
// with none after the last. A block may be reused once the next is asked for.
// A panic in blocks is returned as a [errs.Panic].
func Copy(ctx context.Context, tx sqldb.Tx, statement string, blocks iter.Seq[[]byte]) (rows int64, err error) {
	// The transaction's context already guards the socket. A second watch would
	// cost a goroutine for each block.
	unwatched := context.WithoutCancel(ctx)
	err = tx.Conn.Raw(func(any) error {
		// Raw takes a panic for a bad connection; see keepConn.
		return keepConn(errs.Recover(func() error {
			session := tx.Conn.Driver().(*conn) //nolint:forcetypeassert // the pool has no others
			if err = session.tx.flush(unwatched); err == nil {
				rows, err = session.copyBlocks(unwatched, statement, blocks)
			}
			return err
		}))
	})
	return rows, err
}

func (c pqConn) copyBlocks(ctx context.Context, statement string, blocks iter.Seq[[]byte]) (int64, error) {
	prepared, err := c.own.PrepareContext(ctx, statement)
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
		return sqldb.MarkUnavailable(errors.New("the connection to the database was lost"))
	}
	return err
}
