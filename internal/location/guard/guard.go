// Package guard reads a file block by block, and fails rather than return a byte that
// was not there when the file was found. Half of an old record and half of a new
// one could otherwise pass for a record.
package guard

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/compression"
	"github.com/tranche/tranche/internal/location/driver"
)

// ErrChanged is what reading a file that has changed fails with.
var ErrChanged = errs.Errorf("it has changed since the job started; when it is complete, or back as it was, %s", errs.RunSame)

// A Version is what a file is held to.
type Version struct {
	Info fs.FileInfo
	// BlockHashes, if known, outrank Info, so that a file may be touched.
	BlockHashes []uint64
}

// LooksChanged goes by the file's size and time, which a write changes before it
// changes the data.
func (v Version) LooksChanged(now fs.FileInfo) bool {
	return now.Size() != v.Info.Size() || !now.ModTime().Equal(v.Info.ModTime())
}

// Blocks are those of one version of a file.
type Blocks interface {
	// ReadBlock reads into room, which has [driver.BlockSize]. The last block is short or empty.
	// It fails with [ErrChanged] rather than return a block of another version.
	ReadBlock(index int, room []byte) ([]byte, error)
	io.Closer
}

// Reader is a [driver.Reader] that checks each block before it returns any of it.
type Reader struct {
	// OnBlock, if set, sees each block that has passed the check.
	OnBlock func([]byte)

	source Blocks

	block, unread []byte
	blocksRead    int
	offset        int64
	// err is what every read returns once there is no more.
	err error
}

// NewReader holds file to version.
func NewReader(file *os.File, version Version) *Reader {
	return ReaderOf(&fileBlocks{File: file, version: version})
}

// ReaderOf reads the blocks in order.
func ReaderOf(source Blocks) *Reader {
	return &Reader{source: source, block: make([]byte, driver.BlockSize)}
}

func (r *Reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		skipped, into := int(r.offset%driver.BlockSize), r.block // there are some after SkipTo
		if len(p) >= len(into) && skipped == 0 {
			into = p[:len(into)] // which saves the copy
		}
		r.unread, r.err = r.nextBlock(into)
		r.unread = r.unread[min(skipped, len(r.unread)):]
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread, r.offset = r.unread[n:], r.offset+int64(n)
	return n, nil
}

// SkipTo implements [driver.RangeReader].
func (r *Reader) SkipTo(offset int64) error {
	r.unread, r.err, r.offset, r.blocksRead = nil, nil, offset, int(offset/driver.BlockSize)
	return nil
}

// Progress counts the bytes that have been read.
func (r *Reader) Progress() int64 { return r.offset }

// Close releases the source.
func (r *Reader) Close() error { return r.source.Close() }

// nextBlock returns io.EOF with the last block.
func (r *Reader) nextBlock(room []byte) ([]byte, error) {
	block, err := r.source.ReadBlock(r.blocksRead, room)
	if err != nil {
		return nil, err
	}
	if r.blocksRead++; r.OnBlock != nil {
		r.OnBlock(block)
	}
	if len(block) < len(room) {
		return block, io.EOF
	}
	return block, nil
}

// Digest reads all the blocks, and returns the digest of their content. That is empty for
// damaged compression, which a later read will report.
func (r *Reader) Digest(ctx context.Context) (digest string, err error) {
	stored := driver.UntilDone(ctx, r)
	if content, _, err := compression.Decompress(stored); err == nil {
		defer content.Close()
		hash := xxh3.New()
		if _, err := io.CopyBuffer(hash, driver.UntilDone(ctx, content), make([]byte, driver.BlockSize)); err == nil {
			digest = driver.Digest(hash)
		}
	}
	_, err = io.Copy(io.Discard, stored)
	return digest, err
}

// ReadBlock fills room, unless from ends first.
func ReadBlock(from io.Reader, room []byte) ([]byte, error) {
	n, err := io.ReadFull(from, room)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return room[:n], err
}

// fileBlocks are the [Blocks] of a regular file.
type fileBlocks struct {
	*os.File
	version Version
	next    int
}

func (f *fileBlocks) ReadBlock(index int, room []byte) ([]byte, error) {
	if index != f.next { // only then, as standard input need not be at its start
		if _, err := f.Seek(int64(index)*driver.BlockSize, io.SeekStart); err != nil {
			return nil, err
		}
	}
	f.next = index + 1
	block, err := ReadBlock(f.File, room)
	if err != nil {
		return nil, err
	}
	return block, f.check(index, block)
}

func (f *fileBlocks) check(index int, block []byte) error {
	if hashes := f.version.BlockHashes; hashes != nil {
		if index >= len(hashes) || hashes[index] != xxh3.Hash(block) {
			return ErrChanged
		}
		return nil
	}
	now, err := f.Stat()
	if err == nil && f.version.LooksChanged(now) {
		return ErrChanged
	}
	return err
}
