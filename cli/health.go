package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/store"
)

// checkHealth is status --within. Whatever is wrong but its own flags is exit 1, as
// monitors give other codes other meanings.
func (s *session) checkHealth(job, age string) error {
	within, err := parseAge("--within", age)
	if err != nil {
		return err
	}
	health, err := s.healthOf(job, within)
	switch {
	case errors.Is(err, store.ErrEmpty), errors.Is(err, fs.ErrNotExist):
		health = report.NoHealth(job, report.NeverRan, s.errorText(err))
	case exitCode(err) == exitUsage:
		return err
	case err != nil:
		health = report.NoHealth(job, report.Unknown, s.errorText(err))
	}
	if err := s.printHealth(health); err != nil || health.OK {
		return err
	}
	return errReported
}

func (s *session) healthOf(job string, within time.Duration) (report.Health, error) {
	reader, err := s.reader()
	if err != nil {
		return report.Health{}, err
	}
	return reader.Health(s.stopping, job, within)
}

func (s *session) printHealth(h report.Health) error {
	switch {
	case s.json:
		return printJSON(s, h)
	case s.quiet && h.OK:
		return nil
	}
	line := h.Job + " " + h.Reason
	if h.Execution != 0 {
		line += fmt.Sprintf(" (execution %d)", h.Execution)
	}
	if detail := cmp.Or(h.Error, h.Skipped); detail != "" {
		line += ": " + detail
	}
	_, err := fmt.Fprintln(s.Stdout, term.Indented(line, "  "))
	return err
}
