package nights

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// The model of a read in a snapshot, or of one with no key, is the list of the states
// that the source has had. It is rewritten as it is read, and the result is one of them.
func TestASnapshotOrAReadWithNoKeyIsOfOneState(t *testing.T) {
	tell(t, []uint64{1, 2, 11, 12}, func(s *story) {
		r := &reading{story: s, command: &command{flags: flags{}}}
		r.source = s.newSource(r.command)
		r.source.exec(`CREATE TABLE moving (id bigint, edition bigint)`)
		s.exec(`CREATE TABLE still (id bigint, edition bigint)`)
		s.nights(2, func(night int) {
			r.plan(night)
			s.persist(chore{command: r.command, records: stateSize, judge: r.judge, meanwhile: r.meddle, setback: r.rewrite, remedies: []remedy{
				{"delete, abandon and add --atomic", `(?s)would repeat the (\d+) that are in table still.*'(abandon \d+)'.*--atomic`, r.startAfresh},
			}})
		})
	})
}

// stateSize is more than the first page of a read.
const stateSize = 70

type reading struct {
	*story
	source  source
	command *command
	// old are the rows that the result is added to.
	old []string
	// states are those of tonight, as lines of a file, in falling order of id.
	states   [][]string
	editions int
	// hasMeddled says that the source has been rewritten under the running command.
	hasMeddled bool
	// mayMix says that a run has warned that its snapshots differ.
	mayMix bool
}

func (r *reading) plan(night int) {
	// The window keeps the reader from getting far ahead.
	c := &command{verb: "copy", runID: night, flags: flags{"window": "1", "query": `SELECT id, edition FROM moving ORDER BY id DESC`}}
	if r.command.has("from") {
		c.flags["from"] = r.command.flags["from"]
	}
	kind := "no key, "
	if r.chance(50) {
		kind, c.flags["snapshot"], c.flags["order-key"] = "snapshot, ", "true", "id"
	}
	r.command, r.old, r.states, r.mayMix = c, nil, nil, false
	switch target := pick(r.dice, []string{"export", "append", "append", "truncate"}); target {
	case "export":
		c.verb, c.flags["out"], c.flags["no-header"] = target, fmt.Sprintf("%d.csv", night), "true"
		r.note(kind + target)
	case "append":
		r.old = r.result()
		fallthrough
	default:
		c.flags["table"], c.flags["mode"] = "still", target
		r.note(kind + target)
		r.perhaps(40, c, "atomic", "true")
	}
	r.rewrite()
}

// rewrite replaces every row of the source, in one transaction.
func (r *reading) rewrite() {
	r.editions++
	ids := newDice(r.seed + uint64(r.editions)).Perm(2 * stateSize)[:stateSize]
	slices.Sort(ids)
	var state []string
	for _, id := range slices.Backward(ids) {
		state = append(state, fmt.Sprintf("%d,%d", id, r.editions))
	}
	r.t.Log("the source has edition", r.editions)
	r.states = append(r.states, state)
	testbed.Exec(r.t, r.source.db, `DELETE FROM moving; INSERT INTO moving VALUES (`+strings.Join(state, "), (")+`)`)
}

func (r *reading) meddle(made headway) {
	if made.Records > 0 && !r.hasMeddled {
		r.hasMeddled = true
		r.tally.add("rewritten while it is read")
		r.rewrite()
	}
}

// result returns the rows of the file or table.
func (r *reading) result() []string {
	if r.command.verb == "export" {
		return strings.Fields(r.readFolder(".")[r.command.flags["out"]])
	}
	return r.texts(`SELECT id || ',' || edition FROM still`)
}

func (r *reading) judge(e ending) {
	r.hasMeddled = false
	if strings.Contains(e.log, "the snapshots differ") {
		require.True(r.t, e.isRetry && r.command.has("snapshot") && r.command.verb == "copy" && !r.command.has("atomic"), "the snapshots may not differ")
		r.mayMix = true
	}
	all := r.result()
	require.Empty(r.t, minus(r.old, all), "rows are lost")
	if e.exit != exitOK {
		return
	}
	rows := minus(all, r.old)
	if r.mayMix {
		r.checkMixture(rows)
		return
	}
	i := slices.IndexFunc(r.states, func(state []string) bool { return difference(rows, state) == nil })
	require.GreaterOrEqual(r.t, i, 0, "exit 0 with rows of no one state: %v", rows)
	if r.command.verb == "export" && !r.command.has("order-key") {
		require.Equal(r.t, r.states[i], rows, "the query's order is lost")
	}
}

// checkMixture requires each id at most once, and every id that all the states have.
func (r *reading) checkMixture(rows []string) {
	idsOf := func(rows []string) (ids []string) {
		for _, row := range rows {
			id, _, _ := strings.Cut(row, ",")
			ids = append(ids, id)
		}
		return ids
	}
	require.Empty(r.t, minus(rows, slices.Concat(r.states...)))
	ids, lasting := idsOf(rows), idsOf(r.states[0])
	require.Len(r.t, slices.Compact(slices.Sorted(slices.Values(ids))), len(ids), "an id is repeated")
	for _, state := range r.states {
		lasting = minus(lasting, minus(lasting, idsOf(state)))
	}
	require.Empty(r.t, minus(lasting, ids), "rows are lost")
}

func (r *reading) startAfresh(m []string) {
	require.Equal(r.t, m[1], fmt.Sprint(len(minus(r.result(), r.old))), "the message miscounts the rows")
	r.exec(fmt.Sprintf(`DELETE FROM still WHERE edition > %d`, r.editions-len(r.states)))
	r.obey(m[2])
	r.command.flags["atomic"] = "true"
}
