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
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// The parameters that say which database is read. From may hold a password, so
// the instance is identified by Location, which whoever launches must fill in.
const (
	From     = "from"
	Location = "from-location"
)

func sourceParams() []tranche.Param {
	return []tranche.Param{
		{Name: From, Role: tranche.Secret, Help: "the database to read, as a postgres:// URL or a SQLite path (default: the target)"},
		{Name: Location, Help: "that database without its user and password, which tells one instance from another"},
		{Name: "from-table", Help: "the table to read"},
		{Name: "query", Help: "a SELECT to read, in place of a table"},
		{Name: "order-key", Role: tranche.Shaping, Help: "columns that together are unique and never NULL, as a,b (default: the table's primary key)"},
	}
}

// reader is the source, with the location that the instance has for it.
type reader struct {
	query.Rows
	location string
}

func newReader(p tranche.Params) (reader, error) {
	r := reader{query.Rows{Source: query.Source{URL: p.String(From), Table: p.String("from-table"), SQL: p.String("query"), Key: pipeline.SplitNames(p.String("order-key"))}}, p.String(Location)}
	switch {
	case (r.Table == "") == (r.SQL == ""):
		return r, errs.Usage(errors.New("say what to read, with either --from-table or --query"))
	case r.SQL != "" && len(r.Key) == 0:
		return r, errs.Usage(errors.New("a query needs --order-key: columns that together are unique and never NULL"))
	}
	return r, nil
}

// Preflight looks at the source before anything is created. Without From, that
// is in the database at target.
func Preflight(ctx context.Context, p tranche.Params, target string) error {
	r, err := newReader(p)
	if err != nil {
		return err
	}
	r.URL = cmp.Or(r.URL, target)
	return query.Probe(ctx, r.Source, nil)
}

func (r reader) Read(ctx context.Context, feed *chunk.Feed[row.Line]) error {
	return r.ReadRange(ctx, chunk.Range{}, feed)
}

func (r reader) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[row.Line]) error {
	if err := r.checkLocation(); err != nil {
		return err
	}
	return r.Rows.ReadRange(ctx, keys, feed)
}

// checkLocation keeps a restart from going on with another database's rows.
func (r reader) checkLocation() error {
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
