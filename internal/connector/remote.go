package connector

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Server is a kind of server, other than the target database, that rows can be appended to.
type Server interface {
	// Qualify returns the name that Tranche has for a table at url: a URL with no secret, and
	// the same however url is written. The table may have that name already.
	Qualify(url, table string) (string, error)
	// Describe fails if there is no such table.
	Describe(context.Context, Remote) (*sqldb.Table, error)
	Sink(Remote, ColumnsFunc) Sink
}

// A Remote is a table on a [Server].
type Remote struct {
	Server Server
	// Name is from Qualify. URL may hold a password, and workers are not given it.
	Name, URL string
	// Input, if set, returns a digest of what the step reads, once it has begun to.
	Input func() string
}

// servers has a nil for each scheme whose package the program lacks.
var servers = map[string]Server{"doris": nil}

// Register adds the server of a URL scheme. Only an init function may call it.
func Register(scheme string, server Server) { servers[scheme] = server }

// ServerOf returns the server of a URL, or of a table's qualified name. Its errors do not quote that.
func ServerOf(url string) (Server, error) {
	scheme, _, _ := strings.Cut(url, "://")
	switch server, known := servers[scheme]; {
	case !known:
		return nil, errs.Usage(errors.New("--to takes a URL like doris://user@host:8030/db; name a PostgreSQL or SQLite database with --target"))
	case server == nil:
		return nil, errs.NotLinked(scheme+"://", scheme)
	default:
		return server, nil
	}
}

var remoteName = regexp.MustCompile(`^[a-z]+://`)

// IsRemote reports whether a table's name is that of a [Remote].
func IsRemote(table string) bool { return remoteName.MatchString(table) }
