package operate_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/store/operate"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// fixture writes a history as managers would.
type fixture struct {
	t *testing.T
	operate.Operator
	repository   history.History
	targetLedger ledger.Ledger
	tallies      map[int64][]ledger.Tally
}

func newFixture(t *testing.T, url string) fixture {
	s, err := store.Open(t.Context(), store.Config{DB: url}, false)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	p := fixture{t: t, Operator: operate.Operator{Store: s}, tallies: map[int64][]ledger.Tally{}}
	p.repository, err = s.History(t.Context())
	require.NoError(t, err)
	p.targetLedger, err = s.Ledger(t.Context())
	require.NoError(t, err)
	return p
}

func request(file, content string) history.Request {
	return history.Request{
		Job: "load", Entries: []param.Entry{{Name: "file", JavaType: "java.lang.String", Value: file, Identifying: true}}, Content: content,
		Token: ledger.NewID(), Lease: time.Minute, Accept: func(context.Context, history.Execution) error { return nil },
	}
}

// launch runs an execution that writes ten records in a step. It returns what
// an operator would notice of the answer.
func (p fixture) launch(r history.Request, step string, status history.Status) string {
	ctx := p.t.Context()
	run, err := p.repository.Begin(ctx, r)
	if denial, denied := errors.AsType[*history.Denial](err); denied {
		return fmt.Sprintf("complete %t, with %d", errors.Is(err, errs.ErrComplete), p.written(denial.By.Instance))
	}
	require.NoError(p.t, err)
	_, err = p.targetLedger.Register(ctx, ledger.Launch{Instance: run.Token}, []ledger.Registration{{Name: step}})
	require.NoError(p.t, err)
	id, err := run.BeginStep(ctx, step)
	require.NoError(p.t, err)
	outcome := history.Outcome{Status: status}
	if status == history.Abandoned {
		outcome.Status = history.Failed
	}
	p.tallies[run.Instance] = append(p.tallies[run.Instance], ledger.Tally{Step: step, Epoch: run.ID, Counts: tally.Counts{Written: 10}})
	require.NoError(p.t, run.AddCheckpoints(ctx, id, []history.Checkpoint{{ID: 1}}, 1))
	require.NoError(p.t, run.EndStep(ctx, id, step, outcome, p.tallies[run.Instance]))
	require.NoError(p.t, run.End(ctx, outcome, history.Progress{}))
	if status == history.Abandoned {
		require.NoError(p.t, p.repository.EndRevoked(ctx, run.ID, status, nil))
	}
	return fmt.Sprintf("ran, with %d", p.written(run.Instance))
}

func (p fixture) written(instance int64) int64 {
	steps, err := p.repository.Steps(p.t.Context(), instance)
	require.NoError(p.t, err)
	return history.Total(steps).Written
}

func (p fixture) prune(what operate.Prune) operate.Pruned {
	done, err := p.Prune(p.t.Context(), what)
	require.NoError(p.t, err)
	return done
}

func (p fixture) count(table string) int {
	return testbed.Get[int](p.t, p.repository.DB, `SELECT count(*) FROM `+table)
}

func TestPrune(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, url string) {
		p := newFixture(t, url)
		again, elsewhere := request("daily", "same"), request("far", "far")
		again.Again, elsewhere.Target = true, "/another.db"
		p.launch(request("given up", "x"), "a", history.Abandoned) // 1 goes
		p.launch(request("daily", "same"), "a", history.Completed) // 2 goes
		p.launch(again, "a", history.Failed)                       // 3 and 4 go into 5
		p.launch(again, "b", history.Failed)
		p.launch(again, "b", history.Completed)
		p.launch(elsewhere, "a", history.Completed) // 6
		p.launch(request("open", "y"), "a", history.Failed)
		p.launch(request("open", "y"), "a", history.Stopped) // 7 and 8 are unfinished
		testbed.Exec(t, p.repository.DB, `
			INSERT INTO batch_job_instance VALUES (0, 0, 'load', 'spring');
			INSERT INTO batch_job_execution (job_execution_id, job_instance_id, create_time, end_time, status) VALUES (0, 0, '2001-01-01', '2001-01-01', 'COMPLETED');
			UPDATE batch_job_execution SET last_updated = '2001-01-01 00:00:00' WHERE job_execution_id <> 1;
			DELETE FROM tranche_step WHERE instance_token = '`+elsewhere.Token+`'`)

		old := operate.Prune{OlderThan: 24 * time.Hour, Batch: 2, DryRun: true}
		want := operate.Pruned{Executions: 3, Instances: 1, Trimmed: 1, Elsewhere: map[string]int64{"/another.db": 1}}
		assert.Equal(t, want, p.prune(old))
		assert.Equal(t, []int{9, 5}, []int{p.count("batch_job_execution"), p.count("tranche_step")}, "a dry run changes nothing")
		old.DryRun = false
		assert.Equal(t, want, p.prune(old))
		assert.Equal(t, operate.Pruned{Executions: 1, Instances: 1, Trimmed: 1, Elsewhere: map[string]int64{}}, p.prune(operate.Prune{WithoutLedger: true}))

		assert.Equal(t, []int{0, 5, 6, 7, 8}, testbed.Query[int](t, p.repository.DB, `SELECT job_execution_id FROM batch_job_execution ORDER BY 1`))
		assert.Equal(t, []int{4, 4, 1, 2}, []int{p.count("batch_job_instance"), p.count("tranche_execution"), p.count("tranche_step"), p.count("tranche_checkpoint")})
		assert.Equal(t, "complete true, with 30", p.launch(request("daily", "same"), "a", history.Completed))
		assert.Equal(t, "complete true, with 30", p.launch(request("moved", "same"), "a", history.Completed))
		assert.Equal(t, "ran, with 30", p.launch(request("open", "y"), "a", history.Completed))
	})
}

// Two repositories get the same launches, and one of them is pruned all along.
func TestPruningNeverChangesWhatALaunchDecides(t *testing.T) {
	endings := []history.Status{history.Completed, history.Completed, history.Failed, history.Abandoned}
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			whole, pruned := newFixture(t, testbed.Postgres(t)), newFixture(t, testbed.Postgres(t))
			random, deleted := rand.New(rand.NewPCG(seed+1, 0)), int64(0)
			for i := range 75 {
				r := request(fmt.Sprint("file", random.IntN(5)), fmt.Sprint("content", random.IntN(6)))
				r.Again, r.Replaces = random.IntN(3) == 0, random.IntN(2) == 0
				step, ending := fmt.Sprint("step", random.IntN(2)), endings[random.IntN(len(endings))]
				require.Equal(t, whole.launch(r, step, ending), pruned.launch(r, step, ending), "launch %d", i)
				deleted += pruned.prune(operate.Prune{Batch: 8}).Executions
			}
			assert.Greater(t, deleted, int64(20))
		})
	}
}
