package location

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/transform"

	"github.com/tranche/tranche/internal/location/fake"
)

// stream is a file's content with its compression and wide encoding undone.
type stream struct {
	io.Reader
	compression string
	charset     charset
	closers     []func()
	// hash, for a pipe, has taken in the content so far.
	hash *xxh3.Hasher
}

func (s *stream) close() {
	for _, closer := range s.closers {
		closer()
	}
}

func openStream(ctx context.Context, path Path, set charset, done *atomic.Int64) (*stream, error) {
	if fake.Is(path.Name) {
		spec, err := fake.Parse(path.Name)
		rows := &fake.CSV{Spec: spec}
		return &stream{charset: charset{name: utf8Name}, Reader: readerFunc(func(p []byte) (int, error) {
			done.Store(rows.Done)
			return rows.Read(p)
		})}, err
	}
	s, err := openContent(ctx, path, done)
	if err != nil {
		return nil, err
	}
	s.charset = set
	if err := s.transcode(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// openContent undoes only the compression. It counts the bytes that it takes
// from the file in done.
func openContent(ctx context.Context, path Path, done *atomic.Int64) (*stream, error) {
	s, file := &stream{}, cmp.Or(path.spool, os.Stdin)
	if path.Name != Stdin && path.spool == nil {
		var err error
		if file, err = os.Open(path.Name); err != nil {
			return nil, err
		}
		// Closing is what ends a blocked read of a named pipe.
		stop := context.AfterFunc(ctx, func() { _ = file.Close() })
		s.closers = append(s.closers, func() { stop(); _ = file.Close() })
	}
	if path.Name == Stdin {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() { // as with < in a shell
			path.found = info
		}
	}
	var raw io.Reader = file
	if path.found != nil {
		raw = newGuard(file, path)
	}
	s.Reader = readerFunc(func(p []byte) (int, error) {
		n, err := raw.Read(p)
		done.Add(int64(n))
		return n, err
	})
	if err := s.decompress(); err != nil {
		s.close()
		return nil, err
	}
	if path.Pipe {
		s.hash = xxh3.New()
		s.Reader = io.TeeReader(s.Reader, s.hash)
	}
	return s, nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// peek returns the first bytes without consuming them.
func (s *stream) peek() ([]byte, *bufio.Reader, error) {
	buffered := bufio.NewReader(s.Reader)
	s.Reader = buffered
	if _, err := buffered.Peek(4); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	head, err := buffered.Peek(buffered.Buffered())
	return head, buffered, err
}

func (s *stream) decompress() error {
	head, _, err := s.peek()
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		s.compression = "gzip"
		s.Reader, err = gzip.NewReader(s.Reader)
		return err
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18":
		decoder, err := zstd.NewReader(s.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return err
		}
		s.compression, s.Reader, s.closers = "zstd", decoder, append(s.closers, decoder.Close)
	}
	return nil
}

var notText = []struct{ magic, advice string }{
	{"PK\x03\x04", "a zip archive or an Excel workbook; unpack it, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file; convert it to CSV or JSON Lines"},
	{"<?xml", "XML"},
	{"<!DOCTYPE", "a web page"},
	{"<!doctype", "a web page"},
	{"<html", "a web page"},
	{"%PDF-", "a PDF document"},
	{"SQLite format 3\x00", "a SQLite database; use tranche copy"},
	{"BZh91AY", "compressed with bzip2; pipe it through bzcat"},
	{"\xfd7zXZ", "compressed with xz; pipe it through xzcat"},
}

func (s *stream) transcode() error {
	head, buffered, err := s.peek()
	if err != nil {
		return err
	}
	for _, kind := range notText {
		if bytes.HasPrefix(head, []byte(kind.magic)) {
			return fmt.Errorf("it is not CSV or JSON but %s", kind.advice)
		}
	}
	var markLength int
	s.charset, markLength = s.charset.seeing(head)
	if s.charset.decoder != nil {
		s.Reader = transform.NewReader(buffered, s.charset.decoder())
	}
	_, err = buffered.Discard(markLength)
	return err
}

// pipe reads a stream on a goroutine of its own, because a read of standard
// input cannot be interrupted and a job must be able to stop.
type pipe struct {
	blocks chan []byte
	err    error // set before blocks is closed
	unread []byte
}

func openPipe(ctx context.Context, open func() (*stream, error)) (*stream, *pipe, error) {
	p, opened := &pipe{blocks: make(chan []byte, 1)}, make(chan *stream, 1)
	go func() {
		defer close(p.blocks)
		s, err := open()
		p.err = err
		opened <- s
		if err == nil {
			defer s.close()
			p.err = p.pump(ctx, s)
		}
	}()
	select {
	case s := <-opened:
		if s == nil {
			return nil, nil, p.err
		}
		return s, p, nil
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
}

func (p *pipe) pump(ctx context.Context, from io.Reader) error {
	var free []byte
	for {
		if len(free) < 4<<10 {
			free = make([]byte, blockSize)
		}
		n, err := from.Read(free)
		select {
		case p.blocks <- free[:n]:
			free = free[n:]
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

var errSlow = errors.New("the pipe has no more for now")

// read gives up with errSlow when patience, which may be nil, runs out.
func (p *pipe) read(ctx context.Context, into []byte, patience <-chan time.Time) (int, error) {
	if len(p.unread) == 0 {
		var open bool
		select {
		case p.unread, open = <-p.blocks:
			if !open {
				// The signal that ended the producer may be on its way here too.
				select {
				case <-ctx.Done():
				case <-time.After(signalGrace):
				}
				return 0, p.err
			}
		case <-patience:
			return 0, errSlow
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}
