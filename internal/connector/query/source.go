// Package query reads a table or query a page at a time, in the order of a unique
// key ("keyset pagination"). Each page has its own short transaction, so a slow job
// holds no snapshot open, and a restart can begin at any key. The exceptions are a source
// that is given [Snapshots], and one with no key, which is read in one pass (onepass.go).
//
// Where workers may read, the manager sends them ranges of keys (ranges.go), which they
// read in the same way (loan.go).
//
// [Lines] gives rows as lines, for the built-in jobs, and [Items] as Go values.
// What differs between databases comes from their [sqldb.TableReader].
package query

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/wait"
)

// Source says what to read; source.Query documents the fields. One with neither
// DB nor URL reads the default database that it is given, which is nil outside a job.
type Source struct {
	DB  *sql.DB
	URL string

	Table string
	SQL   string
	Args  []any
	Key   []string

	PageSize int
	Timeout  time.Duration

	// ManagerReads keeps it from being sent as ranges.
	ManagerReads bool

	// The rest is for the built-in jobs, whose sources are of a known dialect.

	// MayLackKey has a source with no key read in one pass, rather than refused.
	MayLackKey bool
	// Snapshots, if set, has the state of the database that is read.
	Snapshots *Snapshots
	// Window, if set, leaves out the rows that are not in it.
	Window *Window
}

const (
	pageTimeout = 2 * time.Minute
	// retryFor is how long a page is tried again while the database is away.
	retryFor = time.Minute
)

// A session is a source that is open and described.
type session struct {
	Source
	connection
	query sqldb.Query
	// whole selects the source's rows, whatever the window.
	whole string
	key   []column
	// axis is any other column that statements select rows by.
	axis string

	// columns are set if the rows are read as lines, and then perhaps copier.
	columns []row.Column
	copier  *copier
	// splitter is nil unless this is a manager that may send ranges.
	splitter *splitter
	// imported, on a worker, names any snapshot that the manager has exported.
	imported string
}

type column = sqldb.QueryColumn

// Probe checks that the source can be reached and has its key, and reads no rows.
func Probe(ctx context.Context, source Source, defaultDB *sqldb.DB) error {
	open, err := source.open(ctx, defaultDB)
	if err != nil {
		return err
	}
	return open.close()
}

func (s Source) open(ctx context.Context, defaultDB *sqldb.DB) (_ *session, err error) {
	switch {
	case (s.Table == "") == (strings.TrimSpace(s.SQL) == ""):
		return nil, errs.Usage(errors.New("give either a table or a query to read"))
	case s.DB != nil && s.URL != "":
		return nil, errs.Usage(errors.New("give either a database handle or a URL to read from"))
	case s.PageSize < 0 || s.Timeout < 0:
		return nil, errs.Usage(errors.New("the page size and timeout may not be negative"))
	}
	var conn connection
	if s.Snapshots != nil {
		conn, err = s.Snapshots.connect(s, defaultDB)
	} else {
		conn, err = s.connect(ctx, defaultDB)
	}
	if err != nil {
		return nil, err
	}
	open := &session{Source: s, connection: conn}
	if err := open.inTx(ctx, open.describe); err != nil {
		return nil, errors.Join(s.explainDenial(ctx, defaultDB, err), open.close())
	}
	return open, nil
}

// inTx runs fn in a transaction, and again after a transient error.
func (s *session) inTx(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
	if s.snapshot != nil {
		if err := s.snapshot.use(ctx, fn); err != nil {
			return cmp.Or(ctx.Err(), fmt.Errorf("cannot read %s: %w", s.name(), err))
		}
		return nil
	}
	if s.imported != "" {
		fn = s.inImported(fn)
	}
	timeout := cmp.Or(s.Timeout, pageTimeout)
	giveUp, warned := time.Now().Add(retryFor), false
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
		case late && s.axis != "":
			return fmt.Errorf("%s gave no answer within %s (%s); are there indexes on its key and on %q?", s.name(), timeout, err.Error(), s.axis)
		case late:
			// Not wrapped, or it would pass for a fault that is worth another try.
			return fmt.Errorf("%s gave no page within %s (%s); is there an index on its key?", s.name(), timeout, err.Error())
		case !isTransient(err), time.Now().After(giveUp):
			return fmt.Errorf("cannot read %s: %w", s.name(), err)
		}
		if sqldb.CauseOf(err) == sqldb.NoRoom {
			s.keepToOpenConnections()
		}
		if pause == time.Second && !warned {
			warned = true
			jobctx.Logger(ctx).WarnContext(ctx, "cannot read "+s.name()+" for now, and will try again for a minute", "cause", err)
		}
		wait.Sleep(ctx, pause)
	}
}

func isTransient(err error) bool {
	if sqldb.CauseOf(err) == sqldb.WriteRefused {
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
	s.query = sqldb.Query{Args: s.Args}
	query := s.ownQuery()
	switch {
	case s.Table == "":
	case s.catalog == nil:
		query = s.selectAll(strings.Split(s.Table, ".")...)
	default:
		if s.query.Table, err = sqldb.Describe(ctx, s.catalog, tx, s.Table); err != nil {
			return err
		}
		if s.query.Table == nil {
			return errs.Refuse(errors.New("there is no such table"))
		}
		query = s.selectAll(s.query.Table.Schema, s.query.Table.Name)
	}
	if s.paging.KeepOrder != nil && s.Table == "" && len(s.Key) == 0 {
		if query, err = s.paging.KeepOrder(ctx, tx, query); err != nil {
			return err
		}
	}
	s.whole, s.query.With = query, with(query)
	s.query.Columns, err = s.columnsOf(ctx, tx)
	if adapter, ok := s.catalog.(sqldb.FormAdapter); ok && err == nil {
		err = adapter.AdaptForms(ctx, tx, s.query)
	}
	if err != nil {
		if isTransient(err) {
			return err
		}
		return errs.Refuse(err)
	}
	if err := s.resolveKey(); err != nil || s.Window == nil {
		return err
	}
	st := s.newStatement()
	s.axis, s.query.With = s.Window.Column, with(st.narrowed())
	s.query.Args = st.args
	return nil
}

// ownQuery is the user's, in a form that can be selected from.
func (s *session) ownQuery() string {
	syntax, _ := s.catalog.(sqldb.Syntax)
	return sqldb.TrimTerminator(syntax, s.SQL)
}

func with(query string) string { return "WITH tranche_source AS (\n" + query + "\n) " }

// setUp comes before a statement that selects values exactly.
func (s *session) setUp(ctx context.Context, tx *sqlx.Tx) (err error) {
	if s.paging.Setup != "" {
		_, err = tx.ExecContext(ctx, s.paging.Setup)
	}
	return err
}

// selectAll selects a table by the parts of its name. The first may be empty.
func (s *session) selectAll(parts ...string) string {
	if parts[0] == "" {
		parts = parts[1:]
	}
	selected := "*"
	if table := s.query.Table; table != nil {
		for _, c := range table.Columns {
			if c.Hidden {
				selected += ", " + s.paging.Quote(c.Name)
			}
		}
	}
	return "SELECT " + selected + " FROM " + sqldb.Join(parts, ".", s.paging.Quote)
}

func (s *session) columnsOf(ctx context.Context, tx *sqlx.Tx) (columns []column, err error) {
	rows, err := tx.QueryContext(ctx, s.query.With+"SELECT * FROM tranche_source LIMIT 0", s.query.Args...)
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
		if slices.ContainsFunc(columns, func(c column) bool { return c.Name == t.Name() || renamed && s.Table == "" && c.Name == name }) {
			return nil, fmt.Errorf("it has two columns called %q; name one of them with AS", name)
		}
		c := column{Name: t.Name(), Type: t.DatabaseTypeName()}
		_, c.Scale, _ = t.DecimalSize()
		c.Form = s.plainForm(c)
		columns = append(columns, c)
	}
	return columns, rows.Err()
}

// columnNamed returns the column of exactly that name.
func (s *session) columnNamed(name string) (column, error) {
	if i := slices.Index(sqldb.NamesOf(s.query.Columns), name); i >= 0 {
		return s.query.Columns[i], nil
	}
	return column{}, fmt.Errorf("%s has no column %q", s.name(), name)
}

// columnsFor finds the columns that another session has described.
func (s *session) columnsFor(described []row.Column) (columns []column, err error) {
	columns = make([]column, len(described))
	for i, c := range described {
		if columns[i], err = s.columnNamed(c.Name); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

func (s *session) resolveKey() error {
	key := s.Key
	if len(key) == 0 && s.query.Table != nil {
		key = s.query.Table.PrimaryKey
	}
	if len(key) == 0 && !s.MayLackKey {
		return errs.Usage(errors.New("it needs a key to be read in order: columns that together are unique and never NULL"))
	}
	s.key = nil
	for _, part := range key {
		i := row.Find(sqldb.NamesOf(s.query.Columns), part)
		if i < 0 {
			return errs.Refuse(fmt.Errorf("its key column %q is not among %s", part, strings.Join(sqldb.NamesOf(s.query.Columns), ", ")))
		}
		s.key = append(s.key, s.query.Columns[i])
	}
	return nil
}

// byPrimaryKey reports whether the database holds the key to be unique, by an index. That
// does not cover the tables that inherit from it.
func (s *session) byPrimaryKey() bool {
	t := s.query.Table
	return t != nil && slices.Equal(t.PrimaryKey, sqldb.NamesOf(s.key)) && (t.Partitioned || len(t.Lineage.Children) == 0)
}

// keyColumns is the step value that names the columns of the keys in the ledger.
const keyColumns = chunk.Value[[]string](".key columns")

// pinKey refuses bounds that are of other columns than the key's. A range with
// none means that nothing is committed, so the key is still free to change.
func (s *session) pinKey(ctx context.Context, keys chunk.Range) error {
	now := sqldb.NamesOf(s.key)
	if was, pinned := keyColumns.Get(ctx); pinned && (keys.After != nil || keys.Before != nil) && !slices.Equal(was, now) {
		return errs.Refuse(fmt.Errorf("the key of %s was (%s) when records were committed, and is now (%s)",
			s.name(), cmp.Or(strings.Join(was, ", "), "none"), cmp.Or(strings.Join(now, ", "), "none")))
	}
	_ = keyColumns.Set(ctx, now) // fails outside a job, and in the later gaps of a step that has stored it
	return nil
}
