// Package transfer holds the built-in jobs that read a database: copy, which
// writes to a table, and export, which writes to a file.
package transfer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/connector/query"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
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

// reader emits a database's rows, under a header that describes their columns.
type reader struct {
	query.Source
	location string
}

func newReader(p tranche.Params) (reader, error) {
	r := reader{query.Source{URL: p.String(From), Table: p.String("from-table"), SQL: p.String("query"), Key: splitList(p.String("order-key"))}, p.String(Location)}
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
	return r.Probe(ctx)
}

func splitList(text string) (parts []string) {
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func (r reader) Read(ctx context.Context, feed *chunk.Feed[row.Line]) error {
	return r.ReadRange(ctx, chunk.Range{}, feed)
}

func (r reader) ReadRange(ctx context.Context, keys chunk.Range, feed *chunk.Feed[row.Line]) error {
	if err := r.checkLocation(); err != nil {
		return err
	}
	return query.ReadLines(ctx, r.Source, keys, func(columns []row.Column) error {
		header, err := r.header(columns)
		if err != nil {
			return err
		}
		return feed.Header(header)
	}, feed.Keyed)
}

// checkLocation keeps a restart from going on with another database's rows.
func (r reader) checkLocation() error {
	if r.URL == "" {
		if r.location != "" {
			return errs.Usage(fmt.Errorf("passwords are not stored, so give --from again, for %s", r.location))
		}
		return nil
	}
	address, err := sqldb.ParseAddress(r.URL)
	if err == nil && address.Location != r.location {
		return errs.Refuse(fmt.Errorf("--from is %s, but this job's %s is %q", address.Location, Location, r.location))
	}
	return err
}

func (r reader) header(columns []row.Column) (chunk.Header, error) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	var line bytes.Buffer
	if err := csv.NewWriter(&line).WriteAll([][]string{names}); err != nil {
		return chunk.Header{}, err
	}
	source := "the query"
	if r.Table != "" {
		source = "table " + r.Table
	}
	format, err := json.Marshal(columns)
	return chunk.Header{Source: source, Bytes: bytes.TrimSuffix(line.Bytes(), []byte("\n")), Format: format}, err
}

func (reader) Raw() bool { return false }

func (reader) Schema(step *chunk.Control) (schema connector.Schema, err error) {
	if err := json.Unmarshal(step.Header.Format, &schema.Columns); err != nil {
		return schema, fmt.Errorf("the source did not describe its columns: %w", err)
	}
	schema.Source = step.Header.Source
	return schema, nil
}
