package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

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
	if l.keyTextVaries() {
		return withPinnedSettings(insert)
	}
	return insert
}

// dropSuperseded counts the batches that reach beyond first. Unless it has
// already seen that many, it deletes the scratch rows that they supersede.
func (l loader) dropSuperseded(ctx context.Context, scratch string, first, seen int64) (batches, dropped int64, err error) {
	later := fmt.Sprintf("%s WHERE last > %d", l.Keys, first)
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
	return l.Tx.ExecAll(ctx, fmt.Sprintf(`UPDATE %s SET last = %s,
			positions = ARRAY(SELECT %s FROM unnest(positions) WITH ORDINALITY u(at, n) ORDER BY n) WHERE last >= %d`,
		l.Keys, shift.Moved("last"), shift.Moved("at"), shift.From()))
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
