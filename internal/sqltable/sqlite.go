package sqltable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/row"
	"github.com/tranche/tranche/internal/verdict"
)

// valuesPerInsert weighs the cost of a statement against the driver's binding,
// which is quadratic in the number of values.
const valuesPerInsert = 128

// cells are the values of rows of one width, end to end.
type cells struct {
	values []any
	width  int
}

func (c cells) rows() int64     { return int64(len(c.values) / c.width) }
func (c cells) row(i int) []any { return c.values[i*c.width : (i+1)*c.width] }

func (p *plan) appendSQLite(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	rows, err := p.cellsOf(batch, false)
	if err != nil {
		return err
	}
	stored, err := p.insert(ctx, batch.Tx, p.Table+" ("+quoteAll(p.names())+")", rows, "")
	if err != nil {
		return err
	}
	return p.countStored(ctx, rows.rows(), stored)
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
			value, err = sqliteValue(column, string(text))
		} else if slices.Contains(p.Key, column.Name) {
			err = errNullKey
		}
		if err != nil {
			return nil, &verdict.ColumnError{Column: column.Name, Err: err}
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
	group := max(1, valuesPerInsert/rows.width) * rows.width
	whole := len(rows.values) / group * group
	for _, values := range [][]any{rows.values[:whole], rows.values[whole:]} {
		if len(values) == 0 {
			continue
		}
		size := min(group, len(values))
		tuples := strings.Repeat(", ("+placeholders(rows.width)+")", size/rows.width)[2:]
		n, err := execEach(ctx, tx, "INSERT INTO "+into+" VALUES "+tuples+onConflict, values, size)
		if err != nil {
			return 0, p.explainSQLite(err)
		}
		stored += n
	}
	return stored, nil
}

func placeholders(n int) string { return strings.Repeat(", ?", n)[2:] }

// execEach runs a statement for each size values, and adds up the rows changed.
func execEach(ctx context.Context, tx *sqlx.Tx, query string, values []any, size int) (changed int64, err error) {
	statement, err := tx.PrepareContext(ctx, query)
	if err != nil {
		return 0, err
	}
	defer statement.Close()
	// Watching the context would cost a goroutine for each call, and the
	// transaction ends with it anyway.
	unwatched := context.WithoutCancel(ctx)
	for ; len(values) > 0; values = values[size:] {
		result, err := statement.ExecContext(unwatched, values[:size]...)
		if err != nil {
			return 0, err
		}
		n, _ := result.RowsAffected() // SQLite always knows
		changed += n
	}
	return changed, nil
}

func (p *plan) explainSQLite(err error) error {
	if database.Classify(err) != database.BadData {
		return fmt.Errorf("table %s: %w", p.Name, err)
	}
	text := strings.TrimPrefix(err.Error(), "constraint failed: ")
	return chunk.Reject(reworded{helperName.ReplaceAllLiteralString(text, p.Name), err})
}
