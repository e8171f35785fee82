package table

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// rowsPerInsert weighs the cost of running a statement against that of preparing
// a long one.
func rowsPerInsert(width int) int { return max(1, 512/width) }

// cells are the values of rows of one width, end to end.
type cells struct {
	values []any
	width  int
}

func (c cells) rows() int64     { return int64(len(c.values) / c.width) }
func (c cells) row(i int) []any { return c.values[i*c.width : (i+1)*c.width] }

func (p *plan) appendSQLite(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	var parseErr error
	stored, err := p.insertEach(ctx, batch.Tx, p.Table+" ("+sqldb.QuoteAll(p.names())+")", len(p.Columns), "", p.parsedAhead(batch.Items, &parseErr))
	if err = cmp.Or(err, parseErr); err != nil {
		return err
	}
	return p.countStored(ctx, int64(len(batch.Items)), stored)
}

// parsedAhead yields the lines' values, one INSERT's at a time, and ends early if
// it sets failure. SQLite has one writer at a time, so another CPU is free to parse.
func (p *plan) parsedAhead(lines []row.Line, failure *error) iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		parsed, unwanted := make(chan []any, 64), make(chan struct{})
		var parser sync.WaitGroup
		parser.Go(func() {
			defer close(parsed)
			*failure = errs.Contain(func() error { return p.parseInto(parsed, unwanted, lines) })
		})
		defer parser.Wait() // the lines are ours only until Write returns
		defer close(unwanted)
		for values := range parsed {
			if !yield(values) {
				return
			}
		}
	}
}

func (p *plan) parseInto(parsed chan<- []any, unwanted <-chan struct{}, lines []row.Line) (err error) {
	item := 0
	for group := range slices.Chunk(lines, rowsPerInsert(len(p.Columns))) {
		values := make([]any, 0, len(group)*len(p.Columns))
		for _, line := range group {
			if values, err = p.appendCells(values, line); err != nil {
				return chunk.RejectItem(item, err)
			}
			item++
		}
		select {
		case parsed <- values:
		case <-unwanted:
			return nil
		}
	}
	return nil
}

// cellsOf parses the batch's lines, and adds their order if asked.
func (p *plan) cellsOf(batch *chunk.Batch[row.Line], ordered bool) (cells, error) {
	c := cells{width: len(p.Columns)}
	if ordered {
		c.width += 2
	}
	c.values = make([]any, 0, c.width*len(batch.Items))
	for i, line := range batch.Items {
		var err error
		if c.values, err = p.appendCells(c.values, line); err != nil {
			return cells{}, chunk.RejectItem(i, err)
		}
		if ordered {
			c.values = append(c.values, batch.Position(i), int64(i))
		}
	}
	return c, nil
}

func (p *plan) appendCells(values []any, line row.Line) ([]any, error) {
	fields := 0
	for text, valid := range line.Fields() {
		if fields++; fields > len(p.Columns) {
			continue
		}
		column := &p.Columns[fields-1]
		var value any
		var err error
		if valid {
			value, err = sqliteValue(column, unsafe.String(unsafe.SliceData(text), len(text))) //nolint:gosec // the line outlasts its values
		} else if slices.Contains(p.Key, column.Name) {
			err = errNullKey
		}
		if err != nil {
			return nil, &errs.ColumnError{Column: column.Name, Err: err}
		}
		values = append(values, value)
	}
	if fields != len(p.Columns) {
		return nil, fmt.Errorf("the row has %d fields for %d columns", fields, len(p.Columns))
	}
	return values, nil
}

// insert writes rows, several to a statement, and returns how many were stored.
func (p *plan) insert(ctx context.Context, tx *sqlx.Tx, into string, rows cells, onConflict string) (stored int64, err error) {
	return p.insertEach(ctx, tx, into, rows.width, onConflict, slices.Chunk(rows.values, rowsPerInsert(rows.width)*rows.width))
}

// insertEach runs one INSERT for each group of rows.
func (p *plan) insertEach(ctx context.Context, tx *sqlx.Tx, into string, width int, onConflict string, groups iter.Seq[[]any]) (stored int64, err error) {
	// Watching the context would cost a goroutine for each call, and the
	// transaction ends with it anyway.
	unwatched := context.WithoutCancel(ctx)
	verb := "INSERT INTO "
	if p.Abort {
		verb = "INSERT OR ABORT INTO "
	}
	bySize := map[int]*sql.Stmt{}
	defer func() {
		for _, statement := range bySize {
			_ = statement.Close() // the transaction's end would close it too
		}
	}()
	for values := range groups {
		if bySize[len(values)] == nil {
			tuples := strings.Repeat(", ("+placeholders(width)+")", len(values)/width)[2:]
			statement, err := tx.PrepareContext(ctx, verb+into+" VALUES "+tuples+onConflict) //nolint:sqlclosecheck // see above
			if err != nil {
				return 0, p.explainSQLite(err)
			}
			bySize[len(values)] = statement
		}
		result, err := bySize[len(values)].ExecContext(unwatched, values...)
		if err != nil {
			return 0, p.explainSQLite(cmp.Or(sqldb.ExplainRollback(ctx, tx, err), err))
		}
		n, _ := result.RowsAffected() // SQLite always knows
		stored += n
	}
	return stored, nil
}

func placeholders(n int) string { return strings.Repeat(", ?", n)[2:] }

func (p *plan) explainSQLite(err error) error {
	if sqldb.Classify(err) != sqldb.BadData {
		return fmt.Errorf("table %s: %w", p.Name, WithAdvice(err))
	}
	text := strings.TrimPrefix(err.Error(), "constraint failed: ")
	if fault := p.unwrittenFaultSQLite(text); fault != nil {
		return fault
	}
	return chunk.Reject(reworded{helperName.ReplaceAllLiteralString(text, p.Name), err})
}
