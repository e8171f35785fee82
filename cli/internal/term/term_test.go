package term

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPrintable(t *testing.T) {
	assert.Equal(t, `é \x1b[2J\r\n\u009b\u202e\xff`, Printable("é \x1b[2J\r\n\u009b\u202e\xff"))
	assert.Equal(t, "日…", Clip("日本語", 4))
	assert.Equal(t, "日本語", Clip("日本語", 6))
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0s", 1240 * time.Millisecond: "1.2s", 59700 * time.Millisecond: "1m00s", 3725 * time.Second: "1h02m", 50 * time.Hour: "2d02h",
	} {
		assert.Equal(t, want, Duration(d))
	}
}

func TestLogLinesCannotBeForged(t *testing.T) {
	var out strings.Builder
	log := slog.New(NewHandler(NewScreen(&out), slog.LevelInfo)).With("job", "a b").WithGroup("g")
	log.Debug("hidden")
	log.Warn("one\n2026-01-01 00:00:00 INFO two\x1b", "n", 1, slog.Group("h", "v", "\n"))
	assert.Equal(t, "WARN one\n    2026-01-01 00:00:00 INFO two\\x1b  job=\"a b\" g.n=1 g.h.v=\"\\n\"\n", out.String()[len(time.DateTime)+1:])

	out.Reset()
	slog.New(NewHandler(NewScreen(&out), slog.LevelInfo)).Error("cannot", "cause", errors.New("no\a"), "stack", "f()\n\tf.go:1\n")
	assert.Equal(t, "ERROR cannot: no\\a\n    f()\n        f.go:1\n", out.String()[len(time.DateTime)+1:])
}

func TestStatusLineStaysBelowTheLog(t *testing.T) {
	var out strings.Builder
	screen := &Screen{out: &out, columns: func() int { return 6 }}
	screen.Status(func(int) string { return "working" })
	_, err := screen.Write([]byte("news\n"))
	assert.NoError(t, err)
	screen.Status(func(int) string { return "" })
	assert.Equal(t, eraseLine+"work…"+eraseLine+"news\nwork…"+eraseLine, out.String())

	out.Reset()
	NewScreen(&out).Status(func(int) string { return "working" })
	assert.Empty(t, out.String(), "a file gets no status line")
}
