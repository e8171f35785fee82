package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// A gate is a file by which a test tells the jobs' processes what to do at one
// point of their code. They note their arrival in a second file.

// envGates names the gates' folder.
const envGates = "GATES"

type point string

const (
	atProcess      point = "process"   // for a record's id, outside any transaction
	afterWrite     point = "written"   // for a record's id, before its transaction commits
	afterCommit    point = "committed" // for the number of a chunk's first record, before the reply
	afterPrepare   point = "prepared"  // before its transaction commits
	atEndOfInput   point = "end"
	atFinish       point = "finish"
	atPanicHandler point = "handler"
	heapBytes      point = "heap"
)

// every stands for all the ids at a point.
const every = -1

// Any other action is the text of an error to return.
const (
	note    = "note"  // only record the arrival
	hold    = "hold"  // wait until the gate changes or the context ends
	block   = "block" // hold, and ignore the context
	die     = "die"
	explode = "panic"
)

func gatePath(dir string, at point, id int64) string {
	return filepath.Join(dir, fmt.Sprintf("%s.%d", at, id))
}

// pass is the jobs' side of a gate.
func pass(ctx context.Context, at point, id int64) error {
	for _, key := range []int64{every, id} {
		if err := obey(ctx, gatePath(os.Getenv(envGates), at, key), id); err != nil {
			return err
		}
	}
	return nil
}

func obey(ctx context.Context, path string, id int64) error {
	for arrived := false; ; arrived = true {
		action, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			return nil
		}
		if err == nil && !arrived {
			err = appendLine(path+".arrivals", fmt.Sprint(os.Getpid(), id))
		}
		if err != nil {
			return err
		}
		switch string(action) {
		case note:
			return nil
		case hold:
			if ctx.Err() != nil {
				return ctx.Err()
			}
		case block:
		case die:
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		case explode:
			panic("the processor exploded")
		default:
			return errors.New(string(action))
		}
		time.Sleep(2 * poll)
	}
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

// gate is the test's side.
type gate struct {
	*rig
	path string
}

type arrival struct {
	pid int
	id  int64
}

// gate sets a gate, with no arrivals yet.
func (r *rig) gate(at point, id int64, action string) gate {
	g := gate{r, gatePath(r.dir, at, id)}
	require.NoError(r.t, os.WriteFile(g.path+".arrivals", nil, 0o600))
	g.set(action)
	return g
}

func (g gate) set(action string) {
	require.NoError(g.t, os.WriteFile(g.path+".new", []byte(action), 0o600))
	require.NoError(g.t, os.Rename(g.path+".new", g.path))
}

func (g gate) open() { require.NoError(g.t, os.Remove(g.path)) }

func (g gate) arrivals() (all []arrival) {
	text, err := os.ReadFile(g.path + ".arrivals")
	require.NoError(g.t, err)
	for line := range strings.Lines(string(text)) {
		var a arrival
		if _, err := fmt.Sscanln(line, &a.pid, &a.id); err == nil && strings.HasSuffix(line, "\n") {
			all = append(all, a)
		}
	}
	return all
}

// reached waits for n arrivals, and returns the process of the last.
func (g gate) reached(n int) *process {
	g.t.Helper()
	g.await(fmt.Sprintf("arrival %d at %s", n, filepath.Base(g.path)), func() bool { return len(g.arrivals()) >= n })
	return g.process(g.arrivals()[n-1].pid)
}
