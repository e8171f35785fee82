package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/exact"
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

const (
	// timeout bounds what should take moments, on a machine that may be busy.
	timeout = 2 * time.Minute
	poll    = 20 * time.Millisecond

	inputFile = "records.csv"
)

// rig is one test's folder, database and processes. The table "records" has no
// key, so a record that is written twice shows.
type rig struct {
	t         *testing.T
	dir, url  string
	db        *sqldb.DB
	js        jetstream.JetStream
	env       []string
	processes []*process
}

func newRig(t *testing.T, url string) *rig {
	r := &rig{t: t, dir: t.TempDir(), url: url, db: testbed.Open(t, url)}
	r.env = []string{
		envGates + "=" + r.dir, "TRANCHE_DB=" + url, "TRANCHE_JSON=true",
		"TRANCHE_LEASE=1s", "TRANCHE_CHECKPOINT_INTERVAL=200ms", "TRANCHE_CONCURRENCY=4",
	}
	r.exec(`CREATE TABLE records (id bigint, name text)`)
	return r
}

// local runs test on PostgreSQL and on SQLite, with no broker but the process's own.
func local(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for name, create := range map[string]func(testing.TB) string{"postgres": testbed.Postgres, "sqlite": testbed.SQLite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, create(t)))
		})
	}
}

// remote returns a rig for managers and workers, which soon notices a dead worker.
func remote(t *testing.T) *rig {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	r.useBroker(testbed.NATS(t), 2*time.Second)
	return r
}

const recordsStream, recordsSubject = "tranche-requests-records", "tranche.requests.records"

// useBroker creates the job's queue as an operator might, to set its ack wait.
func (r *rig) useBroker(url string, ackWait time.Duration) {
	r.env = append(r.env, "TRANCHE_NATS="+url)
	conn, err := nats.Connect(url)
	require.NoError(r.t, err)
	r.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(timeout))
	require.NoError(r.t, err)
	_, err = js.CreateStream(r.t.Context(), jetstream.StreamConfig{
		Name: recordsStream, Subjects: []string{recordsSubject}, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.MemoryStorage,
	})
	require.NoError(r.t, err)
	_, err = js.CreateConsumer(r.t.Context(), recordsStream, jetstream.ConsumerConfig{
		Durable: broker.ConsumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait,
	})
	require.NoError(r.t, err)
	r.js = js
}

func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(poll) {
		if time.Now().After(deadline) {
			r.logWaits()
			require.FailNow(r.t, "gave up waiting for "+what)
		}
	}
}

// logWaits shows what the database's sessions and the processes are doing. It ends the
// processes, so the sessions come first.
func (r *rig) logWaits() {
	if !r.db.IsFile {
		sessions, err := sqldb.ViewRows[string](r.t.Context(), r.db, `
			SELECT concat_ws(' | ', pid, application_name, state, wait_event, now() - xact_start, pg_blocking_pids(pid), regexp_replace(query, '\s+', ' ', 'g'))
			FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() ORDER BY xact_start`)
		r.t.Logf("--- pg_stat_activity (error: %v)\npid | application | state | waits for | age | blocked by | query\n%s", err, strings.Join(sessions, "\n"))
	}
	for _, p := range r.processes {
		if !p.Ended() {
			r.t.Logf("--- goroutines of process %d\n%s", p.PID(), p.Quit())
		}
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) write(name, text string) {
	require.NoError(r.t, os.WriteFile(r.path(name), []byte(text), 0o600))
}

func csv(records []record) string {
	text := &strings.Builder{}
	text.WriteString("id,name\n")
	for _, r := range records {
		fmt.Fprintln(text, r)
	}
	return text.String()
}

// input writes n records to the input file. The one with id i is on line i+1.
func (r *rig) input(n int) []record {
	records := exact.Numbered(n)
	r.write(inputFile, csv(records))
	return records
}

func (r *rig) exec(statement string) {
	r.t.Helper()
	testbed.Exec(r.t, r.db, statement)
}

func (r *rig) number(query string, args ...any) int {
	r.t.Helper()
	return testbed.Get[int](r.t, r.db, query, args...)
}

func (r *rig) rows() int { return r.number(`SELECT count(*) FROM records`) }

func (r *rig) awaitRows(n int) {
	r.t.Helper()
	r.await(fmt.Sprintf("%d rows", n), func() bool { return r.rows() >= n })
}

// statuses returns those of all the executions, oldest first.
func (r *rig) statuses() []string {
	return testbed.Query[string](r.t, r.db, `SELECT status FROM batch_job_execution ORDER BY job_execution_id`)
}

func (r *rig) awaitStatus(execution int, status string) {
	r.t.Helper()
	r.await(fmt.Sprintf("execution %d to be %s", execution, status), func() bool {
		all := r.statuses()
		return len(all) >= execution && all[execution-1] == status
	})
}

// awaitOpenStep waits until a manager has prepared the target and may publish.
func (r *rig) awaitOpenStep(manager *process) {
	r.t.Helper()
	manager.says("writing to")
	r.await("an open step", func() bool { return r.number(`SELECT count(*) FROM tranche_step WHERE state = 'open'`) > 0 })
}

// awaitWorker waits until one can be discovered, and so has finished starting.
func (r *rig) awaitWorker() {
	r.t.Helper()
	bus, err := broker.NewBus(r.js.Conn(), "")
	require.NoError(r.t, err)
	r.await("a worker", func() bool {
		workers, _ := bus.Discover(r.t.Context())
		return len(workers) > 0
	})
}

func (r *rig) awaitEmptyQueue() {
	r.t.Helper()
	r.await("an empty queue", func() bool {
		stream, err := r.js.Stream(r.t.Context(), recordsStream)
		return err == nil && stream.CachedInfo().State.Msgs == 0
	})
}

// refuse makes the table refuse one record, until allow is called.
func (r *rig) refuse(id int, reason string) (allow func()) {
	r.exec(fmt.Sprintf(testbed.Pick(r.db, `
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE '%[2]s'; END $$;
		CREATE TRIGGER refuse BEFORE INSERT ON records FOR EACH ROW WHEN (NEW.id = %[1]d) EXECUTE FUNCTION refuse()`,
		`CREATE TRIGGER refuse BEFORE INSERT ON records WHEN NEW.id = %[1]d BEGIN SELECT RAISE(ABORT, '%[2]s'); END`), id, reason))
	return func() { r.exec(testbed.Pick(r.db, `DROP FUNCTION refuse CASCADE`, `DROP TRIGGER refuse`)) }
}

// exact waits for a manager to complete, having written just these records.
func (r *rig) exact(manager *process, written []record) result {
	r.t.Helper()
	return r.accounts(manager, "records", exact.Expect(written, 0, 0))
}

func (r *rig) accounts(manager *process, table string, want exact.Account) result {
	r.t.Helper()
	res := manager.exits(completed)
	got, err := exact.Take(r.t.Context(), r.db, table, r.db, res.Instance)
	require.NoError(r.t, err)
	require.Equal(r.t, want, got)
	assert.Equal(r.t, "COMPLETED", res.Status)
	assert.Equal(r.t, want.Counters, exact.Counters{Read: int(res.Read), Written: int(res.Written), Filtered: int(res.Filtered), Rejected: int(res.Rejected)})
	return res
}

// snapshot returns all the rows of the target, the ledger and the job tables,
// on PostgreSQL.
func (r *rig) snapshot() map[string][]string {
	tables := map[string][]string{}
	for _, table := range testbed.Query[string](r.t, r.db, `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`) {
		tables[table] = testbed.Query[string](r.t, r.db, `SELECT t::text FROM `+sqldb.Quote(table)+` t ORDER BY 1`)
	}
	return tables
}
