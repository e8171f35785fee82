package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/internal/broker"
	"github.com/tranche/tranche/internal/database"
	"github.com/tranche/tranche/internal/testbed/server"
)

const stream = "tranche-requests-load"

// site is the servers, the binary and the folder of a run.
type site struct {
	dir, binary string
	postgres    *server.Postgres
	db          *database.DB
	// brokers has one server, or the three of a cluster.
	brokers *server.Cluster
}

func openSite(ctx context.Context, cluster bool) (*site, error) {
	dir, err := os.MkdirTemp("", "tranche-chaos-")
	if err != nil {
		return nil, err
	}
	s := &site{dir: dir}
	if err := s.start(ctx, cluster); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *site) start(ctx context.Context, cluster bool) (err error) {
	if s.binary, err = program.BuildTranche(ctx, s.dir); err != nil {
		return err
	}
	if s.postgres, err = server.StartPostgres(ctx); err != nil {
		return err
	}
	if s.db, err = database.Open(ctx, s.postgres.URL(), database.Options{}); err != nil {
		return err
	}
	if cluster {
		s.brokers, err = server.StartCluster(ctx)
		return err
	}
	only, err := server.StartNATS(ctx)
	if err == nil {
		s.brokers = &server.Cluster{Nodes: []*server.NATS{only}}
	}
	return err
}

func (s *site) close() (err error) {
	if s.db != nil {
		_ = s.db.Close() // crashes have broken its connections
	}
	if s.postgres != nil {
		err = s.postgres.Close()
	}
	if s.brokers != nil {
		err = errors.Join(err, s.brokers.Close())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

func (s *site) tranche(args ...string) (*program.Process, error) {
	env := []string{"TRANCHE_DB=" + s.postgres.URL(), "TRANCHE_NATS=" + s.brokers.URL(), "TRANCHE_JSON=true"}
	return program.Start(program.Command(s.dir, env, s.binary, args...))
}

// metaLeader returns the node that leads the cluster itself, or nil during an
// election. Without a system account, only the logs tell.
func (s *site) metaLeader() *server.NATS {
	for _, node := range s.brokers.Nodes {
		log := node.Log()
		if last := strings.LastIndex(log, " metadata leader"); last > 0 && strings.HasSuffix(log[:last], "Self is new JetStream cluster") {
			return node
		}
	}
	return nil
}

// describeBrokers prints the ends of their logs, and the state of the queue.
func (s *site) describeBrokers(out io.Writer) {
	const longest = 3000
	for _, node := range s.brokers.Nodes {
		log := node.Log()
		fmt.Fprintf(out, "--- %s\n%s\n", node.URL(), log[max(0, len(log)-longest):])
	}
	conn, err := nats.Connect(s.brokers.URL())
	if err != nil {
		return
	}
	defer conn.Close()
	for _, subject := range []string{"STREAM.INFO." + stream, "CONSUMER.INFO." + stream + "." + broker.ConsumerName} {
		if answer, err := conn.Request("$JS.API."+subject, nil, 5*time.Second); err == nil {
			fmt.Fprintf(out, "--- %s\n%s\n", subject, answer.Data)
		}
	}
}
