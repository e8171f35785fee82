// Package guard reads a regular file, and fails rather than return a byte that
// was not there when the file was found. Half of an old record and half of a new
// one could otherwise pass for a record.
package guard

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/tranche/tranche/internal/location/driver"
)

// ErrChanged is what reading a file that has changed fails with.
var ErrChanged = errors.New("it has changed since the job started; when it is complete, or back as it was, run the same command")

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

// Reader is a [driver.Reader] that checks each block before it returns any of it.
type Reader struct {
	// OnBlock, if set, sees each block that has passed the check.
	OnBlock func([]byte)

	file    *os.File
	version Version

	block, unread []byte
	blocksRead    int
	offset        int64
	// err is what every read returns once there is no more.
	err error
}

// NewReader holds file to version.
func NewReader(file *os.File, version Version) *Reader {
	return &Reader{file: file, version: version, block: make([]byte, driver.BlockSize)}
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
	_, err := r.file.Seek(offset-offset%driver.BlockSize, io.SeekStart)
	return err
}

// Progress counts the bytes that have been read.
func (r *Reader) Progress() int64 { return r.offset }

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

// nextBlock returns io.EOF with the last block, which is short or empty.
func (r *Reader) nextBlock(block []byte) ([]byte, error) {
	n, err := io.ReadFull(r.file, block)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := r.check(block[:n]); err != nil {
		return nil, err
	}
	if r.blocksRead++; r.OnBlock != nil {
		r.OnBlock(block[:n])
	}
	return block[:n], err
}

func (r *Reader) check(block []byte) error {
	if hashes := r.version.BlockHashes; hashes != nil {
		if r.blocksRead >= len(hashes) || hashes[r.blocksRead] != xxh3.Hash(block) {
			return ErrChanged
		}
		return nil
	}
	now, err := r.file.Stat()
	if err == nil && r.version.LooksChanged(now) {
		return ErrChanged
	}
	return err
}
