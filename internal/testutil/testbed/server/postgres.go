package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	// EnvPostgres holds the superuser's URL of a server that test binaries share.
	EnvPostgres = "TRANCHE_TEST_POSTGRES"
	// EnvPostgresBin names the directory of the initdb and postgres to use.
	EnvPostgresBin = "TRANCHE_TEST_PG_BIN"
	// PasswordGroup is the role whose members must give a password. All other
	// roles are trusted.
	PasswordGroup = "needs_password"
)

const accessRules = "host all +" + PasswordGroup + " 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"

// Postgres is a private PostgreSQL server. It is not for concurrent use.
type Postgres struct {
	box      *sandbox
	bin      string
	owner    *syscall.Credential
	port     int
	settings []string
}

// StartSharedPostgres starts a server for many tests at once. It trades
// durability for speed, so it must not be crashed or measured.
func StartSharedPostgres(ctx context.Context) (*Postgres, error) {
	return StartPostgres(ctx, "fsync=off", "full_page_writes=off", "max_connections=400")
}

// StartPostgres creates a cluster and starts it. Each setting is "name=value";
// the rest are PostgreSQL's defaults. Close removes it.
func StartPostgres(ctx context.Context, settings ...string) (*Postgres, error) {
	bin, err := PostgresBin()
	if err != nil {
		return nil, err
	}
	box, err := newSandbox("postgres")
	if err != nil {
		return nil, err
	}
	p := &Postgres{box: box, bin: bin, settings: settings}
	if err = p.create(ctx); err == nil {
		err = p.Start(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Postgres) create(ctx context.Context) (err error) {
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		if p.owner, err = unprivilegedUser(); err != nil {
			return err
		}
		if err := os.Chown(p.box.dir, int(p.owner.Uid), int(p.owner.Gid)); err != nil {
			return err
		}
	}
	initdb := p.box.command(ctx, p.owner, p.Program("initdb"),
		"--pgdata=data", "--username=tranche", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb in %s (both must be open to the server's user): %w\n%s", p.box.dir, err, output)
	}
	single := p.box.command(ctx, p.owner, p.Program("postgres"), "--single", "-F", "-D", "data", "-c", "exit_on_error=on", "postgres")
	single.Stdin = strings.NewReader("CREATE ROLE " + PasswordGroup + "\n")
	if output, err := single.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot create the role %s: %w\n%s", PasswordGroup, err, output)
	}
	if err := os.WriteFile(p.box.path("data/pg_hba.conf"), []byte(accessRules), 0o600); err != nil {
		return err
	}
	p.port, err = FreePort(ctx)
	return err
}

// Start starts a stopped server on the same port, and waits out its recovery.
func (p *Postgres) Start(ctx context.Context) error {
	args := []string{"-D", "data", "-h", loopback, "-p", strconv.Itoa(p.port), "-c", "unix_socket_directories="}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	return p.box.start(ctx, p.box.command(context.WithoutCancel(ctx), p.owner, p.Program("postgres"), args...), p.ready)
}

// ready reads what pg_ctl reads: the pid on line 1 and the status on line 8.
func (p *Postgres) ready() bool {
	text, _ := os.ReadFile(p.box.path("data/postmaster.pid")) // not there at first
	lines := strings.Split(string(text), "\n")
	return len(lines) >= 8 && lines[0] == strconv.Itoa(p.PID()) && strings.TrimSpace(lines[7]) == "ready"
}

// ServeTLS restarts the server with a certificate and its key, both in PEM.
// Clients may still connect without TLS.
func (p *Postgres) ServeTLS(ctx context.Context, certificate, key []byte) error {
	for name, content := range map[string][]byte{"data/server.crt": certificate, "data/server.key": key} {
		err := os.WriteFile(p.box.path(name), content, 0o600)
		if err == nil && p.owner != nil {
			err = os.Chown(p.box.path(name), int(p.owner.Uid), int(p.owner.Gid))
		}
		if err != nil {
			return err
		}
	}
	if err := p.Stop(); err != nil {
		return err
	}
	p.settings = append(slices.Clone(p.settings), "ssl=on")
	return p.Start(ctx)
}

// Crash is pg_ctl stop -m immediate: the next Start recovers from the log.
func (p *Postgres) Crash() error { return p.box.stop(syscall.SIGQUIT) }

// Stop is pg_ctl stop -m fast.
func (p *Postgres) Stop() error { return p.box.stop(syscall.SIGINT) }

// Close ends the server and removes its files.
func (p *Postgres) Close() error { return p.box.close(syscall.SIGQUIT) }

// URL is the superuser's URL of the database "postgres".
func (p *Postgres) URL() string { return "postgres://tranche@" + address(p.port) + "/postgres" }

// PID is the postmaster's process id.
func (p *Postgres) PID() int { return p.box.process.Pid }

// Log is what the server has logged since it last started.
func (p *Postgres) Log() string { return p.box.log() }

// Program returns the path of one of this installation's programs, like psql.
func (p *Postgres) Program(name string) string { return filepath.Join(p.bin, name) }

// PostgresBin finds the directory of PostgreSQL's server programs.
func PostgresBin() (string, error) {
	if dir := os.Getenv(EnvPostgresBin); dir != "" {
		if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
			return "", fmt.Errorf("%s: %w", EnvPostgresBin, err)
		}
		return filepath.Abs(dir)
	}
	var found []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		found = append(found, initdb)
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/??/bin", "/usr/pgsql-??/bin", "/opt/homebrew/opt/postgresql@??/bin", "/usr/local/opt/postgresql@??/bin",
	} {
		versions, _ := filepath.Glob(pattern + "/initdb") // the patterns are well formed
		slices.Reverse(versions)
		found = append(found, versions...)
	}
	for _, initdb := range found {
		if resolved, err := filepath.EvalSymlinks(initdb); err == nil {
			if _, err := exec.LookPath(filepath.Join(filepath.Dir(resolved), "postgres")); err == nil {
				return filepath.Dir(resolved), nil
			}
		}
	}
	return "", fmt.Errorf("PostgreSQL's server is not installed: run \"apt-get install postgresql\" or \"brew install postgresql@17\", "+
		"or set %s to the directory that holds initdb", EnvPostgresBin)
}

func unprivilegedUser() (*syscall.Credential, error) {
	account, err := user.Lookup("postgres")
	if err != nil {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL needs a user other than root: %w", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}
