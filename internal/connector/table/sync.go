package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// A sync is an upsert whose Finish also deletes the rows that the input lacks (delete.go).
// The keys of the records that it writes are in its helper tables as in any upsert. Those
// of the records that it filters or rejects are added by [KeepKeys].

const defaultMaxDelete = "10%"

// CheckMaxDelete refuses a [Writer.MaxDelete] that is no limit, or that no sync would use.
func (w Writer) CheckMaxDelete() error {
	if _, err := tally.ParseLimit(w.MaxDelete); err != nil {
		return errs.Usage(fmt.Errorf("--max-delete %q is neither a count like 500 nor a percentage like 10%%", w.MaxDelete))
	}
	if w.MaxDelete != "" && w.Mode != Sync {
		return errs.Usage(errors.New("--max-delete limits only a sync; add --mode sync, or leave it out"))
	}
	return nil
}

// planMode returns the writer's mode as a plan has it.
func (w Writer) planMode() (Mode, *sqldb.SyncPlan) {
	if w.Mode != Sync {
		return w.Mode, nil
	}
	return Upsert, &sqldb.SyncPlan{MaxDelete: cmp.Or(w.MaxDelete, defaultMaxDelete)}
}

func (l *load) planSync(ctx context.Context, table *sqldb.Table) error {
	if l.Sync == nil {
		return nil
	}
	if err := l.checkNoCascade(ctx); err != nil {
		return err
	}
	return l.loader.PlanSync(ctx, table)
}

// checkNoCascade refuses to delete from a table if a foreign key would carry that to
// other rows, which no limit counts.
func (l *load) checkNoCascade(ctx context.Context) error {
	var referrer, action string
	err := l.Tx.QueryRowContext(ctx, l.loader.CascadeQuery(), l.Table).Scan(&referrer, &action)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", l.Name, err)
	}
	return sqldb.Refusef("table %s cannot be synced, as table %s has a foreign key to it with ON DELETE %s; upsert instead, or make that key NO ACTION",
		l.Name, referrer, action)
}

// KeyIndexes returns where the key's columns are in each line, once the step is prepared.
func KeyIndexes(ctx context.Context) ([]int, error) {
	p, err := Writer{}.prepared(ctx)
	if err != nil {
		return nil, err
	}
	return p.KeyIndexes(), nil
}

// KeepKeys keeps a sync from deleting the rows that have these keys. It runs in a chunk's transaction.
// Each line has only the key's columns. One that they cannot hold is blamed with [chunk.RejectItem].
func KeepKeys(ctx context.Context, tx *sqlx.Tx, keys []row.Line) error {
	_, l, err := Writer{}.reopen(ctx, &chunk.Control{Tx: tx})
	if err != nil || len(keys) == 0 {
		return err
	}
	return l.loader.KeepKeys(ctx, keys)
}

// noteRowsBefore counts the rows that a percentage is of, before the sync adds any.
func (s session) noteRowsBefore(ctx context.Context, l *load, target *Target) error {
	if l.Sync == nil || l.Staged {
		return nil
	}
	rows, err := l.count(ctx, l.Table)
	if err != nil {
		return err
	}
	return s.Entry(ctx, s.step, target.Name).NoteRowsBefore(ctx, s.tx, rows)
}

// count does without sqldb.Get, which would rewrite a schema named meta.
func (l *load) count(ctx context.Context, from string) (rows int64, err error) {
	err = l.Tx.GetContext(ctx, &rows, "SELECT count(*) FROM "+from)
	return rows, err
}
