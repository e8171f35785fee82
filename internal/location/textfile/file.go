// Package textfile reads a [location.Object] as records of UTF-8 text, in bounded
// memory, whatever its encoding and line ends. A format says where its records
// end by means of a [Split].
package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
)

const (
	// MaxRecord is the size in bytes of the largest record.
	MaxRecord = 64 << 20

	blockSize = driver.BlockSize
	maxSample = 4 << 20
	// lookAheadTimeout is how long a slow pipe may hold up a look ahead.
	lookAheadTimeout = time.Second
)

// A Record is valid until the next one is read.
type Record struct {
	Bytes []byte
	Line  int64
	// Fault, if set, is why the record cannot be used.
	Fault error
	// Unended says that the file stops right after it, so that it may be cut short.
	Unended bool
}

// File is an open input.
type File struct {
	// Object gets its Digest, if it is a pipe, when the end has been read.
	Object      location.Object
	Compression string
	// OnRead, if set, is called whenever text has arrived.
	OnRead func()

	// stream is nil in a fork.
	stream  *stream
	charset charset

	buffer, unread []byte
	final          bool
	line           int64
	// read is the offset of the end of unread.
	read int64
}

// Open opens object. The encoding is detected if it is empty. Reads fail once ctx
// has ended, even those that are blocked.
func Open(ctx context.Context, object location.Object, encoding string) (*File, error) {
	named, err := lookupCharset(encoding)
	if err != nil {
		return nil, err
	}
	if object.Generated {
		named = plainUTF8
	}
	s, err := openStream(ctx, object, named)
	if err != nil {
		return nil, driver.CannotRead(object.Label, err)
	}
	return &File{Object: object, Compression: s.content.Compression, stream: s, charset: s.charset, line: 1, read: int64(s.markLength)}, nil
}

// Close releases the file. It may be called again.
func (f *File) Close() {
	if f.stream != nil {
		f.stream.close()
	}
}

// Progress says how much of Object.Size has been read. A fork has none.
func (f *File) Progress() int64 { return f.stream.content.Progress() }

// Encoding names the encoding. It is empty while all the text has been ASCII.
func (f *File) Encoding() string { return f.charset.name }

// GuessedWords returns some of the text as it is read, if its encoding is only a guess.
func (f *File) GuessedWords() []string { return f.charset.words }

// Ended reports whether the input's end has been seen, as a fork's may not have.
func (f *File) Ended() bool { return f.final }

// Line is the number of the next line.
func (f *File) Line() int64 { return f.line }

// Sample returns some of the text ahead without consuming it, and whether that
// is all of it. Its ASCII is reliable, but the rest may not be transcoded yet.
func (f *File) Sample() (text []byte, whole bool, err error) {
	for !f.final && len(f.unread) < maxSample && CountLines(f.unread) < 2 {
		if err := f.readMore(); err != nil {
			return nil, false, err
		}
	}
	if err := f.fill(blockSize); err != nil {
		return nil, false, err
	}
	if f.charset.name == "" && !IsASCII(f.unread) {
		if f.charset, err = guessCharset(f.unread); err != nil {
			return nil, false, fmt.Errorf("%s: %w", f.Object, err)
		}
	}
	return f.unread, f.final, nil
}

// Fork returns a file of the whole records that have been read ahead. It is the
// only way to see any of a pipe twice.
func (f *File) Fork() *File {
	return &File{Object: f.Object, charset: f.charset, unread: bytes.Clone(f.unread), final: f.final, line: f.line}
}

// Next reads the next record into record, or returns io.EOF.
func (f *File) Next(split Split, record *Record) error {
	for {
		cut, err := split(f.unread, f.final)
		switch {
		case err != nil:
			return fmt.Errorf("%s line %d: %w", f.Object, f.line, err)
		case cut.Length > MaxRecord, cut.Advance == 0 && len(f.unread) > MaxRecord+1:
			return fmt.Errorf("%s line %d: the record is longer than the limit of %d MiB; look for a quote that is never closed", f.Object, f.line, MaxRecord>>20)
		case cut.Advance == 0 && (f.final || f.stream == nil):
			return io.EOF
		case cut.Advance == 0:
			if err := f.readMore(); err != nil {
				return err
			}
			continue
		}
		if f.charset.name == "" && !IsASCII(f.unread[:cut.Length]) {
			if err := f.chooseCharset(cut.Length); err != nil {
				return err
			}
		}
		record.Bytes, record.Line, record.Fault = f.unread[:cut.Length], f.line, nil
		f.unread, f.line = f.unread[cut.Advance:], f.line+int64(cut.Lines)
		record.Unended = f.final && len(f.unread) == 0 && cut.Advance == cut.Length
		if cut.Skip {
			continue
		}
		if f.charset.guessed || f.charset.encoding != nil {
			record.Bytes, record.Fault = f.charset.toUTF8(record.Bytes)
		}
		return nil
	}
}

// SkipEmptyLines passes those that are next and have been read already, and
// returns how many. It is far quicker than Next for a long run of them.
func (f *File) SkipEmptyLines() int64 {
	run := f.unread[:len(f.unread)-len(bytes.TrimLeft(f.unread, "\r\n"))]
	run = bytes.TrimSuffix(run, []byte("\r")) // its LF may be yet to come
	lines := int64(CountLines(run))
	f.unread, f.line = f.unread[len(run):], f.line+lines
	return lines
}

// chooseCharset waits for the first record that is not ASCII, so that no choice
// is made before there is something to go by. How much happens to be buffered has no say.
func (f *File) chooseCharset(recordLength int) (err error) {
	if err = f.fill(blockSize); err != nil {
		return err
	}
	if f.charset, err = guessCharset(f.unread[:min(len(f.unread), max(recordLength, blockSize))]); err != nil {
		return fmt.Errorf("%s line %d: %w", f.Object, f.line, err)
	}
	return nil
}

// readMore waits for more text. A long record doubles, since each try scans it anew.
func (f *File) readMore() error {
	had := len(f.unread)
	want := min(max(2*had, blockSize), MaxRecord+2)
	f.reserve(want)
	for len(f.unread) == had && !f.final {
		if err := f.readOnce(nil); err != nil {
			return err
		}
	}
	if had < blockSize {
		return nil
	}
	return f.fill(want)
}

// fill reads until want bytes are unread, the input ends, or a pipe is slow.
func (f *File) fill(want int) error {
	if f.final || f.stream == nil || len(f.unread) >= want {
		return nil
	}
	f.reserve(want)
	timeout := time.After(lookAheadTimeout)
	for len(f.unread) < want && !f.final {
		if err := f.readOnce(timeout); errors.Is(err, errTimeout) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// reserve lets the unread text grow to size.
func (f *File) reserve(size int) {
	if cap(f.unread) >= size {
		return
	}
	if len(f.buffer) < size {
		f.buffer = make([]byte, size)
	}
	f.unread = f.buffer[:copy(f.buffer, f.unread)]
}

func (f *File) readOnce(timeout <-chan time.Time) error {
	n, err := f.stream.read(f.unread[len(f.unread):cap(f.unread)], timeout)
	f.unread, f.read = f.unread[:len(f.unread)+n], f.read+int64(n)
	if n > 0 && f.OnRead != nil {
		f.OnRead()
	}
	switch {
	case errors.Is(err, io.EOF):
		f.final, f.Object.Digest = true, f.stream.content.Digest()
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("cannot read %s: its %s data is cut short; get a whole copy", f.Object, f.Compression)
	case err != nil:
		return driver.CannotRead(f.Object.Label, err)
	}
	return nil
}
