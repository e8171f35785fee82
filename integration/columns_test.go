package integration

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// killAndMove kills a load that adds columns, and finishes it under another name for its file.
func killAndMove(r *rig, args ...string) {
	const count = 200
	var text strings.Builder
	text.WriteString("No,name,secret,score\n")
	for id := 1; id <= count; id++ {
		fmt.Fprintf(&text, "%d,n,s,%d\n", id, id*10)
	}
	r.write("first.csv", text.String())
	args = append(args, "--table=records", "--chunk-size=10", "--add-columns", "--rename=no=id", "--drop=secret",
		"--set=source=_file", "--set=line=_line", "--set=instance=_instance", "--set=started=_started")
	killed := r.tranche(append([]string{"load", "first.csv", "--rate=20"}, args...)...)
	r.awaitOpenStep(killed)
	r.await("a checkpoint", func() bool { return r.number(`SELECT max(watermark) FROM tranche_step`) > 0 })
	killed.Kill()

	require.NoError(r.t, os.Rename(r.path("first.csv"), r.path("second.csv")))
	result := r.tranche(append([]string{"load", "second.csv"}, args...)...).exits(completed)
	require.Equal(r.t, []string{"FAILED", "COMPLETED"}, r.statuses())
	require.Equal(r.t, []string{fmt.Sprintf("%d %[1]d %s %d", count, r.path("first.csv"), result.Instance)}, testbed.Query[string](r.t, r.db, `
		SELECT count(*) || ' ' || count(DISTINCT id) || ' ' || source || ' ' || instance FROM records
		WHERE line = id + 1 AND score = id * 10 AND started IS NOT NULL GROUP BY source, instance, started`))
	require.Equal(r.t, count, r.rows())
}

func TestAKilledLoadAddsColumnsOnceAndKeepsItsMetadata(t *testing.T) {
	local(t, func(_ *testing.T, r *rig) { killAndMove(r, "--atomic") })
}

func TestSeparateWorkersHaveTheSameMetadata(t *testing.T) {
	r := remote(t)
	r.exec(`CREATE UNIQUE INDEX ON records (id)`)
	r.tranche(asWorker)
	killAndMove(r, asManager, "--mode=upsert", "--key=id")
}

func TestALoadKilledWhileItAddsAColumn(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	records := r.input(20)
	args := []string{"--add-columns", "--set=line=_line"}
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	require.NoError(t, r.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
		err := tx.Run(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; LOCK records IN ACCESS SHARE MODE`)
		killed := r.load(args...)
		r.await("an ALTER TABLE", func() bool {
			return err != nil || r.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'ALTER TABLE%' AND wait_event = 'relation'`) > 0
		})
		killed.Kill()
		return err
	}))
	r.exact(r.load(args...), records)
	require.Equal(t, len(records), r.number(`SELECT count(*) FROM records WHERE line = id + 1`))
}
