// Package unzip reads zip files, which may be damaged or made to exhaust their reader. Both
// archives and workbooks are such files. Its errors do not name the file.
package unzip

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/flate"
)

const (
	// maxDirectory bounds the list of members, which is held in memory.
	maxDirectory = 16 << 20
	// A file may unpack to freeSize, and maxRatio times its own size on top. Data
	// shrinks to a tenth or a twentieth, and a bomb to a thousandth.
	freeSize, maxRatio = 64 << 20, 200
)

// ErrNotZip is the error of a file that lacks the list with which a zip file ends.
var ErrNotZip = errors.New("it is cut short, or is no zip file; get a whole copy")

// Allowance is the most that a file of this size may unpack to.
func Allowance(size int64) int64 { return freeSize + maxRatio*size }

// List returns the members. It goes by their declared sizes, which [Open] holds them to.
func List(file io.ReaderAt, size int64) ([]*zip.File, error) {
	limited := &directoryReader{ReaderAt: file, listing: true}
	r, err := zip.NewReader(limited, size)
	switch limited.listing = false; {
	case errors.Is(err, zip.ErrFormat), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, ErrNotZip
	case err != nil && !errors.Is(err, zip.ErrInsecurePath): // no name is used as a path
		return nil, err
	}
	r.RegisterDecompressor(zip.Deflate, inflate)
	var packed, unpacked float64 // which cannot overflow
	for _, member := range r.File {
		packed, unpacked = packed+float64(member.CompressedSize64), unpacked+float64(member.UncompressedSize64)
	}
	switch {
	case packed > float64(size):
		return nil, errors.New("its members overlap or lie outside it, so it is damaged, or one part of a split archive; get a whole copy")
	case unpacked > float64(Allowance(size)):
		return nil, fmt.Errorf("it would unpack to %s, over %d times its size, as a zip bomb does; if you trust it, unpack it or save it as CSV, and load that",
			humanize.SIWithDigits(unpacked, 1, "B"), maxRatio)
	}
	return r.File, nil
}

// inflate reads far ahead, as each read of a file on a server is a request.
func inflate(packed io.Reader) io.ReadCloser {
	size := int64(1 << 20)
	if section, ok := packed.(*io.SectionReader); ok {
		size = min(size, section.Size())
	}
	return flate.NewReader(bufio.NewReaderSize(packed, int(size)))
}

type directoryReader struct {
	io.ReaderAt
	listing bool
	read    int
}

func (d *directoryReader) ReadAt(p []byte, offset int64) (int, error) {
	if d.listing {
		if d.read += len(p); d.read > maxDirectory {
			return 0, fmt.Errorf("its list of members is longer than the limit of %d MiB; unpack it, and load the files", maxDirectory>>20)
		}
	}
	return d.ReaderAt.ReadAt(p, offset)
}

// Check refuses a member that cannot be unpacked.
func Check(member *zip.File) error {
	const encrypted = 1
	switch {
	case member.Flags&encrypted != 0:
		return errors.New("it has a password; unpack it, and load the files")
	case member.Method != zip.Store && member.Method != zip.Deflate:
		return fmt.Errorf("it is compressed by method %d, not by Deflate; unpack it, and load the files", member.Method)
	case member.Mode()&fs.ModeSymlink != 0:
		return errors.New("it is a link, not a file; name the files that are wanted")
	}
	return nil
}

// Open returns a member's content. Its end is an error unless its size and checksum are right.
func Open(member *zip.File) (io.ReadCloser, error) {
	if err := Check(member); err != nil {
		return nil, err
	}
	content, err := member.Open()
	return reader{content}, explain(err)
}

type reader struct{ io.ReadCloser }

func (r reader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if err != io.EOF { //nolint:errorlint // a reader's end is never wrapped
		err = explain(err)
	}
	return n, err
}

func explain(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	if corrupt || errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("it is damaged (%s); get another copy", err.Error()) // or it might pass for an end
	}
	return err
}
