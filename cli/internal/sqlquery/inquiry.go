// Package sqlquery runs an operator's query so that it cannot write, and prints
// the result as it arrives.
//
// Three things stand in a write's way: only one statement, of a reading kind, is
// accepted; it runs where the database itself refuses writes; and its
// transaction is rolled back. PostgreSQL's own functions that act outside a
// transaction are refused by name.
package sqlquery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lib/pq"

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
	s, err := parse(address.Dialect, q.SQL)
	if err != nil {
		return errs.Refuse(err)
	}
	ctx, cancel := context.WithTimeout(ctx, q.Timeout)
	defer cancel()
	// Nothing interrupts SQLite's driver between two rows, nor a write to a full
	// pipe. Either is left behind, to end with the process.
	err = errs.Call(ctx, func() error { return q.run(ctx, s, out) })
	if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
		return fmt.Errorf("the query did not finish in %s; narrow it, or raise --timeout", q.Timeout)
	}
	return explainRefusal(err)
}

func (q Query) run(ctx context.Context, s statement, out Printer) (failure error) {
	db, err := dialects.Open(ctx, q.DB, sqldb.Options{MetaSchema: q.MetaSchema, QueryOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		if failure = q.confine(ctx, tx, s); failure == nil {
			failure = stream(ctx, tx, s.text, out, cancel)
		}
		return errRollBack
	})
	if errors.Is(err, errRollBack) || failure != nil {
		return failure
	}
	return err
}

func explainRefusal(err error) error {
	const readOnlyTransaction, readOnlyDatabase = "25006", 8
	server, isPostgres := errors.AsType[*pq.Error](err)
	engine, isSQLite := errors.AsType[interface {
		error
		Code() int
	}](err)
	if isPostgres && server.Code == readOnlyTransaction || isSQLite && engine.Code() == readOnlyDatabase {
		return errs.Refuse(fmt.Errorf("sql is read-only: %w", err))
	}
	return err
}

// harmless are the volatile functions that change nothing, as a regular expression.
const harmless = `^(random(_normal)?|clock_timestamp|timeofday|gen_random_uuid|uuidv[47]|current_query|pg_sleep(_for|_until)?|pg_\w+_size|` +
	`pg_(safe_snapshot_)?blocking_pids|pg_lock_status|pg_is_in_recovery|pg_current_wal_\w*lsn|pg_last_(wal|xact)_\w+|pg_partition_(tree|ancestors)|pg_stat_get_\w+)$`

// confine prepares a PostgreSQL transaction. Its queries also take the first
// snapshot, after which the transaction cannot be made writable.
func (q Query) confine(ctx context.Context, tx sqldb.Tx, s statement) error {
	if tx.DB.Dialect != sqldb.Postgres {
		return nil
	}
	// The server keeps the timeout too, in case this process dies; and it must
	// read strings as parse did.
	const longestTimeout, slack = 24 * 24 * time.Hour, time.Second
	_, err := tx.ExecContext(ctx, `
		SELECT set_config('statement_timeout', $1, true), set_config('standard_conforming_strings', 'on', true),
			set_config('search_path', concat_ws(',', quote_ident(nullif($2, '')), nullif(current_setting('search_path'), '')), true)`,
		fmt.Sprint((min(q.Timeout, longestTimeout) + slack).Milliseconds()), q.MetaSchema)
	if err != nil {
		return err
	}
	var acting []string
	err = tx.SelectContext(ctx, &acting, `
		SELECT p.proname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
		WHERE p.proname = ANY ($1) AND p.provolatile = 'v' AND (l.lanname IN ('internal', 'c') OR p.pronamespace = 'pg_catalog'::regnamespace)
			AND NOT 'internal'::regtype = ANY (p.proargtypes) AND p.proname !~ $2`, pq.StringArray(s.calls), harmless)
	if len(acting) > 0 {
		return errs.Refuse(fmt.Errorf("sql is read-only, and %s() may change something; use psql for it", slices.Min(acting)))
	}
	return err
}

// stream calls abandon if it cannot print, or closing would read every row.
func stream(ctx context.Context, tx sqldb.Tx, text string, out Printer, abandon func()) error {
	// Prepared, so that PostgreSQL too insists on one statement.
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
