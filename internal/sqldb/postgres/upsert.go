package postgres

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// In an upsert the last record of a key wins, though chunks commit in any order.
// So each batch notes its keys and their positions in the keys table, and
// leaves out the records for which a later position is noted.

func (l loader) upsert(ctx context.Context, batch sqldb.Batch) error {
	scratch, reset := l.scratchTable()
	if err := l.Tx.ExecAll(ctx, l.lockKeys(l.Tx.Hints.Piecewise)+"; "+reset); err != nil {
		return fmt.Errorf("table %s: %w", l.Name, err)
	}
	if err := l.copyInto(ctx, batch, scratch); err != nil {
		return err
	}
	return l.withDefaultsChecked(ctx, l.Tx.Hints.Piecewise, func() error {
		if err := l.merge(ctx, scratch, batch.Position(0)); err != nil {
			return l.explain(err, nil)
		}
		return nil
	})
}

// lockKeys is the SQL that comes before an upsert. Pieces lock their keys in no one order,
// so such a transaction runs alone.
func (l loader) lockKeys(piecewise bool) string {
	lock := "pg_advisory_xact_lock_shared"
	if piecewise {
		lock = "pg_advisory_xact_lock"
	}
	return fmt.Sprintf("SELECT %s(%d)", lock, xxh3.HashString(l.Keys)>>1)
}

// merge upserts the scratch table's rows, in key order so that batches do not
// deadlock. Those of an Ordered plan come one at a time, and keep the input's order.
//
// A later batch that is still open cannot be seen beforehand. But if it wrote a
// key first, this one waits on that row until it commits, and sees it afterwards.
// Then the upsert is undone and repeated with fewer rows, so the loop ends.
func (l loader) merge(ctx context.Context, scratch string, first int64) error {
	upsert := "SAVEPOINT tranche_upsert; " + l.insertInto() + l.newestOf(scratch, sqldb.QuoteAll(l.Names())) + l.OnConflict()
	for {
		before, _, err := l.dropSuperseded(ctx, scratch, first, 0)
		if err != nil {
			return err
		}
		if !l.Ordered {
			err = l.upsertCounted(ctx, upsert, scratch)
		} else if err = l.Tx.ExecAll(ctx, "SAVEPOINT tranche_upsert"); err == nil {
			err = l.upsertInOrder(ctx, scratch)
		}
		if err != nil {
			return err
		}
		_, dropped, err := l.dropSuperseded(ctx, scratch, first, before)
		if err != nil {
			return err
		}
		if dropped == 0 {
			return l.Tx.ExecAll(ctx, "RELEASE tranche_upsert; "+l.noteKeys(scratch+" HAVING count(*) > 0"))
		}
		if err := l.Tx.ExecAll(ctx, "ROLLBACK TO tranche_upsert; RELEASE tranche_upsert"); err != nil {
			return err
		}
	}
}

// newestOf selects the last row of each key in a helper table, in key order.
func (l loader) newestOf(helper, columns string) string {
	return fmt.Sprintf("SELECT DISTINCT ON (%[1]s) %s FROM %s ORDER BY %[1]s, tranche_position DESC, tranche_item DESC", sqldb.QuoteAll(l.Key), columns, helper)
}

// upsertFrom is the SQL that upserts the last row of each key, as PostgreSQL cannot
// change a row twice in one statement.
func (l loader) upsertFrom(helper string) string {
	return l.insertFrom("("+l.newestOf(helper, "*")+") newest") + l.OnConflict()
}

func (l loader) upsertCounted(ctx context.Context, upsert, helper string) error {
	result, err := l.Tx.ExecContext(ctx, upsert)
	if err != nil {
		return err
	}
	stored, _ := result.RowsAffected() // an INSERT has a count
	return l.checkUpserted(ctx, helper, stored)
}

func (l loader) checkUpserted(ctx context.Context, helper string, stored int64) error {
	if !l.Triggered || len(l.Key) == len(l.Columns) {
		return nil
	}
	var keys int64
	if err := l.Tx.GetContext(ctx, &keys, fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT %s FROM %s) k", sqldb.QuoteAll(l.Key), helper)); err != nil {
		return err
	}
	return l.checkCount(ctx, keys, min(keys, stored)) // a key may have come in several statements
}

// upsertInOrder applies every record of a helper table, as one that is replaced may
// have freed a value first. PostgreSQL cannot change a row twice in one statement,
// so each repeat of a key begins another.
func (l loader) upsertInOrder(ctx context.Context, helper string) error {
	starts := []int64{0}
	err := l.EachRepeat(ctx, helper, func(position, previous int64) {
		if previous >= starts[len(starts)-1] {
			starts = append(starts, position)
		}
	})
	ends := append(slices.Clone(starts[1:]), math.MaxInt64)
	const runsPerTrip = 200
	var unsent []string
	for i := 0; i < len(starts) && err == nil; i++ {
		rows := fmt.Sprintf("(SELECT * FROM %s WHERE tranche_position >= %d AND tranche_position < %d) run", helper, starts[i], ends[i])
		if l.Triggered { // so each statement's rows are counted
			err = l.upsertCounted(ctx, l.upsertFrom(rows), rows)
		} else if unsent = append(unsent, l.upsertFrom(rows)); len(unsent) == runsPerTrip || i == len(starts)-1 {
			err, unsent = l.Tx.ExecAll(ctx, strings.Join(unsent, "; ")), unsent[:0]
		}
	}
	return err
}

// The keys table of an upsert has a row of arrays for each batch, as a row for each key
// would double the work on indexes. A batch reads only those of the few that have
// overtaken it.
//
// It holds keys as text, which for some types depends on the session. So it is written
// and read under pinned settings. The session's own are put back in the same round trip,
// as its values and triggers need them.

func (l loader) CreateKeys(*sqldb.Table) []string {
	return []string{
		fmt.Sprintf("CREATE TABLE %s (last bigint NOT NULL, positions bigint[] NOT NULL, %s)", l.Keys, l.eachKey("k%[1]d text[] NOT NULL")),
		fmt.Sprintf("ALTER TABLE %s ALTER positions SET STORAGE EXTERNAL, %s", l.Keys, l.eachKey("ALTER k%[1]d SET STORAGE EXTERNAL")),
		fmt.Sprintf("CREATE INDEX ON %s (last)", l.Keys),
		replicaIdentityFull(l.Keys),
	}
}

// eachKey lists format for each key column, given its number, name and type.
func (l loader) eachKey(format string) string {
	parts := make([]string, len(l.Key))
	for i, name := range l.Key {
		parts[i] = fmt.Sprintf(format, i, sqldb.Quote(name), l.Columns[slices.Index(l.Names(), name)].Type)
	}
	return strings.Join(parts, ", ")
}

type setting struct{ name, value string }

var keyTextSettings = []setting{
	{"extra_float_digits", "3"},
	{"datestyle", "ISO, YMD"}, // which gives a zone as an offset, never as an abbreviation
	{"intervalstyle", "iso_8601"},
	{"lc_monetary", "C"},
	{"array_nulls", "on"},
}

var (
	pinSettings = "SELECT " + sqldb.Join(keyTextSettings, ", ", func(s setting) string {
		return fmt.Sprintf("set_config('tranche.%s', current_setting('%[1]s'), true), set_config('%[1]s', '%s', true)", s.name, s.value)
	})
	restoreSettings = "SELECT " + sqldb.Join(keyTextSettings, ", ", func(s setting) string {
		return fmt.Sprintf("set_config('%s', current_setting('tranche.%[1]s'), true)", s.name)
	})
)

func withPinnedSettings(statement string) string {
	return pinSettings + "; " + statement + "; " + restoreSettings
}

func (l loader) keyTextVaries() bool {
	stable := []row.Kind{row.Text, row.Integer, row.Decimal, row.Boolean, row.Bytes}
	return slices.ContainsFunc(l.Columns, func(c row.Column) bool {
		return slices.Contains(l.Key, c.Name) && !slices.Contains(stable, c.Kind) && c.Type != "uuid"
	})
}

// noteKeys is the SQL that adds a row to the keys table for each group of from.
func (l loader) noteKeys(from string) string {
	insert := fmt.Sprintf("INSERT INTO %s SELECT max(tranche_position), array_agg(tranche_position), %s FROM %s",
		l.Keys, l.eachKey("array_agg(%[2]s::text)"), from)
	if l.Shared != nil {
		insert = fmt.Sprintf("INSERT INTO %s SELECT %s, max(tranche_position), array_agg(tranche_position), array_agg(ARRAY[%s]) FROM %s",
			l.ledgerTable(sharedKeys), l.owner(), l.eachKey(`%[2]s::text COLLATE "C"`), from)
	}
	if l.keyTextVaries() {
		return withPinnedSettings(insert)
	}
	return insert
}

// notedKeys is the keys table for a FROM clause. A shared one has all of a batch's keys
// in one array, with a column for each part.
func (l loader) notedKeys() string {
	if l.Shared == nil {
		return l.Keys + " noted"
	}
	return fmt.Sprintf("(SELECT last, positions, %s FROM %s) noted", l.eachKey("keys[:][%[1]d + 1:%[1]d + 1] AS k%[1]d"), l.own(sharedKeys))
}

// dropSuperseded counts the batches that reach beyond first. Unless it has
// already seen that many, it deletes the scratch rows that they supersede.
func (l loader) dropSuperseded(ctx context.Context, scratch string, first, seen int64) (batches, dropped int64, err error) {
	later := fmt.Sprintf("%s WHERE last > %d", l.notedKeys(), first)
	if err := l.Tx.GetContext(ctx, &batches, "SELECT count(*) FROM "+later); err != nil || batches == seen {
		return batches, 0, err
	}
	// A window rather than a join, for which the planner, knowing the size of
	// neither side, might choose a nested loop.
	dropped, err = l.deleteByKeyText(ctx, fmt.Sprintf(`
		DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
			SELECT id FROM (
				SELECT id, at, max(at) OVER (PARTITION BY %[2]s) AS newest FROM (
					SELECT ctid AS id, tranche_position AS at, %[3]s FROM %[1]s
					UNION ALL
					SELECT NULL, unnest(positions), %[4]s FROM %[5]s
				) both_sides
			) ranked WHERE id IS NOT NULL AND at < newest))`,
		scratch, l.eachKey("k%[1]d"), l.eachKey("%[2]s AS k%[1]d"), l.eachKey("unnest(k%[1]d)::%[3]s"), later))
	return batches, dropped, err
}

// deleteByKeyText runs a DELETE that reads the keys table, and returns its count.
func (l loader) deleteByKeyText(ctx context.Context, statement string) (deleted int64, err error) {
	counted := "WITH deleted AS (" + statement + " RETURNING 1) SELECT count(*) FROM deleted"
	if !l.keyTextVaries() {
		err = l.Tx.GetContext(ctx, &deleted, counted)
		return deleted, err
	}
	rows, err := l.Tx.QueryContext(ctx, withPinnedSettings(counted))
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for result := 0; result == 0 || rows.NextResultSet(); result++ {
		for rows.Next() {
			if result == 1 {
				err = rows.Scan(&deleted)
			}
		}
	}
	return deleted, errors.Join(err, rows.Err())
}

func (l loader) ResumeKeys(ctx context.Context, shift sqldb.Shift) error {
	if err := l.upgradeKeys(ctx); err != nil || len(shift) == 0 {
		return err
	}
	return l.Tx.ExecAll(ctx, shiftKeys(l.Keys, shift))
}

func shiftKeys(keys string, shift sqldb.Shift) string {
	return fmt.Sprintf("UPDATE %s SET last = %s, positions = %s WHERE last >= %d", keys, shift.Moved("last"), shiftedPositions(shift), shift.From())
}

func shiftedPositions(shift sqldb.Shift) string {
	return "ARRAY(SELECT " + shift.Moved("at") + " FROM unnest(positions) WITH ORDINALITY u(at, n) ORDER BY n)"
}

// upgradeKeys rewrites a keys table of the first release, which has no replica
// identity, and holds text in the session's own formats.
func (l loader) upgradeKeys(ctx context.Context) error {
	var current bool
	err := l.Tx.GetContext(ctx, &current, "SELECT relreplident = 'f' FROM pg_class WHERE oid = $1::text::regclass", l.Keys)
	if err != nil || current {
		return err
	}
	statements := []string{replicaIdentityFull(l.Keys)}
	if l.keyTextVaries() {
		statements = append(statements,
			fmt.Sprintf("CREATE TEMPORARY TABLE tranche_rekey AS SELECT last AS tranche_last, unnest(positions) AS tranche_position, %s FROM %s",
				l.eachKey("unnest(k%[1]d)::%[3]s AS %[2]s"), l.Keys),
			"DELETE FROM "+l.Keys, l.noteKeys("tranche_rekey GROUP BY tranche_last"), "DROP TABLE tranche_rekey")
	}
	return l.Tx.ExecAll(ctx, statements...)
}
