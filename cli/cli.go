// Package cli gives a program that declares jobs every command of the stock
// binary: run, restart, stop, status, the worker profile and the rest.
//
//	func main() { cli.Main(customers, orders) }
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the default database

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/build"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/errs"
)

// Main runs the command line for these jobs, and exits. If the program crashes,
// it dies of SIGABRT, since Go's own exit code 2 would mean wrong usage.
func Main(jobs ...tranche.Job) {
	signals := catchSignals() // until the exit, so that a late one cannot replace the code
	abortOnCrash()
	go keepBallast()
	os.Exit(App{Jobs: jobs}.run(context.Background(), os.Args[1:], signals))
}

// App is a command line.
type App struct {
	Jobs []tranche.Job
	// Name is the program's name in messages. The default is the file's.
	Name string
	// Version is what the version command prints. The default is from the build.
	Version string
	// Stdout takes results, and Stderr progress and logs. The defaults are the
	// process's own.
	Stdout, Stderr io.Writer
}

// The exit codes.
const (
	exitCompleted = iota
	exitFailed
	exitUsage
	exitRefused
	exitStopped
	exitRunning
	exitComplete
)

// Run runs one command, and returns its exit code: 0 completed, 1 failed,
// 2 wrong usage, 3 refused with nothing written, 4 stopped, 5 already running,
// 6 already complete.
//
// While it runs, SIGINT or SIGTERM asks for a clean stop. A second signal, like
// the end of ctx, leaves at once. Either way the job can be restarted.
func (a App) Run(ctx context.Context, args []string) int {
	signals := catchSignals()
	defer signal.Stop(signals)
	return a.run(ctx, args, signals)
}

func (a App) run(ctx context.Context, args []string, signals <-chan os.Signal) int {
	a.Name = cmp.Or(a.Name, strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"))
	a.Version = cmp.Or(a.Version, build.Version())
	a.Stdout, a.Stderr = cmp.Or[io.Writer](a.Stdout, os.Stdout), cmp.Or[io.Writer](a.Stderr, os.Stderr)

	s := &session{App: a, screen: term.NewScreen(a.Stderr), jsonErrors: wantsJSONLogs(args)}
	s.heldLog, s.heldOutput = term.NewHeld(s.screen), term.NewHeld(a.Stdout)
	var endSignals func()
	s.stopping, s.leaving, endSignals = watchSignals(ctx, signals)
	left := s.leaving.Done() // the command may wrap s.leaving
	defer endSignals()
	done := make(chan error, 1)
	go func() { done <- s.execute(args) }()

	const exitGrace = 2 * time.Second
	var err error
	select {
	case err = <-done:
	case <-left:
		select {
		case err = <-done:
		case <-time.After(exitGrace):
			err = errs.Mark(errs.ErrStopped, errors.New("left without waiting; run the same command to go on"))
		}
	}
	if err != nil && !errors.Is(err, errReported) {
		s.printError(err)
	}
	return exitCode(err)
}

func (s *session) execute(args []string) error {
	if err := graph.Check(s.Jobs...); err != nil {
		return err
	}
	defer s.close()
	root := s.rootCommand()
	root.SetArgs(append([]string{}, args...)) // nil would mean the process's own
	command, err := root.ExecuteC()
	if err != nil && !s.parsed {
		// Cobra indents its suggestions with tabs, which the screen would escape.
		text := strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n\t", "\n  ")
		err = usage("%s\nSee '%s --help'.", text, command.CommandPath())
	}
	if _, launches := command.Annotations[launchesKey]; !launches || err == nil || errors.Is(err, errReported) {
		return err
	}
	if s.parsed {
		err = s.stoppedIfSignalled(err)
	}
	s.tellOfRefusal(command, args, err)
	return err
}

// errReported marks an error that has been printed already.
var errReported = errors.New("reported")

func exitCode(err error) int {
	switch {
	case err == nil:
		return exitCompleted
	case errors.Is(err, errs.ErrUsage):
		return exitUsage
	case errors.Is(err, errs.ErrRefused):
		return exitRefused
	case errors.Is(err, errs.ErrStopped):
		return exitStopped
	case errors.Is(err, errs.ErrRunning):
		return exitRunning
	case errors.Is(err, errs.ErrComplete):
		return exitComplete
	default:
		return exitFailed
	}
}

func usage(format string, args ...any) error { return errs.Usage(fmt.Errorf(format, args...)) }
