package nights

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

const (
	// timeout bounds what should take moments, on a machine that may be busy.
	timeout = 2 * time.Minute
	poll    = 3 * time.Millisecond
	// generousLimit is a skip limit that no input reaches.
	generousLimit = "100000"
)

// A request is a load or a restart, as the operator types it.
type request struct {
	files         []string
	mode          mode
	atomic, again bool
	// restart is the execution to restart, and newFile says to name files[0] to it.
	restart int64
	newFile bool

	skipLimit                            string
	chunkSize, window, concurrency, rate int
}

func (r request) args() []string {
	args := append([]string{"load"}, r.files...)
	args = append(args, "--table=t", "--mode="+string(r.mode))
	if r.mode == syncMode {
		args = append(args, "--max-delete=100%")
	}
	if r.atomic {
		args = append(args, "--atomic")
	}
	if r.again {
		args = append(args, "--again")
	}
	if r.restart != 0 {
		if args = []string{"restart", strconv.FormatInt(r.restart, 10)}; r.newFile {
			args = append(args, "file="+r.files[0])
		}
	}
	return append(args, strings.Fields(fmt.Sprintf("--skip-limit=%s --chunk-size=%d --window=%d --concurrency=%d --rate=%d --lease=200ms --json",
		r.skipLimit, r.chunkSize, r.window, r.concurrency, r.rate))...)
}

// Exit codes.
const (
	exitKilled   = -1
	exitOK       = 0
	exitFailed   = 1
	exitRefused  = 3
	exitStopped  = 4
	exitRunning  = 5
	exitComplete = 6
)

// A run is a request, and all that was seen of its outcome.
type run struct {
	request
	input input

	// What a mishap did to it. Midway is before the last chunk was known to be in.
	serverCrashed, inputChanged, inputChangedMidway bool

	exit   int
	report struct {
		Read, Written, Filtered, Rejected int
		Error                             string
	}
	// execution is the one that it made, if any.
	execution execution
	rows      []record
	// rejects are the lines that its instance has rejected, once that is done.
	rejects []string
}

type execution struct {
	ID, Instance int64
	// Done says that the step is done, which a killed process cannot tell.
	Done bool
}

// site runs the binary on one database, and looks at what it did.
type site struct {
	t   testing.TB
	dir string
	url string
	db  *sqldb.DB
	// server is nil unless the scenario may crash it.
	server *server.Postgres
	tally  *tally
	// last is the latest execution of the commands that have ended.
	last execution
}

func (s *site) setUp(target table) {
	s.db = testbed.Open(s.t, s.url)
	s.exec(target.ddl())
	s.command("migrate")
}

func (s *site) exec(statement string) {
	s.t.Log(statement)
	testbed.Exec(s.t, s.db, statement)
}

func (s *site) start(args ...string) *program.Process {
	s.t.Log("$ tranche", strings.Join(args, " "))
	s.tally.add("commands")
	self, err := os.Executable()
	require.NoError(s.t, err)
	env := []string{"TRANCHE_DB=" + s.url, envBeTranche + "=1"}
	p, err := program.Start(program.Command(s.dir, env, cmp.Or(*binary, self), args...))
	require.NoError(s.t, err)
	s.t.Cleanup(p.Kill)
	return p
}

func (s *site) await(p *program.Process) {
	select {
	case <-p.Done:
	case <-time.After(timeout):
		require.Fail(s.t, "the command has not ended", p.Transcript())
	}
	require.False(s.t, p.Crashed(), p.Transcript())
}

// command runs a command that must succeed, and returns its output.
func (s *site) command(args ...string) string {
	p := s.start(args...)
	s.await(p)
	require.Equal(s.t, exitOK, p.ExitCode(), p.Transcript())
	return p.Stdout.String()
}

// observe waits for the end of a load or restart, and fills in its outcome.
func (s *site) observe(p *program.Process, r *run) {
	s.await(p)
	if r.exit = p.ExitCode(); r.exit == exitKilled {
		s.awaitTransactions()
	} else {
		require.NoError(s.t, json.Unmarshal([]byte(p.Stdout.String()), &r.report), p.Transcript())
	}
	for _, e := range testbed.Query[execution](s.t, s.db, `
		SELECT job_execution_id AS id, job_instance_id AS instance,
			EXISTS (SELECT 1 FROM tranche_step s WHERE s.instance_token = e.instance_token AND state = 'done') AS done
		FROM tranche_execution e WHERE job_execution_id > $1 ORDER BY 1`, s.last.ID) {
		r.execution, s.last = e, e
	}
	r.rows = s.readTable()
	s.t.Logf("exit %d, execution %+v, %d rows: %+v", r.exit, r.execution, len(r.rows), r.report)
	if r.execution.Done && (r.exit != exitOK || r.report.Rejected > 0) {
		var rejects []struct{ Record string }
		require.NoError(s.t, json.Unmarshal([]byte(s.command("rejects", strconv.FormatInt(r.execution.ID, 10), "--json")), &rejects))
		for _, reject := range rejects {
			r.rejects = append(r.rejects, reject.Record)
		}
	}
}

func (s *site) readTable() []record {
	return testbed.Query[record](s.t, s.db, `
		SELECT CAST(id AS text) AS id, code, coalesce(CAST(parent AS text), '') AS parent, CAST(region AS text) AS region,
			coalesce(CAST(amount AS text), '') AS amount, coalesce(tag, '') AS tag
		FROM t`)
}

// awaitTransactions waits for any COMMIT that a killed process had sent.
func (s *site) awaitTransactions() {
	s.until("the killed process's transactions end", func() bool {
		return !testbed.IsPostgres(s.db) || testbed.Get[bool](s.t, s.db, `
			SELECT NOT EXISTS (SELECT FROM pg_stat_activity
				WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND xact_start IS NOT NULL)`)
	})
}

// awaitLeases waits until no dead manager passes for alive.
func (s *site) awaitLeases() {
	s.until("the leases end", func() bool {
		return testbed.Get[int64](s.t, s.db, `SELECT coalesce(max(lease_until), 0) FROM tranche_writer`) < time.Now().UnixMilli()
	})
}

func (s *site) until(what string, condition func() bool) {
	for deadline := time.Now().Add(timeout); !condition(); time.Sleep(poll) {
		require.True(s.t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}

// reaches reports whether the running command lives to see a moment.
func (s *site) reaches(p *program.Process, m moment, records int) bool {
	s.until("the load gets there", func() bool { return p.Ended() || m.percent < 0 || s.progress() >= records*m.percent/100 })
	time.Sleep(m.delay)
	return !p.Ended()
}

// progress is how many records the running command has committed, or -1 unless
// its step is open.
func (s *site) progress() int {
	return testbed.Get[int](s.t, s.db, `
		SELECT coalesce(max((SELECT coalesce(sum(records), 0) FROM tranche_chunk c WHERE c.step_id = s.step_id)), -1)
		FROM tranche_step s WHERE epoch > $1 AND state = 'open'`, s.last.ID)
}

// isMidway reports whether the running command has yet to make its last checks.
func (s *site) isMidway() bool { return s.progress() >= 0 }

func (s *site) crashServer() {
	s.t.Log("PostgreSQL crashes")
	require.NoError(s.t, s.server.Crash())
	require.NoError(s.t, s.server.Start(context.WithoutCancel(s.t.Context())))
	s.db = testbed.Open(s.t, s.url)
}

func freeze(p *program.Process) (thaw func()) {
	p.Signal(syscall.SIGSTOP)
	return func() { p.Signal(syscall.SIGCONT) }
}
