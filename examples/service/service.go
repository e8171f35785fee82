package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/jobrepo"
	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/restart"
	"github.com/tranche/tranche/worker"
)

// service is one replica.
type service struct {
	// base is what all launches share.
	base manager.Config
	jobs []tranche.Job
	// A replica manages if it has a listener, and is a worker if works is set.
	listener net.Listener
	works    bool

	managers sync.WaitGroup
}

// run serves until ctx ends, or a part of the service fails.
func (s *service) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	stopWorker := func() {}
	if s.works {
		w, err := worker.New(worker.Config{Repo: s.base.Repo, NATS: s.base.NATS, Logger: s.base.Logger, Jobs: s.jobs})
		if err != nil {
			return err
		}
		stopWorker = w.Stop
		group.Go(func() error { return w.Run(context.WithoutCancel(ctx)) })
	}
	if s.listener != nil {
		group.Go(func() error { return restart.Watch(ctx, s.base, s.jobs) })
	}
	group.Go(func() error {
		defer stopWorker() // last, as the managers wait for their chunks in flight
		if s.listener == nil {
			<-ctx.Done()
			return nil
		}
		return s.manage(ctx)
	})
	return group.Wait()
}

func (s *service) manage(ctx context.Context) error {
	defer s.managers.Wait()
	ctx, shutDown := context.WithCancel(ctx)
	defer shutDown()
	if err := s.restartUnfinished(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	server := &http.Server{Handler: s.routes(ctx), ReadTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return server.Shutdown(closing)
	}
}

// launch returns as soon as the execution exists. That goes on after ctx, until it ends or the service's life does.
func (s *service) launch(ctx, life context.Context, config manager.Config) (int64, error) {
	m, err := manager.New(config)
	if err != nil {
		return 0, err
	}
	id, err := m.Start(ctx)
	if err != nil {
		return id, err
	}
	s.managers.Go(func() {
		defer context.AfterFunc(life, m.Stop)()
		result, err := m.Wait()
		config.Logger.Info("a job has ended", "execution", result.Execution, "status", result.Status, "cause", err)
	})
	return id, nil
}

// restartUnfinished gives one more try to what has failed or was cut short by a shutdown, even
// one that ended in a kill. What a crash has left is for restart.Watch.
func (s *service) restartUnfinished(ctx context.Context) error {
	unfinished, err := s.base.Repo.Executions(ctx, jobrepo.Filter{Unfinished: true})
	for _, e := range unfinished {
		if e.StopRequested || e.Status == "STARTING" || e.Status == "STARTED" {
			continue
		}
		config, err := restart.Config(ctx, s.base, s.jobs, e.ID)
		if err == nil {
			_, err = s.launch(ctx, ctx, config)
		}
		if err != nil && !errors.Is(err, manager.ErrRunning) { // as when another replica was quicker
			s.base.Logger.Warn("cannot restart", "execution", e.ID, "cause", err)
		}
	}
	return err
}
