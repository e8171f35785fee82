package tranchetest

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"testing"
)

// testLogger writes to the test's output until the test ends. After that, a
// write there would panic.
func testLogger(t testing.TB, level slog.Level) *slog.Logger {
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

// processLogHandler falls silent when its process dies.
type processLogHandler struct {
	slog.Handler
	of *process
}

func (h processLogHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return !h.of.dead.Load() && h.Handler.Enabled(ctx, level)
}

func (h processLogHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return processLogHandler{h.Handler.WithAttrs(attrs), h.of}
}

func (h processLogHandler) WithGroup(name string) slog.Handler {
	return processLogHandler{h.Handler.WithGroup(name), h.of}
}
