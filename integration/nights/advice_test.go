package nights

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
)

// An advice is one kind of message from a command that did not exit 0.
type advice struct {
	name    string
	exits   []int
	pattern string
	// isTrue reports whether the model bears the message out.
	isTrue func(o *oracle, m message) bool
	follow func(o *operator, m message)
}

// A message is a run's error, with what the pattern's named groups found in it.
type message struct {
	*run
	// load is the run's own, and other that of (?P<execution>).
	load, other *load
	// file is that of (?P<file>), and index the record at its (?P<line>).
	file  file
	index int
}

// read requires that a run's message is known and true, and returns how to follow it.
func (o *operator) read(r *run) (follow func()) {
	for _, a := range o.advices {
		pattern := regexp.MustCompile("(?s)" + a.pattern)
		groups := pattern.FindStringSubmatch(r.report.Error)
		if groups == nil || !slices.Contains(a.exits, r.exit) {
			continue
		}
		m := message{run: r, load: o.oracle.executions[r.execution.ID]}
		for i, name := range pattern.SubexpNames() {
			switch number, _ := strconv.Atoi(groups[i]); name {
			case "execution":
				m.other = o.oracle.executions[int64(number)]
			case "file":
				m.file = r.input.find(groups[i])
			case "line":
				m.index = number - 2
			}
		}
		require.True(o.t, a.isTrue(o.oracle, m), "the model does not bear out %q: %s", a.name, r.report.Error)
		o.tally.add("advice: " + a.name)
		return func() { a.follow(o, m) }
	}
	require.FailNow(o.t, "the operator does not know what to do", "exit %d: %s", r.exit, r.report.Error)
	return nil
}

var (
	failure = []int{exitFailed}
	refusal = []int{exitRefused}
	either  = []int{exitFailed, exitRefused}
)

// advices are tried in order.
var advices = []advice{
	{
		"killed", []int{exitKilled}, ``,
		func(*oracle, message) bool { return true },
		sameCommand,
	},
	{
		"bad record", failure, `(?P<file>\S+) line (?P<line>\d+).*allow rejects with --skip-limit`,
		func(o *oracle, m message) bool {
			refusable := o.refusable(m.run)
			return slices.Contains(refusable, m.file.records[m.index]) && len(refusable) > allowedRejects(m.skipLimit, 0)
		},
		func(o *operator, m message) { o.fix(m.file, m.index) },
	},
	{
		"too many rejects", failure, `raise --skip-limit`,
		func(o *oracle, m message) bool {
			return len(o.refusable(m.run)) > allowedRejects(m.skipLimit, len(m.input.records()))
		},
		func(o *operator, _ message) { o.request.skipLimit = generousLimit },
	},
	{
		"cannot publish", failure, `cannot publish to table t, which is unchanged`,
		func(o *oracle, m message) bool { return m.atomic && len(o.refusable(m.run)) > 0 },
		func(o *operator, m message) {
			o.abandon(m.load)
			refusable := o.oracle.refusable(m.run)
			for _, f := range o.folder.resolve(m.files) {
				o.folder.write(f.name, minus(f.records, refusable))
			}
		},
	},
	{
		"input changed during the run", either, `changed since the job started; .*run the same command`,
		func(_ *oracle, m message) bool { return m.inputChanged },
		sameCommand,
	},
	{
		"file is missing", refusal, `no such file`,
		func(_ *oracle, m message) bool { return m.restart != 0 && len(m.input) < len(m.files) },
		func(o *operator, m message) { o.abandon(o.oracle.executions[m.restart]); o.request.files = nil },
	},
	{
		"crash during the run", failure, `UNLOGGED.*the same command loads it again`,
		func(o *oracle, m message) bool { return m.serverCrashed && o.table.has(unlogged) },
		sameCommand,
	},
	{
		"crash, and not empty", refusal, `UNLOGGED.*empty it, and run the same command`,
		func(o *oracle, m message) bool { return o.hasCrashed && len(o.rows) > 0 },
		func(o *operator, _ message) { o.emptyTable() },
	},
	{
		"crash since completion", refusal, `execution (?P<execution>\d+) completed this work.*UNLOGGED; add --again`,
		func(_ *oracle, m message) bool { return m.other.done && m.other.crashed },
		againIfWanted,
	},
	{
		"overtaken", refusal, `since this instance began, in execution (?P<execution>\d+).*'abandon \d+'`,
		func(_ *oracle, m message) bool {
			return m.other.latest > m.load.began && (m.other.mode.replacesAll() || m.load.mode != appendMode)
		},
		giveUp,
	},
	{
		"table emptied", refusal, `table t has been emptied.*"abandon"`,
		func(_ *oracle, m message) bool { return m.load.emptied || m.load.crashed },
		startAfresh,
	},
	{
		"other flags than it began with", refusal, `(mode|atomic) (was|has changed).*abandon`,
		func(_ *oracle, m message) bool { return m.mode != m.load.mode || m.atomic != m.load.atomic },
		startAfresh,
	},
	{
		"committed records changed", refusal, `Undo the change and run the same command, or .*'abandon \d+'`,
		func(_ *oracle, m message) bool { return m.input.content() != m.load.input.content() },
		func(o *operator, m message) {
			if !slices.Equal(m.input.names(), m.load.input.names()) {
				startAfresh(o, m)
				return
			}
			for _, f := range m.load.input {
				o.folder.write(f.name, f.records)
			}
		},
	},
	{
		"half loaded under another name", refusal, `^(?P<file>\S+) .*go on with that load by 'restart (?P<execution>\d+) file=`,
		isHalfLoaded,
		func(o *operator, m message) {
			o.request = m.other.request
			o.request.restart, o.request.files, o.request.newFile = m.other.latest, []string{m.file.name}, true
		},
	},
	{
		"half loaded among others", refusal, `^(?P<file>\S+) .*finish that load by 'restart (?P<execution>\d+)', with any fixed file in its old place`,
		isHalfLoaded,
		func(o *operator, m message) {
			for _, old := range m.other.input {
				if fixed, found := m.input.versionOf(old); found {
					o.folder.write(old.name, fixed.records)
				}
			}
			o.finish(m.other)
			o.leaveOut(func(f file) bool { return f.name == m.file.name || o.oracle.holds(f) })
		},
	},
	{
		"being loaded, until a dead manager's lease ends", refusal, `^(?P<file>\S+) is being loaded .*see 'status (?P<execution>\d+)'`,
		func(o *oracle, m message) bool { return m.other.unfinished() && o.mayHold(m.file) },
		func(o *operator, _ message) { o.site.awaitLeases() },
	},
	{
		"already in the table", refusal, `^(?P<file>\S+) is already in table t.*; name only the files that are new`,
		func(o *oracle, m message) bool { return m.mode == appendMode && len(o.rows) > 0 && o.mayHold(m.file) },
		func(o *operator, m message) {
			if m.restart != 0 {
				o.abandon(m.load)
			}
			o.leaveOut(func(f file) bool { return f.name == m.file.name || o.oracle.holds(f) })
		},
	},
	{
		"grown in its place", refusal, `^(?P<file>\S+) has changed since execution (?P<execution>\d+) loaded it.*put the records that are new in a file of their own`,
		func(_ *oracle, m message) bool {
			return m.mode == appendMode && m.other.done && len(minus(m.file.records, m.other.input.records())) < len(m.file.records)
		},
		func(o *operator, m message) {
			o.request.files = []string{o.folder.add(".csv", minus(m.input.records(), m.other.input.records()))}
		},
	},
	{
		"changed since completion", refusal, `execution (?P<execution>\d+) completed with this input, which has changed since.*If the content is all new, add --again`,
		func(_ *oracle, m message) bool {
			return m.mode == appendMode && m.other.done && m.other.input.content() != m.input.content()
		},
		func(o *operator, m message) {
			if o.request.again = !slices.ContainsFunc(m.input, o.oracle.mayHold); !o.request.again {
				o.request.files = []string{o.folder.add(".csv", minus(m.input.records(), m.other.input.records()))}
			}
		},
	},
	{
		"completed in an edited version", refusal, `went on with an edited version, which execution (?P<execution>\d+) completed.*add --again`,
		func(_ *oracle, m message) bool {
			return m.other.done && slices.Contains(m.other.contents, m.input.content())
		},
		func(o *operator, _ message) { o.request.files = nil },
	},
	{
		"completed with other flags", refusal, `execution (?P<execution>\d+) completed this input, but .*add --again`,
		func(o *oracle, m message) bool {
			return o.completed[m.input.content()] && (m.other.mode != m.mode || m.other.atomic != m.atomic)
		},
		againIfWanted,
	},
	{
		"completed under another name", []int{exitComplete}, `give the unfinished instance up with 'abandon (?P<execution>\d+)'`,
		func(o *oracle, m message) bool { return o.completed[m.input.content()] && m.other.unfinished() },
		func(o *operator, m message) { o.abandon(m.other); o.request.files = nil },
	},
	{
		"already complete", []int{exitComplete}, `execution (?P<execution>\d+) has already completed`,
		func(o *oracle, m message) bool {
			return m.other.done && (m.restart != 0 || o.completed[m.input.content()])
		},
		againIfWanted,
	},
}

func isHalfLoaded(o *oracle, m message) bool {
	return m.mode == appendMode && m.other.unfinished() && o.mayHold(m.file)
}

func sameCommand(*operator, message) {}

func startAfresh(o *operator, m message) { o.abandon(m.load) }

// giveUp abandons an old load. One that was asked for tonight is still wanted.
func giveUp(o *operator, m message) {
	if o.abandon(m.load); m.restart != 0 {
		o.request.files = nil
	}
}

// againIfWanted adds --again, unless that would append rows that may be there.
func againIfWanted(o *operator, m message) {
	if m.restart != 0 || m.mode == appendMode && len(o.oracle.rows) > 0 && slices.ContainsFunc(m.input, o.oracle.mayHold) {
		o.request.files = nil
	}
	o.request.again = true
}
