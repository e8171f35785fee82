package nights

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// The model of tables that are published together has two states, old and new. A reader
// sees one of them at every moment, and the new one after exit 0.
func TestTablesArePublishedTogether(t *testing.T) {
	tell(t, []uint64{1, 2, 9, 24}, func(s *story) {
		f := newFamily(s)
		s.nights(3, func(night int) {
			f.command.runID = night
			delete(f.command.flags, "expect-rows")
			f.deliver(f.spoil(f.newEdition()))
			c := chore{command: f.command, records: len(f.input), judge: f.judge, remedies: f.remedies(), meanwhile: f.watch, setback: func() {
				if !f.isPublished {
					s.note("replaced between runs")
					f.deliver(f.newEdition())
				}
			}}
			s.persist(c)
			f.old, f.isPublished = f.read(), false
		})
	})
}

// familyTables each refer to the one before, and sort in neither that order nor its reverse.
var familyTables = []string{"shop_people", "shop_carts", "shop_items"}

// A member is a row of one of those. The first table's have no parent.
type member struct{ Level, ID, Parent, Edition int }

type family struct {
	*story
	command *command
	mode    mode
	// source is nil if the input is files.
	source      *source
	old, input  []member
	editions    int
	isPublished bool
}

func newFamily(s *story) *family {
	f := &family{story: s, mode: pick(s.dice, []mode{truncateMode, truncateMode, syncMode, upsertMode})}
	f.command = &command{verb: "load", flags: flags{"mode": string(f.mode), "check": `SELECT id FROM shop_carts WHERE edition < 0`}}
	if s.note(string(f.mode)); f.mode == syncMode {
		f.command.flags["max-delete"] = "100%"
	}
	subject, pattern := "file", "in/%s.csv"
	if s.chance(40) {
		source := s.otherSource(f.command)
		f.source, f.command.verb, subject, pattern = &source, "copy", "from-table", "%s"
	}
	var reference string
	for _, name := range familyTables {
		const ddl = `CREATE TABLE %s (id bigint PRIMARY KEY, parent bigint%s, edition bigint)`
		if s.exec(fmt.Sprintf(ddl, name, reference)); f.source != nil {
			f.source.exec(fmt.Sprintf(ddl, name, ""))
		}
		reference = " REFERENCES " + name
	}
	if !s.inJobFile || s.chance(30) {
		maps.Copy(f.command.flags, flags{subject: fmt.Sprintf(pattern, "shop_*"), "table": "{name}"})
		return f
	}
	s.note("an atomic block")
	for _, i := range s.Perm(len(familyTables)) {
		name := familyTables[i]
		f.command.members = append(f.command.members, command{verb: f.command.verb, flags: flags{subject: fmt.Sprintf(pattern, name), "table": name}})
	}
	return f
}

// newEdition keeps some ids, drops others, and moves children to other parents.
func (f *family) newEdition() (rows []member) {
	f.editions++
	parents := []int{0}
	for level := range familyTables {
		ids := f.Perm(25)[:f.between(5, 20)]
		for _, id := range ids {
			rows = append(rows, member{level, id, pick(f.dice, parents), f.editions})
		}
		parents = ids
	}
	return rows
}

const (
	orphan     = "an orphan"
	wrongRow   = "a row that fails the check"
	emptyInput = "an empty input"
)

const missingParent = 99

func (f *family) spoil(rows []member) []member {
	switch f.IntN(6) {
	case 0:
		rows[len(rows)-1].Parent = missingParent
	case 1:
		rows[slices.IndexFunc(rows, func(m member) bool { return m.Level == 1 })].Edition = -1
	case 2, 3:
		if f.mode == truncateMode {
			return slices.DeleteFunc(rows, func(m member) bool { return m.Level == 2 })
		}
	}
	return rows
}

// flaw returns what must keep the input from being published, if anything.
func (f *family) flaw() string {
	switch last := f.input[len(f.input)-1]; {
	case last.Parent == missingParent:
		return orphan
	case slices.ContainsFunc(f.input, func(m member) bool { return m.Edition < 0 }):
		return wrongRow
	case last.Level != 2 && !f.command.has("expect-rows"):
		return emptyInput
	}
	return ""
}

func (f *family) deliver(rows []member) {
	f.t.Log("the input is", rows)
	f.input = rows
	var statements []string
	for level, name := range familyTables {
		text := "id,parent,edition\n"
		statements = append(statements, `DELETE FROM `+name)
		for _, m := range rows {
			if m.Level == level {
				line := fmt.Sprintf("%d,%d,%d", m.ID, m.Parent, m.Edition)
				text, statements = text+line+"\n", append(statements, `INSERT INTO `+name+` VALUES (`+line+`)`)
			}
		}
		if f.source == nil {
			f.writeFile("in/"+name+".csv", []byte(text))
		}
	}
	if f.source != nil {
		testbed.Exec(f.t, f.source.db, strings.Join(statements, "; "))
	}
}

// read sees all the tables at one moment.
func (f *family) read() []member {
	var selects []string
	for level, name := range familyTables {
		selects = append(selects, `SELECT `+strconv.Itoa(level)+` AS level, id, parent, edition FROM `+name)
	}
	return testbed.Query[member](f.t, f.db, strings.Join(selects, " UNION ALL "))
}

func (f *family) published() []member {
	kept := slices.DeleteFunc(slices.Clone(f.old), func(old member) bool {
		return f.mode.replacesAll() || slices.ContainsFunc(f.input, func(m member) bool { return m.Level == old.Level && m.ID == old.ID })
	})
	return append(kept, f.input...)
}

func (f *family) watch(headway) {
	if rows := f.read(); f.isPublished || difference(rows, f.old) != nil {
		require.NoError(f.t, difference(rows, f.published()), "the tables are neither all old nor all new")
		require.Empty(f.t, f.flaw(), "it is published with a flaw")
		f.isPublished = true
	}
}

func (f *family) judge(e ending) {
	if f.watch(headway{}); !e.interrupted() && e.exit != exitRunning {
		require.Equal(f.t, e.exit == exitOK, f.isPublished, "exit %d", e.exit)
	}
}

func (f *family) remedies() []remedy {
	mend := func(flaw, pattern string) remedy {
		return remedy{flaw, pattern, func([]string) {
			require.Equal(f.t, flaw, f.flaw())
			if flaw == emptyInput && f.chance(50) {
				f.command.flags["expect-rows"] = "0.."
			} else {
				f.deliver(f.newEdition())
			}
		}}
	}
	return []remedy{
		mend(orphan, `(?is)shop_items.*(foreign key|shop_carts)`),
		mend(wrongRow, `(?s)a check returned 1 row.*every table is as it was`),
		mend(emptyInput, `has no records.*expect-rows.? 0\.\.`),
	}
}
