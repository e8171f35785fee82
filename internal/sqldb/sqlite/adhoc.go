package sqlite

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// ExplainedWrite finds a pragma, as SQLite obeys some while it parses them.
func (Dialect) ExplainedWrite(words []string) string {
	if slices.ContainsFunc(words[:min(4, len(words))], func(w string) bool { return strings.EqualFold(w, "pragma") }) {
		return "pragma"
	}
	return ""
}

// RestrictQuery has nothing to add to a connection that is opened as query_only.
func (Dialect) RestrictQuery(context.Context, sqldb.Tx, []string, time.Duration) error { return nil }

func (Dialect) ScansBinary(string) bool { return true }

func (Dialect) ForbidWrites() (forbid, allow string) {
	return "PRAGMA query_only = on", "PRAGMA query_only = off"
}

// SaveScope has nothing to save, as there are no roles and no search path.
func (Dialect) SaveScope(context.Context, sqldb.Tx) ([]string, error) { return nil, nil }
