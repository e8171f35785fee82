package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// EnvNATSServer names a nats-server binary to use in place of the module's own.
const EnvNATSServer = "TRANCHE_TEST_NATS_SERVER"

// NATS is a JetStream server in a child process. It is not for concurrent use.
type NATS struct {
	box    *sandbox
	binary string
	port   int
	args   []string
}

// StartNATS starts a server with an empty store, adding args to its command
// line. Close removes it.
func StartNATS(ctx context.Context, args ...string) (*NATS, error) {
	binary, err := natsBinary()
	if err != nil {
		return nil, err
	}
	port, err := FreePort(ctx)
	if err != nil {
		return nil, err
	}
	box, err := newSandbox("nats")
	if err != nil {
		return nil, err
	}
	n := &NATS{box: box, binary: binary, port: port, args: args}
	if err := n.Start(ctx); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Start starts a killed server on the same port, with the store it had.
func (n *NATS) Start(ctx context.Context) error {
	args := append([]string{"--jetstream", "--store_dir", n.box.path("store"), "--addr", loopback, "--port", strconv.Itoa(n.port)}, n.args...)
	return n.box.start(ctx, n.box.command(context.WithoutCancel(ctx), nil, n.binary, args...), func() bool {
		return strings.Contains(n.Log(), "Server is ready")
	})
}

// Kill is kill -9.
func (n *NATS) Kill() error { return n.box.stop(syscall.SIGKILL) }

// Wipe deletes a killed server's store.
func (n *NATS) Wipe() error {
	if n.Running() {
		return errors.New("kill the NATS server before wiping its store")
	}
	return os.RemoveAll(n.box.path("store"))
}

// Running reports whether the process exists, frozen or not.
func (n *NATS) Running() bool { return n.box.running() }

// Close ends the server and removes its files.
func (n *NATS) Close() error { return n.box.close(syscall.SIGKILL) }

// URL is where clients connect.
func (n *NATS) URL() string { return "nats://" + address(n.port) }

// Log is what the server has logged since it last started.
func (n *NATS) Log() string { return n.box.log() }

func natsBinary() (string, error) {
	if name := os.Getenv(EnvNATSServer); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", EnvNATSServer, err)
		}
		return filepath.Abs(path)
	}
	return builtNATS()
}

// moduleDir is somewhere inside the module, whatever a test changes to later.
var moduleDir, _ = os.Getwd()

// builtNATS builds the server that go.mod names. It is kept between runs, and
// the go command leaves a binary that is up to date alone.
var builtNATS = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(cache, "tranche", "nats-server")
	if err := os.MkdirAll(filepath.Dir(binary), 0o750); err != nil {
		return "", err
	}
	lock, err := os.Create(binary + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	build := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "github.com/nats-io/nats-server/v2")
	build.Dir = moduleDir
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build nats-server (%s may name one instead): %w\n%s", EnvNATSServer, err, output)
	}
	return binary, nil
})
