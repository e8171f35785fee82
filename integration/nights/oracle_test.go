package nights

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// oracle judges each run by the model, and by what it has seen before. Which
// chunks a failed run commits is a matter of timing, so there it checks that the
// table has only gained rows of the input, and then goes on from that table.
type oracle struct {
	table table
	rows  []record
	// loads are by instance, and executions has the load of each.
	loads, executions map[int64]*load

	// inTable has the contents that are surely in the table, and the load of each.
	inTable map[string]*load
	// offered has the batches that may be in the table.
	offered map[string]bool
	// completed has the inputs that were ever loaded to their end.
	completed map[string]bool
	// hasCrashed says that the table has lost its rows in a crash at some time.
	hasCrashed bool
}

// A load is a job instance.
type load struct {
	// request and input are those of its last run that was not refused.
	request
	input input
	// contents is what each of its runs read.
	contents []string
	// began and latest are executions.
	began, latest int64

	// before is the table without it, and written what it has added since.
	before, written []record
	done, abandoned bool
	// overtaken says that going on with it would spoil a later load's rows.
	overtaken bool
	// emptied and crashed say what has befallen the table since it began.
	emptied, crashed bool
}

func (l *load) unfinished() bool { return !l.done && !l.abandoned }

func newOracle(t table) *oracle {
	return &oracle{
		table: t, loads: map[int64]*load{}, executions: map[int64]*load{},
		inTable: map[string]*load{}, offered: map[string]bool{}, completed: map[string]bool{},
	}
}

// judge returns what is wrong with a run's effects. Its message is advice's business.
func (o *oracle) judge(r *run) error {
	l := o.loadOf(r)
	unchanged := difference(r.rows, o.rows)
	switch {
	case r.exit == exitOK && !r.execution.Done:
		return errors.New("exit 0, but no step is done")
	case r.exit == exitOK && r.inputChangedMidway:
		return errors.New("exit 0, but the input changed while it was loaded")
	case r.exit == exitOK && l.done && r.restart == 0 && r.input.content() != l.input.content():
		return errors.New("exit 0, but what was loaded was an earlier input")
	case r.exit == exitRefused || r.exit == exitComplete || l == nil || l.done:
		return wrap("nothing was to be written, but the table has changed", unchanged)
	}
	o.accept(l, r)
	if !r.execution.Done && unchanged == nil {
		return nil
	}
	check := o.checkPart
	if r.execution.Done {
		check = o.checkWhole
	}
	if err := errors.Join(checkTurn(l), o.checkRepeats(l, r), check(l, r)); err != nil {
		return err
	}
	o.advance(l, r)
	return nil
}

// loadOf returns nil for a run that made no execution.
func (o *oracle) loadOf(r *run) *load {
	e := r.execution
	if e.ID == 0 {
		return nil
	}
	if o.loads[e.Instance] == nil {
		o.loads[e.Instance] = &load{request: r.request, input: r.input, began: e.ID}
	}
	l := o.loads[e.Instance]
	l.latest, o.executions[e.ID] = e.ID, l
	return l
}

// accept notes a run that may have written.
func (o *oracle) accept(l *load, r *run) {
	again := l.again || r.again
	l.request, l.input, l.again = r.request, r.input, again
	l.contents = append(l.contents, r.input.content())
	if len(l.written) == 0 {
		l.before = o.rows
		l.overtaken = l.overtaken && r.restart != 0 // to ask for it anew is to make it the latest
	}
	if len(o.rows) == 0 {
		clear(o.inTable)
	}
	o.offer(r.input)
}

func (o *oracle) offer(in input) {
	for _, r := range in.records() {
		o.offered[r.batch()] = true
	}
}

func checkTurn(l *load) error {
	if l.overtaken {
		return errors.New("it went on after a later load had overtaken it")
	}
	return nil
}

// checkRepeats fails if an append has taken a file that it had to refuse.
func (o *oracle) checkRepeats(l *load, r *run) error {
	if r.mode != appendMode || l.again {
		return nil
	}
	for _, f := range r.input {
		if by := o.inTable[f.content()]; by != nil && by != l && len(f.records) > 0 {
			return fmt.Errorf("it appended %s, which execution %d had loaded", f.name, by.latest)
		}
		for _, other := range o.loads {
			if other != l && other.unfinished() && !other.overtaken && len(f.records) > 0 && slices.Contains(other.written, o.table.stored(f.records[0])) {
				return fmt.Errorf("it appended %s, which execution %d had begun", f.name, other.latest)
			}
		}
	}
	return nil
}

// remainder returns the rows that the load builds on, and the records that it has
// yet to apply to them. An append keeps what it wrote, as other loads may have
// come between its runs; the other modes are applied whole.
func (o *oracle) remainder(l *load, in input) (rows, records []record) {
	if l.mode == syncMode && l.atomic { // which deletes first, and so frees unique values
		return withoutAbsent(l.before, in.records()), in.records()
	}
	if l.mode != appendMode {
		return l.before, in.records()
	}
	written := slices.Clone(l.written)
	return o.rows, slices.DeleteFunc(in.records(), func(r record) bool { return take(&written, o.table.stored(r)) })
}

// checkWhole compares a finished load with the model's.
func (o *oracle) checkWhole(l *load, r *run) error {
	all := r.input.records()
	rows, records := o.remainder(l, r.input)
	if l.mode == appendMode && len(records)+len(l.written) != len(all) {
		return errors.New("rows that it wrote earlier are no longer in its input")
	}
	if !l.mode.upserts() {
		records = o.survivorsFirst(records, r.rows)
	}
	want, rejects := o.table.load(rows, l.mode, records)
	var wantLines []string
	for _, reject := range rejects {
		wantLines = append(wantLines, reject.String())
	}
	gotLines := slices.Clone(r.rejects)
	for _, doubtful := range o.mayEscape(l.mode, records, want) {
		is := func(line string) bool { return line == doubtful.String() }
		gotLines, wantLines = slices.DeleteFunc(gotLines, is), slices.DeleteFunc(wantLines, is)
	}
	return errors.Join(
		wrap("the table is not the model's", difference(r.rows, want)),
		wrap("the rejects are not the model's", difference(gotLines, wantLines)),
		checkCounters(r, len(all)))
}

// survivorsFirst settles which of two twins stays: either may commit first, so the
// model takes the one that did.
func (o *oracle) survivorsFirst(records, rows []record) []record {
	var survivors, others []record
	for _, r := range records {
		if slices.Contains(rows, o.table.stored(r)) {
			survivors = append(survivors, r)
		} else {
			others = append(others, r)
		}
	}
	return append(survivors, others...)
}

// mayEscape returns the records of an upsert that a later one replaces, and that a
// trigger or a foreign key would refuse, or a check that a trigger might satisfy.
// They may count as written or as rejected.
func (o *oracle) mayEscape(m mode, records, rows []record) (doubtful []record) {
	for i, r := range records {
		replaced := m.upserts() && slices.ContainsFunc(records[i+1:], func(later record) bool { return later.ID == r.ID })
		excused := o.table.vetoed(r) || o.table.isOrphan(r, rows)
		if o.table.malformed(r) {
			excused = o.table.dialect == postgres && o.table.hasTrigger()
		}
		if replaced && excused {
			doubtful = append(doubtful, r)
		}
	}
	return doubtful
}

func checkCounters(r *run, records int) error {
	switch c := r.report; {
	case r.exit != exitOK:
	case c.Read != records || c.Filtered != 0 || c.Rejected != len(r.rejects) || c.Written != c.Read-c.Rejected:
		return fmt.Errorf("the counters are %+v, for %d records and %d rejects", c, records, len(r.rejects))
	case c.Rejected > allowedRejects(r.skipLimit, records):
		return fmt.Errorf("%d rejects pass the skip limit", c.Rejected)
	}
	return nil
}

func allowedRejects(skipLimit string, records int) int {
	number, isPercent := strings.CutSuffix(skipLimit, "%")
	limit, _ := strconv.Atoi(number)
	if isPercent {
		return records * limit / 100
	}
	return limit
}

// checkPart checks what an unfinished load has done to the table.
func (o *oracle) checkPart(l *load, r *run) error {
	if l.atomic {
		return errors.New("an atomic load has changed the table, and is not done")
	}
	_, records := o.remainder(l, r.input)
	for i := range records {
		records[i] = o.table.stored(records[i])
	}
	gained, lost := minus(r.rows, o.rows), minus(o.rows, r.rows)
	switch l.mode {
	case truncateMode:
		gained, lost = r.rows, nil
	case upsertMode, syncMode:
		lost = slices.DeleteFunc(lost, func(old record) bool {
			return slices.ContainsFunc(gained, func(row record) bool { return row.ID == old.ID })
		})
	}
	if foreign := minus(gained, records); len(foreign)+len(lost) > 0 {
		return fmt.Errorf("an unfinished load has added %v, which its input does not give, and removed %v", foreign, lost)
	}
	return nil
}

// advance notes a run that has written.
func (o *oracle) advance(l *load, r *run) {
	gained := minus(r.rows, o.rows)
	if l.mode == truncateMode {
		gained, l.written = r.rows, nil
	}
	if l.mode == truncateMode || l.mode == syncMode && r.execution.Done {
		o.forgetFiles()
	}
	o.rows, l.written, l.done = r.rows, append(l.written, gained...), r.execution.Done
	for _, f := range r.input {
		if l.done || len(r.input) == 1 && len(gained) > 0 {
			o.inTable[f.content()] = l
		}
	}
	o.offer(r.input)
	if l.done {
		o.completed[r.input.content()] = true
	}
	for _, other := range o.loads {
		if other.began < l.began && (l.mode.replacesAll() || other.mode != appendMode) {
			other.overtaken = true
		}
	}
}

// forgetFiles is for a table whose rows have been removed. The chunks of an
// unfinished load may yet bring its files in.
func (o *oracle) forgetFiles() {
	clear(o.inTable)
	clear(o.offered)
	for _, l := range o.loads {
		if l.unfinished() {
			o.offer(l.input)
		}
	}
}

// emptied notes that someone has deleted every row.
func (o *oracle) emptied() {
	o.forgetFiles()
	o.rows = nil
	for _, l := range o.loads {
		l.before, l.written, l.emptied = nil, nil, true
	}
}

// crashed notes that an unlogged table has lost its rows. A running load may add
// more before anyone sees it empty, so its files may still pass for being in.
func (o *oracle) crashed() {
	clear(o.inTable)
	o.rows, o.hasCrashed = nil, true
	for _, l := range o.loads {
		l.before, l.written, l.crashed = nil, nil, true
	}
}

// refusable returns the records of a run that some order of its chunks would refuse.
func (o *oracle) refusable(r *run) []record {
	l := o.loads[r.execution.Instance]
	rows, records := o.remainder(l, r.input)
	var contested []record
	for i, a := range records {
		if !l.mode.upserts() && slices.ContainsFunc(slices.Concat(records[:i], records[i+1:]), func(b record) bool { return o.table.twins(a, b) }) {
			contested = append(contested, a)
		}
	}
	after, rejects := o.table.load(rows, l.mode, minus(records, contested))
	return slices.Concat(contested, rejects, o.mayEscape(l.mode, records, after))
}

// holds reports whether f has surely gone into the table.
func (o *oracle) holds(f file) bool { return o.inTable[f.content()] != nil }

// mayHold reports whether any of f's records may be in the table.
func (o *oracle) mayHold(f file) bool {
	return slices.ContainsFunc(f.records, func(r record) bool { return o.offered[r.batch()] })
}

func wrap(what string, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}
