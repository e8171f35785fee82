// Command service runs batch jobs behind an HTTP API. Any number of replicas may share
// the database and the broker, each as a manager, a worker or both.
//
//	go run ./cmd/tranche broker &
//	go run ./examples/service &
//	curl -d '{"batch": "monday", "rows": "100000"}' localhost:8080/jobs/people
//	curl localhost:8080/executions/1
//	curl -X POST localhost:8080/executions/1/stop
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/nats-io/nats.go"
	_ "modernc.org/sqlite"

	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
)

func main() {
	if err := start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func start() error {
	profile := flag.String("profile", "both", "manager, worker or both")
	db := flag.String("db", "service.db", "a postgres:// URL or a SQLite file")
	broker := flag.String("nats", nats.DefaultURL, "a NATS server with JetStream")
	address := flag.String("listen", "localhost:8080", "a manager's HTTP address; the API has no authentication")
	flag.Parse()
	if *profile != "manager" && *profile != "worker" && *profile != "both" {
		return fmt.Errorf("-profile is manager, worker or both, not %q", *profile)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	repo, err := jobrepo.Open(ctx, jobrepo.Config{DB: *db})
	if err != nil {
		return err
	}
	defer repo.Close()
	conn, err := nats.Connect(*broker, nats.MaxReconnects(-1))
	if err != nil {
		return fmt.Errorf("cannot connect to the broker: %w", err)
	}
	defer conn.Close()

	s := &service{base: manager.Config{Repo: repo, NATS: conn, Logger: slog.Default()}, jobs: jobs, works: *profile != "manager"}
	if *profile != "worker" {
		if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", *address); err != nil {
			return err
		}
	}
	return s.run(ctx)
}
