package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranche/tranche/internal/sqldb"
)

func (l loader) Write(ctx context.Context, batch sqldb.Batch) error {
	switch {
	case l.Staged:
		return l.stage(ctx, batch)
	case l.Mode == sqldb.Upsert:
		return l.upsert(ctx, batch)
	}
	return l.appendRows(ctx, batch)
}

// WriteParentsFirst looks parents up, as SQLite does not say which key is broken,
// and checks a deferred one only at COMMIT.
func (l loader) WriteParentsFirst(ctx context.Context, batch sqldb.Batch) (missing, err error) {
	refusal := l.Write(ctx, batch)
	refused := refusal != nil && Dialect{}.ErrorDetails(refusal).ForeignKey
	if refusal != nil && (!refused || len(batch.Lines) > 1) {
		return nil, refusal
	}
	for _, key := range l.SelfKeys {
		switch {
		case !refused && !key.MayBeDeferred:
		case key.Broken != "":
			if missing, err = l.findOrphan(ctx, batch, key); missing != nil || err != nil {
				return missing, err
			}
		case refused:
			return errors.New(refusal.Error()), nil
		}
	}
	return nil, refusal
}

func (l loader) findOrphan(ctx context.Context, batch sqldb.Batch, key sqldb.SelfKey) (missing, err error) {
	rows, err := l.parse(batch.Lines, 0)
	if err != nil {
		return nil, err
	}
	columns := sqldb.Join(l.Names(), ", ", func(name string) string { return "? AS " + sqldb.Quote(name) })
	lookup, err := l.Tx.PreparexContext(ctx, fmt.Sprintf("SELECT concat_ws(', ', %s) FROM (SELECT %s) s WHERE %s", sqldb.Prefixed("s.", key.Columns), columns, key.Broken))
	if err != nil {
		return nil, err
	}
	defer lookup.Close()
	for i := range batch.Lines {
		var values []string
		if err := lookup.SelectContext(ctx, &values, rows.row(i)...); err != nil {
			return nil, err
		}
		if len(values) > 0 {
			return key.Violation("the table has nothing for " + sqldb.Excerpt(values[0])), nil
		}
	}
	return nil, nil
}

// CreateKeys gives each key a row, which holds the last position that it was seen at.
func (l loader) CreateKeys(table *sqldb.Table) []string {
	columns := sqldb.Join(l.Key, ", ", func(name string) string {
		column, _ := table.Column(name)
		return columnDefinition(column)
	})
	return []string{fmt.Sprintf("CREATE TABLE %s (%s, tranche_position BIGINT NOT NULL, PRIMARY KEY (%s)) WITHOUT ROWID",
		l.Keys, columns, sqldb.QuoteAll(l.Key))}
}

func (l loader) ResumeKeys(ctx context.Context, shift sqldb.Shift) error {
	return l.Tx.ExecAll(ctx, shift.Update(l.Keys))
}

// upsert leaves out the records for which the keys table has a later position.
func (l loader) upsert(ctx context.Context, batch sqldb.Batch) error {
	rows, err := l.parse(batch.Lines, 0)
	if err != nil {
		return err
	}
	note, err := l.Tx.PrepareContext(ctx, fmt.Sprintf(`INSERT INTO %s VALUES (%s) ON CONFLICT DO UPDATE
		SET tranche_position = excluded.tranche_position WHERE tranche_position <= excluded.tranche_position`,
		l.Keys, placeholders(len(l.Key)+1)))
	if err != nil {
		return l.explain(err)
	}
	defer note.Close()

	newest, superseded := rowValues{values: rows.values[:0], width: rows.width}, rowValues{width: rows.width}
	names, unwatched := l.Names(), context.WithoutCancel(ctx) // see insertEach
	var args []any
	for i := range batch.Lines {
		args = args[:0]
		for _, name := range l.Key {
			args = append(args, rows.row(i)[slices.Index(names, name)])
		}
		args = append(args, batch.Position(i))
		result, err := note.ExecContext(unwatched, args...)
		if err != nil {
			return l.explain(err)
		}
		if noted, _ := result.RowsAffected(); noted > 0 {
			newest.values = append(newest.values, rows.row(i)...)
		} else {
			superseded.values = append(superseded.values, rows.row(i)...)
		}
	}
	// A bad record is rejected whether or not a later one got here first.
	if err := l.tryAndUndo(ctx, superseded); err != nil {
		return err
	}
	stored, err := l.insert(ctx, l.Into(), newest, l.OnConflict())
	if err != nil || len(l.Key) == len(l.Columns) {
		return err
	}
	return l.CheckCount(ctx, newest.rows(), stored, true)
}

func (l loader) stage(ctx context.Context, batch sqldb.Batch) error {
	rows, err := l.parse(batch.Lines, 0)
	if err != nil {
		return err
	}
	if err := l.tryAndUndo(ctx, rows); err != nil {
		return err
	}
	staged := rowValues{make([]any, 0, len(rows.values)+2*len(batch.Lines)), rows.width + 2}
	for i := range batch.Lines {
		staged.values = append(append(staged.values, rows.row(i)...), batch.Position(i), int64(i))
	}
	_, err = l.insert(ctx, l.Stage+" ("+sqldb.QuoteAll(l.Names())+", "+sqldb.OrderColumns+")", staged, "")
	return err
}

// tryAndUndo writes rows to the real table and takes them back, as SQLite does not
// list a table's checks for a helper table to repeat.
func (l loader) tryAndUndo(ctx context.Context, rows rowValues) error {
	if !l.Rehearse || len(rows.values) == 0 {
		return nil
	}
	onConflict := ""
	if l.Mode == sqldb.Upsert && !l.Ordered { // there the update could meet a value that is yet to be freed
		onConflict = l.OnConflict()
	}
	if l.Mode != sqldb.Append || l.OldRowsMayGo { // the row in the way may be gone or changed by then
		onConflict += " ON CONFLICT DO NOTHING"
	}
	if err := l.Tx.ExecAll(ctx, "SAVEPOINT tranche_rehearsal"); err != nil {
		return err
	}
	if _, err := l.insert(ctx, l.Into(), rows, onConflict); err != nil {
		return err
	}
	return l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_rehearsal", "RELEASE tranche_rehearsal")
}

func (l loader) Publish(ctx context.Context, runs ...sqldb.Run) error {
	from := l.Stage
	if len(runs) > 0 { // in a form that looks each one up in the index
		from = fmt.Sprintf("(SELECT s.* FROM (VALUES %s) r CROSS JOIN %s s WHERE tranche_position BETWEEN r.column1 AND r.column2) piece",
			sqldb.Join(runs, ",", sqldb.Run.String), l.Stage)
	}
	result, err := l.Tx.ExecContext(ctx, l.publishFrom(from))
	if err != nil || len(l.Key) == len(l.Columns) {
		return cmp.Or(sqldb.ExplainRollback(ctx, l.Tx.Tx, err), err)
	}
	return l.CheckPublished(ctx, from, result)
}

func (l loader) WithJoinSettings(_ context.Context, _ string, read func(triggered bool) error) error {
	return read(l.Triggered)
}
