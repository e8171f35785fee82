package main

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	runTrancheIfAsked()
	os.Exit(m.Run())
}

// Two runs share out the faults and the workloads, as each mostly waits.
func TestShortRunSurvivesEveryKindOfFault(t *testing.T) {
	t.Parallel()
	const serverKinds = 5
	runs := map[string]struct {
		options
		kinds int
	}{
		"managers": {options{only: "kill a worker,the manager,stop", workloads: workloads[serverKinds:]}, 6},
		"servers":  {options{only: "freeze a worker,SIGTERM a worker,PostgreSQL,broker", workloads: workloads[:serverKinds]}, serverKinds},
	}
	require.Len(t, new(storm).repertoire(), runs["managers"].kinds+runs["servers"].kinds)
	for name, r := range runs {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := r.options
			o.faults, o.seed, o.workers, o.records, o.stallLimit = len(o.workloads), 1, 2, 2000, 2*time.Minute
			got, err := run(t.Context(), o, t.Output())
			require.NoError(t, err)
			assert.Len(t, got.byKind, r.kinds)
			assert.Len(t, got.byWorkload, len(o.workloads))
		})
	}
}

func TestWorkloadsAreSelectedByName(t *testing.T) {
	selected, err := selectWorkloads("export,upsert")
	require.NoError(t, err)
	require.Len(t, selected, 2)
	assert.Equal(t, []string{"export", "upsert"}, []string{selected[0].name, selected[1].name})

	_, err = selectWorkloads("load,lod")
	assert.EqualError(t, err, `there is no workload "lod"; choose from load,steps,parallel,upsert,atomic,copy,export,partitions,load-on-workers,parquet-on-workers,copy-on-workers,export-on-workers`)
}
