package nights

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// The model of a load with checks is a script: --before, the rows, the checks, --after.
// The SQL logs how many rows it saw, so the log tells how often it ran, and when.
func TestChecksAndSQLTakeEffectOnce(t *testing.T) {
	tell(t, []uint64{1, 2, 5, 6}, func(s *story) {
		g := &guarded{story: s, table: table{s.dialect, []feature{primaryKey}}}
		s.exec(g.table.ddl() + `CREATE TABLE log (night bigint, event text, saw bigint)`)
		s.nights(3, func(night int) {
			g.plan(night)
			s.persist(chore{command: g.load, records: len(g.delivered), judge: g.judge, remedies: g.remedies()})
			g.old, g.lastCount = g.loaded(g.mode), len(g.delivered)
		})
	})
}

type guarded struct {
	*story
	table table
	// old and lastCount are what last night left and wrote.
	old       []record
	lastCount int

	night int
	load  *command
	mode  mode
	// sound is tonight's input as it should be, and delivered as it is.
	sound, delivered []record
	// cleared is the region that --before deletes, if any.
	cleared string
}

const (
	wrongAmount = "-1"
	// Sound inputs have from 20 to 30 records, and short ones fewer than 5.
	fewestSound = 20
)

func (g *guarded) logging(event string) string {
	return fmt.Sprintf(`INSERT INTO log SELECT %d, '%s', count(*) FROM t`, g.night, event)
}

func (g *guarded) plan(night int) {
	g.night, g.mode, g.cleared, g.sound = night, pick(g.dice, modes), "", nil
	g.load = &command{verb: "load", runID: night, flags: flags{
		"file": "tonight.csv", "table": "t", "mode": string(g.mode), "before": g.logging("before"), "after": g.logging("after"),
		"check": `SELECT id FROM t WHERE amount < 0`, "expect-rows": pick(g.dice, []string{"20..30", "60%..150%"}),
	}}
	g.note(string(g.mode))
	if g.perhaps(50, g.load, "atomic", "true"); g.mode == syncMode {
		g.load.flags["max-delete"] = "100%"
	}
	region := strconv.Itoa(night % 2)
	if g.chance(60) {
		g.cleared = region
		g.load.flags["before"] += `; DELETE FROM t WHERE region = ` + region
	}
	for _, id := range g.Perm(40)[:g.between(fewestSound, 30)] {
		if g.mode == appendMode {
			id += 100 * night
		}
		g.sound = append(g.sound, record{ID: strconv.Itoa(id), Code: "c", Region: region, Amount: "1", Tag: fmt.Sprintf("%d.%d", night, id)})
	}
	records := slices.Clone(g.sound)
	switch g.IntN(5) {
	case 0, 1:
		records[g.IntN(len(records))].Amount = wrongAmount
	case 2:
		if g.lastCount > 0 || g.load.flags["expect-rows"] == "20..30" {
			records = records[:pick(g.dice, []int{0, 4})]
		}
	case 3:
		g.load.flags["after"] += `; DELETE FROM mistyped`
	}
	g.deliver(records)
}

func (g *guarded) deliver(records []record) {
	g.t.Log("the input is", records)
	g.delivered = records
	g.writeFile("tonight.csv", file{records: records}.bytes())
}

// loaded returns the rows after --before and the input.
func (g *guarded) loaded(m mode) []record {
	rows := slices.DeleteFunc(slices.Clone(g.old), func(r record) bool { return r.Region == g.cleared })
	rows, rejects := g.table.load(rows, m, g.delivered)
	require.Empty(g.t, rejects)
	return rows
}

func (g *guarded) judge(e ending) {
	saw := func(event string) []int {
		return testbed.Query[int](g.t, g.db, `SELECT saw FROM log WHERE night = $1 AND event = $2`, g.night, event)
	}
	rows, before, after := g.readTable(), saw("before"), saw("after")
	if len(before) > 0 {
		require.Equal(g.t, []int{len(g.old)}, before, "--before must run once, on the old rows")
	}
	switch {
	case e.exit == exitOK || len(after) > 0 || len(before) > 0 && g.load.has("atomic"):
		require.NotEmpty(g.t, before)
		require.Equal(g.t, []int{len(rows)}, after, "--after must run once, on the new rows")
		require.Equal(g.t, g.sound, g.delivered, "the checks have passed a wrong input")
		require.NoError(g.t, difference(rows, g.loaded(g.mode)))
	case len(before) == 0 || strings.Contains(e.Error, "is as it was"):
		require.NoError(g.t, difference(rows, g.old), "the table should be as it was")
	case strings.Contains(e.Error, "The rows are in table t"):
		m := g.mode
		if m == syncMode { // it deletes only once the checks pass
			m = upsertMode
		}
		require.NoError(g.t, difference(rows, g.loaded(m)))
	}
}

func (g *guarded) remedies() []remedy {
	isWrong := func(r record) bool { return r.Amount == wrongAmount }
	return []remedy{
		{"fix the input", `(?s)a check returned 1 row.*it reads the input afresh`, func([]string) {
			require.True(g.t, slices.ContainsFunc(g.delivered, isWrong))
			g.deliver(g.sound)
		}},
		{"fix the table", `(?s)a check returned 1 row.*The rows are in table t.*Fix them there`, func([]string) {
			require.True(g.t, slices.ContainsFunc(g.delivered, isWrong))
			g.exec(`UPDATE t SET amount = 1 WHERE amount < 0`)
			g.delivered = g.sound
		}},
		{"too few rows", `(?s)expect-rows.*(Fix the input|Add any missing records)`, func([]string) {
			require.Less(g.t, len(g.delivered), fewestSound)
			g.deliver(g.sound)
		}},
		{"mistyped SQL", `(?s)after failed.*mistyped.*Remove the cause`, func([]string) { g.load.flags["after"] = g.logging("after") }},
	}
}
