package input

import (
	"slices"
	"sync"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
)

// maxWarnings bounds those that are kept, however many files there are.
const maxWarnings = 100

// warnings keeps each warning once. Goroutines may share it.
type warnings struct {
	mu   sync.Mutex
	kept []notice.Notice
}

// add is a [notice.Handler].
func (w *warnings) add(n notice.Notice) {
	w.mu.Lock()
	defer w.mu.Unlock()
	isSame := func(other notice.Notice) bool { return other.String() == n.String() }
	if n.Warning && len(w.kept) < maxWarnings && !slices.ContainsFunc(w.kept, isSame) {
		w.kept = append(w.kept, n)
	}
}

func (w *warnings) list() []notice.Notice {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.kept)
}

func warnOf(source string, info format.Info, notify notice.Handler) {
	for _, warning := range info.Warnings {
		notify(notice.Warnf("%s: %w", source, warning))
	}
}
