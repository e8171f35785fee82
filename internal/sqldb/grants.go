package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/errs"
)

// Privileges is what a [Dialect] knows of roles.
type Privileges interface {
	// MissingGrants returns what the transaction's role lacks. It passes over an object
	// of Tranche's that does not exist.
	MissingGrants(ctx context.Context, tx *sqlx.Tx, needs Needs) (Grants, error)
	// GrantScript returns the SQL that lets a role run jobs with Tranche's objects in a
	// schema, or a usage error if there can be no such role.
	GrantScript(role, schema string, objects []MetaObject) (string, error)
}

// Needs is what a role is about to do in one database.
type Needs struct {
	// Location names the database in messages, and may be empty.
	Location   string
	MetaSchema string
	Meta       []MetaObject
	// Reads names tables, as a user does, that are read with all their columns.
	Reads  []string
	Writes []TableWrite
}

// A MetaObject is a table, view or sequence of Tranche's.
type MetaObject struct {
	Name string
	// Privileges are those that a role is given. It can run jobs without the Optional ones.
	Privileges, Optional []string
	Sequence             bool
}

// A TableWrite is what a step does to a table, which it names as a user does.
type TableWrite struct {
	Name                          string
	Mode                          Mode
	Atomic, AddsColumns, NoCreate bool
	// Planned says that the rest is known. Until then, what depends on it is optional.
	Planned bool
	// Table is nil if it is to be created.
	Table        *Table
	Columns, Key []string
}

// A Grant is a statement that gives a role something that it lacks.
type Grant struct {
	Location, Role, Statement string
	// Optional says that the work may not need it. It is only named beside one that is not.
	Optional bool
}

// Grants are in the order in which they can be run.
type Grants []Grant

// Refusal returns nil unless the work cannot be done without one of the grants.
func (g Grants) Refusal() error {
	if !slices.ContainsFunc(g, func(grant Grant) bool { return !grant.Optional }) {
		return nil
	}
	var roles, locations []string
	statements := map[string][]string{}
	for _, grant := range g {
		roles, locations = appendNew(roles, grant.Role), appendNew(locations, grant.Location)
		statements[grant.Location] = appendNew(statements[grant.Location], grant.Statement)
	}
	var script strings.Builder
	for _, location := range locations {
		if location != "" {
			fmt.Fprintf(&script, "\n-- in %s", strings.Join(strings.Fields(location), " "))
		}
		fmt.Fprintf(&script, "\n%s", strings.Join(statements[location], "\n"))
	}
	return errs.Refuse(errs.Advise(fmt.Errorf("permission denied to role %s", strings.Join(roles, " and role ")),
		errs.Sprintf("have a DBA run this, and then %s:%s", errs.RunSameAgain, script.String())))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// MissingGrants is the dialect's, for this database.
func (tx Tx) MissingGrants(ctx context.Context, needs Needs) (Grants, error) {
	needs.Location, needs.MetaSchema = tx.DB.Location, tx.DB.MetaSchema
	return tx.DB.Dialect.MissingGrants(ctx, tx.Tx, needs)
}

// MissingGrants is [Tx.MissingGrants] in a transaction of its own, with time for each table.
func (db *DB) MissingGrants(ctx context.Context, needs Needs) (Grants, error) {
	return viewWithin(ctx, db, Timeout+time.Duration(len(needs.Writes))*time.Second, func(ctx context.Context, tx Tx) (Grants, error) {
		return tx.MissingGrants(ctx, needs)
	})
}
