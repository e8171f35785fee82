package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/sqldb"
)

// checkTarget refuses a table that cannot be written in the plan's mode, and
// warns of one for which less is promised.
func (p *plan) checkTarget(ctx context.Context, step *chunk.Control, table *Table) error {
	if table.View {
		if err := p.checkInsertable(ctx, step.Tx); err != nil {
			return err
		}
	}
	if p.Mode == Truncate && (p.atomic() || step.Committed == 0) {
		if err := p.checkNoReferrer(ctx, step.Tx); err != nil {
			return err
		}
	}
	if p.Dialect == sqldb.Postgres {
		return p.checkPostgresTarget(ctx, step, table)
	}
	if resolvesConflicts(table) && !p.needsHelper() {
		p.warnOfTarget(ctx, step, "the table has ON CONFLICT IGNORE or REPLACE and chunks commit in any order, so of two records with one key either may stay; --atomic keeps the input's order")
	}
	return nil
}

// checkInsertable has the database plan an INSERT, as only it knows which views
// and foreign tables take one.
func (p *plan) checkInsertable(ctx context.Context, tx *sqlx.Tx) error {
	err := run(ctx, tx, fmt.Sprintf("EXPLAIN INSERT INTO %s (%s) %sSELECT %s WHERE false",
		p.Table, sqldb.QuoteAll(p.names()), p.Dialect.Pick("OVERRIDING SYSTEM VALUE ", ""), strings.Repeat(", NULL", len(p.Columns))[2:]))
	if err == nil || ctx.Err() != nil || sqldb.Classify(err).Transient() {
		return err
	}
	return refuse("%s takes no rows: %v; name the table that holds its rows, or a view with an INSTEAD OF INSERT trigger", p.Name, WithDetail(err))
}

// targetTraits are what stands in the way of some modes on PostgreSQL.
type targetTraits struct {
	// Foreign names a foreign table that rows may reach.
	Foreign string
	// Unidentified names a table whose updates or deletes are published, but which
	// has no replica identity.
	Unidentified string
	// Rules says that the table has a rule on INSERT or UPDATE.
	Rules bool
	// Policy says that a policy lets this role insert.
	Policy bool
}

// withReached adds to withTree the tables that rows written to $1 may reach.
const withReached = withTree + `,
  reached(oid) AS (SELECT $1::text::regclass::oid UNION SELECT next.oid FROM reached, LATERAL (
    SELECT inhrelid FROM pg_inherits WHERE inhparent = reached.oid
    UNION ALL
    SELECT d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
    WHERE r.ev_class = reached.oid AND d.refclassid = 'pg_class'::regclass) next(oid))`

// $2 and $3 say whether rows will be updated, and deleted.
const traitsPostgres = withReached + `
SELECT
  coalesce((SELECT min(ftrelid::regclass::text) FROM pg_foreign_table WHERE ftrelid IN (TABLE reached)), '') AS "foreign",
  coalesce((SELECT min(c.oid::regclass::text) FROM pg_class c
    WHERE ($2 OR $3) AND c.oid IN (TABLE below) AND c.relkind = 'r' AND c.relreplident <> 'f'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisreplident OR indisprimary AND c.relreplident = 'd'))
      AND EXISTS (SELECT FROM pg_publication b, pg_get_publication_tables(b.pubname::text) t
        WHERE ($2 AND b.pubupdate OR $3 AND b.pubdelete)
          AND (t.relid = c.oid OR t.relid IN (SELECT relid FROM pg_partition_ancestors(c.oid))))), '') AS unidentified,
  EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::text::regclass AND ev_type IN ('2', '3') AND ev_enabled <> 'D') AS rules,
  EXISTS (SELECT FROM pg_policy, unnest(polroles) grantee
    WHERE polrelid = $1::text::regclass AND polpermissive AND polcmd IN ('a', '*')
      AND CASE grantee WHEN 0 THEN true ELSE pg_has_role(grantee, 'USAGE') END) AS policy`

func (p *plan) checkPostgresTarget(ctx context.Context, step *chunk.Control, table *Table) error {
	var traits targetTraits
	updates, deletes := p.Mode == Upsert && len(p.Key) < len(p.Columns), p.Mode == Truncate && p.atomic()
	if err := step.Tx.GetContext(ctx, &traits, traitsPostgres, p.Table, updates, deletes); err != nil {
		return fmt.Errorf("table %s: %w", p.Name, err)
	}
	switch {
	case table.RowSecurity && p.Mode == Truncate:
		return refuse("table %s cannot be truncated, as row-level security may hide some of its rows from this role; append or upsert, or use a role with BYPASSRLS", p.Name)
	case table.RowSecurity && !traits.Policy:
		return refuse("table %s has row-level security, and no policy lets this role insert; create one, or use a role with BYPASSRLS", p.Name)
	case p.Mode == Upsert && traits.Rules:
		return refuse("table %s has a rule on INSERT or UPDATE, with which PostgreSQL cannot upsert; replace the rule with a trigger, or append", p.Name)
	case traits.Unidentified != "":
		return refuse("table %s is in a publication but has no replica identity, so PostgreSQL will not update or delete its rows; give it a primary key, or run: ALTER TABLE %[1]s REPLICA IDENTITY FULL", traits.Unidentified)
	case traits.Foreign != "":
		p.warnOfTarget(ctx, step, "a foreign table commits apart from the ledger, so rows are written at least once and a crash may repeat some; for exactly once, make the database that holds them the target",
			"foreign", traits.Foreign)
	}
	return nil
}

// warnOfTarget logs once in an execution, which plans more than once.
func (p *plan) warnOfTarget(ctx context.Context, step *chunk.Control, warning string, attributes ...any) {
	p.WarnedIn = step.Execution
	if earlier, ok := planValue.Get(ctx); !ok || earlier.WarnedIn != p.WarnedIn {
		jobctx.Logger(ctx).With("table", p.Name).WarnContext(ctx, warning, attributes...)
	}
}
