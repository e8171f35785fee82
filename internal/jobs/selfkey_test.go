package jobs_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// families lists each row of t that has a parent, as "child<parent".
func (r *rig) families() []string {
	return testbed.Query[string](r.t, r.db, `SELECT c.name || '<' || p.name FROM t c JOIN t p ON p.n = c.up ORDER BY 1`)
}

func TestAStagedTruncateEmptiesATableThatWasRestored(t *testing.T) {
	for name, restore := range map[string]string{"rows": "", "table": `DROP TABLE t; ` + tree + `;`} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, r *rig) {
				r.create(tree)
				flags := []string{r.csv("n,up", chain(400)...), "--mode=truncate", "--skip-limit=5"}
				slow := r.start(append([]string{"load", "--table=t", "--chunk-size=7", "--window=2", "--rate=20"}, flags...)...)
				enginetest.Await(t, "a chunk is committed", func() bool {
					var committed bool // the ledger may not be there yet
					return r.db.Pool().Get(&committed, `SELECT EXISTS (SELECT 1 FROM tranche_chunk WHERE position = 0)`) == nil && committed
				})
				r.exits(0, "stop", "1")
				slow.exits(4)
				r.exec(restore + `INSERT INTO t VALUES (2, NULL), (900, 2)`)
				r.load(0, flags...)
				r.holds(1, 400)
				r.rejected(400)
			})
		})
	}
}

func TestAFailedStagedTruncateSaysThatTheOldRowsAreGone(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		r.create(tree + `; INSERT INTO t VALUES (5, NULL)`)
		path := r.csv("n,up", "1,", "2,9")
		require.Contains(t, r.load(1, path, "--mode=append"), "No record is in the table yet")
		r.holds(5, 5)
		r.exits(0, "abandon", "1")
		r.load(1, path, "--mode=truncate")
		output := r.load(1, path, "--mode=truncate")
		require.Contains(t, output, "old rows are gone")
		require.Contains(t, output, "starting the step over")
		require.NotContains(t, output, "must start over")
		require.Zero(t, r.rows())
	})
}

func TestARefusalNeverShiftsTheSerialIdsThatRecordsReferTo(t *testing.T) {
	for _, id := range []string{"serial", "integer GENERATED ALWAYS AS IDENTITY"} {
		for _, flag := range []string{"--mode=append", "--no-create"} {
			t.Run(id+flag, func(t *testing.T) {
				r := onPostgres(t)
				r.load(0, r.file("first.csv", numbers(1, 1))) // which creates the ledger
				r.create(`CREATE TABLE t (n ` + id + ` PRIMARY KEY, name text UNIQUE, up integer REFERENCES t)`)
				lines := []string{"a,", "a,", "c,", "d,", "e,", "f,", "g,", "h,", "i,", "j,9"}
				output := r.load(1, r.csv("name,up", lines...), "--skip-limit=5", flag)
				require.Contains(t, output, "put that column in the input")
				require.Contains(t, output, "(name)=(a)")
				require.NotContains(t, output, "--skip-limit")
				require.Zero(t, r.rows())

				r.exec(regexp.MustCompile(`SELECT setval.* FROM [\w".]+`).FindString(output))
				lines[1] = "b,"
				r.load(0, r.csv("name,up", lines...), "--skip-limit=5", flag)
				require.Equal(t, []string{"j<i"}, r.families())
			})
		}
	}
}

func TestRecordsWithoutIdsAreSkippedIfTheirParentsAreInTheTable(t *testing.T) {
	r := onPostgres(t)
	r.create(`CREATE TABLE t (n serial PRIMARY KEY, name text UNIQUE, up integer REFERENCES t); INSERT INTO t (name) VALUES ('root')`)
	r.load(0, r.csv("name,up", "a,1", "root,", "b,1"), "--skip-limit=1")
	require.Equal(t, []string{"a<root", "b<root"}, r.families())
	r.rejected(2, "3: root,")
}

func TestRecordsMayReferToIdsThatSQLiteFillsIn(t *testing.T) {
	for name, c := range map[string]struct{ lines, families, rejects []string }{
		"all blank":     {[]string{",root,", ",a,1", ",b,2", ",bad,99"}, []string{"a<root", "b<a"}, []string{"5: ,bad,99"}},
		"some blank":    {[]string{",root,", "8,b,7", "7,a,1", ",bad,99"}, []string{"a<root", "b<a"}, []string{"5: ,bad,99"}},
		"no overtaking": {[]string{",root,", ",bad,3", ",bad,99", ",a,1"}, []string{"a<root"}, []string{"3: ,bad,3", "4: ,bad,99"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testbed.SQLite(t))
			r.create(`CREATE TABLE t (n integer PRIMARY KEY, name text, up integer REFERENCES t)`)
			r.load(0, r.csv("n,name,up", c.lines...), "--skip-limit=5")
			require.Equal(t, c.families, r.families())
			r.rejected(len(c.lines)-len(c.rejects), c.rejects...)
		})
	}
}

// Were each child paired with each copy, there would be a hundred million pairs.
func TestManyCopiesOfAParentWithManyChildrenAreQuick(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, r *rig) {
		const n = 10_000
		r.create(tree)
		lines := []string{"0,-1"}
		for i := 2; i <= n; i++ {
			lines = append(lines, fmt.Sprint(i, ",1"), "1,")
		}
		r.load(0, r.csv("n,up", lines...), "--mode=upsert", "--skip-limit=1")
		r.holds(1, n)
		r.rejected(len(lines)-1, "2: 0,-1")
	})
}
