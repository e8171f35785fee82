package transfer_test

import (
	"crypto/rand"
	"maps"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// A fleet copies src(n, at), which has 2, 4 and so on to 400, to the rig's table. Its
// workers share nothing with its manager.
type fleet struct {
	*testing.T
	rig             *enginetest.Rig
	from, namespace string
	source          *sqldb.DB
}

func newFleet(t *testing.T) fleet {
	t.Parallel()
	f := fleet{T: t, rig: enginetest.New(t, testbed.Postgres(t)), from: testbed.Postgres(t), namespace: rand.Text()}
	f.source = open(t, f.from, `CREATE TABLE src (n int PRIMARY KEY, at int); INSERT INTO src SELECT i, i FROM generate_series(2, 400, 2) i`)
	var err error
	f.rig.NATS, err = nats.Connect(testbed.NATS(t))
	require.NoError(t, err)
	t.Cleanup(f.rig.NATS.Close)
	return f
}

// launch returns once the manager has sent its ranges, of which none has been read.
func (f fleet) launch(params map[string]string) enginetest.Managing {
	config := f.rig.Config(transfer.Copy(), manager.Tuning{WorkersRead: true, ChunkSize: 4})
	config.Namespace = f.namespace
	config.Params = map[string]string{transfer.From: f.from, transfer.Location: f.source.Location, "from-table": "src", "table": "numbers", "ignore-extra": "true"}
	maps.Copy(config.Params, params)
	m := f.rig.Launch(config)
	m.AwaitInFlight(f.T, 9+3)
	// As in another process, the workers must not find the manager's session.
	testbed.Exec(f, f.rig.DB, `UPDATE tranche_step SET context = replace(context, '".ranges":{"id":"', '".ranges":{"id":"other')`)
	return m
}

func (f fleet) serve(secret string) enginetest.Serving {
	return f.rig.Serve(worker.Config{Namespace: f.namespace, Secrets: map[string]string{transfer.From: secret}}, transfer.Copy())
}

func (f fleet) numbers() []int {
	return testbed.Query[int](f, f.source, `SELECT n FROM src ORDER BY n`)
}

// change leaves the first page alone. It takes a bound, and all of the last range.
const change = `DELETE FROM src WHERE n = 196 OR n > 324; INSERT INTO src SELECT i, i FROM generate_series(69, 299, 2) i; INSERT INTO src VALUES (1000, 0)`

func TestAWorkerReadsTheRowsThatItFindsWithItsOwnSecret(t *testing.T) {
	f := newFleet(t)
	m := f.launch(nil)
	testbed.Exec(t, f.source, change+`; ALTER TABLE src ADD COLUMN later int;
		CREATE SCHEMA other; CREATE TABLE other.src (LIKE src)`)
	for _, secret := range []string{"", testbed.Postgres(t)} {
		w := f.serve(secret)
		enginetest.Await(t, "it hands a range back", func() bool { return w.Stats().HandedBack > 0 })
		w.Cancel()
		require.NoError(t, w.Wait())
	}
	f.serve("elsewhere.db\n" + f.from + "?search_path=other")
	_, err := m.Wait()
	require.NoError(t, err)
	assert.Equal(t, f.numbers(), f.rig.Written())
}

func TestAWorkerThatCouldSeeOtherRowsReadsNone(t *testing.T) {
	for name, params := range map[string]map[string]string{"policy": nil, "path": {"from-table": "", "query": "SELECT * FROM src", "order-key": "n"}} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			_, blinkered := testbed.Role(t, f.from)
			testbed.Exec(t, f.source, `CREATE SCHEMA other; CREATE TABLE other.src (LIKE src INCLUDING ALL);
				GRANT SELECT ON src TO PUBLIC; ALTER TABLE src ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON src USING (n < 100)`)
			m := f.launch(params)
			w := f.serve(map[string]string{"policy": blinkered, "path": f.from + "?search_path=other"}[name])
			enginetest.Await(t, "it hands a range back", func() bool { return w.Stats().HandedBack > 0 })
			w.Cancel()
			require.NoError(t, w.Wait())
			f.serve(f.from)
			_, err := m.Wait()
			require.NoError(t, err)
			assert.Equal(t, f.numbers(), f.rig.Written())
		})
	}
}

func TestWorkersKeepToTheWindow(t *testing.T) {
	f := newFleet(t)
	testbed.Exec(t, f.rig.DB, `ALTER TABLE numbers ADD PRIMARY KEY (n)`)
	m, want := f.launch(map[string]string{"since-column": "at", "mode": "upsert"}), f.numbers()
	testbed.Exec(t, f.source, `INSERT INTO src VALUES (101, 401), (1000, 401)`)
	f.serve(f.from)
	_, err := m.Wait()
	require.NoError(t, err)
	assert.Equal(t, want, f.rig.Written())
}

func TestWorkersShareTheSnapshot(t *testing.T) {
	for name, params := range map[string]map[string]string{
		"by COPY":        {"snapshot": "true"},
		"with arguments": {"snapshot": "true", "from-table": "", "order-key": "n", "query": "SELECT n FROM src WHERE at > :low", transfer.QueryArgs: lowIsZero},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			m, want := f.launch(params), f.numbers()
			testbed.Exec(t, f.source, change)
			f.serve(f.from)
			_, err := m.Wait()
			require.NoError(t, err)
			assert.Equal(t, want, f.rig.Written())
			testbed.Exec(t, f.source, `DROP TABLE src`) // which would wait for the snapshot
		})
	}
}

const lowIsZero = `{"low":{"type":1,"text":"0"}}`

func TestAWorkerThatCannotHaveTheSnapshotSaysWhy(t *testing.T) {
	const others = ` FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() AND `
	for cause, upset := range map[string]func(fleet){
		"the transaction that held its snapshot has ended": func(f fleet) {
			testbed.Exec(f, f.source, `SELECT pg_terminate_backend(pid, 5000)`+others+`backend_xmin IS NOT NULL AND backend_type = 'client backend'`)
		},
		"gave up waiting for a lock": func(f fleet) {
			go f.source.Pool().ExecContext(f.Context(), `TRUNCATE src`) //nolint:errcheck // it only has to wait
			enginetest.Await(f.T, "it waits", func() bool {
				return testbed.Get[int](f, f.source, `SELECT count(*)`+others+`wait_event_type = 'Lock'`) > 0
			})
		},
	} {
		t.Run(strings.Fields(cause)[0], func(t *testing.T) {
			f := newFleet(t)
			m := f.launch(map[string]string{"snapshot": "true"})
			upset(f)
			f.serve(f.from + "?lock_timeout=20")
			_, err := m.Wait()
			require.ErrorContains(t, err, cause)
		})
	}
}
