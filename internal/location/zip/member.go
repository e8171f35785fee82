package zip

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/location/unzip"
)

// member is the [driver.Object]. It is read to its end before any of it is used, as its
// checksum comes last, and from then on held to the hashes of its blocks.
type member struct {
	archive *archive
	index   int
	size    int64
	// fault is why it cannot be read.
	fault  error
	hashes atomic.Pointer[[]uint64]
}

func (m *member) Info() driver.Info                { return driver.Info{Size: m.size} }
func (m *member) ForLookAhead() driver.Object      { return m }
func (m *member) Verify(ctx context.Context) error { return m.archive.Verify(ctx) }

func (m *member) Open(ctx context.Context) (driver.Reader, error) {
	if m.hashes.Load() == nil {
		if _, err := m.Fingerprint(ctx, io.Discard); err != nil {
			return nil, err
		}
	}
	return m.open(ctx)
}

func (m *member) open(ctx context.Context) (*guard.Reader, error) {
	if m.fault != nil {
		return nil, m.fault
	}
	opened, err := m.archive.open(ctx)
	if err != nil {
		return nil, err
	}
	if m.index >= len(opened.files) {
		return nil, guard.ErrChanged
	}
	defer opened.endWith(ctx)()
	content, err := unzip.Open(opened.files[m.index])
	if err != nil {
		return nil, err
	}
	return guard.ReaderOf(&blocks{ReadCloser: content, ctx: ctx, opening: opened, hashes: m.hashes.Load()}), nil
}

// Fingerprint is that of a file with the same bytes.
func (m *member) Fingerprint(ctx context.Context, w io.Writer) (string, error) {
	stored, err := m.open(ctx)
	if err != nil {
		return "", err
	}
	defer stored.Close()
	_, _ = fmt.Fprintf(w, "%d:", m.size)
	var hashes []uint64
	stored.OnBlock = func(block []byte) {
		hashes = append(hashes, xxh3.Hash(block))
		_, _ = w.Write(block)
	}
	digest, err := m.digest(ctx, stored)
	if err == nil {
		_, err = io.Copy(io.Discard, stored)
	}
	if err == nil {
		m.hashes.Store(&hashes)
	}
	return digest, err
}

// digest is [guard.Reader.Digest] with a limit, as gzip within zip makes a bomb a million times its size.
func (m *member) digest(ctx context.Context, stored io.Reader) (string, error) {
	content, _, err := compression.Decompress(stored)
	if err != nil {
		return "", nil //nolint:nilerr // a later read will report it
	}
	defer content.Close()
	hash, limit := xxh3.New(), m.size+m.archive.allowance.Load()
	size, err := io.Copy(hash, driver.UntilDone(ctx, io.LimitReader(content, limit+1)))
	switch {
	case size > limit:
		return "", errors.New("it is compressed once more, and unpacks as a zip bomb does; if you trust it, unpack the archive, and load the files")
	case err != nil:
		return "", nil //nolint:nilerr // likewise
	case m.hashes.Load() == nil:
		m.archive.allowance.Add(min(m.size-size, 0))
	}
	return driver.Digest(hash), nil
}

// blocks are a member's [guard.Blocks], which come only in order.
type blocks struct {
	io.ReadCloser
	ctx     context.Context
	opening *opening
	// hashes is nil in the first reading.
	hashes *[]uint64
}

func (b *blocks) ReadBlock(index int, room []byte) ([]byte, error) {
	if b.ctx.Err() != nil {
		return nil, context.Cause(b.ctx)
	}
	defer b.opening.endWith(b.ctx)()
	block, err := guard.ReadBlock(b, room)
	switch {
	case err != nil:
		return nil, err
	case b.hashes != nil && (index >= len(*b.hashes) || (*b.hashes)[index] != xxh3.Hash(block)):
		return nil, guard.ErrChanged
	case len(block) < len(room): // its bytes may have been in memory since before a change
		return block, b.opening.of.Verify(b.ctx)
	}
	return block, nil
}
