package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// processTimeout is far above the longest case's time.
const processTimeout = 2 * time.Hour

// usage is what a process took from its start to its end.
type usage struct {
	wall, cpu time.Duration
	peakMiB   float64
	// roundTrips and brokerBytes are set by the trials that count them.
	roundTrips  int
	brokerBytes int64
}

// A process is a running or ended child.
type process struct {
	cmd  *exec.Cmd
	done chan struct{}

	// These may be read once done is closed.
	usage
	err error
}

// start runs a command in the scratch directory. A failure to start is
// reported by wait.
func (r *rig) start(stdout io.Writer, command ...string) *process {
	ctx, cancel := context.WithTimeout(r.ctx, processTimeout)
	p := &process{cmd: exec.CommandContext(ctx, command[0], command[1:]...), done: make(chan struct{})}
	var stderr bytes.Buffer
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = r.scratch(), stdout, &stderr
	// The caller's settings must not point a benchmark at a real database.
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "TRANCHE_") || strings.HasPrefix(entry, "PG")
	})
	began := time.Now()
	err := p.cmd.Start()
	go func() {
		defer close(p.done)
		defer cancel()
		if err == nil {
			err = p.cmd.Wait()
			p.usage = usage{wall: time.Since(began), cpu: p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime(), peakMiB: peakMiB(p.cmd.ProcessState)}
		}
		if err != nil {
			tail := stderr.Bytes()[max(0, stderr.Len()-2000):]
			p.err = fmt.Errorf("%s %s: %w\n%s", filepath.Base(command[0]), strings.Join(command[1:], " "), err, tail)
		}
	}()
	return p
}

// peakMiB is never below this process's own memory, which Linux counts until
// the child's exec. That is why the driver streams all its data.
func peakMiB(state *os.ProcessState) float64 {
	resources, ok := state.SysUsage().(*syscall.Rusage)
	if !ok {
		return 0
	}
	if runtime.GOOS == "darwin" {
		return float64(resources.Maxrss) / (1 << 20)
	}
	return float64(resources.Maxrss) / (1 << 10)
}

func (p *process) wait() (usage, error) {
	<-p.done
	return p.usage, p.err
}

func (p *process) kill() usage {
	if p.cmd.Process != nil {
		_ = p.cmd.Process.Kill() // it may have ended
	}
	<-p.done
	return p.usage
}

// await polls until ready, and fails if the process ends or the time passes.
func (p *process) await(what string, every, limit time.Duration, ready func() (bool, error)) error {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		if ok, err := ready(); ok || err != nil {
			return err
		}
		select {
		case <-p.done:
			return errors.Join(fmt.Errorf("%s ended before %s", filepath.Base(p.cmd.Path), what), p.err)
		case <-time.After(every):
		}
	}
	return fmt.Errorf("waited in vain for %s until %s", limit, what)
}

// counts is the part of a job's --json output that every case checks.
type counts struct {
	Status                  string
	Read, Written, Rejected int
}

func allWritten(records int) counts {
	return counts{Status: "COMPLETED", Read: records, Written: records}
}

// A launch is a process that runs a job.
type launch struct {
	*process
	output bytes.Buffer
}

func (r *rig) launch(command ...string) *launch {
	l := &launch{}
	l.process = r.start(&l.output, slices.Concat(command, []string{"--json"})...)
	r.services = append(r.services, l.process)
	return l
}

// expect waits for the job's end, and checks its counts.
func (l *launch) expect(want counts) (usage, error) {
	used, err := l.wait()
	if err != nil {
		return used, err
	}
	var got counts
	if err := json.Unmarshal(l.output.Bytes(), &got); err != nil {
		return used, fmt.Errorf("the job printed %q: %w", l.output.String(), err)
	}
	if got != want {
		return used, fmt.Errorf("the job reports %+v, not %+v", got, want)
	}
	return used, nil
}
