package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

// On PostgreSQL the keys table holds keys as text, which for some types depends
// on the session. So it is written and read under fixed settings. The session's
// own are put back in the same round trip, as its values and triggers need them.

type setting struct{ name, value string }

var keyTextSettings = []setting{
	{"extra_float_digits", "3"},
	{"datestyle", "ISO, YMD"}, // which gives a zone as an offset, never as an abbreviation
	{"intervalstyle", "iso_8601"},
	{"lc_monetary", "C"},
	{"array_nulls", "on"},
}

var (
	fixSettings = "SELECT " + sqldb.Join(keyTextSettings, ", ", func(s setting) string {
		return fmt.Sprintf("set_config('tranche.%s', current_setting('%[1]s'), true), set_config('%[1]s', '%s', true)", s.name, s.value)
	})
	restoreSettings = "SELECT " + sqldb.Join(keyTextSettings, ", ", func(s setting) string {
		return fmt.Sprintf("set_config('%s', current_setting('tranche.%[1]s'), true)", s.name)
	})
)

func withFixedSettings(statement string) string {
	return fixSettings + "; " + statement + "; " + restoreSettings
}

func (p *plan) keyTextVaries() bool {
	stable := []row.Kind{row.Text, row.Integer, row.Decimal, row.Boolean, row.Bytes}
	return slices.ContainsFunc(p.Columns, func(c row.Column) bool {
		return slices.Contains(p.Key, c.Name) && !slices.Contains(stable, c.Kind) && c.Type != "uuid"
	})
}

// noteKeys is the SQL that adds a row to the keys table for each group of from.
func (p *plan) noteKeys(from string) string {
	insert := fmt.Sprintf("INSERT INTO %s SELECT max(tranche_position), array_agg(tranche_position), %s FROM %s",
		p.Keys, p.eachKey("array_agg(%[2]s::text)"), from)
	if p.keyTextVaries() {
		return withFixedSettings(insert)
	}
	return insert
}

// deleteByKeyText runs a DELETE that reads the keys table, and returns its count.
func (p *plan) deleteByKeyText(ctx context.Context, tx *sqlx.Tx, statement string) (deleted int64, err error) {
	counted := "WITH deleted AS (" + statement + " RETURNING 1) SELECT count(*) FROM deleted"
	if !p.keyTextVaries() {
		err = tx.GetContext(ctx, &deleted, counted)
		return deleted, err
	}
	rows, err := tx.QueryContext(ctx, withFixedSettings(counted))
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

// upgradeKeys rewrites a keys table of the first release, which has no replica
// identity, and holds text in the session's own formats.
func (p *plan) upgradeKeys(ctx context.Context, tx *sqlx.Tx) error {
	var current bool
	err := tx.GetContext(ctx, &current, "SELECT relreplident = 'f' FROM pg_class WHERE oid = $1::text::regclass", p.Keys)
	if err != nil || current {
		return err
	}
	statements := []string{allowUpdates(p.Keys)}
	if p.keyTextVaries() {
		statements = append(statements,
			fmt.Sprintf("CREATE TEMPORARY TABLE tranche_rekey AS SELECT last AS tranche_last, unnest(positions) AS tranche_position, %s FROM %s",
				p.eachKey("unnest(k%[1]d)::%[3]s AS %[2]s"), p.Keys),
			"DELETE FROM "+p.Keys, p.noteKeys("tranche_rekey GROUP BY tranche_last"), "DROP TABLE tranche_rekey")
	}
	return run(ctx, tx, statements...)
}
