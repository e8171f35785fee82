package query

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// quote spells a dotted name. Other databases disagree on quotes, so there a
// name gets them only if it needs them.
func (s *session) quote(parts ...string) string {
	quoted := slices.Clone(parts)
	for i, part := range parts {
		if s.dialect != foreign || !plainName.MatchString(part) {
			quoted[i] = sqldb.Quote(part)
		}
	}
	return strings.Join(quoted, ".")
}

// list fills format's %s with each of the columns.
func (s *session) list(columns []column, format, separator string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = fmt.Sprintf(format, "q."+s.quote(c.name))
	}
	return strings.Join(parts, separator)
}

// exact is the format for a value in a form that the driver does not reinterpret:
// PostgreSQL's own text, and in SQLite what is stored, with no declared type.
func (s *session) exact() string {
	switch s.dialect {
	case sqldb.Postgres:
		return "%s::text"
	case sqldb.SQLite:
		return "+%s"
	default:
		return "%s"
	}
}

func (s *session) placeholder(n int) string {
	if s.dialect == foreign {
		return "?"
	}
	return "$" + strconv.Itoa(n)
}

// exactKey selects the key so that it can be sent back unchanged. The drivers
// would take the text of a bytea for its bytes.
func (s *session) exactKey() string {
	parts := make([]string, len(s.key))
	for i, c := range s.key {
		format := s.exact()
		if s.isBinary(c) {
			format = "%s"
		}
		parts[i] = s.list(s.key[i:i+1], format, "")
	}
	return strings.Join(parts, ", ")
}

func (s *session) isBinary(c column) bool {
	return s.dialect != sqldb.SQLite && (c.typ == "BYTEA" || strings.Contains(c.typ, "BINARY") || strings.Contains(c.typ, "BLOB"))
}
