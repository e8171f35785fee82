package tranchetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/jobrepo"
)

// newDatabase returns one that is set up, and how jobs are to open it.
func newDatabase(t testing.TB, config Config) (*sqldb.DB, jobrepo.Config) {
	t.Helper()
	if config.Database == nil {
		config.Database = temporarySQLite
	}
	source := config.Database(t)
	db, err := dialects.Open(t.Context(), source, sqldb.Options{})
	must(t, err)
	t.Cleanup(func() { _ = db.Close() }) // nothing is left to write
	if config.Setup != nil {
		config.Setup(t, db.Pool())
	}
	if config.Repo != nil {
		return db, config.Repo(source)
	}
	return db, jobrepo.Config{DB: source}
}

func openRepo(t testing.TB, config jobrepo.Config) *jobrepo.Repo {
	t.Helper()
	repo, err := jobrepo.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { _ = repo.Close() }) // nothing is left to write
	return repo
}

func temporarySQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "tranche.db") }

// Postgres returns a [Config.Database] that creates databases on the server at
// a postgres:// URL, and drops them when the test ends. For an empty URL it
// returns nil, which means SQLite, so it can be given an environment variable.
func Postgres(server string) func(testing.TB) string {
	if server == "" {
		return nil
	}
	return func(t testing.TB) string {
		t.Helper()
		address, err := url.Parse(server)
		if err != nil || !strings.HasPrefix(address.Scheme, "postgres") {
			t.Fatalf("tranchetest: Postgres needs a URL like postgres://user@host/database")
		}
		name := "tranchetest_" + strings.ToLower(rand.Text())
		must(t, execOutsideTx(server, "CREATE DATABASE "+name))
		t.Cleanup(func() { must(t, execOutsideTx(server, "DROP DATABASE "+name+" WITH (FORCE)")) })
		query := address.Query()
		query.Del("dbname") // it would win over the path
		address.Path, address.RawQuery = "/"+name, query.Encode()
		return address.String()
	}
}

// execOutsideTx runs a statement that no transaction may hold.
func execOutsideTx(server, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	db, err := dialects.Open(ctx, server, sqldb.Options{})
	if err != nil {
		return err
	}
	if _, err = db.Pool().ExecContext(ctx, statement); err != nil {
		err = fmt.Errorf("%s: %w", statement, err)
	}
	return errors.Join(err, db.Close())
}
