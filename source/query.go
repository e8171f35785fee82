package source

import (
	"context"
	"database/sql"
	"time"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/jobctx"
)

// Query reads a table or a query in the order of its key, a page at a time. A
// restart reads only the keys that are not committed.
//
// Each field of T is filled from the column that its db tag or its name matches,
// as in package sink. A T that is not a struct takes the one column beside the
// key.
//
// Each page has its own transaction, so rows that change during the job are
// read as they are when their turn comes.
//
// Under --workers-read the manager only finds ranges of keys, and each worker reads
// those with its own DB or URL. That needs PostgreSQL, SQLite or MySQL, and an index on the key.
//
// To read MySQL or MariaDB, import package ext/mysql.
type Query[T any] struct {
	// DB is a handle on PostgreSQL, SQLite or MySQL, or on any database that has WITH,
	// LIMIT, row comparisons and ? placeholders.
	DB *sql.DB
	// URL is a postgres:// or mysql:// URL or a SQLite path, in place of DB. With neither,
	// the job's target database is read.
	URL string

	// Table is table or schema.table, as in psql. Either it or SQL is required.
	Table string
	// SQL is a SELECT, which needs no ORDER BY. It runs once for each page.
	SQL string
	// Args are the values of the placeholders in SQL.
	Args []any
	// Key names columns that together are unique and never NULL; the job fails if
	// they are not. They should have an index, and must not change during the job.
	// The default is the Table's primary key. Once records are committed, a restart
	// with other columns is refused.
	Key []string

	// PageSize is about how many rows are fetched at once. By default that is
	// as many as make 4 MiB, or 16 MiB if pages are slow.
	PageSize int
	// Timeout bounds each page. The default is 2 minutes.
	Timeout time.Duration
}

// Read implements [chunk.Reader].
func (q Query[T]) Read(ctx context.Context, feed *chunk.Feed[T]) error {
	source := q.source()
	source.ManagerReads = true
	return query.Items(ctx, source, jobctx.From(ctx).DefaultDB, chunk.Range{}, func(_ []byte, item T) error { return feed.Item(item) })
}

// ReadRange implements [chunk.RangeReader].
func (q Query[T]) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[T]) error {
	return query.Items(ctx, q.source(), jobctx.From(ctx).DefaultDB, keys, feed.Keyed)
}

func (q Query[T]) source() query.Source {
	return query.Source{DB: q.DB, URL: q.URL, Table: q.Table, SQL: q.SQL, Args: q.Args, Key: q.Key, PageSize: q.PageSize, Timeout: q.Timeout}
}
