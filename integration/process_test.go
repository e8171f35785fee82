package integration

import (
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/manager"
)

// The exit codes.
const (
	completed = iota
	failed
	misused
	refused
	stopped
	alreadyRunning
	alreadyComplete
	dead = -1 // ended by a signal
)

const (
	asManager = "--profile=manager"
	asWorker  = "--profile=worker"
	// longLease keeps a manager that is only slow from being taken for dead.
	longLease = "--lease=1m"
	// unshared is a rate that holds nothing up. Under a rate chunks never share a
	// transaction, so a gate holds only the chunk that it names.
	unshared = "--rate=1000000"
)

type process struct {
	*program.Process
	rig *rig
}

// result is what --json prints.
type result struct {
	manager.Result
	Error string `json:"error"`
}

func (r *rig) command(binary string, args ...string) *exec.Cmd {
	return program.Command(r.dir, r.env, binary, args...)
}

func (r *rig) commandWith(variable, binary string, args ...string) *exec.Cmd {
	cmd := r.command(binary, args...)
	cmd.Env = append(cmd.Env, variable)
	return cmd
}

// start runs cmd until the test ends, at the latest.
func (r *rig) start(cmd *exec.Cmd) *process {
	started, err := program.Start(cmd)
	require.NoError(r.t, err)
	p := &process{started, r}
	r.processes = append(r.processes, p)
	r.t.Cleanup(func() {
		p.Kill()
		if assert.False(r.t, p.Crashed(), "a race or a crash:\n%s", &p.Stderr); r.t.Failed() {
			r.t.Log(p.Transcript())
		}
	})
	return p
}

func (r *rig) process(pid int) *process {
	at := slices.IndexFunc(r.processes, func(p *process) bool { return p.PID() == pid })
	require.GreaterOrEqual(r.t, at, 0, "process %d is not one of this test's", pid)
	return r.processes[at]
}

// tranche starts the stock binary.
func (r *rig) tranche(args ...string) *process { return r.start(r.command(stockBinary, args...)) }

// load loads the input into the table, ten records to a chunk.
func (r *rig) load(args ...string) *process {
	return r.tranche(append([]string{"load", inputFile, "--table=records", "--chunk-size=10"}, args...)...)
}

// jobs starts the program that has the gates.
func (r *rig) jobs(args ...string) *process { return r.start(r.command(jobsBinary, args...)) }

// run is load, with gates.
func (r *rig) run(args ...string) *process {
	return r.jobs(append([]string{"run", "records"}, args...)...)
}

// worker serves run.
func (r *rig) worker(args ...string) *process { return r.jobs(append([]string{asWorker}, args...)...) }

func (p *process) wait() int {
	p.rig.t.Helper()
	p.rig.await("the end of process "+strconv.Itoa(p.PID()), p.Ended)
	return p.ExitCode()
}

// exits waits for the exit code, and returns the result that came with it.
func (p *process) exits(code int) (r result) {
	t := p.rig.t
	t.Helper()
	require.Equal(t, code, p.wait(), "the exit code of process %d", p.PID())
	require.NoError(t, json.NewDecoder(strings.NewReader(p.Stdout.String())).Decode(&r))
	if status, implied := map[int]string{failed: "FAILED", stopped: "STOPPED"}[code]; implied {
		require.Equal(t, status, r.Status)
	}
	return r
}

// prints waits for success, and returns the standard output.
func (p *process) prints() string {
	p.rig.t.Helper()
	require.Equal(p.rig.t, completed, p.wait(), "the exit code of process %d", p.PID())
	return p.Stdout.String()
}

// says waits for text on the standard error.
func (p *process) says(text string) *process {
	p.rig.t.Helper()
	p.rig.await(strconv.Quote(text), func() bool { return p.Ended() || strings.Contains(p.Stderr.String(), text) })
	require.Contains(p.rig.t, p.Stderr.String(), text)
	return p
}

func (p *process) signal(signal syscall.Signal) *process {
	p.rig.t.Helper()
	require.True(p.rig.t, p.Signal(signal), "process %d has already ended", p.PID())
	if signal == syscall.SIGSTOP { // its other threads run on until the one with the signal gets a CPU
		var status syscall.WaitStatus
		p.rig.await("a frozen process", func() bool {
			_, _ = syscall.Wait4(p.PID(), &status, syscall.WUNTRACED|syscall.WNOHANG, nil) // the status tells
			return status.Stopped()
		})
	}
	return p
}

// retire has a worker finish what it holds, so that it can write nothing later.
func (p *process) retire() {
	p.rig.t.Helper()
	p.says("serving").signal(syscall.SIGTERM).prints()
}

// metric reads a count from a process that was started with --metrics.
func (p *process) metric(name string) int {
	t := p.rig.t
	t.Helper()
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(p.says("/metrics").Stderr.String())
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address+"/metrics", nil)
	require.NoError(t, err)
	response, err := (&http.Client{Timeout: timeout}).Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	sample := regexp.MustCompile(`(?m)^` + name + `\S* (\d+)$`).FindSubmatch(page)
	require.NotNil(t, sample, "%s is not in\n%s", name, page)
	count, err := strconv.Atoi(string(sample[1]))
	require.NoError(t, err)
	return count
}
