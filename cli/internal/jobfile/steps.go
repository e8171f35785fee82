package jobfile

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/jobs/checks"
	"github.com/tranche/tranche/internal/location"
)

const (
	maxSteps = 1000
	// maxBranches bounds memory and connections, as each branch has a window of its own.
	maxBranches = 32
)

// A step is as it is written, but with the keys that it gets from around it.
type step struct {
	kind Kind
	line int
	name string
	// keys are by the names of the flags and parameters that they stand for.
	keys  []entry
	steps []step
}

func (s step) get(key string) (entry, bool) { return node{entries: s.keys}.get(key) }

// takes reports whether the step, or one in it, has got the key from that line.
func (s step) takes(e entry) bool {
	own, has := s.get(e.key)
	return has && own.line == e.line || slices.ContainsFunc(s.steps, func(inner step) bool { return inner.takes(e) })
}

type stepParser struct {
	*File
	count int
	// names are the lines of the steps that were given one.
	names map[string]int
}

// parse reads a file's list of steps.
func (p *stepParser) parse(list entry, defaults []entry) ([]step, error) {
	p.names = map[string]int{}
	steps, err := p.list(list, defaults)
	p.nameTheRest(steps, map[string]int{})
	return steps, err
}

func (p *stepParser) list(e entry, inherited []entry) (steps []step, err error) {
	switch count := len(e.value.items); {
	case count == 0:
		return nil, e.mistakef("takes a list of steps, each starting with a dash, such as: - load: orders.csv")
	case count > maxBranches && Kind(e.key) == Parallel:
		return nil, e.mistakef("takes at most %d steps; put some in a row under \"steps\"", maxBranches)
	}
	for _, item := range e.value.items {
		s, err := p.step(item, inherited)
		if err != nil {
			return nil, err
		}
		if Kind(e.key) == Atomic && s.kind != Load && s.kind != Copy {
			return nil, mistakef(s.line, "key %q cannot be in an atomic block, which takes only load and copy steps; for SQL, give the block \"before\" or \"after\"", s.kind)
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func (p *stepParser) step(n node, inherited []entry) (s step, err error) {
	if p.count++; p.count > maxSteps {
		return s, mistakef(n.line, "a job has at most %d steps; split it, or copy a schema in one with from-table: public.*", maxSteps)
	}
	main, err := p.kindOf(n)
	if err != nil {
		return s, err
	}
	s = step{kind: Kind(main.key), line: main.line}
	if name, given := n.get("name"); given {
		if s.name, err = p.takeName(name); err != nil {
			return s, err
		}
	}
	n.entries = slices.DeleteFunc(slices.Clone(n.entries), func(e entry) bool { return e.key == main.key || e.key == "name" })
	if slices.Contains(commands, s.kind) {
		return p.command(s, main, n, inherited)
	}
	return p.block(s, main, n, inherited)
}

// kindOf returns the key that says what a step does.
func (p *stepParser) kindOf(n node) (main entry, err error) {
	var names []string
	for _, k := range kinds {
		names = append(names, string(k))
		switch e, has := n.get(string(k)); {
		case has && main.key == "":
			main = e
		case has && (k != Atomic || e.value.kind == list):
			return main, mistakef(max(e.line, main.line), "a step cannot have both %q and %q; start another with a dash", main.key, e.key)
		}
	}
	if main.key != "" {
		return main, nil
	}
	known := append(p.vocabulary.keys(commands...), "name")
	if i := slices.IndexFunc(n.entries, func(e entry) bool { return !slices.Contains(known, e.key) }); i >= 0 {
		return main, p.unknownKey(n.entries[i], "a step", names)
	}
	return main, mistakef(n.line, "this step does not say what to do; give it one of the keys %s, as in: - load: orders.csv", strings.Join(names, ", "))
}

func (p *stepParser) takeName(e entry) (string, error) {
	name, err := e.text()
	switch first, taken := p.names[name]; {
	case err != nil:
		return "", err
	case !graph.ValidName(name):
		return "", e.mistakef("must be 1 to 100 printable characters")
	case taken:
		return "", e.mistakef("is %q, as on line %d; each step needs its own", name, first)
	}
	p.names[name] = e.line
	return name, nil
}

func (p *stepParser) command(s step, main entry, own node, inherited []entry) (step, error) {
	known := p.vocabulary.keys(s.kind)
	if err := p.checkKeys(own, fmt.Sprintf("a step with %q", s.kind), known); err != nil {
		return s, err
	}
	s.keys = own.entries
	main.written, main.key = main.key, s.flagOf(main)
	if twin, given := s.get(main.key); given {
		return s, twin.mistakef("says what %q on line %d does already; remove it", s.kind, main.line)
	}
	s.keys = append([]entry{main}, s.keys...)
	s.keys = append(s.keys, slices.DeleteFunc(without(inherited, s.keys), func(e entry) bool { return !slices.Contains(known, e.key) })...)
	return s, p.checkValues(s.keys)
}

var selectStatement = regexp.MustCompile(`(?i)^\s*(\(|--|/\*|(select|with|values)\s)`)

// flagOf returns what the value of the step's kind stands for.
func (s step) flagOf(main entry) string {
	_, hasQuery := s.get("query")
	_, hasTable := s.get("from-table")
	switch {
	case s.kind != Copy:
		return map[Kind]string{Load: "file", Export: "out", SQL: "sql"}[s.kind]
	case hasQuery || hasTable:
		return "table"
	case selectStatement.MatchString(main.value.text):
		return "query"
	}
	return "from-table"
}

// block hands its keys down to the steps in it, except the SQL around an atomic one.
func (p *stepParser) block(s step, main entry, own node, inherited []entry) (_ step, err error) {
	if err := p.checkKeys(own, fmt.Sprintf("a step with %q", s.kind), p.vocabulary.keys(commands...)); err != nil {
		return s, err
	}
	var shared []entry
	for _, e := range own.entries {
		switch {
		case !checks.IsSQL(e.key):
			shared = append(shared, e)
		case s.kind == Atomic:
			s.keys = append(s.keys, e)
		default:
			return s, e.mistakef("belongs to a load, a copy or an atomic block, not to %q", s.kind)
		}
	}
	if s.steps, err = p.list(main, append(without(inherited, shared), shared...)); err != nil {
		return s, err
	}
	for _, e := range shared {
		if !s.takes(e) {
			return s, e.mistakef("is for the steps under %q, but none of them takes it; remove it", s.kind)
		}
	}
	return s, p.checkValues(s.keys)
}

// without returns the entries whose keys are not among the others'.
func without(entries, others []entry) []entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool {
		return slices.ContainsFunc(others, func(other entry) bool { return other.key == e.key })
	})
}

func (p *stepParser) checkValues(keys []entry) error {
	for _, e := range keys {
		values, err := e.values()
		for _, value := range values {
			err = cmp.Or(err, p.checkReferences(value, value.value.text))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nameTheRest names steps by what they write, so that a restart knows them even if
// others have been added.
func (p *stepParser) nameTheRest(steps []step, counts map[string]int) {
	for i := range steps {
		s := &steps[i]
		for stem, numbered := s.defaultName(); s.name == ""; {
			name := stem
			if counts[stem]++; numbered || counts[stem] > 1 {
				name = fmt.Sprintf("%s %d", stem, counts[stem])
			}
			if _, taken := p.names[name]; !taken {
				s.name, p.names[name] = name, s.line
			}
		}
		p.nameTheRest(s.steps, counts)
	}
}

func (s step) defaultName() (stem string, numbered bool) {
	for _, key := range []string{"table", "out", "file", "from-table"} {
		if e, has := s.get(key); has && e.value.text != "" {
			stem = fmt.Sprintf("%s %.80s", s.kind, location.Base(e.value.text))
			break
		}
	}
	if !graph.ValidName(stem) {
		return string(s.kind), true
	}
	return stem, false
}
