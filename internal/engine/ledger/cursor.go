package ledger

import (
	"context"
	"fmt"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
)

// A CursorID says whose cursor it is.
type CursorID struct {
	// Target is a table's name in the ledger, or where an export's files go.
	Target string `db:"target" json:"target"`
	// Source is a digest of what is read, and by which column.
	Source string `db:"source_key" json:"source"`
}

// Condition selects the cursor's row, in a statement that a message suggests.
func (id CursorID) Condition() string {
	return fmt.Sprintf("source_key = '%s' AND target = '%s'", id.Source, strings.ReplaceAll(id.Target, "'", "''"))
}

// A Cursor is how far the runs of an incremental copy or export have got.
type Cursor struct {
	CursorID
	// Column is for people who look at the ledger.
	Column string `db:"column_name"`
	// Value is empty before any row has been taken.
	Value string `db:"value"`
	// Generation tells whether the table is still the one that was given the rows.
	Generation string `db:"generation"`
	// Pending describes a file that is about to be put in place.
	Pending string `db:"pending"`
}

// Find returns the cursor, which has no Value if there is none.
func (id CursorID) Find(ctx context.Context, tx sqldb.Tx) (Cursor, error) {
	c, _, err := sqldb.Find[Cursor](ctx, tx, `
		SELECT column_name, value, generation, pending FROM meta.tranche_cursor WHERE target = $1 AND source_key = $2`, id.Target, id.Source)
	c.CursorID = id
	return c, err
}

// OtherTarget returns one that has a cursor for the same source, or "".
func (id CursorID) OtherTarget(ctx context.Context, tx sqldb.Tx) (string, error) {
	return sqldb.Get[string](ctx, tx, `
		SELECT coalesce(max(target), '') FROM meta.tranche_cursor WHERE target <> $1 AND source_key = $2 AND value <> ''`, id.Target, id.Source)
}

// Lock is Find, and holds off others who lock the cursor until tx ends.
func (id CursorID) Lock(ctx context.Context, tx sqldb.Tx) (Cursor, error) {
	if err := tx.Run(ctx, lockSQL(tx, keyOf("tranche cursor "+id.Source+id.Target), sqldb.Exclusive)); err != nil {
		return Cursor{}, err
	}
	return id.Find(ctx, tx)
}

// Save stores the cursor.
func (c Cursor) Save(ctx context.Context, tx sqldb.Tx) error {
	return tx.Run(ctx, `
		INSERT INTO meta.tranche_cursor (target, source_key, column_name, value, generation, pending) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (target, source_key) DO UPDATE SET value = $4, generation = $5, pending = $6`,
		c.Target, c.Source, c.Column, c.Value, c.Generation, c.Pending)
}

// resetCursors is for a table that has been truncated. Its parents have lost rows too.
func resetCursors(ctx context.Context, tx sqldb.Tx, table Table) error {
	return tx.Queue(ctx, `DELETE FROM meta.tranche_cursor WHERE `+inList(tx, "target", "$1"), list(table.sharing()))
}

// resetCursorsIfEmpty comes before a writer fills the table, which would hide that it
// had been emptied. from is its SQL name.
func resetCursorsIfEmpty(ctx context.Context, tx sqldb.Tx, table Table, from string) error {
	_, err := tx.ExecContext(sqldb.Queuing(ctx), tx.DB.Meta(`DELETE FROM meta.tranche_cursor WHERE CASE WHEN `+inList(tx, "target", "$1"))+
		` THEN NOT EXISTS (SELECT 1 FROM `+from+`) END`, list(table.contained()))
	return err
}
