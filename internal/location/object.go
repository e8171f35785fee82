package location

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/location/driver"
)

// An Object is an input that was there when it was listed: a file, a pipe or
// generated rows.
type Object struct {
	driver.Info
	// Digest identifies the content with any compression undone, once
	// [Fingerprint] or [Spool] has read it.
	Digest string

	source driver.Object
}

func newObject(source driver.Object) Object { return Object{Info: source.Info(), source: source} }

func (o Object) String() string { return o.Label }

// Stem returns the object's name without its folder and extensions, and its
// format's extension in lower case.
func (o Object) Stem() (stem, extension string) { return splitBase(o.Base) }

// Stem is [Object.Stem] for a file that need not exist, or an archive.
func Stem(base string) (stem, extension string) {
	return splitBase(zippedFile.ReplaceAllString(base, "$1"))
}

func splitBase(base string) (stem, extension string) {
	name := compression.TrimExtensions(base)
	extension = filepath.Ext(name)
	return strings.TrimSuffix(name, extension), strings.ToLower(extension)
}

// ForLookAhead returns the object to look ahead at in place of this one. It may be
// smaller.
func (o Object) ForLookAhead() Object { return newObject(o.source.ForLookAhead()) }

// Verify fails if the object has changed since it was listed, so that what was
// read is not the whole of it.
func (o Object) Verify(ctx context.Context) error {
	if err := o.source.Verify(ctx); err != nil {
		return fmt.Errorf("cannot finish with %s: %w", o, err)
	}
	return nil
}

// Open returns the object's content. Reads fail if it has changed, and once ctx
// has ended, even those that are blocked. The errors do not name the object; see
// [driver.CannotRead].
func (o Object) Open(ctx context.Context) (*Reader, error) {
	stored, err := o.source.Open(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{stored: stored, digest: o.Digest}
	if r.content, r.Compression, err = compression.Decompress(stored); err != nil {
		_ = stored.Close()
		return nil, err
	}
	r.Reader = driver.UntilDone(ctx, r.content)
	if o.Pipe {
		r.hash = xxh3.New()
		r.Reader = io.TeeReader(r.Reader, r.hash)
	}
	return r, nil
}

// A Reader reads an object's content, with any compression undone.
type Reader struct {
	io.Reader
	// Compression names the compression, if there is any.
	Compression string

	stored  driver.Reader
	content io.ReadCloser
	digest  string
	// hash, for a pipe, has taken in the content so far.
	hash *xxh3.Hasher
}

// Progress says how much of the object's Size has been read.
func (r *Reader) Progress() int64 { return r.stored.Progress() }

// Digest is the object's. A pipe has one too, once its end has been read.
func (r *Reader) Digest() string {
	if r.hash != nil {
		return driver.Digest(r.hash)
	}
	return r.digest
}

// Close releases the object.
func (r *Reader) Close() { _, _ = r.content.Close(), r.stored.Close() }
