// Package transfer holds the built-in jobs that read a database: copy, which
// writes to a table, and export, which writes to a file.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/file"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/script"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// The parameters that say which database is read. From may hold a password, so
// the instance is identified by Location, which whoever launches must fill in.
const (
	From     = "from"
	Location = "from-location"
)

const (
	// QueryArgs holds the [script.Args] of the query. A job file sets it, and it is no flag.
	QueryArgs = "query-args"
	// Snapshot is the parameter that has all reads see one state of the source.
	Snapshot = "snapshot"
)

func sourceParams() []tranche.Param {
	return []tranche.Param{
		{Name: From, Role: tranche.Secret, Help: "the database to read, as a postgres:// or mysql:// URL or a SQLite path (default: the target)"},
		{Name: Location, Help: "that database without its user and password, which tells one instance from another"},
		{Name: "from-table", Help: "the table to read, or with {name} a pattern such as public.*"},
		{Name: "query", Help: "a SELECT to read, in place of a table"},
		{Name: "order-key", Role: tranche.Shaping, Help: "columns that together are unique and never NULL, as a,b (default: the table's primary key; with none, it is read in one pass)"},
		{Name: QueryArgs, Role: tranche.Shaping, Help: "the values of the query's :names"},
		{Name: Snapshot, Type: tranche.Bool, Role: tranche.Tuning, Help: "read one state of the source, in one long transaction"},
	}
}

// reader is the source of one execution's step.
type reader struct {
	query.Rows
	// location is the one that the instance has for the source.
	location string
	// snapshot says that it is read in one, and ownsSnapshot that no other step shares that.
	snapshot, ownsSnapshot bool
	// cutShort says why the rest of the rows cannot be read after those that are committed, or is nil.
	cutShort error
	// since is nil unless only newer rows are read.
	since *since
}

func (s Shared) newReader(p tranche.Params) (*reader, error) {
	source := query.Source{
		URL: p.String(From), Table: p.String("from-table"), Key: pipeline.SplitNames(p.String("order-key")),
		MayLackKey: true, Snapshots: s.Snapshots,
	}
	if (source.Table == "") == (p.String("query") == "") {
		return nil, errs.Usage(errors.New("say what to read, with either --from-table or --query"))
	}
	placeholder := sqldb.NumberedPlaceholder // as any target has
	if dialect, err := dialects.For(p.String(Location)); err == nil {
		placeholder = dialect.Paging().Placeholder
	}
	args, err := script.ParseArgs(p.String(QueryArgs))
	if err == nil {
		source.SQL, source.Args, err = args.BindAs(p.String("query"), placeholder)
	}
	if s.Snapshots != nil {
		s.Snapshots.Expect(source)
	}
	return &reader{Rows: query.Rows{Source: source}, location: p.String(Location), snapshot: p.Bool(Snapshot) || s.Snapshots != nil}, errs.Usage(err)
}

// Preflight looks at the source, and at an export's folder, before anything is created.
// Without From, the source is in the database at target, which is open if db is not nil.
func Preflight(ctx context.Context, p tranche.Params, target string, db *sqldb.DB) error {
	r, err := Shared{}.newReader(p)
	if err != nil {
		return err
	}
	if out, exports := param.Values(p).Storable()["out"]; exports && out != Stdout {
		if err := file.CheckPlace(ctx, out); err != nil {
			return err
		}
	}
	if db == nil {
		r.URL = cmp.Or(r.URL, target)
	}
	return query.Probe(ctx, r.Source, db)
}

func (r *reader) Read(ctx context.Context, feed *chunk.Feed[row.Line]) error {
	return r.ReadRange(ctx, chunk.Range{}, feed)
}

func (r *reader) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[row.Line]) (err error) {
	if p := jobctx.Assigned(ctx); p != nil {
		return r.readPartition(ctx, p, feed)
	}
	if err := r.checkLocation(); err != nil {
		return err
	}
	if err := r.takeSnapshot(ctx); err != nil {
		return err
	}
	if r.ownsSnapshot && keys.Before == nil { // the last range
		defer func() { r.Snapshots.Close(); r.Snapshots = nil }()
	}
	if r.since != nil {
		published, err := isPublished(ctx)
		if err != nil {
			return err
		}
		if r.Window, err = r.since.window(ctx, r, published || keys.After != nil || keys.Before != nil); err != nil {
			return err
		}
		if r.ManagerReads = published; published { // it must stay as whoever has seen it found it
			feed = &chunk.Feed[row.Line]{Header: feed.Header, Keyed: func([]byte, row.Line) error { return nil }}
		}
	}
	err = r.Rows.ReadRange(ctx, keys, feed)
	if errors.Is(err, query.ErrNoResume) {
		r.cutShort = fmt.Errorf("the source was read in part, and %w", err)
		return nil // for the sink's Check to judge
	}
	return err
}

// takeSnapshot gives the source one, if it needs one of its own. One that workers may share
// has to outlast the manager's reading.
func (r *reader) takeSnapshot(ctx context.Context) (err error) {
	switch link := jobctx.From(ctx).Reader; {
	case !r.snapshot || r.Snapshots != nil:
	case link.Access == partition.Granted:
		r.Snapshots, err = jobctx.Keep(link.Kept, func() (*query.Snapshots, error) { return query.NewSnapshots(context.WithoutCancel(ctx)), nil })
	default:
		r.Snapshots, r.ownsSnapshot = query.NewSnapshots(ctx), true
	}
	return err
}

// checkLocation keeps a restart from going on with another database's rows.
func (r *reader) checkLocation() error {
	if r.URL == "" {
		if r.location != "" {
			return errs.Usage(fmt.Errorf("passwords are not stored, so give --from again, for %s", r.location))
		}
		return nil
	}
	address, err := dialects.ParseAddress(r.URL)
	if err == nil && address.Location != r.location {
		return errs.Refuse(fmt.Errorf("--from is %s, but this job's %s is %q", address.Location, Location, r.location))
	}
	return err
}
