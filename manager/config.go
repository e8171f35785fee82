package manager

import (
	"cmp"
	"log/slog"
	"math"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/chunkstep"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager/internal/flow"
)

// Config says what to run, and where.
type Config struct {
	// Repo is the job repository and the target database. Required.
	Repo *jobrepo.Repo
	// NATS is a connection to a server with JetStream. Required. To ride out a
	// restart of the broker it must reconnect without limit.
	NATS *nats.Conn
	// Namespace is the prefix of streams and subjects. The default is "tranche".
	// A suffix such as @hub names the JetStream domain behind a leaf node.
	Namespace string
	// Logger is slog.Default() by default.
	Logger *slog.Logger

	// Job is required.
	Job tranche.Job
	// Params are the job's parameters, written as on the command line.
	Params map[string]string
	// RunID names the instance, in place of the job's Path parameters.
	RunID string
	// Again starts a new instance if the last one with these parameters is
	// complete. An unfinished one is resumed all the same.
	Again bool
	// Resume is an execution whose instance is to go on, whatever the parameters
	// would select. Package restart sets it.
	Resume int64

	Tuning Tuning
}

// Tuning holds the settings that may differ from one execution to the next.
type Tuning struct {
	// ChunkSize is the most records in a chunk. The default is the step's.
	ChunkSize int
	// Window is the most chunks in flight for one step. By default it is 512
	// chunks or 16 MiB, whichever comes first.
	Window int
	// CheckpointInterval is 10 seconds by default.
	CheckpointInterval time.Duration
	// CheckpointRetain is how many checkpoint records a step keeps: 20 by default.
	CheckpointRetain int
	// ChunkTimeout bounds one attempt at a chunk: 1 minute by default. A chunk that
	// outlasts it is committed in smaller parts.
	ChunkTimeout time.Duration
	// StallTimeout fails a step that makes no progress: 5 minutes by default. An
	// attempt within its timeout and a pause for a retry or the rate do not count.
	StallTimeout time.Duration
	// TaskTimeout bounds a task, a hook, and each of a writer's optional methods:
	// 1 hour by default.
	TaskTimeout time.Duration
	// ShutdownTimeout is how long a stop may take: 10 seconds by default.
	ShutdownTimeout time.Duration
	// Lease is how long a silent manager is taken to be alive: 8 seconds by default.
	Lease time.Duration
	// RetryLimit is how often a chunk is retried after a transient failure: 5 by
	// default, and never if it is negative. Losing the database does not count.
	RetryLimit int
	// SkipLimit is how many records the instance may reject, as "10" or "0.5%".
	// The default is the step's.
	SkipLimit string
	// Rate is the most records a second, over all workers. The default is no limit.
	// It does not lift a step's own lower Rate. A chunk starts all at once, so a chunk
	// size that is set is the size of a burst.
	Rate float64
	// WorkersRead has the workers read the input for themselves, where the reader has
	// partitions. Each must then reach the files or the source database.
	WorkersRead bool
}

func (t Tuning) withDefaults() Tuning {
	t.CheckpointInterval = cmp.Or(t.CheckpointInterval, 10*time.Second)
	t.CheckpointRetain = cmp.Or(t.CheckpointRetain, 20)
	t.ChunkTimeout = cmp.Or(t.ChunkTimeout, time.Minute)
	t.StallTimeout = cmp.Or(t.StallTimeout, 5*time.Minute)
	t.TaskTimeout = cmp.Or(t.TaskTimeout, time.Hour)
	t.ShutdownTimeout = cmp.Or(t.ShutdownTimeout, 10*time.Second)
	t.Lease = cmp.Or(t.Lease, 8*time.Second)
	t.RetryLimit = max(cmp.Or(t.RetryLimit, 5), 0)
	return t
}

// lowerRate returns the stricter of two rates, of which 0 is no limit.
func lowerRate(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// closingTime is the part of a stop that is reserved for closing the fence and
// recording the outcome.
const closingTime = 3 * time.Second

func (t Tuning) drainTimeout() time.Duration {
	return t.ShutdownTimeout - min(t.ShutdownTimeout/2, closingTime)
}

// chunkLimits returns the most records and bytes in one of a step's chunks.
func (t Tuning) chunkLimits(p *chunkstep.Step, maxMessage int) (records, bytes int) {
	records, bytes = cmp.Or(t.ChunkSize, p.ChunkSize), maxMessage
	if records > 0 {
		return records, bytes
	}
	records, bytes = 10_000, min(bytes, 1<<20)
	if p.Processes || p.External {
		records = 250 // waiting chunks share a transaction when they turn out to be quick
	}
	if t.Rate > 0 { // a chunk starts all at once, so it is the size of a burst
		records = max(1, int(min(float64(records), t.Rate/10)))
	}
	return records, bytes
}

func (t Tuning) flow(keyed bool) flow.Config {
	window := flow.Load{Chunks: 512, Records: math.MaxInt64, Bytes: 16 << 20}
	if t.Window > 0 {
		window.Chunks, window.Bytes = int64(t.Window), max(window.Bytes, int64(t.Window)<<20)
	}
	distance := flow.Load{Chunks: 2 * history.MaxWindow, Records: 1_000_000, Bytes: max(512<<20, 2*window.Bytes)}
	// A restart takes 8 bytes for each of these, which is less than the window may hold.
	distance.Records = max(distance.Records, 20_000*int64(t.Window))
	if keyed { // a restart need not search for its records
		distance.Records = math.MaxInt64
	}
	return flow.Config{
		Window:             window,
		Distance:           distance,
		Rate:               t.Rate,
		CheckpointInterval: t.CheckpointInterval,
		AuditInterval:      time.Second,
		StallTimeout:       t.StallTimeout,
		DrainTimeout:       t.drainTimeout(),
	}
}
