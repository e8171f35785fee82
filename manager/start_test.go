package manager_test

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/internal/testutil/enginetest"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

func unstarted(t *testing.T, rig *enginetest.Rig, job tranche.Job) *manager.Manager {
	m, err := manager.New(rig.Config(job, manager.Tuning{}))
	require.NoError(t, err)
	return m
}

func TestAStartedRunOutlivesTheContextOfItsLaunch(t *testing.T) {
	rig, job := enginetest.New(t, testbed.SQLite(t)), enginetest.Job(enginetest.Step{})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	id, err := unstarted(t, rig, job).Start(ended)
	require.ErrorIs(t, err, manager.ErrStopped)
	require.Zero(t, id)

	m := unstarted(t, rig, job)
	_, err = m.Wait()
	require.ErrorIs(t, err, manager.ErrUsage)
	request, cancel := context.WithCancel(t.Context())
	id, err = m.Start(request)
	cancel()
	require.NoError(t, err)
	assert.EqualValues(t, 1, id)
	_, err = m.Start(t.Context())
	require.ErrorIs(t, err, manager.ErrUsage)

	rig.Serve(worker.Config{}, job)
	for range 2 {
		result, err := m.Wait()
		require.NoError(t, err)
		assert.Equal(t, manager.Result{Job: "count", Instance: 1, Execution: 1, Status: "COMPLETED", Read: 100, Written: 100}, result)
	}
	id, err = unstarted(t, rig, job).Start(t.Context())
	require.ErrorIs(t, err, manager.ErrComplete)
	assert.EqualError(t, err, "execution 1 has already completed this work; set Config.Again to do it once more")
	assert.EqualValues(t, 1, id)
}

func TestStartNamesTheExecutionThatReadsItsInput(t *testing.T) {
	rig, job, content := enginetest.New(t, testbed.SQLite(t)), enginetest.Job(enginetest.Step{}), "monday"
	job.Fingerprint = func(context.Context, tranche.Params) (tranche.Fingerprint, error) {
		return tranche.Fingerprint{Content: content, Replaces: true}, nil
	}
	rig.Serve(worker.Config{}, job)
	_, err := unstarted(t, rig, job).Run(t.Context())
	require.NoError(t, err)
	// As if its manager had died just after the step.
	testbed.Exec(t, rig.DB, `UPDATE batch_job_execution SET status = 'STARTED'; UPDATE tranche_execution SET unfinished = true`)

	content = "tuesday"
	m := unstarted(t, rig, job)
	id, err := m.Start(t.Context())
	require.NoError(t, err)
	result, err := m.Wait()
	require.NoError(t, err)
	assert.Equal(t, []int64{3, 3, 2}, []int64{id, result.Execution, result.Instance})
}

func TestStopJobStopsTheExecutionAndNotTheWorker(t *testing.T) {
	stop := func(ctx context.Context) error {
		if tranche.Current(ctx).ID > 1 {
			return nil
		}
		return tranche.StopJob(ctx)
	}
	one := enginetest.Numbers(1)
	for name, step := range map[string]enginetest.Step{
		"processor": {Reader: one, Process: func(ctx context.Context, n int) (int, error) { return n, stop(ctx) }},
		"writer":    {Reader: one, Writer: enginetest.Writer(func(ctx context.Context, _ *chunk.Batch[int]) error { return stop(ctx) })},
		"open":      {Reader: one, Open: func(ctx context.Context) (func(), error) { return nil, stop(ctx) }},
		"manager":   {Reader: one, Hooks: tranche.Hooks{Before: stop}},
	} {
		t.Run(name, func(t *testing.T) {
			rig, job := enginetest.New(t, testbed.SQLite(t)), enginetest.Job(step)
			rig.Serve(worker.Config{}, job)
			result, err := unstarted(t, rig, job).Run(t.Context())
			require.ErrorIs(t, err, manager.ErrStopped)
			stopped, err := rig.Repo.Execution(t.Context(), result.Execution)
			require.NoError(t, err)
			assert.Equal(t, "STOPPED", stopped.Status)
			assert.True(t, stopped.StopRequested)
			assert.Equal(t, name != "manager", stopped.Written == 1, "the caller's chunk commits")

			_, err = unstarted(t, rig, job).Run(t.Context())
			require.NoError(t, err)
			rig.RequireExact(1)
		})
	}
}

// Otherwise a manager that died while stopping would seem to have been shut down.
func TestStopJobIsOnRecordAsSoonAsTheExecutionIsStopping(t *testing.T) {
	rig, seen := enginetest.New(t, testbed.SQLite(t)), make(chan struct{})
	job := enginetest.Job(enginetest.Step{Reader: enginetest.Numbers(1), Process: func(ctx context.Context, n int) (int, error) {
		err := tranche.StopJob(ctx)
		<-seen
		return n, err
	}})
	rig.Serve(worker.Config{}, job)
	rig.Launch(rig.Config(job, manager.Tuning{Lease: time.Second}))
	defer close(seen)
	var e jobrepo.Execution
	enginetest.Await(t, "it is stopping", func() bool { e, _ = rig.Repo.Execution(t.Context(), 1); return e.Status == "STOPPING" })
	assert.True(t, e.StopRequested)
}

func TestStopJobOutlastsAnOutageOfTheBroker(t *testing.T) {
	connect := func(url string, options ...nats.Option) *nats.Conn {
		conn, err := nats.Connect(url, options...)
		require.NoError(t, err)
		t.Cleanup(conn.Close)
		return conn
	}
	broker, cutOff := testbed.NATS(t), make(chan struct{}, 1)
	proxy := testbed.NewProxy(t, broker)
	job := enginetest.Job(enginetest.Step{Reader: enginetest.Numbers(1), Process: func(ctx context.Context, n int) (int, error) {
		proxy.Break(testbed.Cut)
		<-cutOff
		proxy.Restore()
		return n, tranche.StopJob(ctx)
	}})
	rig := enginetest.New(t, testbed.SQLite(t))
	// With no buffer, a request fails until the connection is back.
	rig.NATS = connect(proxy.URL(), nats.ReconnectBufSize(-1), nats.ReconnectWait(200*time.Millisecond),
		nats.DisconnectErrHandler(func(*nats.Conn, error) { cutOff <- struct{}{} }))
	rig.Serve(worker.Config{}, job)
	rig.NATS = connect(broker)
	result, err := unstarted(t, rig, job).Run(t.Context())
	require.ErrorIs(t, err, manager.ErrStopped)
	assert.EqualValues(t, 1, result.Written)
}
