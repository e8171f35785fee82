package recipes

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A gate holds the stock binary at a kill's moment, by a trigger on the table.
type gate interface {
	reached() bool
	// open removes the gate. commit is for a transaction that the server still holds.
	open(commit bool)
}

func (s *site) closeGate(k kill) gate {
	hasLedger := testbed.Pick(s.db, `SELECT count(*) FROM pg_tables WHERE tablename = $1`, `SELECT count(*) FROM sqlite_schema WHERE name = $1`)
	if testbed.Get[int](s.t, s.db, hasLedger, k.table) == 0 {
		s.play(line{command: "tranche migrate"})
	}
	return testbed.Pick(s.db, closePostgresGate, closeSQLiteGate)(s, k)
}

// postgresGate holds a transaction at its COMMIT, with all its work done.
type postgresGate struct {
	*site
	kill kill
}

func closePostgresGate(s *site, k kill) gate {
	testbed.Exec(s.t, s.db, fmt.Sprintf(`
		CREATE SEQUENCE gate_arrivals;
		CREATE TABLE gate (commits boolean);
		CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF nextval('gate_arrivals') = %d THEN
				WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.01); END LOOP;
				IF NOT (SELECT commits FROM gate) THEN RAISE 'the client is gone'; END IF;
			END IF;
			RETURN NULL;
		END $$;
		CREATE CONSTRAINT TRIGGER gate AFTER %s ON %s INITIALLY DEFERRED FOR EACH ROW WHEN (%s) EXECUTE FUNCTION gate()`,
		k.nth, k.event, k.table, k.condition))
	return postgresGate{s, k}
}

func (g postgresGate) reached() bool {
	return testbed.Get[bool](g.t, g.db, `SELECT is_called AND last_value >= $1 FROM gate_arrivals`, g.kill.nth)
}

func (g postgresGate) open(commit bool) {
	testbed.Exec(g.t, g.db, `INSERT INTO gate VALUES ($1)`, commit)
	// This waits for the transaction's end.
	testbed.Exec(g.t, g.db, `DROP TRIGGER gate ON `+g.kill.table+`; DROP FUNCTION gate; DROP TABLE gate; DROP SEQUENCE gate_arrivals`)
}

// sqliteGate holds a transaction until its process dies. To be seen from outside, it
// writes more than the page cache holds, which SQLite then spills into its log.
type sqliteGate struct {
	*site
	marker string
}

func closeSQLiteGate(s *site, k kill) gate {
	g := sqliteGate{s, rand.Text()}
	testbed.Exec(s.t, s.db, fmt.Sprintf(`
		CREATE TABLE gate (to_come integer, spill text);
		INSERT INTO gate VALUES (%d, NULL);
		CREATE TRIGGER gate AFTER %s ON %s WHEN %s BEGIN
			UPDATE gate SET to_come = to_come - 1;
			UPDATE gate SET spill = replace(hex(zeroblob(3000)), '00', replace(hex(zeroblob(32)), '00', '%s')) WHERE to_come = 0;
			SELECT (WITH RECURSIVE endless AS (SELECT 1 UNION ALL SELECT 1 FROM endless) SELECT count(*) FROM endless) FROM gate WHERE to_come = 0;
		END`, k.nth, k.event, k.table, k.condition, g.marker))
	return g
}

func (g sqliteGate) reached() bool {
	log, err := os.Open(g.url + "-wal")
	require.NoError(g.t, err)
	defer log.Close()
	const stride = 128 << 10 // the spill is longer
	sample := make([]byte, 256)
	for offset := int64(0); ; offset += stride {
		if _, err := log.ReadAt(sample, offset); err != nil {
			require.ErrorIs(g.t, err, io.EOF)
			return false
		}
		if bytes.Contains(sample, []byte(g.marker+g.marker)) { // the trigger's own text has it once
			return true
		}
	}
}

func (g sqliteGate) open(bool) { testbed.Exec(g.t, g.db, `DROP TRIGGER gate; DROP TABLE gate`) }
