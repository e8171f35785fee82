// Package pipe is the location of what can be read only once: standard input, and
// the named pipes and devices that package local comes across.
package pipe

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/guard"
)

const stdinName = "-"

// signalGrace is how long the end of a pipe is held back. The signal that stops
// a job also ends its producer, and that must not pass for the end of the input.
const signalGrace = 100 * time.Millisecond

// Stdin is the [driver.Location] of standard input.
type Stdin struct{}

// Claims implements [driver.Location].
func (Stdin) Claims(pattern string) bool { return pattern == stdinName }

// List implements [driver.Location].
func (Stdin) List(context.Context, string) ([]driver.Object, error) {
	return []driver.Object{object{driver.Info{Name: stdinName, Label: "standard input", Pipe: true}, openStdin}}, nil
}

func openStdin() (io.ReadCloser, error) {
	if info, err := os.Stdin.Stat(); err == nil && info.Mode().IsRegular() { // as with < in a shell
		return io.NopCloser(guard.NewReader(os.Stdin, guard.Version{Info: info})), nil
	}
	return io.NopCloser(os.Stdin), nil
}

// Named returns the pipe or device at path.
func Named(path string) driver.Object {
	info := driver.Info{Name: path, Label: path, Base: filepath.Base(path), Pipe: true}
	return object{info, func() (io.ReadCloser, error) { return os.Open(path) }}
}

type object struct {
	info driver.Info
	open func() (io.ReadCloser, error)
}

func (o object) Info() driver.Info                                    { return o.info }
func (o object) ForLookAhead() driver.Object                          { return o }
func (object) Fingerprint(context.Context, io.Writer) (string, error) { return "", nil }
func (object) Verify(context.Context) error                           { return nil }

// Open reads on a goroutine of its own, because neither opening a named pipe nor
// reading standard input can be interrupted, and a job must be able to stop.
func (o object) Open(ctx context.Context) (driver.Reader, error) {
	ctx, cancel := context.WithCancel(ctx)
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		err := o.copyTo(ctx, w)
		select {
		case <-ctx.Done():
		case <-time.After(signalGrace):
			w.CloseWithError(err)
		}
	}()
	return reader{r, cancel}, nil
}

func (o object) copyTo(ctx context.Context, w io.Writer) error {
	source, err := o.open()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = source.Close() }) // which ends a blocked read of a named pipe
	_, err = io.CopyBuffer(w, driver.UntilDone(ctx, source), make([]byte, driver.BlockSize))
	return err
}

type reader struct {
	io.Reader
	cancel context.CancelFunc
}

func (reader) Progress() int64 { return 0 }

func (r reader) Close() error {
	r.cancel()
	return nil
}
