// Package launchopts holds what the command line asks of a manager beyond
// manager.Config, so that none of it is public API.
package launchopts

import "context"

// Options change how a manager launches. The zero value is a library's launch.
type Options struct {
	// Name, if set, is what people see in place of the job's name.
	Name string
	// LogID is the command's entry in the launch log.
	LogID string
	// Standby resumes an execution only if its manager has died, and nobody else
	// has taken over or asked it to stop.
	Standby bool
	// Recurring says that the input, like a table or a pipe, is new each time, so
	// that a complete instance is followed by another.
	Recurring bool
	// Afresh starts unfinished steps over, as what they wrote has gone with their process.
	Afresh bool
	// Repeats says that loads may append files that are in their tables already. It is
	// stored, so that a restart allows the same to the steps that have not begun.
	Repeats bool
	// ReportsResult says that the command will tell the repository when it has reported
	// a completion. Until then, a recurring launch may be that of a user who has
	// not heard of it.
	ReportsResult bool
	// SameResult names the Shaping parameters that change how the work is done, but
	// not what it leaves.
	SameResult []string
	// Refinable names the Shaping parameters that a restart may add, for the step to judge.
	Refinable []string
	// Admit, if set, may refuse a launch that would start a new instance.
	Admit func(context.Context) error
}

// Holder is embedded in manager.Manager. It exports nothing, so only this
// package can reach the options in it.
type Holder struct{ options Options }

func (h *Holder) holder() *Holder { return h }

// Manager is a *manager.Manager.
type Manager interface{ holder() *Holder }

// Set gives options to a manager that has not been run yet.
func Set(m Manager, options Options) { m.holder().options = options }

// Get returns what Set was given.
func Get(m Manager) Options { return m.holder().options }
