package nights

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
)

type flags map[string]string

// A command can be typed, or be a step of a job file.
type command struct {
	verb  string
	flags flags
	// runID, unless it is 0, tells a retry from the next night's run.
	runID int
	// members make it an atomic block, which only a job file can have.
	members []command
}

// subjects are the flags whose values follow the verb in a job file.
var subjects = map[string]string{"load": "file", "copy": "table", "export": "out"}

func (c command) args() []string {
	args := []string{c.verb}
	for _, name := range slices.Sorted(maps.Keys(c.flags)) {
		if name == "file" {
			args = append(args, c.flags[name])
		} else {
			args = append(args, "--"+name+"="+c.flags[name])
		}
	}
	return args
}

// step returns the command in JSON, which is also YAML.
func (c command) step() map[string]json.RawMessage {
	step := map[string]json.RawMessage{}
	for name, value := range c.flags {
		if name == subjects[c.verb] {
			name = c.verb
		}
		step[name] = toJSON(value)
	}
	var members []map[string]json.RawMessage
	for _, m := range c.members {
		members = append(members, m.step())
	}
	if members != nil {
		step["atomic"] = toJSON(members)
	}
	return step
}

func toJSON[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // all are plain values
	return text
}

// args returns what the operator types. In a job file the command is between two steps that leave a mark.
func (s *story) args(c *command) []string {
	args := c.args()
	if s.inJobFile {
		const mark = `{sql: "INSERT INTO marks SELECT max(job_instance_id), '%s' FROM batch_job_instance WHERE job_name = 'nightly'"}`
		step := c.step()
		step["name"] = toJSON("work")
		s.t.Logf("the step is %s", toJSON(step))
		s.writeFile("nightly.yaml", fmt.Appendf(nil, "steps:\n- "+mark+"\n- %s\n- "+mark+"\n", "first", toJSON(step), "last"))
		args = []string{"run", "nightly.yaml"}
	}
	if c.runID != 0 {
		args = append(args, "--run-id="+strconv.Itoa(c.runID))
	}
	return args
}

// checkMarks requires that an instance's sql steps take effect once, and the last only after the command.
func (s *story) checkMarks(e ending) {
	require.Empty(s.t, s.texts(`SELECT step FROM marks GROUP BY instance, step HAVING count(*) > 1`), "a step has run twice")
	marks := s.texts(fmt.Sprintf(`SELECT step FROM marks WHERE instance = %d`, e.Instance))
	switch e.exit {
	case exitOK:
		require.ElementsMatch(s.t, []string{"first", "last"}, marks)
	case exitFailed, exitRefused:
		require.NotContains(s.t, marks, "last")
	}
}

// perhaps gives a command a flag, by chance.
func (s *story) perhaps(percent int, c *command, name, value string) {
	if s.chance(percent) {
		c.flags[name] = value
		s.note("--" + name)
	}
}

func (c command) has(flag string) bool { return c.flags[flag] != "" }
