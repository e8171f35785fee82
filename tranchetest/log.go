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
	out := &gate{to: t.Output()}
	t.Cleanup(out.shut)
	return slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: level}))
}

type gate struct {
	mu sync.Mutex
	to io.Writer
}

func (g *gate) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.to.Write(p)
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.to = io.Discard
}

// mortalHandler falls silent when its process dies.
type mortalHandler struct {
	slog.Handler
	of *process
}

func (h mortalHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return !h.of.dead.Load() && h.Handler.Enabled(ctx, level)
}

func (h mortalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return mortalHandler{h.Handler.WithAttrs(attrs), h.of}
}

func (h mortalHandler) WithGroup(name string) slog.Handler {
	return mortalHandler{h.Handler.WithGroup(name), h.of}
}
