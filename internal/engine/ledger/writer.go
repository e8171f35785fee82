package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
)

// Mode is what a writer does with the rows that its table already has.
type Mode string

// The modes.
const (
	Append   Mode = "append"
	Truncate Mode = "truncate"
	Upsert   Mode = "upsert"
	Sync     Mode = "sync"
)

// replacesAll reports whether the table ends up with no rows but the writer's.
func (m Mode) replacesAll() bool { return m == Truncate || m == Sync }

// A Writer is a step's use of one table. The writers of one instance are the job's
// own business, and never stand in each other's way.
type Writer struct {
	Step string `db:"step_id"`
	// Member tells the writers of one step apart.
	Member    string `db:"member"`
	Instance  string `db:"instance_token"`
	Execution int64  `db:"execution"`
	Table     string `db:"table_name"`
	Mode      Mode   `db:"mode"`
	// Wrote is false while its rows are only staged.
	Wrote bool `db:"wrote"`
}

// recordedWriter is a writer as the ledger has it.
type recordedWriter struct {
	Writer
	Serial   int64 `db:"serial"`
	Finished bool  `db:"finished"`
	// Live says that its manager holds the lease, and Open that its chunks can commit.
	Live bool `db:"live"`
	Open bool `db:"open"`
	// Changed says that the table is not as it was before the writer began.
	Changed bool `db:"changed"`
}

// stepWrote is the SQL for whether the step of a row has written a record, and
// not only filtered or rejected some.
func stepWrote(row string) string {
	return `(EXISTS (SELECT 1 FROM meta.tranche_tally t WHERE t.step_id = ` + row + `.step_id AND t.written > 0)
		OR EXISTS (SELECT 1 FROM meta.tranche_chunk c WHERE c.step_id = ` + row + `.step_id AND c.written > 0))`
}

func selectWriters(ctx context.Context, tx sqldb.Tx, condition string, args ...any) ([]recordedWriter, error) {
	return sqldb.Select[recordedWriter](ctx, tx, `
		SELECT step_id, member, instance_token, execution, table_name, mode, serial, wrote, finished,
			lease_until > `+tx.DB.Dialect.UnixMillis()+` AS live,
			EXISTS (SELECT 1 FROM meta.tranche_step s WHERE s.step_id = w.step_id AND s.state = 'open') AS open,
			wrote AND (finished OR mode = 'truncate' OR `+stepWrote("w")+`
				OR NOT EXISTS (SELECT 1 FROM meta.tranche_step s WHERE s.step_id = w.step_id)) AS changed -- pruned
		FROM meta.tranche_writer w WHERE `+condition+` ORDER BY serial DESC`, args...)
}

func writersOf(ctx context.Context, tx sqldb.Tx, table Table) ([]recordedWriter, error) {
	return selectWriters(ctx, tx, inList(tx, "table_name", "$1"), list(table.sharing()))
}

// A BusyError says that another instance may still write to the table, and that
// one of the two replaces rows.
type BusyError struct {
	Rival Writer
	// Truncates says that one of the two would undo all the other's work.
	Truncates bool
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("execution %d is writing to table %s in mode %s", e.Rival.Execution, displayName(e.Rival.Table), e.Rival.Mode)
}

func (w Writer) busy(others []recordedWriter) error {
	for _, other := range others {
		if other.Instance != w.Instance && !other.Finished && (other.Live || other.Open) && (other.Mode != Append || w.Mode != Append) {
			return &BusyError{other.Writer, other.Mode.replacesAll() || w.Mode.replacesAll()}
		}
	}
	return nil
}

// Take makes w a writer of the table, or fails with a [BusyError]. One that is
// fresh becomes the latest; any other keeps its place, and may be overtaken.
func (w Writer) Take(ctx context.Context, tx sqldb.Tx, table Table, fresh bool) error {
	if err := w.verify(ctx, tx, table, fresh); err != nil {
		return err
	}
	return tx.Queue(ctx, `
		INSERT INTO meta.tranche_writer AS w (step_id, member, instance_token, execution, table_name, mode, serial, wrote, finished, lease_until)
		VALUES ($1, $2, $3, $4, $5, $6, (`+highestSerial+`) + 1, $7, false, 0)
		ON CONFLICT (step_id, member) DO UPDATE SET execution = $4, table_name = $5, mode = $6, wrote = $7, emptied = false,
			serial = CASE WHEN $8 THEN excluded.serial ELSE w.serial END`,
		w.Step, w.Member, w.Instance, w.Execution, w.Table, string(w.Mode), w.Wrote, fresh)
}

const highestSerial = `SELECT coalesce(max(serial), 0) FROM meta.tranche_writer`

func (w Writer) verify(ctx context.Context, tx sqldb.Tx, table Table, fresh bool) error {
	if err := tx.Queue(ctx, table.lockSQL(tx)); err != nil {
		return err
	}
	others, err := writersOf(ctx, tx, table)
	if err == nil && !fresh {
		err = w.checkOrder(ctx, tx, others)
	}
	if err != nil {
		return err
	}
	return w.busy(others)
}

// Finish records that all of w's rows are in the table. It fails as Take does if
// another writer has come in while w's manager was frozen.
func (w Writer) Finish(ctx context.Context, tx sqldb.Tx, table Table) error {
	if err := w.verify(ctx, tx, table, false); err != nil {
		return err
	}
	err := tx.Queue(ctx, `UPDATE meta.tranche_writer SET wrote = true, finished = true, lease_until = 0 WHERE step_id = $1 AND member = $2`, w.Step, w.Member)
	if err != nil {
		return err
	}
	// Whoever an earlier one has overtaken, w has too.
	return tx.Queue(ctx, `
		DELETE FROM meta.tranche_writer WHERE table_name = $1 AND mode = $2
			AND serial < (SELECT serial FROM meta.tranche_writer WHERE step_id = $3 AND member = $4)
			AND NOT EXISTS (SELECT 1 FROM meta.tranche_step s WHERE s.step_id = tranche_writer.step_id AND s.state <> 'done')`, w.Table, string(w.Mode), w.Step, w.Member)
}

// NoteRowsBefore records how many rows the table had when w first took it. Starting over
// does not change that, as the table then has rows of w's own.
func (w Writer) NoteRowsBefore(ctx context.Context, tx sqldb.Tx, rows int64) error {
	return tx.Run(ctx, `UPDATE meta.tranche_writer SET rows_before = $3 WHERE step_id = $1 AND member = $2 AND rows_before IS NULL`, w.Step, w.Member, rows)
}

// RowsBefore returns what NoteRowsBefore has recorded, or 0.
func (w Writer) RowsBefore(ctx context.Context, tx sqldb.Tx) (int64, error) {
	return sqldb.Get[int64](ctx, tx, `SELECT coalesce(max(rows_before), 0) FROM meta.tranche_writer WHERE step_id = $1 AND member = $2`, w.Step, w.Member)
}

// RenewWriters extends an execution's lease on the tables that it has taken, or
// with no time gives it up. The repository has a lease too, but may be in another
// database, where other jobs' managers cannot see it.
func RenewWriters(ctx context.Context, tx sqldb.Tx, instance string, execution int64, lease time.Duration) error {
	// A row that is locked is being given its lease.
	return tx.Queue(ctx, `
		UPDATE meta.tranche_writer SET lease_until = `+tx.DB.Dialect.UnixMillis()+` + $3 WHERE (step_id, member) IN (
			SELECT step_id, member FROM meta.tranche_writer WHERE instance_token = $1 AND execution = $2 AND NOT finished`+
		tx.DB.Dialect.SkipLocked()+`)`, instance, execution, lease.Milliseconds())
}

// Lease returns when w's lease ends, in Unix milliseconds, or 0 if it has ended.
func (l Ledger) Lease(ctx context.Context, w Writer) (int64, error) {
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) (int64, error) {
		until, _, err := sqldb.Find[int64](ctx, tx, `
			SELECT lease_until FROM meta.tranche_writer WHERE step_id = $1 AND member = $2 AND lease_until > `+l.DB.Dialect.UnixMillis(), w.Step, w.Member)
		return until, err
	})
}

// HasWritten reports whether an instance has put rows into a table, and not only
// staged them. Unlike Changed, it does not count a truncate or a finish that wrote none.
func (l Ledger) HasWritten(ctx context.Context, instance string) (bool, error) {
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) (bool, error) {
		return sqldb.Get[bool](ctx, tx, `SELECT EXISTS (SELECT 1 FROM meta.tranche_writer w WHERE instance_token = $1 AND wrote AND `+stepWrote("w")+`)`, instance)
	})
}
