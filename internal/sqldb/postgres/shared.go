package postgres

import (
	"context"
	"fmt"

	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/sqldb"
)

// The ledger's tables that stand in for helper tables. This file manages a writer's
// part of them, and sharedstage.go stages rows there.
const (
	sharedKeys       = "tranche_shared_keys"
	sharedRows       = "tranche_shared_row"
	sharedUniqueKeys = "tranche_shared_hash"
)

var sharedTables = []string{sharedKeys, sharedRows, sharedUniqueKeys}

// createsHelpers is the condition that the role may make tables in the meta schema $1.
// One that is missing is about to be made by this role.
const createsHelpers = `NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = coalesce(nullif($1, ''), current_schema()) AND NOT has_schema_privilege(oid, 'CREATE'))`

const helperRightsQuery = `
SELECT ` + createsHelpers + ` AS "create",
  has_database_privilege(current_database(), 'TEMPORARY') AS temporary, true AS shareable`

func (l loader) HelperRights(ctx context.Context) (rights sqldb.HelperRights, err error) {
	err = l.Tx.GetContext(sqldb.Own(ctx), &rights, helperRightsQuery, l.Tx.DB.MetaSchema)
	return rights, err
}

type sharedHelper struct{ loader }

func (l loader) SharedHelper() sqldb.SharedHelper { return sharedHelper{l} }

func (l loader) ledgerTable(name string) string { return sqldb.Qualified(l.Tx.DB.MetaSchema, name) }

// owner is the first two values of each of the writer's shared rows.
func (l loader) owner() string {
	return pq.QuoteLiteral(l.Shared.Step) + ", " + pq.QuoteLiteral(l.Shared.Member)
}

func (l loader) isOwn() string { return "(step_id, member) = (" + l.owner() + ")" }

// own is a shared table with a WHERE clause for the writer's rows.
func (l loader) own(table string) string { return l.ledgerTable(table) + " WHERE " + l.isOwn() }

// Create adds rows that stand for no record. Were a shared table emptied, nothing but
// their absence would show it.
func (h sharedHelper) Create(ctx context.Context) error {
	if err := h.Drop(ctx); err != nil {
		return err
	}
	return h.Tx.ExecAll(ctx,
		fmt.Sprintf("INSERT INTO %s VALUES (%s, -1, '{}', '{}')", h.ledgerTable(sharedKeys), h.owner()),
		fmt.Sprintf("INSERT INTO %s VALUES (%s, -1, 0, '')", h.ledgerTable(sharedRows), h.owner()))
}

func (h sharedHelper) Exists(ctx context.Context) (exists bool, err error) {
	err = h.Tx.GetContext(ctx, &exists, fmt.Sprintf(
		"SELECT (NOT $1 OR EXISTS (SELECT FROM %s AND last = -1 AND positions = '{}')) AND (NOT $2 OR EXISTS (SELECT FROM %s AND position = -1))",
		h.own(sharedKeys), h.own(sharedRows)), h.Mode == sqldb.Upsert, h.Staged)
	return exists, err
}

func (h sharedHelper) Shift(ctx context.Context, shift sqldb.Shift) error {
	if len(shift) == 0 {
		return nil
	}
	return h.Tx.ExecAll(ctx,
		shiftKeys(h.ledgerTable(sharedKeys), shift)+" AND "+h.isOwn(),
		fmt.Sprintf("UPDATE %s SET position = %s WHERE position >= %d AND %s", h.ledgerTable(sharedRows), shift.Moved("position"), shift.From(), h.isOwn()),
		fmt.Sprintf("UPDATE %s SET positions = %s WHERE %d <= ANY (positions) AND %s", h.ledgerTable(sharedUniqueKeys), shiftedPositions(shift), shift.From(), h.isOwn()))
}

func (h sharedHelper) Drop(ctx context.Context) error {
	return h.Tx.ExecAll(ctx, sqldb.Join(sharedTables, "; ", func(table string) string { return "DELETE FROM " + h.own(table) }))
}

func (h sharedHelper) StagedIn() string {
	return fmt.Sprintf("%s with step_id %s", h.ledgerTable(sharedRows), h.Shared.Step)
}

func (Dialect) DropSharedRows(ctx context.Context, tx sqldb.Tx, step string, limit int64) (more bool, err error) {
	for _, table := range sharedTables {
		statement, args := `DELETE FROM meta.`+table+` WHERE step_id = $1`, []any{step}
		if limit > 0 {
			statement = `DELETE FROM meta.` + table + ` WHERE ctid = ANY (ARRAY(SELECT ctid FROM meta.` + table + ` WHERE step_id = $1 LIMIT $2))`
			args = append(args, limit)
		}
		deleted, err := tx.RunCounted(ctx, statement, args...)
		if err != nil || limit > 0 && deleted == limit {
			return err == nil, err
		}
	}
	return false, nil
}
