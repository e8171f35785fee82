package table

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/lib/pq"
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

const (
	blockSize = 64 << 10
	// largeCopy is the size from which a COPY's time is the server's CPU, rather
	// than round trips.
	largeCopy = 256 << 10
)

var blocks = sync.Pool{New: func() any { return new(make([]byte, 0, blockSize+blockSize/8)) }}

func (p *plan) appendPostgres(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	return p.withDefaultsChecked(ctx, batch.Tx, func() error {
		if p.Scratch != "" {
			return p.insertPostgres(ctx, batch)
		}
		return p.copyInto(ctx, batch, p.Table)
	})
}

// insertPostgres appends to a table that refuses COPY.
func (p *plan) insertPostgres(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	scratch, reset := p.scratchTable()
	if err := run(ctx, batch.Tx, reset); err != nil {
		return fmt.Errorf("table %s: %w", p.Name, err)
	}
	if err := p.copyInto(ctx, batch, scratch); err != nil {
		return err
	}
	result, err := batch.Tx.ExecContext(ctx, p.insertFrom(scratch))
	if err != nil {
		return p.explainPostgres(err, nil)
	}
	sent := int64(len(batch.Items))
	stored, _ := result.RowsAffected() // an INSERT has a count
	// A view's rule may make several rows of one.
	return p.countStored(ctx, sent, min(sent, stored))
}

// scratchTable returns a temporary table, and the SQL that leaves it empty. Named
// by its shape, it is made once for each connection.
func (p *plan) scratchTable() (name, reset string) {
	name = fmt.Sprintf("pg_temp.tranche_batch_%016x", xxh3.HashString(p.Scratch))
	return name, fmt.Sprintf("CREATE TEMPORARY TABLE IF NOT EXISTS %s (%s) ON COMMIT DELETE ROWS; DELETE FROM %[1]s", name, p.Scratch)
}

// copyInto copies the batch to the table, or with its order to a helper table.
func (p *plan) copyInto(ctx context.Context, batch *chunk.Batch[row.Line], table string) error {
	size := 0
	for i, line := range batch.Items {
		if size += len(line); !isOneRow(line) {
			return chunk.RejectItem(i, errors.New("the row is not escaped for COPY"))
		}
	}
	if size >= largeCopy {
		defer jobctx.From(ctx).Turns.Await(ctx)()
	}
	columns, ordered := sqldb.QuoteAll(p.names()), table != p.Table
	if ordered {
		columns += ", " + orderColumns
	}
	block, _ := blocks.Get().(*[]byte)
	defer func() {
		if cap(*block) <= 4*blockSize {
			blocks.Put(block)
		}
	}()
	stored, err := sqldb.Copy(ctx, "COPY "+table+" ("+columns+") FROM STDIN", func(yield func([]byte) bool) {
		*block = (*block)[:0]
		for i, line := range batch.Items {
			*block = append(*block, line...)
			if ordered {
				*block = strconv.AppendInt(append(*block, '\t'), batch.Position(i), 10)
				*block = strconv.AppendInt(append(*block, '\t'), int64(i), 10)
			}
			if len(*block) < blockSize && i < len(batch.Items)-1 {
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
		return p.explainPostgres(err, batch.Items)
	}
	return p.countStored(ctx, int64(len(batch.Items)), stored)
}

// isOneRow reports whether COPY will read line as a row of its own. A bare \. at
// its end would close the COPY, and a bare \ would join it to the next.
func isOneRow(line row.Line) bool {
	body := bytes.TrimSuffix(line, []byte("."))
	backslashes := len(body) - len(bytes.TrimRight(body, `\`))
	return backslashes%2 == 0 && bytes.IndexByte(line, '\n') < 0
}

var (
	copyContext = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)(?:, column (.*?): (?:"|null input))?`)
	helperName  = regexp.MustCompile(`tranche_(stage|batch)_[0-9a-f]+(_[0-9]+)*`)
)

// explainPostgres adds to a refusal of bad data the item, column and value at
// fault, as far as the server tells.
func (p *plan) explainPostgres(err error, lines []row.Line) error {
	server, ok := errors.AsType[*pq.Error](err)
	if !ok || sqldb.Classify(server) != sqldb.BadData {
		return fmt.Errorf("table %s: %w", p.Name, WithAdvice(err))
	}
	if fault := p.unwrittenFaultPostgres(server); fault != nil {
		return fault
	}
	item, column := errs.NoItem, server.Column
	if where := copyContext.FindStringSubmatch(server.Where); where != nil {
		if line, _ := strconv.Atoi(where[1]); line >= 1 && line <= len(lines) {
			item = line - 1
		}
		if where[2] != "" {
			column = where[2]
		}
	}
	text := helperName.ReplaceAllLiteralString(serverText(server), strings.Trim(p.Name, `"`))
	if value, found := p.valueOf(lines, item, column); found && !strings.Contains(text, `"`+value+`"`) {
		text += ": " + excerpt(value)
	}
	err = reworded{text, err}
	if column != "" {
		err = &errs.ColumnError{Column: column, Err: err}
	}
	return errs.Reject(err, item)
}

func (p *plan) valueOf(lines []row.Line, item int, column string) (string, bool) {
	if item == errs.NoItem {
		return "", false
	}
	i := 0
	for text, valid := range lines[item].Fields() {
		if i < len(p.Columns) && p.Columns[i].Name == column {
			return string(text), valid
		}
		i++
	}
	return "", false
}

func excerpt(value string) string { return strconv.Quote(sqldb.Text(value, 100)) }

func serverText(server *pq.Error) string {
	text := sqldb.Text(server.Message, 500)
	if server.Detail != "" {
		text += " (" + sqldb.Text(strings.TrimSuffix(server.Detail, "."), 500) + ")"
	}
	return text
}

// WithDetail adds the server's detail, which names the key or row at fault.
func WithDetail(err error) error {
	if server, ok := errors.AsType[*pq.Error](err); ok && server.Detail != "" {
		return reworded{serverText(server), err}
	}
	return err
}

type reworded struct {
	text  string
	cause error
}

func (r reworded) Error() string { return r.text }
func (r reworded) Unwrap() error { return r.cause }
