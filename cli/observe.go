package cli

import (
	"log/slog"

	"github.com/tranche/tranche/cli/internal/metrics"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/listen"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/manager"
)

// reader opens the databases for a command that only looks.
func (s *session) reader() (_ report.Reader, err error) {
	if s.store == nil {
		if s.store, err = store.Look(s.stopping, s.databases); err != nil {
			return report.Reader{}, err
		}
		s.onClose(func() { _ = s.store.Close() }) // it was only read
	}
	return report.Reader{Store: s.store, Jobs: s.Jobs, Invocation: s.invocation()}, nil
}

// readerFor is reader for a command that may name an execution. If it does not, id is 0.
func (s *session) readerFor(args []string) (reader report.Reader, id int64, err error) {
	if len(args) > 0 {
		if id, err = parseExecution(args[0]); err != nil {
			return reader, 0, err
		}
	}
	reader, err = s.reader()
	return reader, id, err
}

// invocation is how to run this program again on the same databases.
func (s *session) invocation() report.Invocation {
	return report.Invocation{Program: s.Name, DB: s.typed.DB, Target: s.typed.Target, MetaSchema: s.typed.MetaSchema, HasTarget: s.databases.Target != ""}
}

// openMetrics starts listening, once, if --metrics is given.
func (s *session) openMetrics() error {
	if s.metricsAddress == "" || s.metrics != nil {
		return nil
	}
	address, err := listen.Parse(s.metricsAddress)
	if err != nil {
		return usage("--metrics: %w", err)
	}
	if s.metrics, err = metrics.Serve(s.stopping, address, s.Version, s.log); err != nil {
		return err
	}
	s.onClose(s.metrics.Close)
	s.log.Info("serving /metrics, /healthz and /readyz on " + s.metrics.URL)
	return nil
}

// showProgress follows a manager until stop is called.
func (s *session) showProgress(r run, m *manager.Manager) (stop func()) {
	// A standby may run several managers, and there is only one status line.
	if s.screen.Terminal() && s.logFormat == "text" && s.logLevel <= slog.LevelInfo && !r.command.Standby {
		return term.ProgressBar(s.screen, m.Progress)
	}
	return term.LogProgress(s.log.With("job", r.config.Job.Name), m.Progress)
}
