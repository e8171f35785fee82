package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/sqldb"
)

// An OvertakenError says that a later load has made an unfinished one obsolete:
// going on would put old rows over new ones, or add to rows that are gone.
type OvertakenError struct {
	By Writer
}

func (e *OvertakenError) Error() string {
	return fmt.Sprintf("another job has %s table %s since this instance began, in execution %d", e.By.Mode.Past(), displayName(e.By.Table), e.By.Execution)
}

// Past says what a writer in this mode has done to its table.
func (m Mode) Past() string {
	return cmp.Or(map[Mode]string{Truncate: "truncated", Sync: "synced"}[m], "written to")
}

// overtaken looks among others for a writer that has overtaken w, which began
// when serial was the highest.
func (w Writer) overtaken(serial int64, others []recordedWriter) error {
	for _, other := range others {
		if other.Instance != w.Instance && other.Changed && other.Serial > serial && (other.Mode.replacesAll() || w.Mode != Append) {
			return &OvertakenError{other.Writer}
		}
	}
	return nil
}

// CheckOrder fails with an [OvertakenError] if w must not go on. If it has not
// begun, it stands where its instance does.
func (w Writer) CheckOrder(ctx context.Context, tx sqldb.Tx, table Table) error {
	others, err := writersOf(ctx, tx, table)
	if err != nil {
		return err
	}
	return w.checkOrder(ctx, tx, others)
}

func (w Writer) checkOrder(ctx context.Context, tx sqldb.Tx, others []recordedWriter) error {
	for _, own := range others {
		if own.Step == w.Step && own.Member == w.Member {
			return w.overtaken(own.Serial, others)
		}
	}
	serial, found, err := sqldb.Find[int64](ctx, tx, `SELECT serial FROM meta.tranche_instance WHERE instance_token = $1`, w.Instance)
	if !found {
		return err
	}
	return w.overtaken(serial, others)
}

// noteLaunch places a new instance after every writer so far.
func noteLaunch(ctx context.Context, tx sqldb.Tx, instance string) error {
	return tx.Queue(ctx, `INSERT INTO meta.tranche_instance (instance_token, serial) VALUES ($1, (`+highestSerial+`)) ON CONFLICT DO NOTHING`, instance)
}

// Overtaken returns why an instance that has begun to write cannot be restarted,
// or nil. It knows nothing of partitions; the launch has the last word.
func (l Ledger) Overtaken(ctx context.Context, instance string) (*OvertakenError, error) {
	return sqldb.View(ctx, l.DB, func(ctx context.Context, tx sqldb.Tx) (*OvertakenError, error) {
		writers, err := selectWriters(ctx, tx, `table_name IN (SELECT table_name FROM meta.tranche_writer WHERE instance_token = $1 AND NOT finished)`, instance)
		for _, own := range writers {
			if own.Instance != instance || own.Finished {
				continue
			}
			ofTable := slices.DeleteFunc(slices.Clone(writers), func(w recordedWriter) bool { return w.Table != own.Table })
			if overtaken, ok := errors.AsType[*OvertakenError](own.overtaken(own.Serial, ofTable)); ok {
				return overtaken, nil
			}
		}
		return nil, err
	})
}

// ReplacedAfter returns the execution and mode of the last writer since the given execution
// that has replaced all of the table's rows.
func ReplacedAfter(ctx context.Context, tx sqldb.Tx, table Table, execution int64) (later Writer, found bool, err error) {
	return sqldb.Find[Writer](ctx, tx, `
		SELECT execution, mode FROM meta.tranche_writer WHERE (mode = 'truncate' AND wrote OR mode = 'sync' AND finished)
			AND execution > $1 AND `+inList(tx, "table_name", "$2")+` ORDER BY execution DESC LIMIT 1`,
		execution, list(append([]string{table.Name}, table.Parents...)))
}

// NoteTruncation records that writer, a step's id and member, has emptied the table
// whose SQL name is given. Its row in tranche_writer says so too, but the first release
// knows only this record, and its unfinished steps have no such row to be compared with.
func NoteTruncation(ctx context.Context, tx sqldb.Tx, table, writer string) error {
	_, err := tx.ExecContext(sqldb.Queuing(ctx), tx.DB.Meta(`
		INSERT INTO meta.tranche_truncation (table_name, step_id) VALUES ($1, $2)
		ON CONFLICT (table_name) DO UPDATE SET step_id = $2`), table, writer)
	return err
}

// LastTruncation returns the writer that NoteTruncation last recorded, or "".
func LastTruncation(ctx context.Context, tx sqldb.Tx, table string) (writer string, err error) {
	err = tx.GetContext(sqldb.Own(ctx), &writer, tx.DB.Meta(`SELECT coalesce(max(step_id), '') FROM meta.tranche_truncation WHERE table_name = $1`), table)
	return writer, err
}
