// Package chunk defines what a chunk step is made of: the reader that runs on
// the manager, the writer that runs on the workers, and the verdicts that
// either may pass on a record.
//
// Ready-made readers and writers are in packages source and sink.
package chunk

import "context"

// A Reader produces a step's input, on the manager.
//
// Read emits the whole input from its start, in the same order every time.
// It keeps no position: on a restart Tranche skips what is committed,
// and checks as it goes that those records have not changed. Read must return
// as soon as a Feed function returns an error.
//
// After an error from [Retry] it is called again, and what it has already emitted
// is skipped in the same way. A bad record goes to Feed.Reject: to return [Reject]
// fails the job.
type Reader[T any] interface {
	Read(ctx context.Context, feed *Feed[T]) error
}

// A Feed takes a reader's output. Its functions block while the workers are
// behind, copy what they are given, and must not be called concurrently.
type Feed[T any] struct {
	// Item emits a typed record.
	Item func(item T) error

	// Keyed emits a typed record with its key, for a [RangeReader].
	Keyed func(key []byte, item T) error

	// Raw emits a record as bytes, which the reader's [Decoder] parses on a
	// worker. It is the fastest way to feed a file.
	Raw func(record Record) error

	// Header starts a new part of the input, such as the next file. It applies
	// to every record that follows.
	Header func(header Header) error

	// Reject emits a record that cannot be read. It counts against the skip
	// limit like any other bad record.
	Reject func(record Record, reason error) error

	// Progress says how much of the input has been read, in any unit. Calling
	// it is optional.
	Progress func(done, total int64)
}

// A Record is one unparsed record of the input.
type Record struct {
	// Bytes is the record without its line end.
	Bytes []byte
	// Line is where it starts in its source, from 1, or 0 if there are no lines.
	Line int64
	// Key is the record's key, for a [RangeReader].
	Key []byte
}

// A Header describes one part of the input.
type Header struct {
	// Source names the part in messages; usually it is a file's path.
	Source string
	// Bytes is the header as the input has it, without its line end. A restart
	// is refused if it has changed for records that are committed.
	Bytes []byte
	// Format is whatever else the reader wants its [Decoder] to know, such as
	// the delimiter that it detected.
	Format []byte
}

// A Decoder is a [Reader] that emits raw records and parses them on workers.
//
// Decode returns the parser for the records under one header. It is called
// often, and one goroutine uses each parser. An error from the parser
// rejects the record. The bytes never change, so an item may refer to them.
type Decoder[T any] interface {
	Decode(ctx context.Context, header Header) (func(raw []byte) (T, error), error)
}

// A RangeReader is a [Reader] whose records are ordered by a unique key, like
// a table's. A restart reads only the gaps between committed keys, so the
// committed records may change or vanish.
//
// Tranche calls ReadRange instead of Read, so a reader that embeds one and
// overrides only Read is refused. Every record needs a key: emit it with
// Feed.Keyed, or set Record.Key. After an error from [Retry] it is called for
// the keys that follow its last.
type RangeReader[T any] interface {
	ReadRange(ctx context.Context, keys Range, feed *Feed[T]) error
}

// A Range is the keys strictly between After and Before, as they were given to
// the Feed. A nil end is open.
type Range struct {
	After, Before []byte
}

// A Partitioner is a [Reader] whose input workers can read for themselves, so that no
// record passes through the manager. Under --workers-read (Tuning.WorkersRead), Tranche
// calls its methods instead of Read. A step that has committed records goes on as it began.
type Partitioner[T any] interface {
	// Partitions names the parts of the input, in order, on the manager. On a restart it
	// must begin with the same names, and may add more.
	Partitions(ctx context.Context) ([]string, error)
	// ReadPartition emits all the records of one, on a worker, in the same order every time.
	// Several goroutines call it. A finished partition is never read again; of any other,
	// Tranche skips what is committed, and checks that those records have not changed.
	//
	// An error that wraps fs.ErrNotExist or fs.ErrPermission leaves the partition to
	// another worker, and one from [Retry] has it read again.
	ReadPartition(ctx context.Context, name string, feed *Feed[T]) error
}
