// Package partition describes a stretch of a step's input that a worker reads for itself.
// The manager publishes the description in place of the records.
package partition

import "errors"

// A Partition is either counted, as the bytes of a file are, or a range of keys, whose
// records may come or go until they are read. It travels in a message, so it never says
// where the input is.
type Partition struct {
	// Reference, which only the reader that made it understands, makes it a counted one. That has exactly
	// Records, with this checkpoint.Digest, on these lines of its header's file.
	Reference []byte `json:"reference,omitempty"`
	Digest    uint64 `json:"-"`
	FirstLine int64  `json:"first_line,omitempty"`
	LastLine  int64  `json:"-"`
	// Pinned says that it has no Digest, as its reader checks every byte against the Reference. So
	// it may be committed while it is being read, and be of any size.
	Pinned bool `json:"pinned,omitempty"`

	// After and Before are the chunk.Range of any other.
	After  []byte `json:"after,omitempty"`
	Before []byte `json:"before,omitempty"`
	// FirstKey, as the Before of a range, must give all that precedes the partition and none
	// of it. LastKey does the same as an After; without it, the last record's key is used.
	FirstKey []byte `json:"-"`
	LastKey  []byte `json:"last_key,omitempty"`

	// Committed is how many records of a pinned one the reader is to leave out. The worker fills it in.
	Committed int64 `json:"-"`

	// Records and Bytes are estimates in a range, or 0 if there are none.
	Records int64 `json:"records,omitempty"`
	Bytes   int64 `json:"bytes,omitempty"`
	// Preceding is how many records messages count before its first. The manager fills
	// it in unless Records is 0.
	Preceding int64 `json:"preceding,omitempty"`
}

// rangePositions is more records than a range can have.
const rangePositions = 1 << 36

// Counted reports whether its records are known exactly.
func (p Partition) Counted() bool { return p.Reference != nil }

// HasDigest reports whether all of it must be read, and held to Digest, before any is committed.
func (p Partition) HasDigest() bool { return p.Counted() && !p.Pinned }

// Positions is how many it takes in the input. A range leaves most of its own vacant.
func (p Partition) Positions() int64 {
	if p.Counted() {
		return p.Records
	}
	return rangePositions
}

// An Assignment is a partition to be read, with the chunk.Header that it was emitted under.
type Assignment struct {
	Partition
	Header struct {
		Source        string
		Bytes, Format []byte
	}
}

// Access says which workers may read a step's input.
type Access int

const (
	// None leaves all the reading to the manager.
	None Access = iota
	// InProcess says that nobody has asked for it, but that every worker is in the
	// manager's process, and so reaches what the manager does.
	InProcess
	// Granted says that the user has asked for workers to read.
	Granted
)

// An Outlet takes partitions from one of Tranche's own readers, in turn with its records.
type Outlet interface {
	// TakesPartitions is asked once the first header is given. While it is false, as when a restart
	// is still looking for its committed records, the reader emits records and may ask again.
	TakesPartitions() (bool, error)
	// Partition blocks while the workers are behind.
	Partition(Partition) error
}

// ErrUnreachable marks a reader's error that is this worker's own: it lacks the file or
// the password, or sees other bytes. The partition is left to another worker.
var ErrUnreachable = errors.New("the worker cannot reach the input")
