package sqldb

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb/postgres/conninfo"
)

// Address says where a database is.
type Address struct {
	Dialect Dialect
	// Location names the database without user or password, so it is safe to
	// print and to store. Two addresses with one Location are one database.
	Location string

	path     string
	postgres conninfo.Info
}

// ParseAddress reads a postgres:// URL or a SQLite path. Its errors never
// repeat source, which may hold a password.
func ParseAddress(source string) (Address, error) {
	scheme, _, isURL := strings.Cut(source, "://")
	switch {
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return postgresAddress(source)
	case isURL, strings.Contains(source, "host="), strings.Contains(source, "dbname="), strings.Contains(source, "password="),
		strings.Contains(source, "@") && strings.Contains(source, ":"):
		return Address{}, errs.Usage(errors.New("a database is a SQLite file's path or a URL like postgres://user@host:5432/name"))
	case source == "", source == ":memory:":
		return Address{}, errs.Usage(errors.New("a SQLite database must be a file, so that a job can be restarted"))
	}
	path, err := filepath.Abs(source)
	if err != nil {
		return Address{}, err
	}
	return Address{Dialect: SQLite, Location: path, path: path}, nil
}

func postgresAddress(source string) (Address, error) {
	info, err := conninfo.Parse(source, connectTimeout)
	if err != nil {
		return Address{}, errs.Usage(fmt.Errorf("cannot use the PostgreSQL URL: %w", err))
	}
	// Several hosts serve one database, whose name must not change with a failover. It is
	// stored, so it also stays the host's where hostaddr says how to get there.
	first := info.Servers[0]
	location := "postgres://" + net.JoinHostPort(first.Config.Host, strconv.Itoa(int(first.Config.Port))) + "/" + first.Config.Database
	return Address{Dialect: Postgres, Location: location, postgres: info}, nil
}
