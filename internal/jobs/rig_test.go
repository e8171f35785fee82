package jobs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// rig runs the stock commands in this process, on a database with the table t(n),
// which has no key so that repeats show.
type rig struct {
	t      *testing.T
	db     *sqldb.DB
	folder string
	flags  []string
}

func newRig(t *testing.T, url string) *rig {
	r := &rig{t: t, db: testbed.Open(t, url), folder: t.TempDir(), flags: []string{"--db", url}}
	r.exec(`CREATE TABLE t (n integer)`)
	return r
}

func onEachDatabase(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		t.Parallel()
		test(t, newRig(t, url))
	})
}

func onPostgres(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, testbed.Postgres(t))
}

func (r *rig) exec(statement string) {
	r.t.Helper()
	testbed.Exec(r.t, r.db, statement)
}

// numbers is a CSV file of from to to, with text in place of those that are bad.
func numbers(from, to int, bad ...int) string {
	var text strings.Builder
	text.WriteString("n\n")
	for n := from; n <= to; n++ {
		fmt.Fprintln(&text, n)
	}
	content := text.String()
	for _, n := range bad {
		content = strings.Replace(content, fmt.Sprintf("\n%d\n", n), "\nbad\n", 1)
	}
	return content
}

// file writes content in place, compressed if the name says so.
func (r *rig) file(name, content string) string {
	data := []byte(content)
	if strings.HasSuffix(name, ".gz") {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(data) // into memory
		require.NoError(r.t, packer.Close())
		data = packed.Bytes()
	}
	path := filepath.Join(r.folder, name)
	require.NoError(r.t, os.WriteFile(path, data, 0o600))
	return path
}

// pipe makes the named pipe, if need be, and writes to it whatever is sent.
func (r *rig) pipe() (path string, feed chan<- string) {
	path, texts := filepath.Join(r.folder, "pipe"), make(chan string, 1)
	if err := syscall.Mkfifo(path, 0o600); !errors.Is(err, fs.ErrExist) {
		require.NoError(r.t, err)
	}
	go func() {
		// A failure shows in what the command reads.
		file, _ := os.OpenFile(path, os.O_WRONLY, 0)
		defer file.Close()
		for text := range texts {
			_, _ = file.WriteString(text)
		}
	}()
	return path, texts
}

// holds requires that t has each of from to to, once.
func (r *rig) holds(from, to int) {
	r.t.Helper()
	count := to - from + 1
	require.Equal(r.t, fmt.Sprintf("%d rows, %[1]d distinct, from %d to %d", count, from, to), testbed.Get[string](r.t, r.db,
		`SELECT count(*) || ' rows, ' || count(DISTINCT n) || ' distinct, from ' || coalesce(min(n), 0) || ' to ' || coalesce(max(n), 0) FROM t`))
}

func (r *rig) rows() int { return testbed.Get[int](r.t, r.db, `SELECT count(*) FROM t`) }

// process is a command that has been started. Its output is both streams.
type process struct {
	t      *testing.T
	mu     sync.Mutex
	output strings.Builder
	code   chan int
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

func (p *process) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func (r *rig) startWith(stdout io.Writer, args ...string) *process {
	p := &process{t: r.t, code: make(chan int, 1)}
	if stdout == nil {
		stdout = p
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		p.code <- cli.App{Name: "tranche", Jobs: jobs.Jobs(), Stdout: stdout, Stderr: p}.Run(ctx, append(args, r.flags...))
	})
	r.t.Cleanup(func() { cancel(); running.Wait() })
	return p
}

func (r *rig) start(args ...string) *process { return r.startWith(nil, args...) }

// exits requires the exit code, and returns the output.
func (p *process) exits(code int) string {
	p.t.Helper()
	require.Equal(p.t, code, enginetest.Receive(p.t, p.code), p)
	return p.String()
}

func (p *process) says(text string) {
	p.t.Helper()
	enginetest.Await(p.t, "the command says "+text, func() bool { return strings.Contains(p.String(), text) })
}

func (r *rig) exits(code int, args ...string) string {
	r.t.Helper()
	return r.start(args...).exits(code)
}

// load loads into t, and requires the exit code.
func (r *rig) load(code int, args ...string) string {
	r.t.Helper()
	return r.exits(code, append([]string{"load", "--table", "t"}, args...)...)
}

// follow runs the command that a message names in quotes, which must succeed.
func (r *rig) follow(message, command string) {
	r.t.Helper()
	advice := regexp.MustCompile(`'(` + command + ` [^']*)'`).FindStringSubmatch(message)
	require.NotNil(r.t, advice, "no %s in: %s", command, message)
	r.exits(0, strings.Fields(advice[1])...)
}

// gate holds up the insert of the number n into t, on PostgreSQL.
type gate struct {
	r    *rig
	open func()
}

func (r *rig) gateAt(n int) gate {
	r.exec(fmt.Sprintf(`
		CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END $$;
		CREATE TRIGGER gate AFTER INSERT ON t FOR EACH ROW WHEN (NEW.n = %d) EXECUTE FUNCTION wait_at_gate()`, n))
	return r.closeGate()
}

// closeGate holds up whoever asks for advisory lock 1.
func (r *rig) closeGate() gate {
	tx, err := r.db.Pool().BeginTx(context.Background(), nil)
	require.NoError(r.t, err)
	_, err = tx.ExecContext(r.t.Context(), `SELECT pg_advisory_xact_lock(1)`)
	require.NoError(r.t, err)
	open := func() { _ = tx.Rollback() } // it may be open already
	r.t.Cleanup(open)
	return gate{r, open}
}

func (g gate) awaitArrival() {
	enginetest.Await(g.r.t, "a chunk is at the gate", func() bool {
		return testbed.Get[bool](g.r.t, g.r.db, `
			SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database WHERE datname = current_database() AND objid = 1 AND NOT granted)`)
	})
}
