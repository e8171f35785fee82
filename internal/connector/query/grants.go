package query

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// MissingGrants returns what keeps the sources' roles from reading them. It leaves any
// other trouble for whoever reads them to report.
func MissingGrants(ctx context.Context, defaultDB *sqldb.DB, sources ...Source) (missing sqldb.Grants) {
	connections := map[string]connection{}
	for _, source := range sources {
		conn, tried := connections[source.URL]
		if !tried {
			var err error
			if conn, err = source.connect(ctx, defaultDB); err == nil {
				defer conn.close() //nolint:errcheck // it has only looked
			}
			connections[source.URL] = conn
		}
		if conn.catalog == nil {
			continue
		}
		open := &session{Source: source, connection: conn}
		if source.Table != "" || sqldb.CauseOf(open.look(ctx, open.describe)) == sqldb.Denied {
			missing = append(missing, open.missingGrants(ctx, defaultDB)...)
		}
	}
	return missing
}

// explainDenial replaces an error from describing the source with the grants that would fix it.
func (s Source) explainDenial(ctx context.Context, defaultDB *sqldb.DB, cause error) error {
	if sqldb.CauseOf(cause) != sqldb.Denied {
		return cause
	}
	if refusal := MissingGrants(ctx, defaultDB, s).Refusal(); refusal != nil {
		return fmt.Errorf("cannot read %s: %w", s.name(), refusal)
	}
	return cause
}

// tableInQuery is a guess, and is only used once the database has denied the query. That
// names no more than the first table at fault, and not its schema.
const tableInQuery = `(?i)\b(?:from|join)\s+(?:only\s+)?((?:(?:"(?:[^"]|"")+"|[\pL_][\pL\pN_$]*)\.?)+)`

func (s *session) missingGrants(ctx context.Context, defaultDB *sqldb.DB) (missing sqldb.Grants) {
	var needs sqldb.Needs
	if s.Table != "" {
		needs.Reads = []string{s.Table}
	}
	for _, match := range regexp.MustCompile(tableInQuery).FindAllStringSubmatch(s.SQL, -1) {
		needs.Reads = append(needs.Reads, match[1])
	}
	if s.URL != "" {
		address, _ := dialects.ParseAddress(s.URL) // it has been opened
		needs.Location = address.Location
	} else if s.DB == nil {
		needs.Location = defaultDB.Location
	}
	_ = s.look(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) { // without advice, the database's own error is shown
		missing, err = s.catalog.MissingGrants(ctx, tx, needs)
		return err
	})
	return missing
}

// look is inTx with one short attempt.
func (s *session) look(ctx context.Context, fn func(context.Context, *sqlx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.Timeout, sqldb.Timeout))
	defer cancel()
	return s.transact(ctx, fn)
}
