package table_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

// withSetting writes under a setting, and fails if writing changes it.
type withSetting struct {
	table.Writer
	name, value string
}

func (w withSetting) Write(ctx context.Context, batch *chunk.Batch[row.Line]) error {
	var before, after string
	if err := batch.Tx.GetContext(ctx, &before, `SELECT set_config($1, $2, true)`, w.name, w.value); err != nil {
		return err
	}
	if err := w.Writer.Write(ctx, batch); err != nil {
		return err
	}
	err := batch.Tx.GetContext(ctx, &after, `SELECT current_setting($1)`, w.name)
	if err == nil && after != before {
		return fmt.Errorf("%s changed from %s to %s", w.name, before, after)
	}
	return err
}

func TestLastRecordWinsUnderAnySetting(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
		'BEGIN NEW.seen := current_setting(TG_ARGV[0]); RETURN NEW; END'`)
	for _, c := range []struct{ kind, key, setting, later, earlier string }{
		{"float8", "0.30000000000000004", "extra_float_digits", "0", "0"},
		{"real[]", "{1.2345678}", "extra_float_digits", "-3", "1"},
		{"date", "2026-02-03", "DateStyle", "SQL, DMY", "SQL, MDY"},
		{"timestamptz", "2026-02-03 04:05:06+00", "DateStyle", "German, DMY", "ISO, MDY"},
		{"interval", "-1 day -02:00:00", "IntervalStyle", "sql_standard", "postgres"},
		{"bytea", `\\x00ff`, "bytea_output", "escape", "hex"},
		{"money", "1234.56", "lc_monetary", "POSIX", "C"},
	} {
		testbed.Exec(t, db, fmt.Sprintf(`DROP TABLE IF EXISTS t; CREATE TABLE t (id %s, n int, v text, seen text, PRIMARY KEY (id, n));
			CREATE TRIGGER note BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION note('%s')`, c.kind, c.setting))
		w := writer(table.Upsert, false, "id", "n", "v")
		step := start(t, db, w)
		step.Writer = withSetting{w, c.setting, c.later}
		require.NoError(t, step.Write(5, lines(c.key+"|1|last")...))
		step.Writer = withSetting{w, c.setting, c.earlier}
		require.NoError(t, step.Write(0, lines(c.key+"|1|first", c.key+"|2|only")...))
		assert.Equal(t, []string{"last " + c.later, "only " + c.earlier},
			testbed.Query[string](t, db, `SELECT v || ' ' || seen FROM t ORDER BY n`), c.kind)
	}
}

func TestKeysOfTheFirstReleaseAreRead(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE TABLE t (id interval PRIMARY KEY, v text)`)
	w := writer(table.Upsert, false, "id", "v")
	step := start(t, db, w)
	require.NoError(t, step.Write(5, lines("-1 day 02:00:00|last")...))
	keys := "tranche_keys_" + step.Control.StepID
	testbed.Exec(t, db, `ALTER TABLE `+keys+` REPLICA IDENTITY DEFAULT; UPDATE `+keys+` SET k0 = '{"-1 days +02:00:00"}'`)

	require.NoError(t, step.Launch())
	assert.Equal(t, "P-1DT2H", testbed.Get[string](t, db, `SELECT k0[1] FROM `+keys))
	require.NoError(t, step.Write(0, lines("-1 day 02:00:00|first")...))
	assert.Equal(t, "last", testbed.Get[string](t, db, `SELECT v FROM t`))
}
