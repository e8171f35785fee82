package cli_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

const (
	testTimeout = time.Minute
	poll        = 50 * time.Millisecond
)

type numbered struct {
	N    int64
	Name string
}

// gateJob handles the numbers 1 to 10. Those after 5 wait for a file to exist.
func gateJob() tranche.Job {
	return tranche.Job{
		Name: "gate", Description: "Count to ten", Version: "7",
		Params: []tranche.Param{
			{Name: "until", Help: "a file to wait for"},
			{Name: "bad", Type: tranche.Int, Role: tranche.Tuning, Help: "a number to reject"},
			{Name: "api-key", Role: tranche.Secret},
		},
		Steps: func(p tranche.Params) ([]tranche.Step, error) {
			until, bad := p.String("until"), p.Int("bad")
			return []tranche.Step{tranche.ChunkStep[numbered, numbered]{
				Name: "count", ChunkSize: 5,
				Reader: source.Func[numbered](countToTen),
				Process: func(ctx context.Context, item numbered) (numbered, error) {
					if item.N == bad {
						return item, chunk.Reject(errors.New("unlucky"))
					}
					if item.N > 5 && until != "" {
						return item, awaitFile(ctx, until)
					}
					return item, nil
				},
				Writer: sink.Func[numbered](func(context.Context, *chunk.Batch[numbered]) error { return nil }),
			}}, nil
		},
	}
}

func countToTen(_ context.Context, emit func(numbered) error) error {
	for n := int64(1); n <= 10; n++ {
		if err := emit(numbered{n, fmt.Sprint("item ", n)}); err != nil {
			return err
		}
	}
	return nil
}

func awaitFile(ctx context.Context, path string) error {
	for {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(poll):
		}
	}
}

func testJobs() []tranche.Job { return append(jobs.Jobs(), gateJob()) }

// transcript is output that may be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// invocation is a command that runs in this process.
type invocation struct {
	t              *testing.T
	stdout, stderr transcript
	cancel         func()
	ended          chan struct{}
	code           int
}

// background starts a command, which ends with the test at the latest.
func background(t *testing.T, args ...string) *invocation {
	ctx, cancel := context.WithTimeout(context.Background(), 2*testTimeout)
	c := &invocation{t: t, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(c.ended)
		c.code = cli.App{Name: "tranche", Jobs: testJobs(), Stdout: &c.stdout, Stderr: &c.stderr}.Run(ctx, args)
	}()
	t.Cleanup(func() { cancel(); <-c.ended })
	return c
}

// exits runs a command, and requires its exit code.
func exits(t *testing.T, code int, args ...string) *invocation {
	t.Helper()
	return background(t, args...).exits(code)
}

func (c *invocation) exits(code int) *invocation {
	c.t.Helper()
	<-c.ended
	require.Equal(c.t, code, c.code, "%s%s", &c.stdout, &c.stderr)
	return c
}

// awaitLog returns the pattern's last group, once the log matches it.
func (c *invocation) awaitLog(pattern string) string {
	c.t.Helper()
	var match []string
	require.Eventually(c.t, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(c.stderr.String())
		return match != nil
	}, testTimeout, poll, "no %s in:\n%s", pattern, &c.stderr)
	return match[len(match)-1]
}

func fileWith(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
