package query

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// A denial is the refusal of a source that its role may not read.
type denial struct {
	error
	grants sqldb.Grants
}

func (d denial) Unwrap() error { return d.error }

// MissingGrants returns what keeps the source's role from reading it. It reports no other trouble.
func MissingGrants(ctx context.Context, source Source) sqldb.Grants {
	denied, _ := errors.AsType[denial](Probe(ctx, source, nil))
	return denied.grants
}

// tableInQuery is a guess, which is only used once the database has denied the query: that
// names no more than the first table at fault, and without its schema.
const tableInQuery = `(?i)\b(?:from|join)\s+(?:only\s+)?((?:(?:"(?:[^"]|"")+"|[\pL_][\pL\pN_$]*)\.?)+)`

// explainDenial adds the grants that would mend an error from describing the source.
func (s *session) explainDenial(ctx context.Context, cause error) error {
	if sqldb.CauseOf(cause) != sqldb.Denied || s.catalog == nil {
		return cause
	}
	address, _ := dialects.ParseAddress(s.URL) // a handle has none
	needs := sqldb.Needs{Reads: []string{s.Table}}
	if s.URL != "" {
		needs.Location = address.Location
	}
	if s.Table == "" {
		needs.Reads = nil
		for _, match := range regexp.MustCompile(tableInQuery).FindAllStringSubmatch(s.SQL, -1) {
			needs.Reads = append(needs.Reads, match[1])
		}
	}
	var grants sqldb.Grants
	err := s.inTx(ctx, func(ctx context.Context, tx *sqlx.Tx) (err error) {
		grants, err = s.catalog.MissingGrants(ctx, tx, needs)
		return err
	})
	if err != nil || len(grants) == 0 {
		return cause
	}
	return denial{fmt.Errorf("cannot read %s: %w", s.name(), grants.Refusal()), grants}
}
