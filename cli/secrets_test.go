package cli_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/checkpoint"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// subscribe calls hear with every message on the test's own broker.
func subscribe(t *testing.T, url, subject string, hear nats.MsgHandler) *nats.Conn {
	conn, err := nats.Connect(url)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	_, err = conn.Subscribe(subject, hear)
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	return conn
}

func everyRow(t *testing.T, db *sqldb.DB) (rows []string) {
	for _, table := range testbed.Query[string](t, db, `SELECT tablename FROM pg_tables WHERE schemaname = 'public'`) {
		var dump []string
		require.NoError(t, db.Read(t.Context(), func(ctx context.Context, tx sqldb.Tx) error {
			if err := tx.Run(ctx, `SET LOCAL bytea_output = escape`); err != nil {
				return err
			}
			return tx.SelectContext(ctx, &dump, `SELECT t::text FROM `+sqldb.Quote(table)+` t`)
		}))
		rows = append(rows, dump...)
	}
	return rows
}

func TestNoSecretIsStoredPrintedOrSent(t *testing.T) {
	const secret = "hunter2"
	t.Setenv("TRANCHE_SECRET_API_KEY", secret)
	adminURL, role := testbed.Postgres(t), "keeper_"+strings.ToLower(rand.Text())
	admin := testbed.Open(t, adminURL)
	testbed.Exec(t, admin, fmt.Sprintf(`CREATE ROLE %s SUPERUSER LOGIN PASSWORD '%s' IN ROLE %s; CREATE TABLE strict (id int CHECK (id > 1))`, role, secret, server.PasswordGroup))
	t.Cleanup(func() { testbed.Exec(t, admin, `DROP OWNED BY `+role+` CASCADE; DROP ROLE `+role) })
	address, err := url.Parse(adminURL)
	require.NoError(t, err)
	address.User = url.UserPassword(role, secret)
	db := address.String()
	address.User, address.RawQuery = url.User(role), "password="+secret
	dbByQuery := address.String()

	var seen transcript
	broker := withUser(securedBroker(t, &natsserver.Options{Authorization: secret}), secret)
	// Not ">": a subscriber to the broker's own subjects would change how it answers.
	subscribe(t, broker, "tranche.>", func(m *nats.Msg) { fmt.Fprintf(&seen, "%s %v %s\n", m.Subject, m.Header, m.Data) })
	common := []string{"--db", db, "--nats", broker, "--log-level", "debug"}
	worker := background(t, append(common, "--profile", "worker")...)
	try := func(code int, args ...string) {
		t.Helper()
		c := exits(t, code, append(common, args...)...)
		fmt.Fprint(&seen, &c.stdout, &c.stderr)
	}
	try(0, "run", "gate", "api-key="+secret, "--profile", "manager")
	try(1, "run", "gate", "api-key="+secret, "bad=1", "--again", "--profile", "manager", "--json", "--log-format", "json")
	try(0, "status")
	try(0, "load", "fake:3", "--table", "people", "--target", dbByQuery)
	try(1, "copy", "--from", db, "--query", "SELECT id FROM people", "--order-key", "id", "--table", "strict", "--profile", "manager", "--json")
	try(0, "status", "--json", "--target", dbByQuery)
	try(0, "restart", "4", "--from", dbByQuery, "--skip-limit", "5")
	try(0, "rejects", "--json")
	try(0, "list", "--json")
	try(0, "workers", "--json")
	try(0, "migrate", "--json")

	try(1, "list", "--db", strings.Replace(db, secret, secret+"x", 1))
	try(2, "list", "--db", strings.Replace(db, secret, secret+"/x", 1))
	try(2, "list", "--db", "host=127.0.0.1 password="+secret)
	try(2, "workers", "--nats", strings.Replace(broker, secret, "me:"+secret+"/x", 1))
	for _, misplaced := range []string{db, dbByQuery, broker} {
		try(2, "status", misplaced)
		try(2, misplaced)
	}
	try(3, "load", db, "--table", "t", "--json")
	try(2, "run", "gate", "api-kye="+secret, "--json")

	worker.cancel()
	<-worker.ended
	all := seen.String() + worker.stderr.String() + strings.Join(everyRow(t, admin), "\n")
	for _, covered := range []string{"tranche.requests.gate", "tranche.replies.", "unlucky", "java.lang.String", "password authentication failed"} {
		require.Contains(t, all, covered)
	}
	for line := range strings.Lines(all) {
		assert.NotContains(t, line, secret)
	}
}

// A message carries data and ids only. Whoever can publish can add rows to a
// step that is open, but can choose neither the table nor the statement.
func TestForgedChunksReachOnlyTheirStepsTarget(t *testing.T) {
	t.Parallel()
	source, broker := testbed.Postgres(t), testbed.NATS(t)
	db := testbed.Open(t, source)
	testbed.Exec(t, db, `CREATE TABLE wanted (id int, name text); CREATE TABLE other (id int, name text); INSERT INTO other VALUES (1, 'untouched')`)
	place := []string{"--db", source, "--nats", broker, "--profile", "manager"}
	heard := make(chan []byte, 100)
	conn := subscribe(t, broker, "tranche.requests.load", func(m *nats.Msg) {
		select {
		case heard <- m.Data:
		default:
		}
	})
	// With no worker yet, both steps stay open; then the one on the other table is stopped.
	chunkOf := func(table string) (wire.Chunk, *invocation) {
		run := background(t, append(place, "load", fileWith(t, "in.csv", "id,name\n1,Ann\n"), "--table", table)...)
		select {
		case message := <-heard:
			genuine, err := wire.Decode(message)
			require.NoError(t, err)
			return genuine, run
		case <-run.ended:
			require.FailNow(t, run.stderr.String())
			return wire.Chunk{}, nil
		}
	}
	closed, stopped := chunkOf("other")
	stopped.cancel()
	stopped.exits(4)
	open, run := chunkOf("wanted")

	forge := func(head wire.Head, seq int64, text string) {
		head.Seq, head.Span = seq, checkpoint.Span{Start: seq, Count: 1}
		message := wire.Seal(wire.AppendRecord(make([]byte, wire.HeaderSize), wire.Record{Line: 2, Bytes: []byte(text)}), head)
		// The queue is the test's own, and these headers are what a naive worker might obey.
		_, err := conn.RequestMsg(&nats.Msg{Subject: "tranche.requests.load", Data: message, Header: nats.Header{"table": {"other"}}}, testTimeout)
		require.NoError(t, err)
	}
	unknownStep, laterEpoch, unknownHeader := open.Head, closed.Head, open.Head
	unknownStep.Step, laterEpoch.Epoch, unknownHeader.Section = ledger.NewID(), open.Epoch, 12345
	for i, head := range []wire.Head{closed.Head, unknownStep, laterEpoch, unknownHeader} {
		forge(head, int64(100+i), "7,stray")
	}
	const statement, copyEnd = "'); DELETE FROM other; --", "x\n\\.\nDELETE FROM other;\n"
	forge(open.Head, 200, "8,"+statement)
	forge(open.Head, 300, `9,"`+copyEnd+`"`)

	// The genuine chunk would end the step, so it is held back at the table until the forgeries are in.
	testbed.Exec(t, db, `
		CREATE FUNCTION last() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			WHILE NEW.id = 1 AND (SELECT count(*) FROM wanted) < 2 LOOP PERFORM pg_sleep(0.02); END LOOP;
			RETURN NEW;
		END $$;
		CREATE TRIGGER last BEFORE INSERT ON wanted FOR EACH ROW EXECUTE FUNCTION last()`)
	background(t, append(place, "--profile", "worker")...)
	<-run.ended

	assert.Equal(t, []string{"Ann", statement, copyEnd}, testbed.Query[string](t, db, `SELECT name FROM wanted ORDER BY id`))
	assert.Equal(t, []string{"untouched"}, testbed.Query[string](t, db, `SELECT name FROM other`))
	assert.NotEqual(t, 0, run.code, "the ledger does not match the input, so the job must not complete: %s", &run.stdout)
}
