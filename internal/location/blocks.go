package location

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
	"github.com/tranche/tranche/internal/partition"
)

const (
	// keptRuns are the latest reads that are remembered, as a format's small reads come close together.
	keptRuns = 8
	// maxRun is the most that is fetched at once.
	maxRun = 4 * driver.BlockSize
)

// A BlockReader reads an object at any offset by fetching whole blocks, which it holds to a version.
type BlockReader struct {
	ctx      context.Context
	read     func(ctx context.Context, p []byte, offset int64) (version string, err error)
	size     int64
	confirms func(offset int64, evidence partition.Evidence) bool

	mu sync.Mutex
	// runs has the most recently used last.
	runs []run
}

// A run is adjoining blocks that have been confirmed.
type run struct {
	offset int64
	bytes  []byte
}

// NewBlockReader reads the object with that label. confirms is like [Object.Confirms].
func NewBlockReader(ctx context.Context, label string, size int64, confirms func(int64, partition.Evidence) bool) *BlockReader {
	read := func(ctx context.Context, p []byte, offset int64) (string, error) {
		return readAt(ctx, label, p, offset)
	}
	return &BlockReader{ctx: ctx, read: read, size: size, confirms: confirms}
}

// ReadAt implements [io.ReaderAt]. Its errors do not name the object.
func (b *BlockReader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("it points before its own start, so it is damaged")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for n < len(p) {
		at := offset + int64(n)
		if at >= b.size {
			return n, io.EOF
		}
		found, err := b.runAt(at, int64(len(p)-n))
		if err != nil {
			return n, err
		}
		n += copy(p[n:], found.bytes[at-found.offset:])
	}
	return n, nil
}

func (b *BlockReader) runAt(offset, wanted int64) (found run, err error) {
	if b.ctx.Err() != nil {
		return found, context.Cause(b.ctx)
	}
	i := slices.IndexFunc(b.runs, func(r run) bool { return r.offset <= offset && offset < r.offset+int64(len(r.bytes)) })
	if i < 0 && len(b.runs) == keptRuns {
		found = b.runs[0] // for its memory
		b.runs = slices.Delete(b.runs, 0, 1)
	}
	if i >= 0 {
		found = b.runs[i]
		b.runs = slices.Delete(b.runs, i, i+1)
	} else if found, err = b.fetch(offset, wanted, found.bytes[:0]); err != nil {
		return found, err
	}
	b.runs = append(b.runs, found)
	return found, nil
}

func (b *BlockReader) fetch(offset, wanted int64, room []byte) (run, error) {
	start := offset / driver.BlockSize * driver.BlockSize
	end := (offset + wanted + driver.BlockSize - 1) / driver.BlockSize * driver.BlockSize
	length := int(min(end, start+maxRun, b.size) - start)
	r := run{start, slices.Grow(room, length)[:length]}
	version, err := b.read(b.ctx, r.bytes, start)
	if err == nil && !b.confirms(start, EvidenceOf(r.bytes, version)) {
		err = guard.ErrChanged
	}
	return r, err
}
