package nights

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	// maxAttempts bounds the commands that one load may need.
	maxAttempts = 12
	// maxFixes is how many records the operator fixes before allowing rejects.
	maxFixes = 2
)

// operator runs the nightly loads, and does what their messages advise.
type operator struct {
	t      testing.TB
	site   *site
	folder *folder
	oracle *oracle
	tally  *tally
	// advices are the messages that the operator understands.
	advices []advice

	night night
	dice  dice
	// postponed is a load that has failed, and waits until after the next one.
	postponed *load
	task
}

// A task is the load that the operator is working on.
type task struct {
	// request is the next command. With no files, there is nothing left to do.
	request request
	fixes   int
}

func (o *operator) work(nights []night) {
	for i, n := range nights {
		o.t.Logf("--- night %d: %s", i+1, n.delivery.name)
		o.night, o.dice = n, newDice(n.seed)
		older := o.postponed
		o.loadDelivery()
		if older != nil {
			o.postponed = nil
			o.finish(older)
		}
	}
	if o.postponed != nil {
		o.finish(o.postponed)
	}
}

func (o *operator) loadDelivery() {
	n := o.night
	o.happen(n.prelude)
	o.task = task{request: n.request}
	o.request.files = n.delivery.do(o)
	o.tally.add(n.delivery.name)

	r := o.attempt(n.mishap)
	l := o.oracle.executions[r.execution.ID]
	if r.exit != exitFailed && r.exit != exitKilled || l == nil || l.done {
		o.persist(r)
		return
	}
	follow := o.read(r)
	o.t.Log("the operator's reaction:", n.reaction)
	o.tally.add(string(n.reaction))
	switch {
	case n.reaction == restartLater && o.postponed == nil:
		o.happen(n.setback)
		o.postponed = l
		return
	case n.reaction == abandon:
		o.abandon(l)
	case n.reaction == restartByID:
		o.request.restart = l.latest
		follow()
	default:
		follow()
	}
	o.happen(n.setback)
	if len(o.request.files) > 0 {
		o.persist(o.attempt(nil))
	}
}

func (o *operator) happen(e *event) {
	if e != nil {
		o.t.Log("event:", e.name)
		o.tally.add(e.name)
		e.do(o)
	}
}

// persist follows the advice of r and of each run after it, until nothing is left to load.
func (o *operator) persist(r *run) {
	for attempts := 1; r.exit != exitOK; attempts++ {
		require.Less(o.t, attempts, maxAttempts, "following the advice leads nowhere")
		if o.read(r)(); len(o.request.files) == 0 {
			return
		}
		r = o.attempt(nil)
	}
}

// finish restarts an earlier load, and then returns to the task at hand.
func (o *operator) finish(l *load) {
	if !l.unfinished() {
		return
	}
	defer func(interrupted task) { o.task = interrupted }(o.task)
	o.task = task{request: l.request}
	o.request.restart, o.request.newFile = l.latest, false
	o.persist(o.attempt(nil))
}

// attempt runs the request once, and has the oracle judge it.
func (o *operator) attempt(m *mishap) *run {
	r := &run{request: o.request, input: o.folder.resolve(o.request.files)}
	records, slowed := len(r.input.records()), o.request
	if m != nil {
		slowed.rate = 4 * records // so that there is time to strike
	}
	p := o.site.start(slowed.args()...)
	if m != nil && o.site.reaches(p, o.night.moment, records) {
		o.t.Log("mishap:", m.name)
		o.tally.add(m.name)
		m.strike(o, p, r)
	}
	o.site.observe(p, r)
	require.NoError(o.t, o.oracle.judge(r), p.Transcript())
	o.tally.add("exit " + strconv.Itoa(r.exit))
	if r.exit == exitOK {
		o.tally.add(modeTrait(o.oracle.table.dialect, r.mode, r.atomic))
	}
	return r
}

// abandon gives a load up. The next command for its files is the original one.
func (o *operator) abandon(l *load) {
	o.site.command("abandon", strconv.FormatInt(l.latest, 10))
	l.abandoned = true
	o.request.restart = 0
}

// rename moves a file of the request, and names it to the next command.
func (o *operator) rename(old string) {
	name := o.folder.rename(old)
	o.request.files = slices.Clone(o.request.files)
	if i := slices.Index(o.request.files, old); i >= 0 {
		o.request.files[i] = name
		if o.request.newFile = len(o.request.files) == 1; !o.request.newFile {
			o.request.restart = 0 // a restart takes only one name
		}
	}
}

// leaveOut takes the files that are unwanted off the command line.
func (o *operator) leaveOut(unwanted func(file) bool) {
	o.request.files = slices.DeleteFunc(o.folder.resolve(o.request.files), unwanted).names()
}

// fix corrects one record, or if that is getting tedious allows rejects.
func (o *operator) fix(f file, i int) {
	if o.fixes++; o.fixes > maxFixes || o.night.reaction == allowRejects {
		o.request.skipLimit = generousLimit
		return
	}
	bad, records := f.records[i], slices.Clone(o.folder.files[f.name])
	others := minus(slices.Concat(o.oracle.rows, o.folder.resolve(o.request.files).records()), []record{bad})
	records[i] = bad.fixed(slices.ContainsFunc(others, func(r record) bool { return r.ID == bad.ID }))
	o.folder.write(f.name, records)
	if o.night.reaction == fixUnderNewName && o.request.restart == 0 {
		o.rename(f.name)
	}
}
