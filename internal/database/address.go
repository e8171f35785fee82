package database

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/verdict"
)

// Address says where a database is.
type Address struct {
	Dialect Dialect
	// Location names the database without user or password, so it is safe to
	// print and to store. Two addresses with one Location are one database.
	Location string

	path   string
	config pq.Config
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
		return Address{}, verdict.Usage(errors.New("a database is a SQLite file's path or a URL like postgres://user@host:5432/name"))
	case source == "", source == ":memory:":
		return Address{}, verdict.Usage(errors.New("a SQLite database must be a file, so that a job can be restarted"))
	}
	path, err := filepath.Abs(source)
	if err != nil {
		return Address{}, err
	}
	return Address{Dialect: SQLite, Location: path, path: path}, nil
}

func postgresAddress(source string) (Address, error) {
	if parsed, err := url.Parse(source); err != nil || hostEndsEarly(parsed) {
		return Address{}, verdict.Usage(errors.New("the PostgreSQL URL is malformed: percent-encode special characters in its password, or use PGPASSWORD"))
	}
	config, err := pq.NewConfig(source)
	if err != nil {
		return Address{}, verdict.Usage(fmt.Errorf("the PostgreSQL URL is not valid: %w", err))
	}
	// The driver keeps the brackets of an IPv6 address that has no port.
	config.Host = strings.TrimSuffix(strings.TrimPrefix(config.Host, "["), "]")
	if config.SSLMode == "" && config.SSLNegotiation != pq.SSLNegotiationDirect {
		// As in psql. The driver's own default is "require".
		config.SSLMode = pq.SSLModePrefer
		if config.SSLRootCert != "" {
			config.SSLMode = pq.SSLModeVerifyCA
		}
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	name := config.Database
	if name == "" {
		name = config.User
	}
	location := "postgres://" + net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port))) + "/" + name
	return Address{Dialect: Postgres, Location: location, config: config}, nil
}

// hostEndsEarly finds the "@" that a "/", "?" or "#" in a password leaves behind
// the host. Parts of that password would be printed as the host or the database.
func hostEndsEarly(u *url.URL) bool {
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if strings.Contains(name, "@") || u.Path == "" && strings.Contains(value, "@") {
			return true
		}
	}
	return strings.Contains(u.EscapedPath()+u.Fragment, "@")
}
