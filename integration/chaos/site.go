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
	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// slowLedger makes faults find transactions open, at no cost in CPU. A chunk takes
// a millisecond for each record, half before its rows are written and half in its
// COMMIT. The COMMIT that ends a step takes 100 ms.
const slowLedger = `
	CREATE FUNCTION delay_chunk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep((NEW.records - NEW.vacant) / 2000.0); RETURN NULL; END $$;
	CREATE TRIGGER delay_write AFTER INSERT ON tranche_chunk FOR EACH ROW EXECUTE FUNCTION delay_chunk();
	CREATE CONSTRAINT TRIGGER delay_commit AFTER INSERT ON tranche_chunk INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION delay_chunk();

	CREATE FUNCTION delay_step() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.1); RETURN NULL; END $$;
	CREATE CONSTRAINT TRIGGER delay_commit AFTER UPDATE ON tranche_step INITIALLY DEFERRED
		FOR EACH ROW WHEN (NEW.state = 'done' AND OLD.state <> 'done') EXECUTE FUNCTION delay_step()`

// site is the servers, the binary and the folder of a run.
type site struct {
	dir, binary string
	postgres    *server.Postgres
	db          *sqldb.DB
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
	if s.binary, err = os.Executable(); err != nil {
		return err
	}
	if s.postgres, err = server.StartPostgres(ctx); err != nil {
		return err
	}
	if s.db, err = dialects.Open(ctx, s.postgres.URL(), sqldb.Options{}); err != nil {
		return err
	}
	if err := s.createLedger(ctx); err != nil {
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

func (s *site) createLedger(ctx context.Context) error {
	output, err := program.Command(s.dir, []string{envAsTranche + "=true"}, s.binary, "migrate", "--db", s.postgres.URL()).CombinedOutput()
	if err != nil {
		return fmt.Errorf("cannot create the ledger: %w\n%s", err, output)
	}
	return s.db.Write(ctx, func(ctx context.Context, tx sqldb.Tx) error { return tx.Run(ctx, slowLedger) })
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
	env := []string{envAsTranche + "=true", "TRANCHE_DB=" + s.postgres.URL(), "TRANCHE_NATS=" + s.brokers.URL(), "TRANCHE_JSON=true"}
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
func (s *site) describeBrokers(out io.Writer, stream string) {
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
