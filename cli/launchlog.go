package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/wait"
	"github.com/tranche/tranche/manager"
)

// launchLog keeps a command's entry in the repository's launch log, for status --within.
type launchLog struct {
	mu sync.Mutex
	// repository and stopHeartbeat are set once the entry has begun.
	repository    history.History
	stopHeartbeat func()
}

func (o *outcome) logEntry() history.LogEntry {
	host, _ := os.Hostname() // only for people to read
	return history.LogEntry{ID: o.id, Name: o.job, Manager: fmt.Sprintf("%s:%d", host, os.Getpid())}
}

// beginLaunch notes, once, that the command is at work, so that its death will show.
// The store must be open. It fails only if the job tables are out of reach.
func (s *session) beginLaunch(o *outcome) (err error) {
	l := o.log
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopHeartbeat != nil {
		return nil
	}
	if l.repository, err = s.store.History(s.stopping); err != nil {
		return err
	}
	entry, lease := o.logEntry(), cmp.Or(s.tuning.Lease, 8*time.Second)
	renew := func(ctx context.Context) {
		if err := l.repository.LogLaunch(ctx, entry, lease); err != nil {
			s.log.Debug("cannot renew the launch's entry", "cause", err) // its end will warn
		}
	}
	renew(s.stopping)
	ctx, cancel := context.WithCancel(s.leaving)
	var heartbeat sync.WaitGroup
	heartbeat.Go(func() {
		for wait.Sleep(ctx, lease/3) {
			renew(ctx)
		}
	})
	l.stopHeartbeat = func() { cancel(); heartbeat.Wait() }
	return nil
}

// endLaunch records how the command ended.
func (s *session) endLaunch(o *outcome, result manager.Result, cause error) error {
	l := o.log
	if l == nil {
		return nil
	}
	entry := o.logEntry()
	entry.Outcome, entry.Message = launchOutcome(o, cause), cmp.Or(s.errorText(cause), o.Skipped)
	entry.Instance, entry.Execution = result.Instance, result.Execution

	timeout := sqldb.Timeout
	if s.stopping.Err() != nil || cause != nil && sqldb.Classify(cause) == sqldb.Unavailable {
		timeout = partingTime
	}
	ctx, cancel := s.afterword(timeout)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopHeartbeat != nil {
		l.stopHeartbeat()
		return l.repository.LogLaunch(ctx, entry, 0)
	}
	// A mistake leaves no new database or table behind, unless the job has a name to be asked for.
	err := s.logUnbegunLaunch(ctx, entry, cause == nil || s.parsed && s.jobName != "")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrEmpty) || cause != nil && s.jobName == "" {
		return nil
	}
	return err
}

// logUnbegunLaunch has a connection of its own, as the session's may have failed for
// the target's sake, or belong to a start-up that was abandoned.
func (s *session) logUnbegunLaunch(ctx context.Context, entry history.LogEntry, mayCreate bool) error {
	config := s.databases
	config.DB, _ = config.Sources()
	config.Target = config.DB
	own, err := store.Open(ctx, config, !mayCreate)
	if err != nil {
		return err
	}
	defer own.Close()
	if !mayCreate {
		if found, err := own.ReadHistory(ctx); err != nil || found.SpringOnly {
			return err
		}
	}
	repository, err := own.History(ctx)
	if err != nil {
		return err
	}
	return repository.LogLaunch(ctx, entry, 0)
}

func launchOutcome(o *outcome, cause error) history.LaunchOutcome {
	switch exitCode(cause) {
	case exitCompleted:
		if o.Skipped != "" {
			return history.LaunchSkipped
		}
		return history.LaunchCompleted
	case exitFailed:
		return history.LaunchFailed
	case exitStopped:
		return history.LaunchStopped
	case exitComplete:
		return history.LaunchRepeated
	}
	return history.LaunchRefused
}
