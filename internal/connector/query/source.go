// Package query reads a table or query a page at a time, in the order of a
// unique key. Each page has its own short transaction, so a slow job holds no
// snapshot open, and a restart can begin at any key.
package query

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// Source says what to read; source.Query documents the fields.
type Source struct {
	DB  *sql.DB
	URL string

	Table string
	SQL   string
	Args  []any
	Key   []string

	PageSize int
	Timeout  time.Duration
}

const (
	pageTimeout = 2 * time.Minute
	// retryFor is how long a page is tried again while the database is away.
	retryFor = time.Minute
)

// foreign is the dialect of a driver that is neither PostgreSQL's nor SQLite's.
var foreign sqldb.Dialect

// A session is a source that is open and described.
type session struct {
	Source
	dialect  sqldb.Dialect
	transact func(context.Context, func(context.Context, *sqlx.Tx) error) error
	close    func() error

	// with is the start of every statement: it names the source tranche_source.
	with    string
	table   *table.Table // nil for a query
	columns []column
	key     []column
}

// A column has the name and type that the driver reports.
type column struct{ name, typ string }

// Probe checks that the source can be reached and has its key, and reads no rows.
func (s Source) Probe(ctx context.Context) error {
	open, err := s.open(ctx)
	if err != nil {
		return err
	}
	return open.close()
}

func (s Source) open(ctx context.Context) (*session, error) {
	switch {
	case (s.Table == "") == (strings.TrimSpace(s.SQL) == ""):
		return nil, errs.Usage(errors.New("give either a table or a query to read"))
	case s.DB != nil && s.URL != "":
		return nil, errs.Usage(errors.New("give either a database handle or a URL to read from"))
	case s.PageSize < 0 || s.Timeout < 0:
		return nil, errs.Usage(errors.New("the page size and timeout may not be negative"))
	}
	open := &session{Source: s, close: func() error { return nil }}
	if err := open.connect(ctx); err != nil {
		return nil, err
	}
	if err := open.view(ctx, open.describe); err != nil {
		return nil, errors.Join(err, open.close())
	}
	return open, nil
}

func (s *session) connect(ctx context.Context) (err error) {
	if s.DB != nil {
		s.useHandle()
		return nil
	}
	db := jobctx.From(ctx).Target
	if s.URL != "" {
		if db, err = sqldb.Open(ctx, s.URL, sqldb.Options{ReadOnly: true}); err != nil {
			return err
		}
		s.close = db.Close
	}
	if db == nil {
		return errs.Usage(errors.New("outside a job, a query needs a database handle or a URL"))
	}
	s.dialect = db.Dialect
	s.transact = func(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
		return db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error { return fn(ctx, tx.Tx) })
	}
	return nil
}

func (s *session) useHandle() {
	driver := reflect.TypeOf(s.DB.Driver())
	if driver.Kind() == reflect.Pointer {
		driver = driver.Elem()
	}
	switch path := driver.PkgPath(); {
	case strings.Contains(path, "lib/pq"), strings.Contains(path, "jackc/pgx"):
		s.dialect = sqldb.Postgres
	case strings.Contains(path, "sqlite"):
		s.dialect = sqldb.SQLite
	default:
		s.dialect = foreign
	}
	db := sqlx.NewDb(s.DB, "")
	s.transact = func(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
		tx, err := db.BeginTxx(ctx, &sql.TxOptions{ReadOnly: s.dialect != foreign}) // not every driver can
		if err != nil {
			return errs.Retry(err, 0)
		}
		err = fn(ctx, tx)
		if tx.Rollback() != nil { // so the connection was the trouble
			return errs.Retry(err, 0)
		}
		return err
	}
}

// view runs fn in a transaction, and again after a passing error.
func (s *session) view(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
	timeout := cmp.Or(s.Timeout, pageTimeout)
	giveUp := time.Now().Add(retryFor)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		attempt, cancel := context.WithTimeout(ctx, timeout)
		err := s.transact(attempt, fn)
		late := attempt.Err() != nil
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case late:
			// Not wrapped, or it would pass for a fault that is worth another try.
			return fmt.Errorf("%s gave no page within %s (%s); is there an index on its key?", s.name(), timeout, err.Error())
		case !passing(err), time.Now().After(giveUp):
			return fmt.Errorf("cannot read %s: %w", s.name(), err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func passing(err error) bool {
	if server, ok := errors.AsType[*pq.Error](err); ok && server.Code == "25006" {
		return false // the query tries to write
	}
	_, marked := errors.AsType[*errs.Transient](err)
	return marked || sqldb.Classify(err).Transient()
}

func (s Source) name() string {
	if s.Table != "" {
		return "table " + s.Table
	}
	return "the query"
}

func (s *session) describe(ctx context.Context, tx *sqlx.Tx) (err error) {
	query := strings.TrimRight(s.SQL, "; \t\r\n")
	switch {
	case s.Table == "":
	case s.dialect == foreign:
		query = "SELECT * FROM " + s.quote(strings.Split(s.Table, ".")...)
	default:
		if s.table, err = table.Describe(ctx, tx, s.Table); err != nil {
			return err
		}
		if s.table == nil {
			return errs.Refuse(errors.New("there is no such table"))
		}
		query = "SELECT * FROM " + s.table.SQL()
	}
	s.with = "WITH tranche_source AS (\n" + query + "\n) "
	if s.columns, err = s.columnsOf(ctx, tx); err != nil {
		if passing(err) {
			return err
		}
		return errs.Refuse(err)
	}
	return s.resolveKey()
}

func (s *session) columnsOf(ctx context.Context, tx *sqlx.Tx) (columns []column, err error) {
	rows, err := tx.QueryContext(ctx, s.with+"SELECT * FROM tranche_source LIMIT 0", s.Args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	for _, t := range types {
		name, _, renamed := strings.Cut(t.Name(), ":") // SQLite calls the second id "id:1"
		if slices.ContainsFunc(columns, func(c column) bool { return c.name == t.Name() || renamed && s.Table == "" && c.name == name }) {
			return nil, fmt.Errorf("it has two columns called %q; name one of them with AS", name)
		}
		columns = append(columns, column{t.Name(), t.DatabaseTypeName()})
	}
	return columns, rows.Err()
}

func (s *session) resolveKey() error {
	key := s.Key
	if len(key) == 0 && s.table != nil {
		key = s.table.PrimaryKey
	}
	if len(key) == 0 {
		return errs.Usage(errors.New("it needs a key to be read in order (--order-key): columns that together are unique and never NULL"))
	}
	s.key = nil
	for _, part := range key {
		i := table.Match(names(s.columns), part)
		if i < 0 {
			return errs.Refuse(fmt.Errorf("its key column %q is not among %s", part, strings.Join(names(s.columns), ", ")))
		}
		s.key = append(s.key, s.columns[i])
	}
	return nil
}

// keyColumns is the step value that names the columns of the keys in the ledger.
const keyColumns = chunk.Value[[]string](".key columns")

// pinKey refuses bounds that are of other columns than the key's. A range with
// none means that nothing is committed, so the key is still free to change.
func (s *session) pinKey(ctx context.Context, keys chunk.Range) error {
	now := names(s.key)
	if was, pinned := keyColumns.Get(ctx); pinned && (keys.After != nil || keys.Before != nil) && !slices.Equal(was, now) {
		return errs.Refuse(fmt.Errorf("the key of %s was (%s) when records were committed, and is now (%s)",
			s.name(), strings.Join(was, ", "), strings.Join(now, ", ")))
	}
	_ = keyColumns.Set(ctx, now) // fails outside a job, and in the later gaps of a step that has stored it
	return nil
}

func names(columns []column) []string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = c.name
	}
	return all
}
