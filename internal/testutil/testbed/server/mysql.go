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
	"syscall"
)

// EnvMySQL names the mysqld or mariadbd to use.
const EnvMySQL = "TRANCHE_TEST_MYSQLD"

// MySQL is a MariaDB or MySQL server, whose root has no password. It trades durability for speed.
type MySQL struct {
	box  *sandbox
	port int
}

// StartMySQL creates a server that offers TLS with a certificate and its key, both in PEM, and
// trusts clients that have the same. Close removes it.
func StartMySQL(ctx context.Context, certificate, key []byte) (*MySQL, error) {
	program, err := findMySQL()
	if err != nil {
		return nil, err
	}
	box, err := newSandbox("mysql")
	if err != nil {
		return nil, err
	}
	m := &MySQL{box: box}
	err = errors.Join(os.WriteFile(box.path("cert.pem"), certificate, 0o600), os.WriteFile(box.path("key.pem"), key, 0o600))
	if err == nil {
		err = m.start(ctx, program)
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *MySQL) start(ctx context.Context, program string) error {
	version, err := exec.CommandContext(ctx, program, "--no-defaults", "--version").Output()
	if err != nil {
		return fmt.Errorf("%s: %w", program, err)
	}
	common := []string{"--no-defaults", "--datadir=" + m.box.path("data"), "--innodb-flush-log-at-trx-commit=0"}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	create, own := m.box.command(ctx, nil, program, append(common, "--initialize-insecure")...), []string{"--mysqlx=off", "--performance-schema=off", "--skip-log-bin"}
	if strings.Contains(string(version), "MariaDB") {
		common, own = append(common, "--innodb-log-file-size=8M", "--debug-no-sync"), nil
		installer := filepath.Join(filepath.Dir(program), "..", "bin", "mariadb-install-db")
		create = m.box.command(ctx, nil, installer, append(common, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	}
	if output, err := create.CombinedOutput(); err != nil {
		return fmt.Errorf("%s in %s: %w\n%s", create.Path, m.box.dir, err, output)
	}
	if m.port, err = FreePort(ctx); err != nil {
		return err
	}
	own = append(own, "--bind-address="+loopback, "--port="+strconv.Itoa(m.port), "--socket="+m.Socket(),
		"--ssl-cert="+m.box.path("cert.pem"), "--ssl-ca="+m.box.path("cert.pem"), "--ssl-key="+m.box.path("key.pem"))
	return m.box.start(ctx, m.box.command(context.WithoutCancel(ctx), nil, program, append(common, own...)...),
		func() bool { return strings.Contains(m.box.log(), "ready for connections") })
}

// Address is the server's host and port.
func (m *MySQL) Address() string { return address(m.port) }

// Socket is the path of its Unix socket.
func (m *MySQL) Socket() string { return m.box.path("socket") }

// TLSFiles are the paths of its certificate and key.
func (m *MySQL) TLSFiles() (certificate, key string) {
	return m.box.path("cert.pem"), m.box.path("key.pem")
}

// Close ends the server and removes its files.
func (m *MySQL) Close() error { return m.box.close(syscall.SIGKILL) }

func findMySQL() (string, error) {
	candidates := []string{"mariadbd", "/usr/sbin/mariadbd", "mysqld", "/usr/sbin/mysqld", fromConda("mysql-server", "mysqld")}
	if chosen := os.Getenv(EnvMySQL); chosen != "" {
		candidates = []string{chosen}
	}
	if path, found := findProgram(candidates...); found {
		return path, nil
	}
	return "", fmt.Errorf("there is no MySQL server to test with: run scripts/test, which installs one where it can, or name a mysqld in %s", EnvMySQL)
}
