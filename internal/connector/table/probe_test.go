package table_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

const withParent = `CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
	CREATE TABLE t (id int REFERENCES parent ON DELETE CASCADE, v text)`

// whileReading calls during while a transaction that has read the parent is open.
func whileReading(t *testing.T, db *sqldb.DB, during func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(t, db.Read(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		require.NoError(t, tx.Run(ctx, `SELECT FROM parent`))
		during()
		return nil
	}))
}

func TestAtomicWriteNeverWaitsForAReaderOfTheParent(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), withParent)
	step := start(t, db, writer(table.Append, true, "id", "v"))
	require.NoError(t, step.Write(0, lines("1|a")...))
	testbed.Exec(t, db, `ALTER TABLE t ALTER v TYPE varchar(9)`)
	whileReading(t, db, func() {
		require.NoError(t, step.Launch())
		require.NoError(t, step.Write(1, lines("2|b")...))
		require.NoError(t, step.Finish())
	})
	assert.Equal(t, []string{"1|a", "2|b"}, contents(t, db))
	assert.Empty(t, writertest.Helpers(t, db))
}

func TestCascadeDeletesNoStagedRow(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), withParent)
	step := start(t, db, writer(table.Append, true, "id", "v"))
	require.NoError(t, step.Write(0, lines("1|a", "2|b")...))
	testbed.Exec(t, db, `DELETE FROM parent WHERE id = 2`)
	assert.ErrorContains(t, step.Finish(), "violates foreign key")
}

// firstRelease builds a stage that repeats the foreign key.
type firstRelease struct{ table.Writer }

func (w firstRelease) Prepare(ctx context.Context, step *chunk.Control) error {
	const constraint = "CONSTRAINT t_id_fkey FOREIGN KEY (id) REFERENCES parent(id)"
	if err := w.Writer.Prepare(ctx, step); err != nil {
		return err
	}
	if _, err := step.Tx.ExecContext(ctx, "ALTER TABLE tranche_stage_"+step.StepID+" ADD "+constraint); err != nil {
		return err
	}
	return table.NoteStageConstraint(ctx, constraint)
}

func TestStageWithAForeignKeyLetsReadersPass(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), withParent)
	step := writertest.Start[row.Line](t, db, firstRelease{writer(table.Append, true, "id", "v")})
	require.NoError(t, step.Write(0, lines("1|a")...))
	whileReading(t, db, func() {
		launched := make(chan error, 1)
		go func() { launched <- step.Launch() }()
		for len(launched) == 0 { // a read that queued behind the drop would never return
			assert.Equal(t, 2, testbed.Get[int](t, db, `SELECT count(*) FROM parent, pg_sleep(0.02)`))
		}
		assert.ErrorContains(t, <-launched, "foreign key to parent")
	})
	require.NoError(t, step.Launch())
	whileReading(t, db, func() { require.NoError(t, step.Finish()) })
	assert.Equal(t, []string{"1|a"}, contents(t, db))
	assert.Empty(t, testbed.Query[string](t, db, `SELECT relname::text FROM pg_class WHERE relname ~ '^tranche_(re)?stage'`))
}

func TestStagingJudgesForeignKeysAsTheTableDoes(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), `CREATE TYPE mood AS ENUM ('x', 'y'); CREATE EXTENSION citext;
		CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)`)
	for _, c := range []struct{ parent, own, match, options, then string }{
		{parent: "text", own: "text"},
		{parent: "text", own: "text", match: "MATCH FULL"},
		{parent: "text COLLATE nocase", own: "text COLLATE nocase"},
		{parent: "citext", own: "citext"},
		{parent: "char(3)", own: "varchar(3)"},
		{parent: "mood", own: "mood"},
		{parent: "text", own: "text", options: "PARTITION BY LIST (id); CREATE TABLE one PARTITION OF parent FOR VALUES IN (1); CREATE TABLE rest PARTITION OF parent DEFAULT"},
		{parent: "text", own: "text", then: "CREATE TABLE heir () INHERITS (parent); INSERT INTO heir VALUES (2, 'x')"},
	} {
		testbed.Exec(t, db, `DROP TABLE IF EXISTS t, parent CASCADE; CREATE TABLE parent (id bigint, v `+c.parent+`, UNIQUE (id, v)) `+c.options+`;
			INSERT INTO parent VALUES (1, 'x'); CREATE TABLE t (id int, v `+c.own+`, FOREIGN KEY (v, id) REFERENCES parent (v, id) `+c.match+`);`+c.then)
		plain, atomic := start(t, db, writer(table.Append, false, "id", "v")), start(t, db, writer(table.Append, true, "id", "v"))
		for i, line := range []string{"1|x", "1|X", "1|x ", "1|y", "2|x", `2|\N`, `\N|\N`} {
			want, got := plain.Write(int64(i), lines(line)...), atomic.Write(int64(i), lines(line)...)
			assert.Equal(t, want == nil, got == nil, "%v, %q: %v", c, line, got)
			assert.Equal(t, blamesRecord(want), blamesRecord(got), "%v, %q: %v", c, line, got)
		}
		require.NoError(t, atomic.Finish())
	}
}

func TestHiddenParentRowsAreLeftToThePublishing(t *testing.T) {
	source := testbed.Postgres(t)
	admin := writertest.Open(t, source, withParent)
	db := asPlainRole(t, admin, source)
	role := testbed.Get[string](t, db, `SELECT current_user::text`)
	for _, hide := range []string{`ALTER TABLE parent ENABLE ROW LEVEL SECURITY`, `ALTER TABLE parent DISABLE ROW LEVEL SECURITY; REVOKE SELECT ON parent FROM ` + role} {
		testbed.Exec(t, admin, `DELETE FROM t;`+hide)
		step := start(t, db, writer(table.Append, true, "id", "v"))
		require.NoError(t, step.Write(0, lines("1|a")...))
		require.NoError(t, step.Finish())
		assert.Equal(t, []string{"1|a"}, contents(t, db))
	}
}

func TestKeyOfAnInheritingTableIsNoDuplicate(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t), keyed, `CREATE TABLE heir () INHERITS (t); INSERT INTO heir VALUES (1, 'heir')`)
	step := start(t, db, writer(table.Append, true, "id", "v"))
	require.NoError(t, step.Write(0, lines("1|a")...))
	require.NoError(t, step.Finish())
	assert.Equal(t, []string{"1|a", "1|heir"}, contents(t, db))
}
