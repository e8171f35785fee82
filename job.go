// Package tranche declares batch jobs that run by remote chunking: a manager
// reads records and publishes them in chunks, and any number of workers
// process and write them.
//
// Anything may be killed at any moment. When the job is run again, every
// record ends up written, filtered or rejected exactly once.
//
// Start with [Job] and [ChunkStep], and the readers and writers in packages
// source and sink. Package cli turns jobs into a command, packages manager and
// worker run them inside a service, and package tranchetest runs them in tests.
package tranche

import "context"

// A Job is a named list of steps. A job and its identifying parameters make an
// instance, which is run, and restarted if need be, until it is complete.
type Job struct {
	// Name identifies the job in the repository and on the broker. Required.
	Name string
	// Description is one line for the command's help.
	Description string
	// Version keeps builds apart: a worker only takes chunks from a manager
	// with the same one. Change it when processing or the item types change.
	Version string

	// Params declares the parameters. Any other is an error.
	Params []Param

	// Steps builds the steps, which run in order. Required. The manager and
	// every worker call it, so it must depend on nothing but the parameters and
	// touch nothing.
	Steps func(Params) ([]Step, error)

	// Fingerprint, if set, identifies the input by its content, so that it is
	// recognised under another path and a change under the same path is noticed.
	// It runs on the manager before each launch. Launches with equal Content are
	// one instance whatever their parameters, so Content must cover every
	// identifying parameter that is not a path.
	Fingerprint func(context.Context, Params) (Fingerprint, error)

	// NoRestart refuses to resume an instance that has failed or stopped.
	NoRestart bool

	// Hooks run on the manager, around each execution.
	Hooks Hooks

	// OnPanic runs on a worker when a decoder, processor, writer or hook has
	// panicked, and chooses what happens next. The default is [CarryOn].
	OnPanic func(ctx context.Context, err error) Recovery
}

// A Fingerprint identifies a job's input by its content.
type Fingerprint struct {
	// Content is equal for launches that would do the same work. It must cover
	// the destination too, and the parameters that [Job.Fingerprint] names. Empty
	// means that the content is not known.
	Content string
	// Replaces says that running the job on new content supersedes the earlier
	// result. New content at the path of a completed instance then starts a new
	// instance; otherwise it is refused, as it would probably repeat rows.
	Replaces bool
}

// Recovery is what a worker does after a panic.
type Recovery int

const (
	// CarryOn counts a failed attempt, and retries the chunk up to the limit.
	CarryOn Recovery = iota
	// StopWorker hands the chunk back and ends this worker with the panic.
	StopWorker
	// FailJob fails the execution with the panic.
	FailJob
)
