package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/database"
)

// badRecords is also the skip limit, so a reject that counted twice would fail the load.
const badRecords = 6

// load is one job instance: a file, and a table without a key.
type load struct {
	table    string
	good     []exact.Record
	bad      []reject
	instance int64
	complete bool
}

type reject struct {
	Line   int    `db:"line"`
	Record string `db:"record"`
}

// The trigger takes a millisecond for each row, so that faults find workers
// inside their transactions without the load needing much CPU.
const createTable = `
	CREATE OR REPLACE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN PERFORM pg_sleep(count(*) / 1000.0) FROM added; RETURN NULL; END $$;
	CREATE TABLE IF NOT EXISTS %[1]s (id bigint, name text CHECK (name <> 'refused'));
	DROP TRIGGER IF EXISTS dawdle ON %[1]s;
	CREATE TRIGGER dawdle AFTER INSERT ON %[1]s REFERENCING NEW TABLE AS added EXECUTE FUNCTION dawdle()`

func newLoad(ctx context.Context, s *site, number, records int, seed uint64) (*load, error) {
	l := &load{table: fmt.Sprint("load_", number)}
	spoilt := rand.New(rand.NewPCG(seed, uint64(100+number))).Perm(records)[:badRecords]
	lines := []string{"id,name"}
	for i, record := range exact.Numbered(records) {
		line := record.String()
		if at := slices.Index(spoilt, i); at < 0 {
			l.good = append(l.good, record)
		} else {
			line = fmt.Sprintf([]string{"%dx,unreadable", "%d,refused"}[at%2], record.ID)
			l.bad = append(l.bad, reject{len(lines) + 1, line})
		}
		lines = append(lines, line)
	}
	if err := os.WriteFile(filepath.Join(s.dir, l.file()), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		return l, err
	}
	return persist(ctx, func(ctx context.Context) (*load, error) {
		return l, s.db.Write(ctx, func(ctx context.Context, tx database.Tx) error { return tx.Run(ctx, fmt.Sprintf(createTable, l.table)) })
	})
}

func (l *load) file() string { return l.table + ".csv" }

// persist gets past the connections that a crash has left in the pool.
func persist[T any](ctx context.Context, fn func(context.Context) (T, error)) (T, error) {
	return database.PersistFor(ctx, time.Minute, fn)
}

func query[T any](ctx context.Context, db *database.DB, statement string, args ...any) ([]T, error) {
	return persist(ctx, func(ctx context.Context) ([]T, error) {
		return database.View(ctx, db, func(ctx context.Context, tx database.Tx) ([]T, error) {
			return database.Select[T](ctx, tx, statement, args...)
		})
	})
}

func number(ctx context.Context, db *database.DB, statement string) (int64, error) {
	rows, err := query[int64](ctx, db, statement)
	if err != nil {
		return 0, err
	}
	return rows[0], nil
}

func (l *load) rows(ctx context.Context, db *database.DB) (int64, error) {
	return number(ctx, db, `SELECT count(*) FROM `+l.table)
}

// check fails unless the table, the counters and the rejects all match the file.
func (l *load) check(ctx context.Context, db *database.DB) error {
	got, err := persist(ctx, func(ctx context.Context) (exact.Account, error) { return exact.Take(ctx, db, l.table, db, l.instance) })
	if err != nil {
		return err
	}
	if want := exact.Expect(l.good, 0, len(l.bad)); got != want {
		return fmt.Errorf("%s is not exact: want %+v, got %+v", l.table, want, got)
	}
	rejects, err := query[reject](ctx, db, `
		SELECT line, record FROM tranche_reject JOIN tranche_step USING (step_id)
		WHERE instance_token IN (SELECT instance_token FROM tranche_execution WHERE job_instance_id = $1) ORDER BY line`, l.instance)
	if err == nil && !slices.Equal(rejects, l.bad) {
		err = fmt.Errorf("%s has the wrong rejects: want %v, got %v", l.table, l.bad, rejects)
	}
	return err
}
