// Package tableset runs load, copy and export commands as one set of tables.
//
// [Expand] turns a command that has {name} in it into one for each file or source table
// (expand.go, names.go). [Together] stages commands side by side and publishes them in one
// transaction, whose order is the business of table.Group. A [Launch] runs a command with
// {name} as a job of its own.
package tableset

import (
	"maps"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
)

// placeholder stands for each table's name in --table and --out.
const placeholder = "{name}"

// A Command is a load, copy or export with its parameters.
type Command struct {
	// Name is that of its step. Those of a pattern's steps start with it, if it is set.
	Name   string
	Job    tranche.Job
	Params param.Values
	Tuning history.Tuning
	// Repeats lets a load append files that are in the table already.
	Repeats bool
	// EarlierSQL is as in [load.Launch].
	EarlierSQL string

	// The rest is set once it is expanded. entry is the Name that it had before, which its
	// skip limit goes by, and files are those of a load.
	entry string
	files *load.Launch
}

// IsPattern reports whether a command with these parameters stands for several tables.
func IsPattern(params param.Values) bool {
	return HasPlaceholder(Command{Params: params}.Destination())
}

// HasPlaceholder is IsPattern for a command's --table or --out.
func HasPlaceholder(destination string) bool { return strings.Contains(destination, placeholder) }

// Destination is the table or file that the command writes.
func (c Command) Destination() string { return c.text("table") + c.text("out") }

// text returns a parameter, or "" if this kind of command has no such.
func (c Command) text(name string) string { return c.all()[name] }

func (c Command) all() map[string]string {
	all := c.Params.Storable()
	maps.Copy(all, c.Params.WithRole(param.Secret))
	return all
}

func (c Command) declares(name string) bool {
	return slices.ContainsFunc(c.Job.Params, func(p tranche.Param) bool { return p.Name == name })
}

func (c Command) readsFiles() bool  { return c.declares("file") }
func (c Command) writesTable() bool { return c.declares("table") }

// with returns the command with some parameters changed. It unsets those given as "".
func (c Command) with(changes map[string]string) (_ Command, err error) {
	given := c.all()
	for name, text := range changes {
		if delete(given, name); text != "" && c.declares(name) {
			given[name] = text
		}
	}
	c.Params, err = param.Bind(graph.Specs(c.Job), given)
	return c, err
}
