package jobrepo_test

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

func replicaOf(t *testing.T, db string) *jobrepo.Repo {
	repo, err := jobrepo.Open(t.Context(), jobrepo.Config{DB: db})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, repo.Close()) })
	return repo
}

func TestAnotherReplicaFollowsStopsAndAbandons(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, db string) {
		rig, replica, ctx := enginetest.New(t, db), replicaOf(t, db), t.Context()
		_, err := replica.Execution(ctx, 1)
		require.ErrorIs(t, err, jobrepo.ErrNoExecution, "with no tables")

		const records = 1200 // so that the rejects fill more than a page
		job := enginetest.Job(enginetest.Step{
			ChunkSize: 100, SkipLimit: "1000",
			Reader: enginetest.Reader(func(ctx context.Context, feed *chunk.Feed[int]) error {
				err := enginetest.Numbers(records)(ctx, feed)
				<-ctx.Done()
				return errors.Join(err, ctx.Err())
			}),
			Process: func(_ context.Context, n int) (int, error) {
				return n, []error{chunk.Reject(errors.New("even")), nil, chunk.Reject(errors.New("even")), chunk.ErrFilter}[n%4]
			},
		})
		rig.Serve(worker.Config{}, job)
		running := rig.Launch(rig.Config(job, manager.Tuning{Lease: time.Second}))
		var e jobrepo.Execution
		enginetest.Await(t, "the counts show", func() bool { e, _ = replica.Execution(ctx, 1); return e.Read == records })
		assert.Equal(t, jobrepo.Execution{ID: 1, Instance: 1, Job: "count", Status: "STARTED", Started: e.Started, Read: records, Written: 300, Filtered: 300, Rejected: 600}, e)
		steps, err := replica.Steps(ctx, 1)
		require.NoError(t, err)
		require.Len(t, steps, 1)
		assert.Equal(t, jobrepo.Step{Name: "copy", Execution: 1, Status: "STARTED", Read: records, Written: 300, Filtered: 300, Rejected: 600, Total: steps[0].Total}, steps[0])
		_, err = replica.Abandon(ctx, 1)
		require.ErrorIs(t, err, manager.ErrRunning)
		assert.ErrorContains(t, err, "end it with Repo.Stop")

		e, err = replica.Stop(ctx, 1)
		require.NoError(t, err)
		assert.Equal(t, "STOPPED", e.Status)
		assert.True(t, e.Restartable && e.StopRequested)
		_, err = running.Wait()
		require.ErrorIs(t, err, manager.ErrStopped)

		line := int64(0)
		for reject, err := range replica.Rejects(ctx, 1) {
			require.NoError(t, err)
			line += 2
			require.Equal(t, jobrepo.Reject{Step: "copy", Execution: 1, Line: line, Phase: "process", Reason: "even", Record: []byte(strconv.FormatInt(line, 10))}, reject)
		}
		assert.EqualValues(t, records, line)

		running = rig.Launch(rig.Config(job, manager.Tuning{}))
		enginetest.Await(t, "it has restarted", func() bool { return running.Progress().Execution == 2 })
		running.Stop()
		_, _ = running.Wait()
		e, err = replica.Abandon(ctx, 2)
		require.NoError(t, err)
		assert.Equal(t, "ABANDONED", e.Status)
		assert.False(t, e.Restartable || e.StopRequested)
		assert.EqualValues(t, 300, e.Written)
		listed, err := replica.Executions(ctx, jobrepo.Filter{})
		require.NoError(t, err)
		assert.Equal(t, e, listed[0])

		_, err = replica.Steps(ctx, 3)
		require.ErrorIs(t, err, jobrepo.ErrNoExecution)
		_, err = replica.Stop(ctx, 3)
		require.ErrorIs(t, err, jobrepo.ErrNoExecution)
		for _, err = range replica.Rejects(ctx, 3) {
			assert.ErrorContains(t, err, "Repo.Executions shows")
		}
		require.ErrorIs(t, err, jobrepo.ErrNoExecution)
	})
}

func TestTimesAreRightInAnyZone(t *testing.T) {
	testbed.EachDatabase(t, func(t *testing.T, db string) {
		inZone := func(zone string) string {
			address, err := url.Parse(db)
			if err != nil || address.Scheme == "" {
				return db
			}
			query := address.Query()
			query.Set("timezone", zone)
			address.RawQuery = query.Encode()
			return address.String()
		}
		rig, before := enginetest.New(t, inZone("Asia/Kathmandu")), time.Now().Add(-time.Second)
		_, err := rig.Run(enginetest.Job(enginetest.Step{}), manager.Tuning{})
		require.NoError(t, err)
		check := func(repo *jobrepo.Repo) {
			e, err := repo.Execution(t.Context(), 1)
			require.NoError(t, err)
			assert.WithinRange(t, e.Started, before, e.Ended)
			assert.WithinRange(t, e.Ended, e.Started, time.Now().Add(time.Second))
		}
		check(replicaOf(t, inZone("America/Los_Angeles")))

		testbed.Exec(t, rig.DB, `UPDATE tranche_execution SET launch = '{}'`) // as earlier releases store no times there
		check(rig.Repo)
	})
}
