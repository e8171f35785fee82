//go:build unix

package location

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tranche/tranche/internal/location/local"
)

func init() {
	fixtures["named pipe"] = fixture{
		location: local.Files{},
		put:      func(t *testing.T, data []byte) string { return feedNamedPipe(t, data, true) },
		stall:    func(t *testing.T, data []byte) string { return feedNamedPipe(t, data, false) },
	}
}

func makeNamedPipe(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "in.csv")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	t.Cleanup(func() {
		if both, err := os.OpenFile(path, os.O_RDWR, 0); err == nil { // which ends any wait for the other end
			_ = both.Close()
		}
	})
	return path
}

func feedNamedPipe(t *testing.T, data []byte, ends bool) string {
	path := makeNamedPipe(t)
	go func() {
		if producer, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			context.AfterFunc(t.Context(), func() { _ = producer.Close() })
			produce(producer, data, ends)
		}
	}()
	return path
}

func TestStopEndsTheWaitForAProducer(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := listOne(t, makeNamedPipe(t))[0].Open(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}
