//go:build unix

package cli_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// child is a command that runs as a process of its own.
type child struct {
	*exec.Cmd
	stdout, stderr transcript
}

func startChild(t *testing.T, env []string, program string, args ...string) *child {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testTimeout)
	t.Cleanup(cancel)
	c := &child{Cmd: exec.CommandContext(ctx, program, args...)}
	c.Dir, c.Stdout, c.Stderr = t.TempDir(), &c.stdout, &c.stderr
	c.Env = append(append(os.Environ(), "GORACE=atexit_sleep_ms=0", "GOTRACEBACK="), env...)
	require.NoError(t, c.Start())
	return c
}

func (c *child) wait() syscall.WaitStatus {
	_ = c.Wait() // the status says it all
	return c.ProcessState.Sys().(syscall.WaitStatus)
}

// signalWhileConnecting runs a command against a server that never answers,
// whose address replaces SILENT, and signals it once it has connected.
func signalWhileConnecting(t *testing.T, signal os.Signal, line string) (*child, int) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, listener.SetDeadline(time.Now().Add(testTimeout)))
	c := startChild(t, nil, "tranche", strings.Fields(strings.ReplaceAll(line, "SILENT", listener.Addr().String()))...)
	conn, err := listener.Accept()
	require.NoError(t, err, "%s", &c.stderr)
	defer conn.Close()
	require.NoError(t, c.Process.Signal(signal))
	return c, c.wait().ExitStatus()
}

func TestSignalDuringStartUpStopsALaunch(t *testing.T) {
	t.Parallel()
	for name, line := range map[string]string{
		"load":         "load fake:10 --table t --db postgres://SILENT/db",
		"load, broker": "load fake:10 --table t --nats nats://SILENT",
		"copy":         "copy --from postgres://SILENT/db --from-table a --table b",
		"export":       "export --from postgres://SILENT/db --from-table a --out a.csv",
		"run":          "run gate --db postgres://SILENT/db",
		"restart":      "restart --db postgres://SILENT/db",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, code := signalWhileConnecting(t, syscall.SIGTERM, line+" --json")
			require.Equal(t, 4, code, "%s", &c.stderr)
			var result struct{ Job, Error string }
			require.NoError(t, json.Unmarshal([]byte(c.stdout.String()), &result))
			assert.NotEmpty(t, result.Job)
			assert.Equal(t, "stopped while starting", result.Error)
		})
	}
}

func TestSignalStopsADryRun(t *testing.T) {
	t.Parallel()
	c, code := signalWhileConnecting(t, os.Interrupt, "load fake:10 --table t --dry-run --db postgres://SILENT/db")
	assert.Equal(t, 4, code, "%s", &c.stderr)
}

func TestWorkerSignalledDuringStartUpExitsCleanly(t *testing.T) {
	t.Parallel()
	for _, places := range []string{"--nats nats://SILENT", "--db postgres://SILENT/db --nats " + testbed.NATS(t)} {
		c, code := signalWhileConnecting(t, syscall.SIGTERM, "--profile worker "+places)
		assert.Zero(t, code, "%s", &c.stderr)
	}
}

func TestCrashIsNotMistakenForWrongUsage(t *testing.T) {
	t.Parallel()
	const crashing = "TEST_CRASH_BY"
	crashes := map[string]func(){
		"panic":       func() { panic("on another goroutine") },
		"fatal error": func() { var start func(); go start() },
		"SIGABRT":     func() { _ = syscall.Kill(os.Getpid(), syscall.SIGABRT) },
		"SIGQUIT":     func() { _ = syscall.Kill(os.Getpid(), syscall.SIGQUIT) },
	}
	if crash := crashes[os.Getenv(crashing)]; crash != nil {
		var limit syscall.Rlimit
		require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_CORE, &limit))
		limit.Cur = limit.Max
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_CORE, &limit))
		os.Args = []string{"tranche", "run", "crash"}
		cli.Main(tranche.Job{Name: "crash", Steps: func(tranche.Params) ([]tranche.Step, error) {
			go crash()
			select {}
		}})
	}
	self, err := filepath.Abs(os.Args[0])
	require.NoError(t, err)
	for name := range crashes {
		c := startChild(t, []string{crashing + "=" + name}, self, "-test.run=^"+t.Name()+"$")
		status := c.wait()
		assert.Equal(t, syscall.SIGABRT, status.Signal(), "%s: exit code %d", name, status.ExitStatus())
		assert.Contains(t, c.stderr.String(), "goroutine ", name)
		cores, _ := filepath.Glob(filepath.Join(c.Dir, "core*")) // the pattern is valid
		assert.Empty(t, cores, name)
	}
}
