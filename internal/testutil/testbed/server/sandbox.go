// Package server runs throwaway PostgreSQL and NATS servers as real processes
// on loopback, for tests and benchmarks on Unix. No server outlives the process
// that started it, however that process ends.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
)

// janitorScript remembers the last pid that it is sent. Its input ends when its
// parent does, even by kill -9, and then it clears up.
const janitorScript = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then
	kill -QUIT "$pid"; kill -CONT "$pid"
	n=0; while [ $n -lt 100 ] && kill -0 "$pid"; do sleep 0.1; n=$((n+1)); done
fi
rm -rf "$1"`

// sandbox is a temporary directory in which one process runs at a time.
type sandbox struct {
	dir       string
	janitor   *exec.Cmd
	toJanitor io.WriteCloser

	process *os.Process
	exited  chan struct{}
}

func newSandbox(kind string) (*sandbox, error) {
	dir, err := os.MkdirTemp("", "tranche-"+kind+"-")
	if err != nil {
		return nil, err
	}
	janitor := exec.CommandContext(context.Background(), "sh", "-c", janitorScript, "janitor", dir)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of Ctrl-C's reach
	pipe, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return &sandbox{dir: dir, janitor: janitor, toJanitor: pipe}, nil
}

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

// command returns a command that runs in the sandbox, as owner if not nil.
func (s *sandbox) command(ctx context.Context, owner *syscall.Credential, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = s.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: owner}
	return cmd
}

// start runs a server with an empty log, and waits until it is ready.
func (s *sandbox) start(ctx context.Context, cmd *exec.Cmd, ready func() bool) error {
	if s.running() {
		return errors.New("the server is already running")
	}
	log, err := os.Create(s.path("log"))
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	_, _ = fmt.Fprintln(s.toJanitor, cmd.Process.Pid)
	go func() {
		_ = cmd.Wait() // servers here end by signals
		_, _ = fmt.Fprintln(s.toJanitor)
		close(exited)
	}()
	err = poll(ctx, func() bool { return !s.running() || ready() })
	if err == nil && !s.running() {
		err = errors.New("it exited")
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, s.log()), s.stop(syscall.SIGQUIT))
	}
	return nil
}

func (s *sandbox) running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

// stop signals the server, if it runs, and waits for its end.
func (s *sandbox) stop(sig syscall.Signal) error {
	if !s.running() {
		return nil
	}
	if err := s.process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-s.exited:
		return nil
	case <-time.After(stopTimeout):
		return fmt.Errorf("process %d still runs %s after signal %q", s.process.Pid, stopTimeout, sig)
	}
}

func (s *sandbox) log() string {
	text, _ := os.ReadFile(s.path("log")) // empty before the first start
	return string(text)
}

func (s *sandbox) close(sig syscall.Signal) error {
	if s.janitor.ProcessState != nil {
		return nil
	}
	return errors.Join(s.stop(sig), s.toJanitor.Close(), s.janitor.Wait())
}

func poll(ctx context.Context, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

// FreePort returns an unused loopback port. It is below the range given to
// outgoing connections, which could otherwise take it while its server is down.
func FreePort(ctx context.Context) (port int, err error) {
	for range 100 {
		port = 12000 + rand.IntN(20000)
		var listener net.Listener
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("no free loopback port: %w", err)
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// findProgram returns the first of the candidates that is there.
func findProgram(candidates ...string) (path string, found bool) {
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			path, err = filepath.Abs(path)
			return path, err == nil
		}
	}
	return "", false
}

// fromConda is where scripts/test installs a package's program.
func fromConda(pkg, program string) string {
	home, _ := os.UserHomeDir() // without one, it is just not found
	return filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "tranche", pkg, "bin", program)
}
