package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const (
	blockSize = 64 << 10
	// largeCopy is the size from which a COPY's time is the server's CPU, rather
	// than round trips.
	largeCopy = 256 << 10
)

var blockPool = sync.Pool{New: func() any { return new(make([]byte, 0, blockSize+blockSize/8)) }}

func (l loader) Write(ctx context.Context, batch sqldb.Batch) error {
	switch {
	case l.Staged:
		return l.stage(ctx, batch)
	case l.Mode == sqldb.Upsert:
		return l.upsert(ctx, batch)
	}
	return l.withDefaultsChecked(ctx, l.Tx.Hints.Piecewise, func() error {
		if l.Scratch != "" {
			return l.insert(ctx, batch)
		}
		return l.copyInto(ctx, batch, l.Table)
	})
}

func (l loader) WriteParentsFirst(ctx context.Context, batch sqldb.Batch) (missing, err error) {
	for _, key := range l.SelfKeys {
		// Setting it also keeps a worker that has deferred all keys from judging this one.
		if key.DeferrableName != "" {
			if err := l.Tx.ExecAll(ctx, "SET CONSTRAINTS "+key.DeferrableName+" IMMEDIATE"); err != nil {
				return nil, err
			}
		}
	}
	err = l.Write(ctx, batch)
	server, ok := serverError(err)
	if ok && server.Code == foreignKeyViolation && slices.ContainsFunc(l.SelfKeys, func(k sqldb.SelfKey) bool { return k.Name == server.Constraint }) {
		return errors.New(serverText(server)), nil
	}
	return nil, err
}

// insert appends to a table that refuses COPY.
func (l loader) insert(ctx context.Context, batch sqldb.Batch) error {
	scratch, reset := l.scratchTable()
	if err := l.Tx.ExecAll(ctx, reset); err != nil {
		return fmt.Errorf("table %s: %w", l.Name, err)
	}
	if err := l.copyInto(ctx, batch, scratch); err != nil {
		return err
	}
	result, err := l.Tx.ExecContext(ctx, l.insertFrom(scratch))
	if err != nil {
		return l.explain(err, nil)
	}
	sent := int64(len(batch.Lines))
	stored, _ := result.RowsAffected() // an INSERT has a count
	// A view's rule may make several rows of one.
	return l.checkCount(ctx, sent, min(sent, stored))
}

func (l loader) insertInto() string { return "INSERT INTO " + l.Into() + " OVERRIDING SYSTEM VALUE " }

func (l loader) insertFrom(helper string) string { return l.insertInto() + l.SelectInOrder(helper) }

func (l loader) checkCount(ctx context.Context, sent, stored int64) error {
	return l.CheckCount(ctx, sent, stored, l.Triggered)
}

func (l loader) scratchTable() (name, reset string) { return temporaryTable(l.Scratch) }

// temporaryTable returns a table's name, and the SQL that leaves it empty. Named
// by its shape, it is made once for each connection.
func temporaryTable(body string) (name, reset string) {
	name = fmt.Sprintf("pg_temp.tranche_batch_%016x", xxh3.HashString(body))
	return name, fmt.Sprintf("CREATE TEMPORARY TABLE IF NOT EXISTS %s (%s) ON COMMIT DELETE ROWS; DELETE FROM %[1]s", name, body)
}

// copyInto copies the batch to the table, or with its order to a helper table.
func (l loader) copyInto(ctx context.Context, batch sqldb.Batch, table string) error {
	size := 0
	for i, line := range batch.Lines {
		if size += len(line); !isOneRow(line) {
			return errs.Reject(errors.New("the row is not escaped for COPY"), i)
		}
	}
	if size >= largeCopy {
		defer l.Tx.Hints.BulkLimiter.Acquire(ctx)()
	}
	columns, ordered := sqldb.QuoteAll(l.Names()), table != l.Table
	if ordered {
		columns += ", " + sqldb.OrderColumns
	}
	block, _ := blockPool.Get().(*[]byte)
	defer func() {
		if cap(*block) <= 4*blockSize {
			blockPool.Put(block)
		}
	}()
	stored, err := Copy(ctx, l.Tx, "COPY "+table+" ("+columns+") FROM STDIN", func(yield func([]byte) bool) {
		*block = (*block)[:0]
		for i, line := range batch.Lines {
			*block = append(*block, line...)
			if ordered {
				*block = strconv.AppendInt(append(*block, '\t'), batch.Position(i), 10)
				*block = strconv.AppendInt(append(*block, '\t'), int64(i), 10)
			}
			if len(*block) < blockSize && i < len(batch.Lines)-1 {
				*block = append(*block, '\n')
				continue
			}
			if !yield(*block) {
				return
			}
			*block = (*block)[:0]
		}
	})
	if err != nil {
		return l.explain(err, batch.Lines)
	}
	return l.checkCount(ctx, int64(len(batch.Lines)), stored)
}

// isOneRow reports whether COPY will read line as a row of its own. A bare \. at
// its end would close the COPY, and a bare \ would join it to the next.
func isOneRow(line row.Line) bool {
	body := bytes.TrimSuffix(line, []byte("."))
	backslashes := len(body) - len(bytes.TrimRight(body, `\`))
	return backslashes%2 == 0 && bytes.IndexByte(line, '\n') < 0
}
