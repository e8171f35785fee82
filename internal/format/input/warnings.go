package input

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/tranche/tranche/internal/format"
)

// maxWarnings bounds those that are kept, however many files there are.
const maxWarnings = 100

// warnings is a [slog.Handler] that keeps each warning's message once. Goroutines may share it.
type warnings struct {
	mu       sync.Mutex
	messages []string
}

func (w *warnings) add(message string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.messages) < maxWarnings && !slices.Contains(w.messages, message) {
		w.messages = append(w.messages, message)
	}
}

func (w *warnings) addAll(source string, info format.Info) {
	for _, warning := range info.Warnings {
		w.add(source + ": " + warning)
	}
}

func (w *warnings) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.messages)
}

func (w *warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w *warnings) WithAttrs([]slog.Attr) slog.Handler               { return w }
func (w *warnings) WithGroup(string) slog.Handler                    { return w }

func (w *warnings) Handle(_ context.Context, record slog.Record) error {
	w.add(record.Message)
	return nil
}
