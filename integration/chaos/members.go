package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/manager"
)

type role string

const (
	asManager  role = "manager"
	asWorker   role = "worker"
	asOperator role = "stop command"
)

// member is one of Tranche's processes.
type member struct {
	*program.Process
	role  role
	round *round
	born  time.Time
	// thaw is when a frozen member goes on.
	thaw time.Time
	// These excuse the endings that they cause.
	askedToStop, killed, wasFrozen bool
}

func (m *member) frozen() bool { return !m.thaw.IsZero() }

// began reports whether a manager has got as far as owning the job.
func (m *member) began() bool { return strings.Contains(m.Stderr.String(), "writing to") }

func (s *storm) enlist(r role, args ...string) error {
	p, err := s.tranche(args...)
	if err == nil {
		s.members = append(s.members, &member{Process: p, role: r, round: s.round(), born: time.Now()})
	}
	return err
}

func (s *storm) active(r role) []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return m.role != r || m.frozen() || m.Ended() })
}

// supervise does what a scheduler would: it replaces workers that are gone, and
// runs the same command again whenever no manager is awake.
func (s *storm) supervise(ctx context.Context) error {
	if err := s.reap(ctx); err != nil {
		return err
	}
	workers, managed := 0, s.round().complete
	for _, m := range s.members {
		if m.role == asWorker {
			workers++
		}
		managed = managed || m.role == asManager && m.round == s.round() && !m.frozen()
	}
	for ; workers < s.workers; workers++ {
		if err := s.enlist(asWorker, "--profile=worker", "--concurrency=2"); err != nil {
			return err
		}
	}
	if managed {
		return nil
	}
	command := s.round().command
	if s.round().workersMayRead && s.dice.IntN(4) > 0 {
		command = append(command, "--workers-read")
	}
	return s.enlist(asManager, append(command, "--profile=manager",
		fmt.Sprint("--chunk-size=", 5+s.dice.IntN(200)), fmt.Sprint("--window=", 8+s.dice.IntN(56)),
		"--lease=1s", "--checkpoint-interval=200ms", "--chunk-timeout=5s", "--shutdown-timeout=5s")...)
}

// reap thaws the members whose time has come, and judges those that have ended.
func (s *storm) reap(ctx context.Context) error {
	const remembered = 4
	for _, m := range slices.Clone(s.members) {
		if m.frozen() && time.Now().After(m.thaw) {
			m.Signal(syscall.SIGCONT)
			m.thaw = time.Time{}
		}
		if !m.Ended() {
			continue
		}
		s.members = slices.DeleteFunc(s.members, func(other *member) bool { return other == m })
		s.ended = append(s.ended[max(0, len(s.ended)-remembered):], m)
		ending, err := s.judge(ctx, m)
		if err != nil {
			return fmt.Errorf("%s %d: %w", m.role, m.PID(), err)
		}
		s.endings[string(m.role)+" "+ending]++
	}
	return nil
}

// dismiss ends every member, the workers by asking.
func (s *storm) dismiss(ctx context.Context) error {
	for _, m := range s.members {
		if m.Signal(syscall.SIGCONT); m.role == asWorker && !m.askedToStop {
			m.askedToStop = m.Signal(syscall.SIGTERM)
		}
	}
	s.workers = 0
	return s.await(ctx, "every process to end", func() bool { return len(s.members) == 0 })
}

// The exit codes that a fault can lead to.
const (
	exitSignalled = -1
	exitCompleted = 0
	exitFailed    = 1
	exitRefused   = 3
	exitStopped   = 4
	exitRunning   = 5
	exitComplete  = 6
)

// judge names an ending, or fails if no fault explains it.
func (s *storm) judge(ctx context.Context, m *member) (ending string, err error) {
	// A process gives up at once on a server that is away while it starts.
	const startingTime = 15 * time.Second
	metOutage := m.born.Before(s.lastOutage.Add(startingTime))
	code := m.ExitCode()
	switch {
	case m.Crashed():
	case code == exitSignalled && (m.killed || m.askedToStop):
		return "was killed", nil
	case m.role == asManager:
		return s.judgeManager(ctx, m, metOutage)
	case code == exitCompleted && (m.askedToStop || m.role == asOperator):
		return "finished", nil
	case code == exitStopped && m.askedToStop:
		return "was stopped while starting", nil
	case m.role == asOperator && (code == exitRunning || code == exitRefused):
		return "was overtaken by a restart", nil
	case code == exitFailed && (metOutage || m.wasFrozen) && (m.askedToStop || m.role == asOperator || time.Since(m.born) < 2*startingTime):
		return "could not start", nil
	}
	return "", fmt.Errorf("no fault explains its ending (%s)", m.Ending())
}

func (s *storm) judgeManager(ctx context.Context, m *member, metOutage bool) (ending string, err error) {
	var result struct {
		manager.Result
		Error string `json:"error"`
	}
	code, began := m.ExitCode(), m.began()
	if err := json.Unmarshal([]byte(m.Stdout.String()), &result); err != nil {
		return "", fmt.Errorf("exit code %d came with no result: %w", code, err)
	}
	switch {
	case code == exitCompleted || code == exitComplete:
		return "completed", m.round.noteCompletion(result.Result)
	case code == exitRunning:
		return "found another running", nil
	case code == exitStopped && m.askedToStop:
		if began {
			err = s.checkStopped(ctx, m.round, result.Result)
		}
		return "stopped", err
	case code != exitFailed:
	case strings.Contains(result.Error, "taken the job over"):
		return "was fenced off", nil
	case strings.Contains(result.Error, "workers in a row died"):
		return "blamed a chunk for its workers' deaths", nil
	case !began && (metOutage || m.wasFrozen):
		return "could not start", nil
	case m.askedToStop && (metOutage || m.wasFrozen) && strings.Contains(result.Error, "stopped; then"):
		return "could not record its stop", nil
	}
	return "", fmt.Errorf("no fault explains its exit code %d: %s", code, result.Error)
}

// checkStopped holds a stopped execution to its count, unless another has begun.
func (s *storm) checkStopped(ctx context.Context, r *round, result manager.Result) error {
	written, err := r.written(ctx, result.Instance)
	if err != nil {
		return err
	}
	last, err := s.lastExecution(ctx)
	if err == nil && last == result.Execution && written != result.Written {
		err = fmt.Errorf("execution %d stopped with %d records written, but %s has written %d", last, result.Written, r.name, written)
	}
	return err
}

func (s *storm) lastExecution(ctx context.Context) (int64, error) {
	return queryRow[int64](ctx, s.db, `SELECT max(job_execution_id) FROM batch_job_execution`)
}
