// Package remote has what the locations on HTTP share. A location says how to [Fetch] an
// object, and gets a [driver.Object] that resumes its downloads, keeps to one version, and is
// seldom downloaded twice.
//
// An object is held to the server's version of it until all of it has been read, and from then
// on to the hashes of its blocks. If the server has no versions, hashes are all there is.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/partition"
	"github.com/tranche/tranche/internal/urlname"
)

// NewObject returns the object that has the name, and that the server has described.
func NewObject(name, base string, meta Meta, fetch Fetch) driver.Object {
	o := &object{name: name, base: base, listed: meta, fetch: fetch, prefetching: make(chan struct{}, 1)}
	if meta.Ranges && meta.Version != "" {
		return rangeObject{o}
	}
	return o
}

type object struct {
	name, base string
	listed     Meta
	fetch      Fetch
	// prefetching is a lock, so that two passes at once share a download.
	prefetching chan struct{}

	mu sync.Mutex
	// hashes are those of the first blocks, as they were first read, and copies where the spool had them.
	hashes []uint64
	copies []extent
}

type extent struct {
	offset int64
	length int
}

func (o *object) Info() driver.Info {
	info := driver.Info{Name: o.name, Label: o.name, Base: o.base, Size: max(o.listed.Size, 0), Modified: o.listed.Modified, Private: urlname.HasSecret(o.name)}
	if o.listed.Version != "" {
		info.Stamp = fmt.Sprintf("%s %d", o.listed.Version, o.listed.Size)
	}
	return info
}

func (o *object) ForLookAhead() driver.Object { return o }

func (o *object) Open(ctx context.Context) (driver.Reader, error) {
	return guard.ReaderOf(&reader{object: o, ctx: ctx}), nil
}

// allHashes is nil until every block has been read.
func (o *object) allHashes() []uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.copies) == 0 || o.copies[len(o.copies)-1].length == driver.BlockSize {
		return nil
	}
	return o.hashes
}

// admit holds a block to its hash, or notes it if it is the next that has none.
func (o *object) admit(index int, block []byte, spooled bool) error {
	hash, kept := xxh3.Hash(block), extent{notSpooled, len(block)}
	o.mu.Lock()
	defer o.mu.Unlock()
	if index == len(o.hashes) {
		o.hashes, o.copies = append(o.hashes, hash), append(o.copies, kept)
	}
	switch {
	case index >= len(o.hashes):
	case o.hashes[index] != hash:
		return guard.ErrChanged
	case spooled:
		o.copies[index].offset = spool.put(block)
	}
	return nil
}

// fromSpool reads a block into room, if the spool still has it.
func (o *object) fromSpool(index int, room []byte) ([]byte, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if index >= len(o.copies) || o.copies[index].length > len(room) {
		return nil, false
	}
	block := room[:o.copies[index].length]
	return block, spool.get(block, o.copies[index].offset) && xxh3.Hash(block) == o.hashes[index]
}

var errUnsteady = errors.New("the server sends other bytes each time, so a load of it could not be resumed; save it to a file, or pipe it to standard input")

// Fingerprint is that of a local file with the same bytes.
func (o *object) Fingerprint(ctx context.Context, w io.Writer) (string, error) {
	_, _ = fmt.Fprintf(w, "%d:", o.listed.Size)
	blocks := guard.ReaderOf(&reader{object: o, ctx: ctx, spoolsAll: true})
	defer blocks.Close()
	blocks.OnBlock = func(block []byte) { _, _ = w.Write(block) }
	digest, err := blocks.Digest(ctx)
	if err != nil || o.listed.Version != "" {
		return digest, err
	}
	if err = o.compare(ctx); errors.Is(err, guard.ErrChanged) { // or it would fail only once its rows were in
		err = errUnsteady
	}
	return digest, err
}

// Verify fails if the object has been replaced by other bytes, or its server does not answer.
// One that is gone or refused, as when its signature has expired, leaves what was read of it whole.
func (o *object) Verify(ctx context.Context) error {
	if err := o.lookAgain(ctx); errors.Is(err, guard.ErrChanged) || errors.Is(err, driver.ErrUnreachable) {
		return err
	}
	return context.Cause(ctx)
}

func (o *object) lookAgain(ctx context.Context) error {
	if o.listed.Version != "" {
		if now, err := o.fetch.Stat(ctx); err != nil || !o.listed.contradicts(now) {
			return err
		}
		if o.allHashes() == nil {
			return guard.ErrChanged
		}
	}
	return o.compare(ctx)
}

// compare downloads the object again, and holds it to the hashes.
func (o *object) compare(ctx context.Context) error {
	blocks := guard.ReaderOf(&reader{object: o, ctx: ctx, afresh: true})
	defer blocks.Close()
	_, err := io.Copy(io.Discard, blocks)
	return err
}

// A rangeObject is one whose server has ranges and versions.
type rangeObject struct{ *object }

var _ interface {
	driver.RangeObject
	driver.SpooledObject
} = rangeObject{}

func (o rangeObject) ForLookAhead() driver.Object { return o }

// Expected implements [driver.RangeObject].
func (o rangeObject) Expected() partition.Evidence {
	return partition.Evidence{Version: o.listed.Version, Blocks: o.allHashes()}
}

// ReadAt implements [driver.SpooledObject].
func (o rangeObject) ReadAt(ctx context.Context, p []byte, offset int64) (version string, err error) {
	index := int(offset / driver.BlockSize)
	for room := range slices.Chunk(p, driver.BlockSize) {
		if content, found := o.fromSpool(index, room); !found || len(content) < len(room) {
			return o.fetch.ReadAt(ctx, p, offset)
		}
		index++
	}
	return o.listed.Version, nil
}

// Prefetch implements [driver.SpooledObject].
func (o rangeObject) Prefetch(ctx context.Context, size int64) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout) // as the read will try again
	defer cancel()
	select {
	case o.prefetching <- struct{}{}:
		defer func() { <-o.prefetching }()
	case <-ctx.Done():
		return
	}
	blocks := guard.ReaderOf(&reader{object: o.object, ctx: ctx, spoolsAll: true})
	defer blocks.Close()
	_, _ = io.CopyN(io.Discard, blocks, size)
}
