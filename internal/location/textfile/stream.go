package textfile

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/tranche/tranche/internal/location"
)

// A stream is an object's content as text: in UTF-8, unless its charset is still
// to be guessed.
type stream struct {
	ctx     context.Context
	content *location.Reader
	charset charset
	text    io.Reader
	// markLength is that of the byte-order mark, which text lacks.
	markLength int
	// ahead, for a pipe, does the reading of text.
	ahead *readAhead
	close func()
}

func openStream(ctx context.Context, object location.Object, named charset) (*stream, error) {
	ctx, cancel := context.WithCancel(ctx)
	content, err := object.Open(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	s := &stream{ctx: ctx, content: content, close: sync.OnceFunc(func() { cancel(); content.Close() })}
	if err = s.decode(named); err != nil {
		s.close()
		return nil, err
	}
	if object.Pipe {
		s.ahead, s.close = &readAhead{blocks: make(chan []byte, 1)}, cancel
		go func() {
			defer content.Close()
			s.ahead.run(ctx, s.text)
		}()
	}
	return s, nil
}

var errTimeout = errors.New("the pipe has no more for now")

// read gives up on a pipe with errTimeout when timeout, which may be nil, fires.
func (s *stream) read(p []byte, timeout <-chan time.Time) (n int, err error) {
	if s.ahead != nil {
		n, err = s.ahead.read(p, timeout)
	} else {
		n, err = s.text.Read(p)
	}
	if s.ctx.Err() != nil { // an end that was buffered must not hide a stop
		return 0, context.Cause(s.ctx)
	}
	return n, err
}

// decode sets text to the content without its byte-order mark, and transcoded if its
// charset is known.
func (s *stream) decode(named charset) error {
	buffered := bufio.NewReader(s.content)
	if _, err := buffered.Peek(4); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	head, _ := buffered.Peek(buffered.Buffered())
	if err := checkSignature(head); err != nil {
		return err
	}
	s.charset, s.markLength = sniffCharset(head, named)
	_, _ = buffered.Discard(s.markLength) // it is buffered
	s.text = s.charset.newReader(buffered)
	return nil
}

// readAhead reads on a goroutine of its own, so that a wait can time out. A
// deadline on the pipe itself would leave its decoders failed for good.
type readAhead struct {
	blocks chan []byte
	err    error // set before blocks is closed
	unread []byte
}

func (r *readAhead) run(ctx context.Context, from io.Reader) {
	defer close(r.blocks)
	for free := []byte(nil); r.err == nil; {
		if len(free) < 4<<10 {
			free = make([]byte, blockSize)
		}
		n, err := from.Read(free)
		select {
		case r.blocks <- free[:n]:
			free, r.err = free[n:], err
		case <-ctx.Done():
			r.err = context.Cause(ctx)
		}
	}
}

func (r *readAhead) read(p []byte, timeout <-chan time.Time) (int, error) {
	if len(r.unread) == 0 {
		var open bool
		select {
		case r.unread, open = <-r.blocks:
			if !open {
				return 0, r.err
			}
		case <-timeout:
			return 0, errTimeout
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
