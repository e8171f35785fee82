package recipes

import (
	cryptorand "crypto/rand"
	"encoding/json"
	"fmt"
	"hash/crc64"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

const (
	// timeout bounds what should take moments, on a machine that may be busy.
	timeout = 2 * time.Minute
	poll    = 20 * time.Millisecond

	// namedKills is the seed with which a story's own kills are made.
	namedKills = 0

	alreadyComplete = 6
)

// A site is where one example is played: its folder, databases and processes.
type site struct {
	t           *testing.T
	script      script // its lines are those that are left
	dir, url    string
	db          *sqldb.DB
	newDatabase func(testing.TB) string
	env         []string
	shape       shape
	seed        uint64
	random      *rand.Rand
	processes   []*program.Process
	kills       int

	// broker holds the settings that lead to it, or none in the local profile.
	broker []string
	worker *program.Process

	// A story may set these, to look at what a job has done when it is about to be
	// killed, and when it has been.
	beforeKill func()
	afterKill  func(moment)
}

func newSite(t *testing.T, example string, newDatabase func(testing.TB) string, broker string, seed uint64) *site {
	s := &site{
		t: t, script: readScript(t, example), dir: t.TempDir(), url: newDatabase(t), newDatabase: newDatabase,
		shape: stories[example].shape, seed: seed, random: rand.New(rand.NewPCG(seed, crc64.Checksum([]byte(t.Name()), crc64.MakeTable(crc64.ISO)))),
		beforeKill: func() {}, afterKill: func(moment) {},
	}
	require.NoError(t, os.CopyFS(s.dir, os.DirFS(filepath.Join(examples, example))))
	s.db = testbed.Open(t, s.url)
	s.env = []string{"BINARY=" + *binary, "TRANCHE_DB=" + s.url, "TRANCHE_CONCURRENCY=3", "TRANCHE_JSON=true"}
	if broker != "" {
		s.broker = []string{"TRANCHE_NATS=" + broker, "TRANCHE_NAMESPACE=" + cryptorand.Text()}
	}
	t.Cleanup(func() {
		for _, p := range s.processes {
			p.Kill()
			assert.False(t, p.Crashed(), "a race or a crash:\n%s", &p.Stderr)
		}
		if t.Logf("%d kills", s.kills); t.Failed() {
			for _, p := range s.processes[max(0, len(s.processes)-6):] {
				t.Log(p.Transcript())
			}
		}
	})
	return s
}

// newSource makes the database that the script knows as CRM.
func (s *site) newSource() (db *sqldb.DB, url string) {
	url = s.newDatabase(s.t)
	s.env = append(s.env, "CRM="+url)
	return testbed.Open(s.t, url), url
}

// start runs one line. The shell gives way to tranche, so that a kill reaches that.
func (s *site) start(dir, command string, env ...string) *program.Process {
	env = slices.Concat(s.env, env, []string{"DEFINITIONS=" + s.script.definitions + `tranche() { exec "$BINARY" "$@"; }`})
	p, err := program.Start(program.Command(dir, env, "sh", "-c", `eval "$DEFINITIONS"; `+command))
	require.NoError(s.t, err)
	s.processes = append(s.processes, p)
	return p
}

// startJob also starts a worker if one is wanted.
func (s *site) startJob(command string) *program.Process {
	env := []string{"TRANCHE_LEASE=500ms", "TRANCHE_CHUNK_SIZE=8", "TRANCHE_CHECKPOINT_INTERVAL=100ms"}
	if s.seed%2 == 0 { // under a rate, chunks do not share a transaction
		env = append(env, "TRANCHE_RATE=1000000")
	}
	if s.broker != nil {
		s.keepWorker()
		env = slices.Concat(env, s.broker, []string{"TRANCHE_PROFILE=manager"})
	}
	return s.start(s.dir, command, env...)
}

// keepWorker starts one unless there is one. It gets none of the script's files or secrets.
func (s *site) keepWorker() {
	if s.worker != nil {
		return
	}
	env := append([]string{"TRANCHE_DB=" + s.url, "TRANCHE_CONCURRENCY=3"}, s.broker...)
	worker, err := program.Start(program.Command(s.t.TempDir(), env, *binary, "--profile=worker"))
	require.NoError(s.t, err)
	s.worker, s.processes = worker, append(s.processes, worker)
}

func (s *site) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(poll) {
		require.True(s.t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}

func (s *site) wait(p *program.Process) (exit int) {
	s.t.Helper()
	s.await(fmt.Sprint("the end of process ", p.PID()), p.Ended)
	return p.ExitCode()
}

// play runs a line undisturbed, and returns its standard output.
func (s *site) play(l line) string {
	s.t.Helper()
	p := s.start(s.dir, l.command)
	require.Equal(s.t, l.exit, s.wait(p), "%s: %s", l.night, l.command)
	return p.Stdout.String()
}

// advance plays the script up to a night's next line that starts with prefix, and returns that.
func (s *site) advance(night, prefix string) line {
	s.t.Helper()
	for {
		require.NotEmpty(s.t, s.script.lines, "the script has no further %q on %s", prefix, night)
		l := s.script.lines[0]
		s.script.lines = s.script.lines[1:]
		if l.night == night && strings.HasPrefix(l.command, prefix) {
			return l
		}
		s.play(l)
	}
}

// result is what a job's command prints.
type result struct {
	Job, Status, Error, Skipped string
	Read                        int
}

// run advances to a line that launches a job. It makes the kills one after another, and
// runs the line again whenever its process is gone, until that ends by itself.
func (s *site) run(night, prefix string, kills ...kill) (r result, exit int) {
	s.t.Helper()
	l := s.advance(night, prefix)
	if s.seed != namedKills {
		kills = s.shape.randomKills(s.random)
	}
	var job *program.Process
	killedBefore := s.kills
	for _, k := range kills {
		job = s.interrupt(l, job, k)
		if job != nil && job.Ended() {
			break
		}
	}
	job = s.resume(l, job)
	exit = s.wait(job)
	// A job that is killed after its last commit has done its work.
	if l.exit != 0 || exit != alreadyComplete || s.kills == killedBefore {
		require.Equal(s.t, l.exit, exit, "%s: %s", night, l.command)
	}
	require.NoError(s.t, json.Unmarshal([]byte(job.Stdout.String()), &r))
	return r, exit
}

// resume starts whichever of the job's processes is missing.
func (s *site) resume(l line, job *program.Process) *program.Process {
	if job == nil {
		return s.startJob(l.command)
	}
	if s.broker != nil {
		s.keepWorker()
	}
	return job
}
