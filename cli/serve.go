package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/wait"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/worker"
)

// serve is the worker profile.
func (s *session) serve() error {
	w, err := startUp(s, s.openWorker)
	if s.stopping.Err() != nil { // as clean a stop as a later one
		return nil
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(s.stopping, w.Stop)()
	defer s.metrics.AddWorker(w.Stats)()
	s.log.Info(fmt.Sprintf("serving %s; writing to %s", strings.Join(s.jobNames(), ", "), s.store.Target().Location))
	return w.Run(s.leaving)
}

func (s *session) openWorker() (*worker.Worker, error) {
	if err := s.openMetrics(); err != nil {
		return nil, err
	}
	if err := wait.RetryIfFrozen(s.openBroker); err != nil {
		return nil, err
	}
	_, s.databases.DB = s.databases.Sources() // a worker has no use for the repository
	if err := wait.RetryIfFrozen(func() error { return s.openStore(false) }); err != nil {
		return nil, err
	}
	return s.newWorker(s.Jobs, secretsOf(s.Jobs...))
}

func (s *session) newWorker(jobs []tranche.Job, secrets map[string]string) (*worker.Worker, error) {
	return worker.New(worker.Config{
		Repo: (*jobrepo.Repo)(s.store), NATS: s.conn, Namespace: s.namespace, Logger: s.log,
		Jobs: jobs, Secrets: secrets, Concurrency: s.concurrency, ShutdownTimeout: s.tuning.ShutdownTimeout,
	})
}

// secretsOf returns the jobs' secret parameters that the environment has.
func secretsOf(jobs ...tranche.Job) map[string]string {
	secrets := map[string]string{}
	for _, job := range jobs {
		for _, p := range job.Params {
			if value, set := os.LookupEnv(param.EnvName(p.Name)); set && p.Role == tranche.Secret {
				secrets[p.Name] = value
			}
		}
	}
	return secrets
}
