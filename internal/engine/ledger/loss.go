package ledger

import (
	"context"

	"github.com/tranche/tranche/internal/sqldb"
)

// NoteIfEmpty records that someone has removed all of the table's rows, if that is
// so, before w's own hide it. from is the table in SQL.
func (w Writer) NoteIfEmpty(ctx context.Context, tx sqldb.Tx, table Table, from string) error {
	// One look usually settles it, where the statements below would visit each of the table's
	// files. CASE spares the table that look where nothing depends on it.
	var filled bool
	err := tx.GetContext(sqldb.Own(ctx), &filled, tx.DB.Meta(`SELECT CASE WHEN EXISTS (SELECT 1 FROM meta.tranche_file WHERE table_name = $1 AND state = 'in')`)+
		` THEN EXISTS (SELECT 1 FROM `+from+`) ELSE false END`, table.Name)
	if filled || err != nil {
		return err
	}
	// Each is one statement, so that rows are seen if their chunk is.
	for _, update := range []string{
		`UPDATE meta.tranche_writer AS o SET emptied = true WHERE ` + inList(tx, "table_name", "$2") + `
			AND CASE WHEN instance_token <> $1 AND wrote AND NOT finished AND ` + stepWrote("o"),
		`UPDATE meta.tranche_file AS o SET state = 'gone' WHERE state IN ('in', 'pending') AND ` + inList(tx, "table_name", "$2") + `
			AND CASE WHEN step_id NOT IN (SELECT step_id FROM meta.tranche_step WHERE instance_token = $1) AND (ending <> '' OR ` + stepWrote("o") + `)`,
	} {
		if _, err := tx.ExecContext(sqldb.Queuing(ctx), tx.DB.Meta(update)+` THEN NOT EXISTS (SELECT 1 FROM `+from+`) END`, w.Instance, list(table.contained())); err != nil {
			return err
		}
	}
	return resetCursorsIfEmpty(ctx, tx, table, from)
}

// FoundEmptied reports whether another writer has found the table empty since w,
// which need only have its ids, wrote to it.
func (w Writer) FoundEmptied(ctx context.Context, tx sqldb.Tx) (bool, error) {
	return sqldb.Get[bool](ctx, tx, `SELECT EXISTS (SELECT 1 FROM meta.tranche_writer WHERE step_id = $1 AND member = $2 AND emptied)`, w.Step, w.Member)
}

// NoteRowsSeen is for a chunk of a table whose triggers may send its rows elsewhere.
// That table's being empty later means something only if it had rows.
func NoteRowsSeen(ctx context.Context, tx sqldb.Tx, writer, from string) error {
	_, err := tx.ExecContext(sqldb.Own(ctx), tx.DB.Meta(`INSERT INTO meta.tranche_rows_seen `)+`SELECT CAST($1 AS text) WHERE EXISTS (SELECT 1 FROM `+from+`) ON CONFLICT DO NOTHING`, writer)
	return err
}

// RowsSeen reports whether NoteRowsSeen has found any.
func RowsSeen(ctx context.Context, tx sqldb.Tx, writer string) (bool, error) {
	return sqldb.Get[bool](ctx, tx, `SELECT EXISTS (SELECT 1 FROM meta.tranche_rows_seen WHERE step_id = $1)`, writer)
}

// A server empties unlogged tables when it recovers from a crash, and a standby
// never had their rows, while the ledger goes on saying that they are committed.
// A step's crash marker is itself unlogged, so it is lost together with them.

// SetCrashMarker must come before the step's rows. The dialect must have unlogged tables.
func SetCrashMarker(ctx context.Context, tx sqldb.Tx, step string) error {
	return tx.Queue(ctx, `INSERT INTO meta.tranche_crash_marker VALUES ($1) ON CONFLICT DO NOTHING`, step)
}

// CrashedSinceMarker reports whether a marker that was set has been lost.
func CrashedSinceMarker(ctx context.Context, tx sqldb.Tx, step string) (bool, error) {
	return sqldb.Get[bool](ctx, tx, `SELECT NOT EXISTS (SELECT FROM meta.tranche_crash_marker WHERE step_id = $1)`, step)
}
