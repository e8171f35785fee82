// Package migrate brings a database's Tranche tables up to date.
//
// It is not built on a migration library because it must lock with nothing
// that outlives a transaction (for PgBouncer), issue no DDL when the schema is
// current, adopt Spring Batch's tables, and print the same work as a script.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/schema"
)

// Part is a set of tables with its own version.
type Part string

// The parts. Repository needs Spring before it.
const (
	Spring     Part = "spring"
	Repository Part = "repository"
	Ledger     Part = "ledger"
)

const (
	versionTable = `CREATE TABLE IF NOT EXISTS meta.tranche_schema (
    part          text NOT NULL,
    version       integer NOT NULL,
    readable_from integer NOT NULL, -- the oldest version whose programs may still use the tables
    PRIMARY KEY (part, version)
);`
	migrationLock = 0x7472616e636865 // "tranche"
	timeout       = time.Minute
)

// migrations returns the part's SQL; version n is at index n-1.
func migrations(dialect sqldb.WritableDialect, part Part) []string {
	var all []string
	for {
		text, err := fs.ReadFile(schema.Files(), fmt.Sprintf("%s/%s_%03d.sql", dialect.Name(), part, len(all)+1))
		if err != nil {
			return all
		}
		all = append(all, string(text))
	}
}

// recordVersion shuts older programs out, unless the migration's first line
// says otherwise.
func recordVersion(part Part, version int, migration string) string {
	var readableFrom int
	if _, err := fmt.Sscanf(migration, "-- readable from %d", &readableFrom); err != nil {
		readableFrom = version
	}
	return fmt.Sprintf("INSERT INTO meta.tranche_schema (part, version, readable_from) VALUES ('%s', %d, %d);", part, version, readableFrom)
}

// State is how many of this program's migrations a database has, of each part.
type State map[Part]int

// Inspect reads the versions, and refuses tables that this program is too old for.
func Inspect(ctx context.Context, db *sqldb.DB, parts ...Part) (State, error) {
	return sqldb.View(ctx, db, func(ctx context.Context, tx sqldb.Tx) (State, error) { return inspect(ctx, tx, parts) })
}

// IsCurrent reports whether the parts are up to date. It does not first look whether there
// are any tables, and takes every error for a no.
func IsCurrent(ctx context.Context, db *sqldb.DB, parts ...Part) bool {
	versions, err := sqldb.ViewRows[partVersions](ctx, db, versionsQuery)
	if err != nil {
		return false
	}
	state, err := stateOf(db, versions, parts)
	return err == nil && state.Pending(db.Dialect, parts...) == ""
}

func stateOf(db *sqldb.DB, versions []partVersions, parts []Part) (State, error) {
	state := State{}
	for _, found := range versions {
		if !slices.Contains(parts, found.Part) {
			continue
		}
		known := len(migrations(db.Dialect, found.Part))
		if found.Needed > known {
			return nil, errs.Refuse(fmt.Errorf("%s has version %d of the %s tables, for programs that know at least version %d, and this one knows only up to %d; upgrade it",
				db.Location, found.Newest, found.Part, found.Needed, known))
		}
		state[found.Part] = min(found.Newest, known)
	}
	return state, nil
}

func inspect(ctx context.Context, tx sqldb.Tx, parts []Part) (State, error) {
	versions, err := readVersions(ctx, tx)
	if err != nil {
		return nil, err
	}
	state, err := stateOf(tx.DB, versions, parts)
	if err != nil {
		return nil, err
	}
	if slices.Contains(parts, Spring) && state[Spring] == 0 {
		if adopted, err := tx.DB.Dialect.MetaExists(ctx, tx, "batch_job_instance"); err != nil {
			return nil, err
		} else if adopted {
			state[Spring] = 1
		}
	}
	return state, nil
}

type partVersions struct {
	Part   Part `db:"part"`
	Newest int  `db:"newest"`
	Needed int  `db:"needed"`
}

const versionsQuery = `SELECT part, max(version) AS newest, max(readable_from) AS needed FROM meta.tranche_schema GROUP BY part ORDER BY part DESC`

func readVersions(ctx context.Context, tx sqldb.Tx) ([]partVersions, error) {
	if versioned, err := tx.DB.Dialect.MetaExists(ctx, tx, "tranche_schema"); !versioned {
		return nil, err
	}
	return sqldb.Select[partVersions](ctx, tx, versionsQuery)
}

// Pending returns the SQL that takes the parts from this state to the newest,
// or "" if there is none. Table names in it still start with "meta.".
func (s State) Pending(dialect sqldb.WritableDialect, parts ...Part) string {
	var script strings.Builder
	for _, part := range parts {
		for i, text := range migrations(dialect, part)[s[part]:] {
			fmt.Fprintf(&script, "\n%s\n%s\n", text, recordVersion(part, s[part]+i+1, text))
		}
	}
	if script.Len() == 0 {
		return ""
	}
	return versionTable + "\n" + script.String()
}

// Up applies what is pending, in one transaction. Any number of processes may
// call it at once. With noCreate it only checks.
func Up(ctx context.Context, db *sqldb.DB, noCreate bool, parts ...Part) error {
	state, err := Inspect(ctx, db, parts...)
	if err != nil || state.Pending(db.Dialect, parts...) == "" {
		return err
	}
	askOwner := errs.Setting{
		Flag:  "have their owner run 'tranche migrate' or the output of 'tranche schema --pending'",
		Field: "have their owner apply the migrations of schema.Files",
	}
	if noCreate {
		return errs.Refuse(errs.Errorf("Tranche's tables in %s are missing or out of date, and %s is set; %s", db.Location, errs.NoCreate, askOwner))
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error { return apply(ctx, tx, parts) })
	switch {
	case err == nil, errors.Is(err, errs.ErrRefused):
		return err
	case state[parts[len(parts)-1]] > 0: // another schema would have none of what these tables know
		return sqldb.RefuseUnlessTransient(errs.Errorf("cannot upgrade Tranche's tables in %s: %w; %s", db.Location, err, askOwner))
	}
	return errs.Errorf("cannot create Tranche's tables in %s: %w; use %s, or have a DBA %s", db.Location, err, errs.MetaSchema,
		errs.Setting{Flag: "run the output of 'tranche schema --role NAME'", Field: "apply the migrations of schema.Files"})
}

func apply(ctx context.Context, tx sqldb.Tx, parts []Part) error {
	if err := tx.Queue(ctx, tx.DB.Dialect.Lock("$1", sqldb.Exclusive), migrationLock); err != nil {
		return err
	}
	if err := tx.DB.Dialect.CreateMetaSchema(ctx, tx); err != nil {
		return err
	}
	state, err := inspect(ctx, tx, parts)
	if err != nil {
		return err
	}
	return tx.Run(ctx, state.Pending(tx.DB.Dialect, parts...))
}
