package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// Each of 50 keys comes four times. The first kill is in the middle of the chunks, and
// the second in an atomic write's publishing.
func TestAKilledLoadIsExactForARoleThatCreatesNoTables(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flags             []string
		table             string
		kept              int
		written, rejected int
	}{
		"upsert": {[]string{"--mode=upsert"}, "tranche_shared_keys", 150, 200, 0},
		"atomic": {[]string{"--mode=truncate", "--atomic", "--skip-limit=150", "--window=1"}, "tranche_shared_row", 0, 50, 150},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, testbed.Postgres(t))
			role, login := testbed.Role(t, r.url)
			var script struct{ SQL string }
			require.NoError(t, json.Unmarshal([]byte(r.tranche("schema", "--role", role).prints()), &script))
			_, err := r.db.Pool().ExecContext(t.Context(), script.SQL+`REVOKE CREATE ON SCHEMA public FROM PUBLIC;
				ALTER TABLE records ADD PRIMARY KEY (id); GRANT SELECT, INSERT, UPDATE, DELETE ON records TO `+sqldb.Quote(role))
			require.NoError(t, err)
			input, want := "id,name\n", []string(nil)
			for i := range 200 {
				if input += fmt.Sprintf("%d,%d\n", i%50, i); i < 50 {
					want = append(want, fmt.Sprint(c.kept+i))
				}
			}
			r.write(inputFile, input)
			load := func(flags ...string) *process { return r.load(append(append(flags, "--db", login), c.flags...)...) }

			first := load("--rate=10")
			r.await("a committed chunk", func() bool { return r.number(`SELECT count(*) FROM `+c.table) > 1 })
			first.Kill()
			if c.rejected > 0 {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				require.NoError(t, r.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error {
					err := tx.Run(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; LOCK records IN SHARE MODE`)
					second := load("--rate=1000000")
					r.await("the publishing", func() bool {
						return r.number(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'LOCK TABLE%' AND wait_event = 'relation'`) > 0
					})
					second.Kill()
					return err
				}))
				require.Zero(t, r.rows())
			}

			result := load("--rate=1000000").exits(completed)
			assert.Equal(t, want, testbed.Query[string](t, r.db, `SELECT name FROM records ORDER BY id`))
			assert.Equal(t, []int64{int64(c.written), int64(c.rejected)}, []int64{result.Written, result.Rejected})
			assert.Zero(t, r.number(`SELECT count(*) FROM `+c.table))
		})
	}
}
