package tranche

import "context"

// Hooks run on the manager, around a job or a step, in every execution. A crash
// can fall between the two, so work that must happen belongs in a [TaskStep].
type Hooks struct {
	// Before fails the job or step by returning an error.
	Before func(context.Context) error
	// After runs when the outcome is recorded, whatever it is.
	After func(context.Context, Outcome)
}

// Outcome is how a job or step ended. Its counts are in input records and cover
// all the executions of the instance: Read is the sum of the other three.
type Outcome struct {
	// Status is COMPLETED, FAILED or STOPPED.
	Status string
	// Err is the cause, unless it is COMPLETED.
	Err error

	Read, Written, Filtered, Rejected int64
}

// ChunkHooks run on the workers, from several goroutines. They are for logs and
// metrics: a crash can repeat or lose a call.
type ChunkHooks struct {
	// Before runs before each attempt at a chunk, and fails it with an error.
	Before func(context.Context, Chunk) error
	// After runs when a chunk has committed.
	After func(context.Context, Chunk)
	// OnSkip runs for each rejected record, when its chunk has committed.
	OnSkip func(context.Context, Skip)
	// OnRetry runs when an attempt has failed and another will follow.
	OnRetry func(ctx context.Context, chunk Chunk, cause error)
}

// Chunk describes a chunk to a hook.
type Chunk struct {
	// Position is the place in the input, from 0, of its first record.
	Position int64
	// Records is how many it has.
	Records int
	// Attempt counts this worker's attempts, from 1.
	Attempt int
}

// Skip describes a rejected record to a hook.
type Skip struct {
	// Source and Line say where it is. Without lines, Line counts records.
	Source string
	Line   int64
	// Phase is "read", "process" or "write".
	Phase string
	Err   error
}
