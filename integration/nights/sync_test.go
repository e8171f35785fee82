package nights

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The model of a sync is an upsert, and then one deletion of the keys that no record has,
// even a filtered or rejected one. There is none over the limit, or past an unreadable key.
func TestASyncDeletesOnlyWhatTheInputLacks(t *testing.T) {
	tell(t, []uint64{1}, func(s *story) {
		y := &syncer{story: s, table: table{s.dialect, []feature{primaryKey}}}
		s.exec(y.table.ddl())
		s.nights(3, func(night int) {
			y.plan(night)
			s.persist(chore{command: y.load, records: len(y.input), judge: y.judge, remedies: y.remedies()})
			y.old = y.readTable()
		})
	})
}

const (
	filteredRegion = "2"
	unreadableID   = "none"
)

type syncer struct {
	*story
	table      table
	load       *command
	old, input []record
}

func (y *syncer) plan(night int) {
	y.load = &command{verb: "load", runID: night, flags: flags{
		"file": "tonight.csv", "table": "t", "mode": string(syncMode), "skip-limit": generousLimit, "where": "region != " + filteredRegion,
	}}
	y.perhaps(50, y.load, "atomic", "true")
	var records []record
	for _, id := range y.Perm(40)[:pick(y.dice, []int{30, 36, 38})] {
		records = append(records, record{
			ID: strconv.Itoa(id), Code: "c", Tag: "night " + strconv.Itoa(night),
			Region: pick(y.dice, []string{"1", "1", "1", "1", filteredRegion}), Amount: pick(y.dice, []string{"1", "1", "1", "1", badAmount}),
		})
	}
	if y.chance(50) {
		records[y.IntN(len(records))].ID = unreadableID
	}
	y.deliver(records)
}

func (y *syncer) deliver(records []record) {
	y.t.Log("the input is", records)
	y.input = records
	y.writeFile("tonight.csv", file{records: records}.bytes())
}

func isUnreadable(r record) bool { return r.ID == unreadableID }

// absent counts the old rows that the input lacks.
func (y *syncer) absent() int { return len(y.old) - len(withoutAbsent(y.old, y.input)) }

func (y *syncer) isOverLimit() bool { return !y.load.has("max-delete") && 10*y.absent() > len(y.old) }

func (y *syncer) judge(e ending) {
	unfiltered := slices.DeleteFunc(slices.Clone(y.input), func(r record) bool { return r.Region == filteredRegion })
	upserted, _ := y.table.load(y.old, upsertMode, unfiltered)
	rows := y.readTable()
	hasDeleted := len(withoutAbsent(y.old, rows)) < len(y.old)
	switch {
	case e.exit == exitOK || hasDeleted:
		require.True(y.t, e.exit != exitFailed && e.exit != exitRefused, "a run that failed has deleted rows")
		require.False(y.t, y.isOverLimit() || slices.ContainsFunc(y.input, isUnreadable), "it should have failed")
		require.NoError(y.t, difference(rows, withoutAbsent(upserted, y.input)))
	case strings.Contains(e.Error, "the table is unchanged"):
		require.NoError(y.t, difference(rows, y.old))
	default:
		require.Empty(y.t, minus(rows, slices.Concat(y.old, upserted)))
	}
}

func (y *syncer) remedies() []remedy {
	return []remedy{
		{"remove the record", `(?s)line (\d+).*whose key it cannot read.*fix or remove`, func(m []string) {
			require.Equal(y.t, strconv.Itoa(slices.IndexFunc(y.input, isUnreadable)+2), m[1])
			y.deliver(slices.DeleteFunc(slices.Clone(y.input), isUnreadable))
		}},
		{"raise the limit", `(?s)would delete \d+ of the (\d+) rows.*again with --max-delete (\d+)`, func(m []string) {
			require.True(y.t, y.isOverLimit())
			require.Equal(y.t, []string{strconv.Itoa(len(y.old)), strconv.Itoa(y.absent())}, m[1:])
			y.load.flags["max-delete"] = m[2]
		}},
	}
}
