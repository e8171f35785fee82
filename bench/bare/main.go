// Bare is the least that any parallel loader can do, so its time is PostgreSQL's
// own. It sends a file that is already in COPY's text format as load would: a
// megabyte to a transaction, on as many connections, under the same limit on COPYs. It
// checks nothing and keeps no record.
//
//	bare URL FILE
package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/postgres"
)

const chunkSize, blockSize = 1 << 20, 64 << 10

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("give a database's URL and a file")
	}
	db, err := dialects.Open(ctx, args[0], sqldb.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	file, err := os.Open(args[1])
	if err != nil {
		return err
	}
	defer file.Close()
	in := &lines{reader: bufio.NewReader(file)}
	if _, err := in.reader.ReadSlice('\n'); err != nil { // the header
		return err
	}

	limiter := sqldb.NewBulkLimiter()
	senders, ctx := errgroup.WithContext(ctx)
	for range min(2*cap(limiter), 16) {
		senders.Go(func() error {
			for buffer := make([]byte, chunkSize, chunkSize+blockSize); ; {
				chunk, err := in.next(buffer)
				if err != nil || len(chunk) == 0 {
					return err
				}
				if err := send(ctx, db, limiter, chunk); err != nil {
					return err
				}
			}
		})
	}
	return senders.Wait()
}

type lines struct {
	mu     sync.Mutex
	reader *bufio.Reader
}

// next fills the buffer, and goes on to the end of a line.
func (l *lines) next(buffer []byte) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, err := io.ReadFull(l.reader, buffer)
	var rest []byte
	if err == nil {
		rest, err = l.reader.ReadSlice('\n')
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return append(buffer[:n], rest...), err
}

func send(ctx context.Context, db *sqldb.DB, limiter sqldb.BulkLimiter, chunk []byte) error {
	return db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		defer limiter.Acquire(ctx)()
		_, err := postgres.Copy(ctx, tx, "COPY customers FROM STDIN", func(yield func([]byte) bool) {
			for len(chunk) > 0 {
				end := min(blockSize, len(chunk)-1)
				end += bytes.IndexByte(chunk[end:], '\n')
				if !yield(chunk[:end]) {
					return
				}
				chunk = chunk[end+1:]
			}
		})
		return err
	})
}
