package nights

import (
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A source is the database that a copy or export reads.
type source struct {
	story *story
	db    *sqldb.DB
}

// newSource returns the target, or another database of either kind, which it names to the command.
func (s *story) newSource(c *command) source {
	if s.chance(40) {
		s.note("from the target")
		return source{s, s.db}
	}
	return s.otherSource(c)
}

func (s *story) otherSource(c *command) source {
	kind := pick(s.dice, dialects)
	s.note("from another " + string(kind))
	c.flags["from"] = s.newDatabase(kind)
	return source{s, testbed.Open(s.t, c.flags["from"])}
}

func (s source) exec(statements string) {
	s.story.t.Log("in the source:", statements)
	testbed.Exec(s.story.t, s.db, statements)
}
