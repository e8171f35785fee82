package integration

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

const family = 200

// writeFamily gives the rig two related tables with a row each, and a folder to replace those from.
func (r *rig) writeFamily() (command []string) {
	r.exec(`CREATE TABLE parents (id integer PRIMARY KEY); CREATE TABLE children (parent integer NOT NULL REFERENCES parents);
		INSERT INTO parents VALUES (-1); INSERT INTO children VALUES (-1)`)
	var ids strings.Builder
	for i := range family {
		fmt.Fprintln(&ids, i)
	}
	require.NoError(r.t, os.Mkdir(r.path("in"), 0o700))
	r.write("in/parents.csv", "id\n"+ids.String())
	r.write("in/children.csv", "parent\n"+ids.String())
	return []string{"load", "in", "--table={name}", "--mode=truncate", "--chunk-size=10"}
}

func (r *rig) familySizes() []int {
	return testbed.Query[int](r.t, r.db, `SELECT count(*) FROM parents UNION ALL SELECT count(*) FROM children UNION ALL SELECT count(DISTINCT parent) FROM children`)
}

func (r *rig) awaitStaged(manager *process) {
	manager.says("writing to")
	r.await("a staged chunk", func() bool {
		return r.number(`SELECT (SELECT count(*) FROM tranche_chunk) + (SELECT count(*) FROM tranche_tally WHERE written > 0)`) > 0
	})
}

func TestTablesKilledWhileStagedAreResumedTogether(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		command := r.writeFamily()
		first := r.tranche(append(command, "--rate=5")...)
		r.awaitStaged(first)
		first.Kill()
		assert.Equal(t, []int{1, 1, 1}, r.familySizes())

		assert.EqualValues(t, 2*family, r.tranche(command...).exits(completed).Written)
		assert.Equal(t, []int{family, family, family}, r.familySizes())
		assert.Equal(t, []string{"FAILED", "COMPLETED"}, r.statuses())
		r.tranche(command...).exits(alreadyComplete)
	})
}

func TestTablesKilledWhilePublishedShowNoHalf(t *testing.T) {
	r := remote(t)
	command := append(r.writeFamily(), asManager)
	// By the time that this trigger waits, the old rows are deleted and the parents are in.
	r.exec(`CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(14); RETURN NULL; END $$;
		CREATE TRIGGER gate AFTER INSERT ON children EXECUTE FUNCTION gate()`)
	r.tranche(asWorker)
	ctx, cancel := context.WithTimeout(t.Context(), timeout+time.Minute)
	defer cancel()
	require.NoError(t, r.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := tx.Run(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(14)`)
		first := r.tranche(command...)
		r.await("the publishing", func() bool {
			return r.number(`SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
				WHERE datname = current_database() AND locktype = 'advisory' AND objid = 14 AND NOT granted`) > 0
		})
		assert.Equal(t, []int{1, 1, 1}, r.familySizes())
		first.Kill()
		return err
	}))
	assert.Equal(t, []int{1, 1, 1}, r.familySizes())

	assert.EqualValues(t, 2*family, r.tranche("restart", asManager).exits(completed).Written)
	assert.Equal(t, []int{family, family, family}, r.familySizes())
}

func TestAKilledCopyOfASchemaSeesOneStateAndGetsItsKeys(t *testing.T) {
	r := remote(t)
	source := newRig(t, testbed.Postgres(t))
	source.exec(fmt.Sprintf(`DROP TABLE records; CREATE TABLE parents (id integer PRIMARY KEY); CREATE TABLE children (parent integer PRIMARY KEY REFERENCES parents);
		INSERT INTO parents SELECT generate_series(1, %d); INSERT INTO children TABLE parents`, family))
	command := []string{"copy", "--from", source.url, "--from-table=public.*", "--table={name}", "--with-keys", "--chunk-size=10", asManager}
	r.tranche(asWorker)
	first := r.tranche(append(command, "--rate=5")...)
	r.awaitStaged(first)
	first.Kill()

	source.exec(`INSERT INTO parents VALUES (0); INSERT INTO children VALUES (0)`) // before any key that was read
	assert.EqualValues(t, 2*family+2, r.tranche(command...).exits(completed).Written)
	assert.Equal(t, []int{family + 1, family + 1, family + 1}, r.familySizes())
	assert.Equal(t, 1, r.number(`SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND conrelid = 'children'::regclass`))
}
