package cli

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

// This file is an export to standard output.

func (r run) exportsToStdout() bool {
	return jobs.Is(r.config.Job) && r.config.Params["out"] == transfer.Stdout
}

// reserveStdout returns standard output for data, and sends the results to standard error.
func (s *session) reserveStdout() io.Writer {
	if s.data == nil {
		s.data, s.Stdout = s.Stdout, s.screen
	}
	return s.data
}

// runAndPrint prints all of the export, or fails.
func (s *session) runAndPrint(r run) (manager.Result, error) {
	out, spool := s.reserveStdout(), new(transfer.Spool)
	defer spool.Remove()
	r.config.Job, r.options.Afresh = transfer.Shared{Spool: spool}.Job(r.config.Job), true
	result, err := s.runManager(r)
	if err != nil {
		return result, err
	}
	closed := make(chan os.Signal, 1) // a closed pipe would else end the process before it has told anyone
	signal.Notify(closed, syscall.SIGPIPE)
	defer signal.Stop(closed)
	switch _, err = errs.Await(s.stopping, func() (struct{}, error) { return struct{}{}, spool.Print(out) }); {
	case err != nil && s.stopping.Err() != nil:
		result.Status, err = string(history.Stopped), errs.Advise(fmt.Errorf("%w while it printed the rows", errs.ErrStopped), "discard them, and run the export again")
	case err != nil:
		result.Status = string(history.Failed)
	}
	return result, err
}
