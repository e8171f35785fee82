// Package program builds the stock binary, and runs programs as processes that
// may be signalled, frozen and killed.
package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// BuildTranche builds the stock binary in dir, with the race detector if this
// program has it, and returns its path.
func BuildTranche(ctx context.Context, dir string) (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build(ctx, dir, "-race")
	}
	return Build(ctx, dir)
}

// Build builds the stock binary in dir with flags of go build, and returns its path.
func Build(ctx context.Context, dir string, flags ...string) (string, error) {
	binary := filepath.Join(dir, "tranche")
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", binary}, flags...)
	output, err := exec.CommandContext(ctx, "go", append(args, "github.com/tranche/tranche/cmd/tranche")...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot build tranche: %w\n%s", err, output)
	}
	return binary, nil
}

// Command prepares a process in dir. It inherits no TRANCHE_ setting, so it
// can reach only the servers that env and args name.
func Command(dir string, env []string, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), binary, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "TRANCHE_") && !strings.HasPrefix(entry, "TRANCHE_MUTANT=") // the rule that integration/mutate breaks
	})
	cmd.Dir, cmd.Env = dir, slices.Concat(inherited, []string{"GORACE=atexit_sleep_ms=0"}, env)
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	dieWithParent(cmd.SysProcAttr)
	return cmd
}

// Process is a program that has been started.
type Process struct {
	// Done is closed when the process has ended and its output is complete.
	Done           <-chan struct{}
	Stdout, Stderr Output

	cmd *exec.Cmd
}

// Start starts cmd, and collects whatever output it has no other use for.
func Start(cmd *exec.Cmd) (*Process, error) {
	done := make(chan struct{})
	p := &Process{Done: done, cmd: cmd}
	if cmd.Stderr = &p.Stderr; cmd.Stdout == nil {
		cmd.Stdout = &p.Stdout
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ExitCode tells
		close(done)
	}()
	return p, nil
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ended reports whether Done is closed.
func (p *Process) Ended() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}

// ExitCode waits for the end. It is -1 for a process that a signal ended.
func (p *Process) ExitCode() int {
	<-p.Done
	return p.cmd.ProcessState.ExitCode()
}

// Ending waits for the end, and gives its exit code or signal in words.
func (p *Process) Ending() string {
	<-p.Done
	return p.cmd.ProcessState.String()
}

// Signal reports whether the process was still there to be signalled.
func (p *Process) Signal(signal syscall.Signal) bool { return p.cmd.Process.Signal(signal) == nil }

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.Done
}

// Quit ends the process, even a frozen one, and returns its goroutines. They are not left
// in Stderr, where they would crowd the log out of the transcript.
func (p *Process) Quit() string {
	logged := len(p.Stderr.String())
	p.Signal(syscall.SIGQUIT)
	p.Signal(syscall.SIGCONT)
	select {
	case <-p.Done:
	case <-time.After(10 * time.Second):
		p.Kill()
	}
	return p.Stderr.cut(logged)
}

// Crashed reports whether the Go runtime has found a race or ended the process.
func (p *Process) Crashed() bool {
	log := "\n" + p.Stderr.String()
	return strings.Contains(log, "WARNING: DATA RACE") || strings.Contains(log, "\npanic: ") || strings.Contains(log, "\nfatal error: ")
}

// Transcript is the command line and the end of its output.
func (p *Process) Transcript() string {
	const longest = 6000
	output := p.Stderr.String() + p.Stdout.String()
	return fmt.Sprintf("--- process %d: %s\n%s", p.PID(), strings.Join(p.cmd.Args[1:], " "), output[max(0, len(output)-longest):])
}

// Output is what a process has written so far.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(b []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(b)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// cut removes and returns all but the first n bytes.
func (o *Output) cut(n int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	all := o.text.String()
	o.text.Reset()
	o.text.WriteString(all[:n])
	return all[n:]
}
