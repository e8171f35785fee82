package integration

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

// logged returns a flag whose SQL logs how many records it sees.
func logged(flag string) string {
	return fmt.Sprintf("--%s=INSERT INTO log SELECT '%[1]s ' || count(*) FROM records", flag)
}

func (r *rig) requireLoggedOnce(records int) {
	r.t.Helper()
	require.ElementsMatch(r.t, []string{"before 0", fmt.Sprint("after ", records)}, testbed.Query[string](r.t, r.db, `SELECT entry FROM log`))
}

func TestBeforeAndAfterRunOnceIfKilledAmongTheRows(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		records := r.input(200)
		r.exec(`CREATE TABLE log (entry text)`)
		first := r.load(logged("before"), logged("after"), "--rate=10")
		r.awaitRows(10)
		first.Kill()
		r.exact(r.load(logged("before"), logged("after"), "--expect-rows=200"), records)
		r.requireLoggedOnce(200)
	})
}

func TestBeforeAndAfterRunOnceIfKilledInsideThem(t *testing.T) {
	t.Parallel()
	for _, atomic := range []string{"--atomic=false", "--atomic"} {
		t.Run(atomic, func(t *testing.T) {
			r := remote(t)
			records := r.input(50)
			r.exec(`CREATE TABLE log (entry text); CREATE TABLE pause (flag text); INSERT INTO pause VALUES ('before'), ('check'), ('after')`)
			r.tranche(asWorker)
			args := []string{asManager, atomic, logged("before"), logged("after")}
			pause := func(flag string) string {
				return "SELECT 1 FROM pause WHERE flag = '" + flag + "' AND pg_sleep(CASE flag WHEN '" + flag + "' THEN 600 ELSE 0 END) IS NULL"
			}
			flags := []string{"before", "check", "after"}
			for _, flag := range flags {
				args = append(args, "--"+flag+"="+pause(flag))
			}
			for _, flag := range flags {
				manager := r.load(args...)
				r.await("a pause in --"+flag, func() bool {
					return r.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep' AND strpos(query, $1) > 0`, pause(flag)) > 0
				})
				manager.Kill()
				r.exec(`DELETE FROM pause WHERE flag = '` + flag + `'`)
			}
			r.exact(r.load(args...), records)
			r.requireLoggedOnce(50)
		})
	}
}
