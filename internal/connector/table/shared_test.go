package table_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/writertest"
)

// restricted opens a new database as its owner, and as a role that may change the rows
// of every table and create only temporary ones.
func restricted(t *testing.T, statements ...string) (owner, role *sqldb.DB) {
	url := testbed.Postgres(t)
	name, login := testbed.Role(t, url)
	owner = writertest.Open(t, url)
	_, err := owner.Pool().ExecContext(t.Context(), fmt.Sprintf(`REVOKE CREATE ON SCHEMA public FROM PUBLIC;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO %s;
		ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO %[1]s;`, sqldb.Quote(name))+strings.Join(statements, ";"))
	require.NoError(t, err)
	return owner, testbed.Open(t, login)
}

func sharedRows(t *testing.T, db *sqldb.DB) int {
	return testbed.Get[int](t, db, `SELECT (SELECT count(*) FROM tranche_shared_keys) + (SELECT count(*) FROM tranche_shared_row) + (SELECT count(*) FROM tranche_shared_hash)`)
}

// verdict is what a write tells the worker.
func verdict(err error) string {
	if rejection, ok := errors.AsType[*errs.Rejection](err); ok {
		return fmt.Sprintf("item %d: %v", rejection.Item, err)
	}
	return fmt.Sprint(err)
}

// Each table gets the same random batches, in the same wrong order, from its owner and
// from a role that has to share. Its values are equal in ways that their text is not.
func TestSharedHelpersGiveTheSameRowsAndRejects(t *testing.T) {
	owner, role := restricted(t, `CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
		CREATE TYPE pair AS (a int, b text); CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2)`)
	const odd = `\N||a|A|a b|"|\\|(,)|NULL|{}|\t|bad`
	for _, c := range []struct{ ddl, ids, values string }{
		{`(id numeric PRIMARY KEY, v text CHECK (v <> 'bad'))`, `1|1.0|2|2.00|3|4|5|9|x|\N`, odd},
		{`(id text COLLATE nocase PRIMARY KEY, v varchar(3) NOT NULL)`, odd, odd},
		{`(id bigint PRIMARY KEY, v text); CREATE UNIQUE INDEX ON t (lower(v)) WHERE id > 2`, `1|2|3|4|5|6|7|4294967297`, odd},
		{`(id interval PRIMARY KEY, v int REFERENCES parent)`, `1 day|24 hours|2 days|48:00|1 mon|30 days`, `1|2|3|\N`},
		{`(id money PRIMARY KEY, v bit(2) UNIQUE)`, `1|1.00|2|3|4|5`, `00|01|10|11|\N|1`},
		{`(id int[] PRIMARY KEY, v pair, UNIQUE (v, id))`, `{}|{1}|{ 1}|{1,NULL}|{{1},{2}}`, `(,)|\N|(1,"a,b")|(1,"")`},
		{`(id float8 PRIMARY KEY, v json)`, `0|-0|0.30000000000000004|0.3|NaN`, `null|\N|{"a": 1, "a":2}|"x"`},
	} {
		for _, w := range []table.Writer{
			writer(table.Upsert, false, "v", "id"), writer(table.Upsert, true, "v", "id"), writer(table.Append, true, "v", "id"), writer(table.Truncate, true, "v", "id"),
		} {
			run := func(db *sqldb.DB) (events []string) {
				testbed.Exec(t, owner, `DROP TABLE IF EXISTS t; CREATE TABLE t `+c.ddl)
				random, step := rand.New(rand.NewPCG(3, 4)), start(t, db, w)
				pick := func(choices string) string { all := strings.Split(choices, "|"); return all[random.IntN(len(all))] }
				for _, batch := range random.Perm(6) {
					first, records := int64(2*batch), lines(pick(c.values)+"|"+pick(c.ids), pick(c.values)+"|"+pick(c.ids))
					if step.Write(first, records...) != nil { // so a worker narrows it down
						events = append(events, verdict(step.Write(first, records[0])), verdict(step.Write(first+1, records[1])))
					}
				}
				require.NoError(t, step.Launch())
				require.Positive(t, step.Control.Committed)
				events = append(events, fmt.Sprint("published: ", step.Finish() == nil))
				return append(events, testbed.Query[string](t, owner, `SELECT t::text FROM t ORDER BY 1`)...)
			}
			assert.Equal(t, run(owner), run(role), "%s, atomic=%t, %s", w.Mode, w.Atomic, c.ddl)
		}
	}
}

func TestTheLastRecordWinsWithSharedKeys(t *testing.T) {
	owner, role := restricted(t, `CREATE TABLE t (id date, n int, v text, PRIMARY KEY (n, id)); CREATE TABLE other (LIKE t INCLUDING ALL)`)
	for _, atomic := range []bool{false, true} {
		w := writer(table.Upsert, atomic, "id", "n", "v")
		step := start(t, role, w)
		step.Writer = withSetting{w, "DateStyle", "SQL, DMY"}
		require.NoError(t, step.Write(2, lines("2026-02-03|1|wins")...))
		require.NoError(t, step.Write(20, lines("2026-02-03|2|loses")...))

		// Its later records, and its moves, are no concern of another step's.
		w.Name = "other"
		other := start(t, role, w)
		require.NoError(t, other.Write(0, lines("2026-02-03|1|loses")...))
		require.NoError(t, other.Write(2, lines("2026-02-03|2|loses")...))
		require.NoError(t, other.Write(50, lines("2026-02-03|3|wins")...))

		step.Writer, step.Control.Moves = writer(table.Upsert, atomic, "v", "n", "id"), []chunk.Move{{From: 2, To: 6, Count: 1}, {From: 20, To: 10, Count: 1}}
		require.NoError(t, step.Launch())
		require.NoError(t, step.Write(5, lines("loses|1|2026-02-03")...))
		require.NoError(t, step.Write(11, lines("wins|2|2026-02-03", "wins|3|2026-02-03")...))
		require.NoError(t, step.Finish())
		require.NoError(t, other.Write(3, lines("2026-02-03|1|wins", "2026-02-03|2|wins")...))
		require.NoError(t, other.Finish())
		for _, name := range []string{"t", "other"} {
			assert.Equal(t, []string{"(2026-02-03,1,wins)", "(2026-02-03,2,wins)", "(2026-02-03,3,wins)"}, testbed.Query[string](t, owner, `SELECT t::text FROM `+name+` t ORDER BY n`))
		}
		assert.Zero(t, sharedRows(t, owner))
		testbed.Exec(t, owner, `TRUNCATE t, other`)
	}
}

func TestASharedStageRejectsAKeyThatAnOpenBatchHas(t *testing.T) {
	owner, role := restricted(t, `CREATE TABLE t (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, v text)`)
	step := start(t, role, writer(table.Truncate, true, "id", "v"))
	var second errgroup.Group
	require.NoError(t, step.WriteAt(func(int) int64 { return 5 }, lines("2|first"), func() {
		second.Go(func() error { return step.Write(0, lines("1|a", "2|second")...) })
		require.Eventually(t, func() bool {
			return testbed.Get[bool](t, owner, `SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid')`)
		}, time.Minute, 5*time.Millisecond)
	}))
	const rejected = `item 1: duplicate key value violates unique constraint "t_pkey" (Key (id)=(2) already exists)`
	assert.Equal(t, rejected, verdict(second.Wait()))

	step.Control.Committed, step.Control.Moves = 1, []chunk.Move{{From: 5, To: 7, Count: 1}}
	require.NoError(t, step.Launch())
	assert.Equal(t, rejected, verdict(step.Write(0, lines("1|a", "2|moved")...)))

	// Keys that only share a hash are both kept.
	require.NoError(t, step.Write(0, lines("1|a")...))
	testbed.Exec(t, owner, `DELETE FROM tranche_shared_row WHERE position = 0; UPDATE tranche_shared_hash SET positions = '{7}'`)
	require.NoError(t, step.Write(0, lines("1|b")...))
	require.NoError(t, step.Finish())
	assert.Equal(t, []string{"1|b", "2|first"}, contents(t, owner))
}

func TestASharedStageFollowsAnAlteredTable(t *testing.T) {
	owner, role := restricted(t, `CREATE TABLE t (id integer, v varchar(5))`)
	step := start(t, role, writer(table.Append, true, "id", "v"))
	require.NoError(t, step.Write(0, lines("1|three")...))
	testbed.Exec(t, owner, `ALTER TABLE t ALTER v TYPE varchar(3)`)
	assert.ErrorContains(t, step.Finish(), "value too long")
	assert.ErrorContains(t, step.Launch(), "do not fit table t as it is now")

	testbed.Exec(t, owner, `ALTER TABLE t ALTER v TYPE text, ADD PRIMARY KEY (id)`)
	require.NoError(t, step.Launch())
	assert.ErrorContains(t, step.Write(1, lines("1|again")...), "duplicate key")
	require.NoError(t, step.Write(2, lines("2|eleven")...))
	require.NoError(t, step.Finish())
	assert.Equal(t, []string{"1|three", "2|eleven"}, contents(t, owner))
}

func TestAStepKeepsItsHelpersWhenItsRightsChange(t *testing.T) {
	db := writertest.Open(t, testbed.Postgres(t))
	for _, atomic := range []bool{false, true} {
		for _, noCreate := range []bool{false, true} {
			testbed.Exec(t, db, keyed)
			step := writertest.New[row.Line](t, db, writer(table.Upsert, atomic, "id", "v"))
			step.Control.NoCreate = noCreate
			require.NoError(t, step.Launch())
			require.NoError(t, step.Write(1, lines("1|last")...))
			assert.Equal(t, noCreate, len(writertest.Helpers(t, db)) == 0)
			step.Control.NoCreate = !noCreate
			require.NoError(t, step.Launch())
			require.NoError(t, step.Write(0, lines("1|first")...))
			require.NoError(t, step.Finish())
			assert.Equal(t, []string{"1|last"}, contents(t, db))
			assert.Empty(t, writertest.Helpers(t, db))
			assert.Zero(t, sharedRows(t, db))
		}
	}
}

func TestAStepDoesNotFinishWithoutItsSharedRows(t *testing.T) {
	owner, role := restricted(t, keyed, `INSERT INTO t VALUES (9, 'old')`)
	for helper, w := range map[string]table.Writer{
		"tranche_shared_row": writer(table.Truncate, true, "id", "v"), "tranche_shared_keys": writer(table.Upsert, false, "id", "v"),
	} {
		step := start(t, role, w)
		require.NoError(t, step.Write(0, lines("1|a")...))
		testbed.Exec(t, owner, `TRUNCATE `+helper)
		assert.ErrorContains(t, step.Finish(), `has been deleted; start afresh with "abandon"`)
		assertRefused(t, step.Launch(), "has been deleted since 1 records")
		assert.Contains(t, contents(t, owner), "9|old")

		require.NoError(t, role.Write(t.Context(), func(ctx context.Context, tx sqldb.Tx) error { return ledger.DropStaged(ctx, tx, step.Control.StepID) }))
		assert.Zero(t, sharedRows(t, owner))
		testbed.Exec(t, owner, `DELETE FROM tranche_writer`)
	}
}
