package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/manager"
)

func planRound(t *testing.T, url, name string) *round {
	selected, err := selectWorkloads(name)
	require.NoError(t, err)
	r, err := newRound(t.Context(), testbed.Open(t, url), t.TempDir(), selected[0], 1, 120, 1)
	require.NoError(t, err)
	return r
}

// completeRound runs a workload without faults.
func completeRound(t *testing.T, url, name string) *round {
	r := planRound(t, url, name)
	binary, err := os.Executable()
	require.NoError(t, err)
	command := program.Command(r.dir, []string{envAsTranche + "=true"}, binary, append(r.command, "--db", url, "--json")...)
	command.Stderr = t.Output()
	output, err := command.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, &r.result))
	require.NoError(t, r.check(t.Context()))
	return r
}

func TestCheckNoticesEachKindOfDamage(t *testing.T) {
	t.Parallel()
	url := testbed.Postgres(t)
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			r := completeRound(t, url, w.name)
			notices := func(problem, damage, repair string) {
				testbed.Exec(t, r.db, damage)
				assert.ErrorContains(t, r.check(t.Context()), problem, damage)
				testbed.Exec(t, r.db, repair)
				require.NoError(t, r.check(t.Context()))
			}
			for _, table := range r.tables {
				row := table.after[0]
				where := fmt.Sprintf(` WHERE id = %d AND name = '%s'`, row.ID, row.Name)
				insert, remove := fmt.Sprintf(`INSERT INTO %s VALUES (%d, '%s');`, table.name, row.ID, row.Name), `DELETE FROM `+table.name+where+`;`
				notices(table.name+": 1 missing", remove, insert)
				notices(table.name+": 1 missing", `UPDATE `+table.name+` SET name = 'changed'`+where, `DELETE FROM `+table.name+` WHERE name = 'changed';`+insert)
				if table.columns == "" {
					notices(table.name+": 0 missing [], 1 extra", insert, remove+insert)
				}
			}
			notices("the counters", `UPDATE batch_step_execution SET filter_count = filter_count + 1`, `UPDATE batch_step_execution SET filter_count = filter_count - 1`)
			if w.job != "export" {
				notices("the rejects", `UPDATE tranche_reject SET line = line + 1`, `UPDATE tranche_reject SET line = line - 1`)
			}
			r.result.Written++
			assert.ErrorContains(t, r.check(t.Context()), "the result")
		})
	}
}

func TestCheckNoticesADamagedOutputFile(t *testing.T) {
	t.Parallel()
	r := completeRound(t, testbed.Postgres(t), "export")
	changed := slices.Clone(r.output)
	changed[100]++
	for _, content := range [][]byte{changed, r.output[:100]} {
		require.NoError(t, os.WriteFile(r.path(), content, 0o600))
		require.ErrorContains(t, r.check(t.Context()), "differ from byte 100")
		require.ErrorContains(t, r.checkVisible(t.Context()), "differ from byte 100")
	}
	require.NoError(t, os.Remove(r.path()))
	require.ErrorIs(t, r.check(t.Context()), os.ErrNotExist)
	assert.NoError(t, r.checkVisible(t.Context()), "the file need not be there while the job runs")
}

func TestReaderNoticesAnAtomicTableThatIsNeitherOldNorNew(t *testing.T) {
	t.Parallel()
	r := planRound(t, testbed.Postgres(t), "atomic")
	holding := func(oldRows, newRows int) error {
		testbed.Exec(t, r.db, fmt.Sprintf(`
			DELETE FROM atomic_1_rows;
			INSERT INTO atomic_1_rows SELECT generate_series(1, %d), 'old' UNION ALL SELECT generate_series(1, %d), 'new'`, oldRows, newRows))
		return r.checkVisible(t.Context())
	}
	const before, after = 100, 114
	require.NoError(t, holding(before, 0))
	require.ErrorContains(t, holding(0, 0), "0 of 100 old rows and 0 of 114 new")
	require.ErrorContains(t, holding(before, after), "100 of 100 old rows and 114 of 114 new")
	require.ErrorContains(t, holding(0, after-1), "0 of 100 old rows and 113 of 114 new")
	require.NoError(t, holding(0, after))
	assert.ErrorContains(t, holding(before, 0), "after it had been replaced")
}

func TestASecondInstanceOfARoundIsNoticed(t *testing.T) {
	r := &round{name: "copy_1"}
	require.NoError(t, r.noteCompletion(manager.Result{Instance: 1}))
	require.NoError(t, r.noteCompletion(manager.Result{Instance: 1}))
	assert.ErrorContains(t, r.noteCompletion(manager.Result{Instance: 2}), "completed twice")
}
