// Package sqlquery runs an operator's query so that it cannot write, and prints
// the result as it arrives.
//
// Three things stand in a write's way: only one statement, of a reading kind, is
// accepted; it runs where the database itself refuses writes; and its
// transaction is rolled back. A server's own functions that act outside a
// transaction are refused by name.
package sqlquery

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// Query is a statement, and where to run it.
type Query struct {
	DB, MetaSchema string
	SQL            string
	// Timeout bounds the query and the printing of its rows. It is required.
	Timeout time.Duration
}

var errRollBack = errors.New("done")

// Run prints the query's result.
func (q Query) Run(ctx context.Context, out Printer) error {
	address, err := dialects.ParseAddress(q.DB)
	if err != nil {
		return err
	}
	dialect, err := address.Writable()
	if err != nil {
		return err
	}
	s, err := parse(dialect, q.SQL)
	if err != nil {
		return errs.Refuse(err)
	}
	ctx, cancel := context.WithTimeout(ctx, q.Timeout)
	defer cancel()
	// Nothing interrupts SQLite's driver between two rows, nor a write to a full
	// pipe. Either is left behind, to end with the process.
	err = errs.Call(ctx, func() error { return q.run(ctx, address, s, out) })
	if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
		return fmt.Errorf("the query did not finish in %s; narrow it, or raise --timeout", q.Timeout)
	}
	if sqldb.CauseOf(err) == sqldb.WriteRefused {
		return errs.Refuse(fmt.Errorf("sql is read-only: %w", err))
	}
	return err
}

func (q Query) run(ctx context.Context, address sqldb.Address, s statement, out Printer) (failure error) {
	db, err := address.Open(ctx, sqldb.Options{MetaSchema: q.MetaSchema, QueryOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if failure = db.Dialect.RestrictQuery(ctx, tx, s.calls, q.Timeout); failure == nil {
			failure = stream(ctx, tx, s.text, out, cancel)
		}
		return errRollBack
	})
	if errors.Is(err, errRollBack) || failure != nil {
		return failure
	}
	return err
}

// stream calls abandon if it cannot print, or closing would read every row.
func stream(ctx context.Context, tx sqldb.Tx, text string, out Printer, abandon func()) error {
	// Prepared, so that a server too insists on one statement.
	prepared, err := tx.PrepareContext(ctx, text)
	if err != nil {
		return err
	}
	defer prepared.Close()
	rows, err := prepared.QueryContext(ctx)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, values, targets := make([]string, len(columns)), make([]any, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		names[i], targets[i] = column.Name(), &values[i]
	}
	out.begin(names)
	for row := make([]value, len(columns)); rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, column := range columns {
			row[i] = valueOf(tx.DB.Dialect, column.DatabaseTypeName(), values[i])
		}
		if err := out.row(row); err != nil {
			abandon()
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return out.end()
}
