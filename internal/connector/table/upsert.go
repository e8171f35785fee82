package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// In an upsert the last record of a key wins, though chunks commit in any order.
// So each batch notes its keys and their positions in the keys table, and leaves
// out the records for which a later position is noted.
//
// SQLite has one writer at a time, and a row for each key. On PostgreSQL that
// would double the work on indexes, so there is a row of arrays for each batch,
// and a batch reads only those of the few that have overtaken it.

func (p *plan) createKeys(table *Table) []string {
	if p.Dialect == sqldb.SQLite {
		columns := sqldb.Join(p.Key, ", ", func(name string) string {
			column, _ := table.Column(name)
			return columnDefinition(column)
		})
		return []string{fmt.Sprintf("CREATE TABLE %s (%s, tranche_position BIGINT NOT NULL, PRIMARY KEY (%s)) WITHOUT ROWID",
			p.Keys, columns, sqldb.QuoteAll(p.Key))}
	}
	return []string{
		fmt.Sprintf("CREATE TABLE %s (last bigint NOT NULL, positions bigint[] NOT NULL, %s)", p.Keys, p.eachKey("k%[1]d text[] NOT NULL")),
		fmt.Sprintf("ALTER TABLE %s ALTER positions SET STORAGE EXTERNAL, %s", p.Keys, p.eachKey("ALTER k%[1]d SET STORAGE EXTERNAL")),
		fmt.Sprintf("CREATE INDEX ON %s (last)", p.Keys),
		allowUpdates(p.Keys),
	}
}

// eachKey lists format for each key column, given its number, name and type.
func (p *plan) eachKey(format string) string {
	parts := make([]string, len(p.Key))
	for i, name := range p.Key {
		parts[i] = fmt.Sprintf(format, i, sqldb.Quote(name), p.Columns[slices.Index(p.names(), name)].Type)
	}
	return strings.Join(parts, ", ")
}

func (p *plan) onConflict() string {
	others := slices.DeleteFunc(p.names(), func(name string) bool { return slices.Contains(p.Key, name) })
	clause := " ON CONFLICT (" + sqldb.QuoteAll(p.Key) + ") DO "
	if len(others) == 0 {
		return clause + "NOTHING"
	}
	return clause + "UPDATE SET " + sqldb.Join(others, ", ", func(name string) string {
		return sqldb.Quote(name) + " = excluded." + sqldb.Quote(name)
	})
}

// newestOf selects the last row of each key in a helper table, in key order.
func (p *plan) newestOf(helper, columns string) string {
	return fmt.Sprintf("SELECT DISTINCT ON (%[1]s) %s FROM %s ORDER BY %[1]s, tranche_position DESC, tranche_item DESC", sqldb.QuoteAll(p.Key), columns, helper)
}

func (p *plan) upsertPostgres(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	scratch, reset := p.scratchTable()
	// Pieces lock their keys in no one order, so such a transaction runs alone.
	lock := "pg_advisory_xact_lock_shared"
	if jobctx.InPieces(ctx) {
		lock = "pg_advisory_xact_lock"
	}
	if err := run(ctx, batch.Tx, fmt.Sprintf("SELECT %s(%d); %s", lock, xxh3.HashString(p.Keys)>>1, reset)); err != nil {
		return fmt.Errorf("table %s: %w", p.Name, err)
	}
	if err := p.copyInto(ctx, batch, scratch); err != nil {
		return err
	}
	return p.withDefaultsChecked(ctx, batch.Tx, func() error {
		if err := p.merge(ctx, batch.Tx, scratch, batch.Position(0)); err != nil {
			return p.explainPostgres(err, nil)
		}
		return nil
	})
}

// merge upserts the scratch table's rows, in key order so that batches do not
// deadlock. Those of an Ordered plan come one at a time, and keep the input's order.
//
// A later batch that is still open cannot be seen beforehand. But if it wrote a
// key first, this one waits on that row until it commits, and sees it afterwards.
// Then the upsert is undone and repeated with fewer rows, so the loop ends.
func (p *plan) merge(ctx context.Context, tx *sqlx.Tx, scratch string, first int64) error {
	columns := sqldb.QuoteAll(p.names())
	upsert := fmt.Sprintf("SAVEPOINT tranche_upsert; INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE %s%s", p.Table, columns, p.newestOf(scratch, columns), p.onConflict())
	for {
		before, _, err := p.dropSuperseded(ctx, tx, scratch, first, 0)
		if err != nil {
			return err
		}
		if !p.Ordered {
			err = p.upsertCounted(ctx, tx, upsert, scratch)
		} else if err = run(ctx, tx, "SAVEPOINT tranche_upsert"); err == nil {
			err = p.upsertInOrder(ctx, tx, scratch)
		}
		if err != nil {
			return err
		}
		_, dropped, err := p.dropSuperseded(ctx, tx, scratch, first, before)
		if err != nil {
			return err
		}
		if dropped == 0 {
			return run(ctx, tx, "RELEASE tranche_upsert; "+p.noteKeys(scratch+" HAVING count(*) > 0"))
		}
		if err := run(ctx, tx, "ROLLBACK TO tranche_upsert; RELEASE tranche_upsert"); err != nil {
			return err
		}
	}
}

func (p *plan) upsertCounted(ctx context.Context, tx *sqlx.Tx, upsert, helper string) error {
	result, err := tx.ExecContext(ctx, upsert)
	if err != nil || !p.Triggered || len(p.Key) == len(p.Columns) {
		return err
	}
	var keys int64
	if err := tx.GetContext(ctx, &keys, fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT %s FROM %s) k", sqldb.QuoteAll(p.Key), helper)); err != nil {
		return err
	}
	stored, _ := result.RowsAffected() // an INSERT has a count
	return p.countStored(ctx, keys, stored)
}

// dropSuperseded counts the batches that reach beyond first. Unless it has
// already seen that many, it deletes the scratch rows that they supersede.
func (p *plan) dropSuperseded(ctx context.Context, tx *sqlx.Tx, scratch string, first, seen int64) (batches, dropped int64, err error) {
	later := fmt.Sprintf("%s WHERE last > %d", p.Keys, first)
	if err := tx.GetContext(ctx, &batches, "SELECT count(*) FROM "+later); err != nil || batches == seen {
		return batches, 0, err
	}
	// A window rather than a join, for which the planner, knowing the size of
	// neither side, might choose a nested loop.
	dropped, err = p.deleteByKeyText(ctx, tx, fmt.Sprintf(`
		DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
			SELECT id FROM (
				SELECT id, at, max(at) OVER (PARTITION BY %[2]s) AS newest FROM (
					SELECT ctid AS id, tranche_position AS at, %[3]s FROM %[1]s
					UNION ALL
					SELECT NULL, unnest(positions), %[4]s FROM %[5]s
				) both_sides
			) ranked WHERE id IS NOT NULL AND at < newest))`,
		scratch, p.eachKey("k%[1]d"), p.eachKey("%[2]s AS k%[1]d"), p.eachKey("unnest(k%[1]d)::%[3]s"), later))
	return batches, dropped, err
}

func (p *plan) upsertSQLite(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	rows, err := p.cellsOf(batch, false)
	if err != nil {
		return err
	}
	note, err := batch.Tx.PrepareContext(ctx, fmt.Sprintf(`INSERT INTO %s VALUES (%s) ON CONFLICT DO UPDATE
		SET tranche_position = excluded.tranche_position WHERE tranche_position <= excluded.tranche_position`,
		p.Keys, placeholders(len(p.Key)+1)))
	if err != nil {
		return p.explainSQLite(err)
	}
	defer note.Close()

	newest, superseded := cells{values: rows.values[:0], width: rows.width}, cells{width: rows.width}
	names, unwatched := p.names(), context.WithoutCancel(ctx) // see insertEach
	var args []any
	for i := range batch.Items {
		args = args[:0]
		for _, name := range p.Key {
			args = append(args, rows.row(i)[slices.Index(names, name)])
		}
		args = append(args, batch.Position(i))
		result, err := note.ExecContext(unwatched, args...)
		if err != nil {
			return p.explainSQLite(err)
		}
		if noted, _ := result.RowsAffected(); noted > 0 {
			newest.values = append(newest.values, rows.row(i)...)
		} else {
			superseded.values = append(superseded.values, rows.row(i)...)
		}
	}
	// A bad record is rejected whether or not a later one got here first.
	if err := p.rehearse(ctx, batch.Tx, superseded); err != nil {
		return err
	}
	stored, err := p.insert(ctx, batch.Tx, p.Table+" ("+sqldb.QuoteAll(names)+")", newest, p.onConflict())
	if err != nil || len(p.Key) == len(p.Columns) {
		return err
	}
	return p.countStored(ctx, newest.rows(), stored)
}

// shift follows the committed records to where an edit of the input moved them.
func (p *plan) shift(ctx context.Context, step *chunk.Control) error {
	if len(step.Moves) == 0 || !p.needsHelper() {
		return nil
	}
	from := slices.MinFunc(step.Moves, func(a, b chunk.Move) int { return int(a.From - b.From) }).From
	if p.Dialect == sqldb.Postgres && !p.Staged {
		return run(ctx, step.Tx, fmt.Sprintf(`UPDATE %s SET last = %s,
			positions = ARRAY(SELECT %s FROM unnest(positions) WITH ORDINALITY u(at, n) ORDER BY n) WHERE last >= %d`,
			p.Keys, Shifted("last", step.Moves), Shifted("at", step.Moves), from))
	}
	helper := p.Keys
	if p.Staged {
		helper = p.Stage
	}
	return run(ctx, step.Tx, fmt.Sprintf("UPDATE %s SET tranche_position = %s WHERE tranche_position >= %d",
		helper, Shifted("tranche_position", step.Moves), from))
}

// Shifted is the SQL for the position in column after moves, which are not none.
func Shifted(column string, moves []chunk.Move) string {
	return "CASE " + sqldb.Join(moves, " ", func(m chunk.Move) string {
		return fmt.Sprintf("WHEN %[1]s BETWEEN %d AND %d THEN %[1]s + (%[4]d)", column, m.From, m.From+m.Count-1, m.To-m.From)
	}) + " ELSE " + column + " END"
}
