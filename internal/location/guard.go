package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/zeebo/xxh3"
)

var errChanged = errors.New("it has changed since the job started; when it is complete, or back as it was, run the same command")

// guard reads a regular file, and fails rather than return a byte that was not
// there when the file was found. Half of an old record and half of a new one
// could otherwise pass for a record.
type guard struct {
	file *os.File
	path Path
	// onBlock, if set, sees each block that has passed.
	onBlock func([]byte)

	block, unread []byte
	blocksRead    int
	// end is what every read returns once there is no more.
	end error
}

func newGuard(file *os.File, path Path) *guard {
	return &guard{file: file, path: path, block: make([]byte, blockSize)}
}

func (g *guard) Read(into []byte) (int, error) {
	if len(g.unread) == 0 && g.end == nil {
		g.unread, g.end = g.next()
	}
	if len(g.unread) == 0 {
		return 0, g.end
	}
	n := copy(into, g.unread)
	g.unread = g.unread[n:]
	return n, nil
}

// next returns the next block. The last is short or empty, and comes with io.EOF.
func (g *guard) next() ([]byte, error) {
	n, err := io.ReadFull(g.file, g.block)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if err := g.verify(g.block[:n]); err != nil {
		return nil, err
	}
	if g.blocksRead++; g.onBlock != nil {
		g.onBlock(g.block[:n])
	}
	return g.block[:n], err
}

// verify goes by the block's hash where there is one. Otherwise it goes by the
// file's size and time, which a write changes before it changes the data.
func (g *guard) verify(block []byte) error {
	if hashes := g.path.blockHashes; hashes != nil {
		if g.blocksRead >= len(hashes) || hashes[g.blocksRead] != xxh3.Hash(block) {
			return errChanged
		}
		return nil
	}
	now, err := g.file.Stat()
	if err == nil && g.path.looksChanged(now) {
		return errChanged
	}
	return err
}

func (p Path) looksChanged(now fs.FileInfo) bool {
	return p.found != nil && (now.Size() != p.found.Size() || !now.ModTime().Equal(p.found.ModTime()))
}

// Verify fails if the file has been written to since it was found, as when it
// has grown after its end was read. Moving, deleting or replacing a file leaves
// what was read of it whole, and is no change.
func (p Path) Verify(ctx context.Context) error {
	if p.found == nil {
		return nil
	}
	file, err := os.Open(p.Name)
	if err != nil {
		return nil //nolint:nilerr // it has been taken away
	}
	defer file.Close()
	now, err := file.Stat()
	if err == nil && os.SameFile(p.found, now) && p.looksChanged(now) {
		_, err = io.Copy(io.Discard, untilDone(ctx, newGuard(file, p)))
	}
	if err != nil {
		return fmt.Errorf("cannot finish with %s: %w", p, err)
	}
	return nil
}

func untilDone(ctx context.Context, from io.Reader) io.Reader {
	return readerFunc(func(into []byte) (int, error) {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		return from.Read(into)
	})
}
