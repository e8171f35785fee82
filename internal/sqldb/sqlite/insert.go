package sqlite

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

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// rowsPerInsert weighs the cost of running a statement against that of preparing
// a long one.
func rowsPerInsert(width int) int { return max(1, 512/width) }

// rowValues are the values of rows of one width, end to end.
type rowValues struct {
	values []any
	width  int
}

func (r rowValues) rows() int64     { return int64(len(r.values) / r.width) }
func (r rowValues) row(i int) []any { return r.values[i*r.width : (i+1)*r.width] }

func (l loader) appendRows(ctx context.Context, batch sqldb.Batch) error {
	var parseErr error
	stored, err := l.insertEach(ctx, l.Into(), len(l.Columns), "", l.parsedAhead(batch.Lines, &parseErr))
	if err = cmp.Or(err, parseErr); err != nil {
		return err
	}
	return l.CheckCount(ctx, int64(len(batch.Lines)), stored, true)
}

// parsedAhead yields the lines' values, one INSERT's at a time, and ends early if
// it sets failure. SQLite has one writer at a time, so another CPU is free to parse.
func (l loader) parsedAhead(lines []row.Line, failure *error) iter.Seq[[]any] {
	return func(yield func([]any) bool) {
		parsed, unwanted := make(chan []any, 64), make(chan struct{})
		var parser sync.WaitGroup
		parser.Go(func() {
			defer close(parsed)
			*failure = errs.Recover(func() error { return l.parseInto(parsed, unwanted, lines) })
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

func (l loader) parseInto(parsed chan<- []any, unwanted <-chan struct{}, lines []row.Line) error {
	first := 0
	for group := range slices.Chunk(lines, rowsPerInsert(len(l.Columns))) {
		rows, err := l.parse(group, first)
		if err != nil {
			return err
		}
		select {
		case parsed <- rows.values:
			first += len(group)
		case <-unwanted:
			return nil
		}
	}
	return nil
}

// parse parses a batch's lines from its item first on.
func (l loader) parse(lines []row.Line, first int) (rows rowValues, err error) {
	rows = rowValues{make([]any, 0, len(l.Columns)*len(lines)), len(l.Columns)}
	for i, line := range lines {
		if rows.values, err = l.appendValues(rows.values, line); err != nil {
			return rows, errs.Reject(err, first+i)
		}
	}
	return rows, nil
}

func (l loader) appendValues(values []any, line row.Line) ([]any, error) {
	fields := 0
	for text, valid := range line.Fields() {
		if fields++; fields > len(l.Columns) {
			continue
		}
		column := &l.Columns[fields-1]
		var value any
		var err error
		if valid {
			value, err = parseValue(column, unsafe.String(unsafe.SliceData(text), len(text))) //nolint:gosec // the line outlasts its values
		} else if slices.Contains(l.Key, column.Name) {
			err = errNullKey
		}
		if err != nil {
			return nil, &errs.ColumnError{Column: column.Name, Err: err}
		}
		values = append(values, value)
	}
	if fields != len(l.Columns) {
		return nil, fmt.Errorf("the row has %d fields for %d columns", fields, len(l.Columns))
	}
	return values, nil
}

// insert writes rows, several to a statement, and returns how many were stored.
func (l loader) insert(ctx context.Context, into string, rows rowValues, onConflict string) (stored int64, err error) {
	return l.insertEach(ctx, into, rows.width, onConflict, slices.Chunk(rows.values, rowsPerInsert(rows.width)*rows.width))
}

// insertEach runs one INSERT for each group of rows.
func (l loader) insertEach(ctx context.Context, into string, width int, onConflict string, groups iter.Seq[[]any]) (stored int64, err error) {
	// Watching the context would cost a goroutine for each call, and the
	// transaction ends with it anyway.
	unwatched := context.WithoutCancel(ctx)
	bySize := map[int]*sql.Stmt{}
	defer func() {
		for _, statement := range bySize {
			_ = statement.Close() // the transaction's end would close it too
		}
	}()
	for values := range groups {
		if bySize[len(values)] == nil {
			tuples := strings.Repeat(", ("+placeholders(width)+")", len(values)/width)[2:]
			statement, err := l.Tx.PrepareContext(ctx, l.insertVerb()+into+" VALUES "+tuples+onConflict) //nolint:sqlclosecheck // see above
			if err != nil {
				return 0, l.explain(err)
			}
			bySize[len(values)] = statement
		}
		result, err := bySize[len(values)].ExecContext(unwatched, values...)
		if err != nil {
			return 0, l.explain(cmp.Or(sqldb.ExplainRollback(ctx, l.Tx.Tx, err), err))
		}
		n, _ := result.RowsAffected() // SQLite always knows
		stored += n
	}
	return stored, nil
}

func (l loader) insertVerb() string {
	if l.Abort {
		return "INSERT OR ABORT INTO "
	}
	return "INSERT INTO "
}

func placeholders(n int) string { return strings.Repeat(", ?", n)[2:] }
