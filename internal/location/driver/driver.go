// Package driver declares what a location implements. Everything else uses
// package location, which adds what all locations share: lists of patterns,
// decompression, and the digests and spooling of pipes.
package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/partition"
)

// BlockSize is how many bytes are read at a time.
const BlockSize = 256 << 10

// ErrUnreachable marks the failure of a server, which its other objects would meet too.
var ErrUnreachable = errors.New("the server is out of reach")

// A Location is a kind of place that input comes from.
type Location interface {
	// Claims reports whether pattern is in this location's syntax. It does no I/O.
	Claims(pattern string) bool
	// List returns the objects that pattern matches, sorted by name. It is an
	// error if there are none.
	List(ctx context.Context, pattern string) ([]Object, error)
}

// A FolderLocation is one in which objects come and go, as --new-files needs.
type FolderLocation interface {
	// ListPresent is List, but there may be none. The folder itself must be there.
	ListPresent(ctx context.Context, pattern string) ([]Object, error)
}

// A Store is a [FolderLocation] and a [RangeLocation] to which objects can be written. Its
// errors do not name the object.
type Store interface {
	// CheckWritable looks for what would keep the object from being written, and changes nothing.
	CheckWritable(ctx context.Context, name string) error
	// Upload makes or replaces the object, whole or not at all. It calls beforeCommit once the
	// store has all the content, and gives up if that fails.
	Upload(ctx context.Context, name string, content *io.SectionReader, beforeCommit func() error) error
	// BeginUpload starts one that stays empty and unfinished, and so makes no object.
	BeginUpload(ctx context.Context, name string) (id string, err error)
	// Uploads returns the ids of the object's unfinished ones.
	Uploads(ctx context.Context, name string) (ids []string, err error)
	// CancelUploads makes every unfinished Upload of the object fail, in whatever process it is.
	CancelUploads(ctx context.Context, name string) error
}

// An Object is one input, as it was when it was listed. Unless it is a pipe, it may be read
// while it is being fingerprinted.
type Object interface {
	Info() Info
	// Open returns the bytes as they are stored. A read fails rather than return
	// bytes that have changed, and one that is blocked fails when ctx ends.
	Open(ctx context.Context) (Reader, error)
	// Fingerprint writes to w whatever identifies the stored bytes, and holds
	// later reads to those bytes. It returns a digest of the content, which does
	// not depend on compression. Both are stored, so neither can ever change. A
	// pipe has neither.
	Fingerprint(ctx context.Context, w io.Writer) (digest string, err error)
	// Verify fails if what was read is no longer the whole of the object.
	Verify(ctx context.Context) error
	// ForLookAhead returns the object to look ahead at: this one, or a smaller one that
	// says as much about its fields.
	ForLookAhead() Object
}

// Info describes an [Object].
type Info struct {
	// Name is a pattern that lists this object alone.
	Name string
	// Label is what messages and the ledger call it.
	Label string
	// Base is its name without any folder, if it has one. It suggests a format
	// and a table.
	Base string
	// Size is in the unit of [Reader.Progress], usually bytes. It is 0 for a pipe.
	Size int64
	// Modified is when it was last written, if that is known.
	Modified time.Time
	// Stamp, unless it is empty, changes whenever the content does, and takes no reading.
	Stamp string
	// Pipe says that it can be read only once, and may be slow to arrive.
	Pipe bool
	// Generated says that it is made up on demand. It is then always CSV in UTF-8
	// with a header, whatever the options say.
	Generated bool
	// Archive is the Name of the archive that it is a member of, if it is one.
	Archive string
	// Private says that its Label is not enough for another process to read it.
	Private bool
}

// A Reader is an open [Object].
type Reader interface {
	io.ReadCloser
	// Progress says how much of [Info.Size] has been read.
	Progress() int64
}

// A RangeLocation lets workers read ranges of its objects. Those that have any are
// [RangeObject]s, and open as [RangeReader]s.
type RangeLocation interface {
	// ReadAt fills p from the object with that [Info.Label], and returns the
	// version that it has read.
	ReadAt(ctx context.Context, label string, p []byte, offset int64) (version string, err error)
}

// A RangeObject is an [Object] that a manager need not read all of.
type RangeObject interface {
	// Expected is what a worker must find in order to have read the bytes that Open returns: the
	// hashes of all the blocks if the object has been fingerprinted, and otherwise its version.
	Expected() partition.Evidence
}

// A SpooledObject is a [RangeObject] that may have a nearer copy than its location's.
type SpooledObject interface {
	// ReadAt is [RangeLocation.ReadAt], for whole blocks.
	ReadAt(ctx context.Context, p []byte, offset int64) (version string, err error)
	// Prefetch tries to bring so many of its first bytes near. A later read meets any failure again.
	Prefetch(ctx context.Context, size int64)
}

// A RangeReader is an open [RangeObject].
type RangeReader interface {
	Reader
	// SkipTo has the next read start at offset.
	SkipTo(offset int64) error
}

// Digest formats a hash as it is stored.
func Digest(hash *xxh3.Hasher) string { return fmt.Sprintf("%x", hash.Sum128().Bytes()) }

// CannotRead adds an object's label to an error from listing or reading it.
func CannotRead(label string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", label, err)
}

// UntilDone returns a reader that fails once ctx has ended.
func UntilDone(ctx context.Context, r io.Reader) io.Reader { return &untilDone{ctx, r} }

type untilDone struct {
	ctx context.Context
	r   io.Reader
}

func (u *untilDone) Read(p []byte) (int, error) {
	if u.ctx.Err() != nil {
		return 0, context.Cause(u.ctx)
	}
	return u.r.Read(p)
}
