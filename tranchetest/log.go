package tranchetest

import (
	"io"
	"log/slog"
	"sync"
	"testing"
)

// testLogger writes to the test's output until the test ends. After that, a
// write there would panic.
func testLogger(t testing.TB, level slog.Leveler) *slog.Logger {
	out := &closableWriter{to: t.Output()}
	t.Cleanup(out.close)
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level}))
}

type closableWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (g *closableWriter) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.to.Write(p)
}

func (g *closableWriter) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.to = io.Discard
}
