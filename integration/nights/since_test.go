package nights

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// overlap is in ticks of the source's clock, which are integers or minutes.
const overlap = 3

// A version is one state of a row. Its tag is unique to it, and rises with time.
type version struct{ id, tick, tag int }

// journal is a source table whose rows are stamped as they change.
type journal struct {
	*story
	source  source
	command *command
	hasTime bool
	// versions are all that there have been, by tag, and current those in the source, by id.
	versions []version
	current  map[int]version
	now      int
	hasNull  bool
}

func newJournal(s *story, c *command) *journal {
	j := &journal{story: s, source: s.newSource(c), command: c, hasTime: s.chance(50), current: map[int]version{}, now: 100}
	c.flags["from-table"], c.flags["since-column"] = "journal", "stamp"
	stampType, key := "bigint", pick(s.dice, []string{"PRIMARY KEY", "PRIMARY KEY", "NOT NULL"})
	if j.hasTime {
		stampType = "timestamp"
	}
	s.note("id " + key + ", stamp " + stampType)
	j.source.exec(fmt.Sprintf(`CREATE TABLE journal (tag bigint, id bigint %s, stamp %s)`, key, stampType))
	s.perhaps(25, c, "snapshot", "true")
	return j
}

func (j *journal) stamp(tick int) string {
	if j.hasTime {
		return time.Date(2020, 1, 31, 22, tick, 0, 0, time.UTC).Format("'2006-01-02 15:04:05'")
	}
	return strconv.Itoa(tick)
}

// change inserts and updates rows, with many ties. Some were stamped up to lateness ago.
func (j *journal) change(lateness int) (count int) {
	var ids, values []string
	began := j.now
	for _, id := range j.Perm(len(j.current) + 30)[:j.between(8, 30)] {
		if len(ids) > 0 && j.chance(30) {
			j.now++
		}
		v := version{id, j.now, len(j.versions)}
		if j.chance(25) {
			v.tick = began - pick(j.dice, []int{lateness, j.between(0, lateness)})
		}
		j.versions, j.current[id] = append(j.versions, v), v
		ids, values = append(ids, strconv.Itoa(id)), append(values, fmt.Sprintf("(%d, %d, %s)", v.tag, id, j.stamp(v.tick)))
	}
	j.source.exec(fmt.Sprintf(`DELETE FROM journal WHERE id IN (%s); INSERT INTO journal VALUES %s`, strings.Join(ids, ", "), strings.Join(values, ", ")))
	return len(ids)
}

func (j *journal) newest() (tick int) {
	for _, v := range j.current {
		tick = max(tick, v.tick)
	}
	return tick
}

// perhapsNull adds a row with no stamp, which no run may pass over in silence.
func (j *journal) perhapsNull() {
	if j.hasNull = j.chance(15); j.hasNull {
		j.source.exec(`INSERT INTO journal VALUES (-1, -1, NULL)`)
	}
}

func (j *journal) nullRemedy() remedy {
	return remedy{"NULL stamp", `stamp.*NULL|NULL.*stamp`, func([]string) {
		require.True(j.t, j.hasNull)
		j.hasNull = false
		j.source.exec(`DELETE FROM journal WHERE stamp IS NULL`)
	}}
}

func (j *journal) versionsOf(tags []string) (versions []version) {
	for _, tag := range tags {
		i, err := strconv.Atoi(tag)
		require.NoError(j.t, err)
		versions = append(versions, j.versions[i])
	}
	return versions
}

// catchUp runs a chore, and again if a setback has left changes to the next run.
func (j *journal) catchUp(c chore, next func()) {
	if j.persist(c).afterSetback {
		next()
		c.setback = nil
		j.persist(c)
	}
}

// The model of an incremental copy is the source itself: the table only ever moves
// towards it, and equals it after a run that no change has come in the middle of.
func TestAnIncrementalCopyMissesNoChange(t *testing.T) {
	tell(t, []uint64{1, 2}, func(s *story) {
		m := &mirror{journal: newJournal(s, &command{verb: "copy", flags: flags{"table": "mirror", "mode": "upsert", "key": "id"}})}
		if s.chance(60) {
			m.lateness = overlap
			m.command.flags["overlap"] = strconv.Itoa(overlap) + map[bool]string{true: "m"}[m.hasTime]
		}
		s.perhaps(25, m.command, "atomic", "true")
		s.exec(mirrorDDL)
		s.nights(3, func(night int) {
			if night > 1 && s.chance(30) {
				m.loseRows()
			}
			records := m.change(m.lateness)
			m.perhapsNull()
			m.catchUp(chore{command: m.command, records: records, judge: m.judge, setback: m.setback, remedies: []remedy{
				m.nullRemedy(),
				{"abandon", `(?s)(emptied|since this instance began|created).*abandon`, func([]string) {
					require.Zero(s.t, m.cursor, "the table has lost no rows")
					s.abandonLatest()
				}},
			}}, func() {})
		})
	})
}

const mirrorDDL = `CREATE TABLE mirror (tag bigint, id bigint PRIMARY KEY, stamp text)`

type mirror struct {
	*journal
	lateness int
	rows     map[int]version
	// cursor is the source's newest tick at the last exit 0, or 0 if that is in doubt.
	cursor int
}

func (m *mirror) setback() {
	switch m.IntN(5) {
	case 0:
		m.loseRows()
	case 1:
		m.abandonLatest()
	}
	m.note("changed between runs")
	m.change(m.lateness)
}

func (m *mirror) loseRows() {
	m.rows, m.cursor = nil, 0
	switch m.IntN(3) {
	case 0:
		m.note("emptied")
		m.exec(`DELETE FROM mirror`)
	case 1:
		m.note("created anew")
		m.exec(`DROP TABLE mirror; ` + mirrorDDL)
	default:
		m.note("truncated by a load, which leaves one row")
		v := m.current[slices.Min(slices.Collect(maps.Keys(m.current)))]
		m.writeFile("one.csv", fmt.Appendf(nil, "tag,id\n%d,%d\n", v.tag, v.id))
		m.awaitLeases()
		m.obey("load one.csv --table=mirror --mode=truncate --again")
	}
}

func (m *mirror) judge(e ending) {
	rows := map[int]version{}
	for _, v := range m.versionsOf(m.texts(`SELECT CAST(tag AS text) FROM mirror`)) {
		rows[v.id] = v
	}
	for id, old := range m.rows {
		require.Contains(m.t, rows, id, "a row is lost")
		require.GreaterOrEqual(m.t, rows[id].tag, old.tag, "row %d has gone back", id)
	}
	if m.rows = rows; e.exit != exitOK {
		return
	}
	require.False(m.t, m.hasNull, "exit 0 with a NULL stamp")
	if e.afterSetback {
		m.cursor = 0
		return
	}
	require.Equal(m.t, m.current, rows, "exit 0")
	if m.cursor != 0 && !e.isRetry {
		newer := slices.DeleteFunc(slices.Collect(maps.Values(rows)), func(v version) bool { return v.tick < m.cursor-m.lateness })
		require.Len(m.t, newer, e.Read, "it has not read just the rows from the cursor on")
	}
	m.cursor = m.newest()
}

// The model of an incremental export: no file changes, no version of a row is in two,
// and every row that is older than the newest is in one. Files may be collected at any time.
func TestIncrementalExportsHoldEachRowOnce(t *testing.T) {
	tell(t, []uint64{3}, func(s *story) {
		x := &series{journal: newJournal(s, &command{verb: "export", flags: flags{"no-header": "true"}}), files: map[string]string{}}
		require.NoError(s.t, errors.Join(os.Mkdir(s.path("out"), 0o700), os.Mkdir(s.path("collected"), 0o700)))
		s.nights(3, func(night int) {
			records := x.change(0)
			x.perhapsNull()
			if night == 1 || s.chance(75) {
				x.nextName()
			}
			x.catchUp(chore{command: x.command, records: records, judge: x.judge, setback: x.setback, remedies: []remedy{
				x.nullRemedy(),
				{"the file exists", `([\w.]+) exists, and an increment never replaces`, func(m []string) {
					require.Contains(s.t, x.files, m[1])
					x.nextName()
				}},
				{"the step is done under the old name", `step "work" is done.*'(abandon \d+)'`, func(m []string) { s.obey(m[1]) }},
				{"it was delivered", `(?s)put \S*?([\w.]+) in place, and that file is gone.*(UPDATE [^;]+);`, func(m []string) {
					require.Contains(s.t, x.files, m[1])
					s.exec(m[2])
				}},
			}}, x.nextName)
		})
	})
}

type series struct {
	*journal
	files map[string]string
	names int
}

func (x *series) nextName() {
	x.names++
	x.command.flags["out"] = fmt.Sprintf("out/%d.csv", x.names)
}

func (x *series) setback() {
	if x.chance(50) {
		x.note("collected")
		for name := range x.readFolder("out") {
			require.NoError(x.t, os.Rename(x.path("out/"+name), x.path("collected/"+name)))
		}
		x.awaitLeases()
		x.nextName()
	}
	switch x.IntN(4) {
	case 0, 1:
		x.note("another name after an interruption")
		x.awaitLeases()
		x.nextName()
	case 2:
		x.abandonLatest()
	}
	x.note("changed between runs")
	x.change(0)
}

func (x *series) judge(e ending) {
	files := x.readFolder("collected")
	maps.Copy(files, x.readFolder("out"))
	for name, content := range x.files {
		require.Equal(x.t, content, files[name], "%s has changed", name)
	}
	x.files = files
	written := map[version]bool{}
	for name, content := range files {
		for line := range strings.Lines(content) {
			v := x.versionsOf(strings.Split(line, ",")[:1])[0]
			require.False(x.t, written[v], "%s repeats %+v", name, v)
			written[v] = true
		}
	}
	if e.exit != exitOK {
		return
	}
	require.False(x.t, x.hasNull, "exit 0 with a NULL stamp")
	for _, v := range x.current {
		require.True(x.t, e.afterSetback || written[v] == (v.tick < x.newest()), "exit 0, and %+v is written: %t", v, written[v])
	}
}
