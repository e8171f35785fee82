package term

import (
	"io"
	"os"
	"runtime"
	"sync"

	"golang.org/x/term"
)

const eraseLine = "\r\x1b[K"

// Screen is a stream of log lines with, on a terminal, a status line that stays
// below them. It is safe for concurrent use.
type Screen struct {
	out io.Writer
	// columns is nil unless out is a terminal.
	columns func() int

	mu     sync.Mutex
	status string
}

// NewScreen wraps out, which is usually standard error.
func NewScreen(out io.Writer) *Screen {
	s := &Screen{out: out}
	// The old Windows console prints escape sequences instead of obeying them.
	hasEscapes := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	if file, ok := out.(*os.File); ok && hasEscapes && term.IsTerminal(int(file.Fd())) {
		s.columns = func() int {
			if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return s
}

// Terminal reports whether the screen can show a status line.
func (s *Screen) Terminal() bool { return s.columns != nil }

// Write writes whole lines above the status line.
func (s *Screen) Write(lines []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status == "" {
		return s.out.Write(lines)
	}
	if _, err := io.WriteString(s.out, eraseLine+string(lines)+s.status); err != nil {
		return 0, err
	}
	return len(lines), nil
}

// Status replaces the status line with what draw returns for the screen's width.
// An empty line removes it.
func (s *Screen) Status(draw func(columns int) string) {
	if !s.Terminal() {
		return
	}
	room := s.columns() - 1 // a line that wrapped could not be erased
	line := Clip(Printable(draw(room)), room)
	s.mu.Lock()
	defer s.mu.Unlock()
	if line != s.status {
		s.status = line
		_, _ = io.WriteString(s.out, eraseLine+line) // an error could only be reported here too
	}
}
