package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

const module = "github.com/tranche/tranche"

// A rig is one run of the benchmark: its server, programs and files.
type rig struct {
	options
	ctx      context.Context
	round    int
	dir      string
	postgres *server.Postgres
	// db is the URL of the database that reset makes anew.
	db string
	// jobs and bare are the binaries built from the folders of those names.
	jobs, bare string
	inputs     map[shape]input
	sources    map[int]source
	services   []*process
}

func newRig(ctx context.Context, opts options) (r *rig, err error) {
	r = &rig{options: opts, ctx: ctx, inputs: map[shape]input{}, sources: map[int]source{}}
	if r.dir, err = os.MkdirTemp("", "tranche-bench-"); err != nil {
		return nil, err
	}
	if err := r.setUp(); err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

func (r *rig) setUp() (err error) {
	if err := errors.Join(r.checkDisk(), os.Mkdir(r.scratch(), 0o700)); err != nil {
		return err
	}
	if r.tranche == "" {
		r.tranche, err = r.build("cmd/tranche")
	} else {
		r.tranche, err = filepath.Abs(r.tranche)
	}
	if err != nil {
		return err
	}
	// The one setting that is not the default makes room for 32 workers.
	if r.postgres, err = server.StartPostgres(r.ctx, "max_connections=300"); err != nil {
		return err
	}
	r.db = r.database("bench")
	return nil
}

// database returns the URL of one on the server.
func (r *rig) database(name string) string {
	return strings.TrimSuffix(r.postgres.URL(), "postgres") + name
}

func (r *rig) close() error {
	r.stopServices()
	err := os.RemoveAll(r.dir)
	if r.postgres != nil {
		err = errors.Join(err, r.postgres.Close())
	}
	return err
}

func (r *rig) scratch() string { return filepath.Join(r.dir, "scratch") }

func (r *rig) checkDisk() error {
	// The standard inputs and one table; then the longest case; then the WAL.
	const standardPerRow, wal = 1_500, 2 << 30
	var longest int64
	for _, s := range r.scenarios {
		longest = max(longest, s.diskPerRow)
	}
	need := int64(r.rows) * (standardPerRow + longest)
	need += min(need, wal)

	var disk syscall.Statfs_t
	if err := syscall.Statfs(r.dir, &disk); err != nil {
		return err
	}
	if free := float64(disk.Bavail) * float64(disk.Bsize); free < float64(need) {
		return fmt.Errorf("these cases need %.1f GB and %s has %.1f GB free: set TMPDIR, or lower -rows", float64(need)/1e9, os.TempDir(), free/1e9)
	}
	return nil
}

// build compiles a command as a release does.
func (r *rig) build(pkg string) (string, error) {
	binary := filepath.Join(r.dir, filepath.Base(pkg))
	cmd := exec.CommandContext(r.ctx, "go", "build", "-o", binary, module+"/"+pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", pkg, err, output)
	}
	return binary, nil
}

func (r *rig) needJobs() (err error) {
	if r.jobs == "" {
		r.jobs, err = r.build("bench/jobs")
	}
	return err
}

func (r *rig) describe() (string, error) {
	version, err := r.query(r.postgres.URL(), `SELECT format('PostgreSQL %s, fsync %s, synchronous_commit %s',
		current_setting('server_version'), current_setting('fsync'), current_setting('synchronous_commit'))`)
	return fmt.Sprintf("%d rows, %d rounds; %s/%s, %d CPUs, %s; %s",
		r.rows, r.rounds, runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), version), err
}

func (r *rig) psql(stdout io.Writer, url string, statements ...string) *process {
	command := []string{r.postgres.Program("psql"), "-XAtq", "--set=ON_ERROR_STOP=1", "--dbname", url}
	for _, statement := range statements {
		command = append(command, "--command", statement)
	}
	return r.start(stdout, command...)
}

func (r *rig) query(url string, statements ...string) (string, error) {
	var output strings.Builder
	_, err := r.psql(&output, url, statements...).wait()
	return strings.TrimSpace(output.String()), err
}

func (r *rig) exec(statements ...string) error {
	_, err := r.query(r.db, statements...)
	return err
}

func (r *rig) number(query string) (float64, error) {
	text, err := r.query(r.db, query)
	if err != nil {
		return 0, err
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number, from %s", text, query)
	}
	return number, nil
}

// verify runs a query that must answer true.
func (r *rig) verify(what, query string) error {
	answer, err := r.query(r.db, query)
	if err == nil && answer != "t" {
		err = fmt.Errorf("it is not true that %s", what)
	}
	return err
}

// reset gives the next run the same start as every other: an empty scratch
// directory, a new database with the job tables and whatever statements add,
// and no dirty pages.
func (r *rig) reset(statements ...string) error {
	r.stopServices()
	if err := errors.Join(os.RemoveAll(r.scratch()), os.Mkdir(r.scratch(), 0o700)); err != nil {
		return err
	}
	if _, err := r.query(r.postgres.URL(), "DROP DATABASE IF EXISTS bench WITH (FORCE)", "CREATE DATABASE bench"); err != nil {
		return err
	}
	if _, err := r.start(nil, r.tranche, "migrate", "--db", r.db).wait(); err != nil {
		return err
	}
	return r.exec(append(statements, "CHECKPOINT")...)
}

// A trial is one timed run, from its reset to the check of its rows.
type trial func() (usage, error)

// compare runs both trials. Which goes first changes with each round.
func (r *rig) compare(subject, baseline trial) (subjects, baselines usage, err error) {
	trials, used := [2]trial{subject, baseline}, [2]usage{}
	for turn := range 2 {
		i := (turn + r.round) % 2
		if used[i], err = trials[i](); err != nil {
			break
		}
	}
	return used[0], used[1], err
}
