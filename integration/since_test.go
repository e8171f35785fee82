package integration

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func TestAKilledIncrementalCopyMissesNoUpdate(t *testing.T) {
	local(t, func(t *testing.T, r *rig) {
		r.exec(`CREATE TABLE orders (id int PRIMARY KEY, version int);
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000) INSERT INTO orders SELECT i, i FROM n`)
		args := []string{"copy", "--from-table=orders", "--table=mirror", "--mode=upsert", "--key=id", "--since-column=version"}
		r.tranche(args...).exits(completed)
		// The first rows get the highest versions, so the target's maximum is soon the source's.
		update := func(base int) {
			r.exec(fmt.Sprintf(`UPDATE orders SET version = %d - id WHERE id %% 3 <> %d`, base, base%3))
		}
		update(10000)
		slow := r.tranche(append(args, "--rate=20", "--chunk-size=10")...)
		r.await("some new rows", func() bool { return r.number(`SELECT count(*) FROM mirror WHERE version > 3000`) > 0 })
		slow.signal(syscall.SIGKILL).wait()
		update(20000)
		r.tranche(args...).exits(completed)
		r.tranche(args...).exits(completed)
		rows := func(table string) []string {
			return testbed.Query[string](t, r.db, `SELECT id || ':' || version FROM `+table+` ORDER BY id`)
		}
		require.Equal(t, rows("orders"), rows("mirror"))
	})
}
