package manager_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
	"github.com/tranche/tranche/worker"
)

// A service runs a manager and a worker with its own context, connection and
// logger. They could as well be in two services.
func Example() {
	job := tranche.Job{Name: "people", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[source.FakeRow, source.FakeRow]{
			Name: "generate", Reader: source.Fake{Rows: 500}, Writer: sink.Table[source.FakeRow]{Name: "person"},
		}}, nil
	}}

	err := inService(func(ctx context.Context, db string, conn *nats.Conn, logger *slog.Logger) error {
		repo, err := jobrepo.Open(ctx, jobrepo.Config{DB: db})
		if err != nil {
			return err
		}
		defer repo.Close()
		w, err := worker.New(worker.Config{Repo: repo, NATS: conn, Logger: logger, Jobs: []tranche.Job{job}})
		if err != nil {
			return err
		}
		m, err := manager.New(manager.Config{Repo: repo, NATS: conn, Logger: logger, Job: job})
		if err != nil {
			return err
		}

		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return w.Run(ctx) })
		group.Go(func() error {
			defer w.Stop()
			result, err := m.Run(ctx)
			fmt.Println(result.Status, result.Written)
			return err
		})
		return group.Wait()
	})
	fmt.Println(err)
	// Output:
	// COMPLETED 500
	// <nil>
}

// inService stands for what a service already has.
func inService(run func(ctx context.Context, db string, conn *nats.Conn, logger *slog.Logger) error) error {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a temporary folder
	broker, err := server.NewServer(&server.Options{JetStream: true, StoreDir: folder, DontListen: true, NoSigs: true})
	if err != nil {
		return err
	}
	broker.Start()
	defer broker.Shutdown()
	if !broker.ReadyForConnections(time.Minute) {
		return errors.New("the broker did not start")
	}
	conn, err := nats.Connect("", nats.InProcessServer(broker), nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	return run(context.Background(), filepath.Join(folder, "service.db"), conn, slog.New(slog.DiscardHandler))
}
