package nights

import (
	"slices"

	"github.com/tranche/tranche/integration/internal/program"
)

// A delivery changes the folder, and returns what the operator then asks to load.
type delivery struct {
	name string
	// isNew says that the operator names only new files.
	isNew bool
	do    func(o *operator) []string
}

var deliveries = []*delivery{
	{"a new file", true, func(o *operator) []string { return []string{o.newFile()} }},
	{"a new gzipped file", true, func(o *operator) []string { return []string{o.folder.add(".csv.gz", o.night.first)} }},
	{"two new files", true, func(o *operator) []string { return []string{o.newFile(), o.folder.add(".csv", o.night.second)} }},
	{"new records under an old name", false, func(o *operator) []string {
		name := o.oldFile()
		o.folder.write(name, o.night.first)
		return []string{name}
	}},
	{"a grown glob", false, func(o *operator) []string {
		o.newFile()
		return []string{everyFile}
	}},
	{"re-sent in a longer list", false, func(o *operator) []string {
		names := []string{o.oldFile(), o.newFile()}
		if o.dice.chance(50) {
			slices.Reverse(names)
		}
		return names
	}},
	{"re-sent under its name", false, func(o *operator) []string {
		name := o.oldFile()
		o.folder.write(name, o.folder.files[name])
		return []string{name}
	}},
	{"re-sent under a new name", false, func(o *operator) []string { return []string{o.folder.add(".csv", o.folder.files[o.oldFile()])} }},
	{"re-sent gzipped, with a new file", false, func(o *operator) []string {
		return []string{o.folder.add(".csv.gz", o.folder.files[o.oldFile()]), o.newFile()}
	}},
	{"renamed", false, func(o *operator) []string { return []string{o.folder.rename(o.oldFile())} }},
	{"grown since its load", false, func(o *operator) []string {
		name := o.oldFile()
		o.folder.grow(name, o.night.second)
		return []string{name}
	}},
}

func (o *operator) newFile() string { return o.folder.add(".csv", o.night.first) }
func (o *operator) oldFile() string { return pick(o.dice, o.folder.names()) }

// kind is what events and mishaps have in common.
type kind struct {
	name string
	// crashes says that it crashes PostgreSQL.
	crashes bool
}

func (k kind) suits(t table) bool { return !k.crashes || t.dialect == postgres }

// An event happens while no command runs.
type event struct {
	kind
	do func(o *operator)
}

// preludes come between nights.
var preludes = []*event{
	{kind{name: "emptied between nights"}, someoneEmptiesTable},
	{kind{name: "server crashes between nights", crashes: true}, (*operator).crashServer},
}

// setbacks come between a load's first failure and its next attempt.
var setbacks = []*event{
	{kind{name: "emptied between runs"}, someoneEmptiesTable},
	{kind{name: "server crashes between runs", crashes: true}, (*operator).crashServer},
	{kind{name: "cut short between runs"}, func(o *operator) {
		f := o.someInput()
		o.folder.write(f.name, f.records[:o.dice.between(min(1, len(f.records)), len(f.records))])
	}},
	{kind{name: "grown between runs"}, func(o *operator) { o.folder.grow(o.someInput().name, o.night.extra) }},
	{kind{name: "renamed between runs"}, func(o *operator) { o.rename(o.someInput().name) }},
}

// A mishap strikes a running command, and notes in the run what it has done.
type mishap struct {
	kind
	// atAnyMoment allows it before the step is open, and after its last chunk.
	atAnyMoment bool
	strike      func(o *operator, p *program.Process, r *run)
}

var kill = &mishap{kind{name: "killed"}, true, func(_ *operator, p *program.Process, _ *run) { p.Kill() }}

var mishaps = []*mishap{
	kill, kill, kill,
	{kind{name: "server crashes during a run", crashes: true}, false, func(o *operator, p *program.Process, r *run) {
		// A crash just after the load is done takes an unlogged table's rows through no fault of the load.
		defer freeze(p)()
		if r.serverCrashed = o.site.isMidway(); r.serverCrashed {
			o.crashServer()
		}
	}},
	{kind{name: "cut short during a run"}, false, func(o *operator, p *program.Process, r *run) {
		f := o.someInput()
		o.folder.tear(f.name, o.dice)
		r.inputChanged, r.inputChangedMidway = true, o.site.isMidway()
		o.site.await(p)
		o.folder.write(f.name, f.records)
	}},
	{kind{name: "grown during a run"}, false, func(o *operator, _ *program.Process, r *run) {
		o.folder.grow(o.someInput().name, o.night.extra)
		r.inputChanged, r.inputChangedMidway = true, o.site.isMidway()
	}},
}

func (o *operator) someInput() file { return pick(o.dice, o.folder.resolve(o.request.files)) }

func someoneEmptiesTable(o *operator) {
	o.emptyTable()
}

func (o *operator) emptyTable() {
	o.site.exec(`DELETE FROM t`)
	o.oracle.emptied()
}

func (o *operator) crashServer() {
	o.site.crashServer()
	if o.oracle.table.has(unlogged) {
		o.oracle.crashed()
	}
}
