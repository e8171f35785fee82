package compat

import (
	"context"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/testutil/testbed"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

const timeout = time.Minute

// rig is a database and a broker, with a worker that serves every job.
type rig struct {
	t       *testing.T
	db      *sqldb.DB
	repo    *jobrepo.Repo
	conn    *nats.Conn
	replies *nats.Subscription
}

func newRig(t *testing.T, url, script string) *rig {
	r := &rig{t: t, db: testbed.Open(t, url)}
	testbed.Exec(t, r.db, script)
	var err error
	r.repo, err = jobrepo.Open(t.Context(), jobrepo.Config{DB: url})
	require.NoError(t, err)
	t.Cleanup(func() { _ = r.repo.Close() })
	r.conn, err = nats.Connect(testbed.NATS(t))
	require.NoError(t, err)
	t.Cleanup(r.conn.Close)
	r.replies, err = r.conn.SubscribeSync("tranche.replies.>")
	require.NoError(t, err)

	w, err := worker.New(worker.Config{Repo: r.repo, NATS: r.conn, Jobs: allJobs(), Logger: r.logger()})
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- w.Run(context.Background()) }()
	t.Cleanup(func() { w.Stop(); assert.NoError(t, <-ended) })
	return r
}

func (r *rig) logger() *slog.Logger { return slog.New(slog.NewTextHandler(r.t.Output(), nil)) }

func (r *rig) config(l launch, chunkSize int) manager.Config {
	all := allJobs()
	return manager.Config{
		Repo: r.repo, NATS: r.conn, Logger: r.logger(), Params: l.params, RunID: l.name,
		Job:    all[slices.IndexFunc(all, func(job tranche.Job) bool { return job.Name == l.job })],
		Tuning: manager.Tuning{ChunkSize: chunkSize, SkipLimit: "3", WorkersRead: l.job == named.job},
	}
}

// deliver hands a chunk to the worker, and returns its reply.
func (r *rig) deliver(job string, chunk []byte) *nats.Msg {
	r.t.Helper()
	// Until the worker has made its queue, there is nobody to answer.
	require.Eventually(r.t, func() bool {
		_, err := r.conn.Request("tranche.requests."+job, chunk, timeout)
		return err == nil
	}, timeout, 10*time.Millisecond)
	for {
		message, err := r.replies.NextMsg(timeout)
		require.NoError(r.t, err)
		if reply, _ := wire.DecodeReply(message.Data); reply.Activity == "" { // or it is a heartbeat
			return message
		}
	}
}
