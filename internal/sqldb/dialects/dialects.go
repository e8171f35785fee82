// Package dialects lists the kinds of database that Tranche knows, and opens a
// database by the address that a user gave.
//
// To add a dialect, write a package beside postgres and sqlite with a type that is a
// [sqldb.Dialect], or a [sqldb.WritableDialect] with migrations in package schema.
// Pass it to [Register], here or in a package below ext, and give testbed a way to make such a database. This package's
// tests, which every dialect must pass, then cover it.
package dialects

import (
	"context"
	"errors"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/postgres"
	"github.com/tranche/tranche/internal/sqldb/sqlite"
)

// All is every dialect that this program links.
var All []sqldb.Dialect

// extensions names the package below ext that serves a URL's scheme.
var extensions = map[string]string{"mysql": "mysql", "mariadb": "mysql"}

func init() {
	Register(postgres.Dialect{})
	Register(sqlite.Dialect{})
}

// Register adds a dialect. Only an init function may call it.
func Register(d sqldb.Dialect) {
	All = append(All, d)
	sqldb.Register(d)
}

// For returns the dialect that a URL, a path or an address's location is meant for.
func For(source string) (sqldb.Dialect, error) {
	for _, d := range All {
		if d.Accepts(source) {
			return d, nil
		}
	}
	if scheme, _, _ := strings.Cut(source, "://"); extensions[scheme] != "" {
		return nil, errs.NotLinked("reading from "+scheme+"://", extensions[scheme])
	}
	return nil, errs.Usage(errors.New("a database is a SQLite file's path or a URL like postgres://user@host:5432/name"))
}

// Named returns the dialect of that name, if it is a D.
func Named[D sqldb.Dialect](name string) (dialect D, found bool) {
	for _, d := range All {
		if d.Name() == name {
			dialect, found = d.(D)
		}
	}
	return dialect, found
}

// ParseAddress reads a database's URL or path. Its errors never repeat source,
// which may hold a password.
func ParseAddress(source string) (sqldb.Address, error) {
	d, err := For(source)
	if err != nil {
		return sqldb.Address{}, err
	}
	return d.ParseAddress(source)
}

// Open connects to a database that can hold Tranche's tables. With a Connector, source only
// names it, and may be empty.
func Open(ctx context.Context, source string, opts sqldb.Options) (*sqldb.DB, error) {
	if server := (postgres.Dialect{}); opts.Connector != nil && source == "" {
		return server.Unnamed().Open(ctx, opts)
	} else if opts.Connector != nil && !server.Accepts(source) {
		return nil, errs.Usage(errors.New("a connector is for PostgreSQL, so the name beside it must be a URL like postgres://host/name"))
	}
	address, err := ParseAddress(source)
	if err != nil {
		return nil, err
	}
	return address.Open(ctx, opts)
}

// OpenReader connects to a database that is only to be read.
func OpenReader(ctx context.Context, source string) (*sqldb.Reader, error) {
	address, err := ParseAddress(source)
	if err != nil {
		return nil, err
	}
	return address.OpenReader(ctx)
}

// WritableNames lists the names of the dialects that can hold Tranche's tables.
func WritableNames() (names []string) {
	for _, d := range All {
		if _, writable := d.(sqldb.WritableDialect); writable {
			names = append(names, d.Name())
		}
	}
	return names
}
