package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

type fault struct {
	name  string
	cause func(*storm, context.Context) error
}

func (s *storm) repertoire() []fault {
	all := []fault{
		{"kill a worker", strike(asWorker, kill)},
		{"freeze a worker", strike(asWorker, freeze)},
		{"SIGTERM a worker", strike(asWorker, terminate)},
		{"kill the manager", strike(asManager, kill)},
		{"freeze the manager", strike(asManager, freeze)},
		{"SIGTERM the manager", strike(asManager, terminate)},
		{"stop", stop()},
		{"stop --now", stop("--now")},
		{"crash PostgreSQL", (*storm).crashPostgres},
		{"kill the broker, store kept", killBrokers(false)},
		{"kill the broker, store lost", killBrokers(true)},
	}
	if s.cluster {
		all = append(all, fault{"kill the stream's leader", (*storm).killStreamLeader}, fault{"kill the meta leader", (*storm).killMetaLeader})
	}
	return slices.DeleteFunc(all, func(f fault) bool {
		return !slices.ContainsFunc(strings.Split(s.only, ","), func(word string) bool { return strings.Contains(f.name, word) })
	})
}

// victims waits for processes that a fault can strike.
func (s *storm) victims(ctx context.Context, r role) (found []*member, err error) {
	for err == nil && len(found) == 0 {
		err = s.await(ctx, "a "+string(r), func() bool {
			found = s.active(r)
			return len(found) > 0 || s.round().complete
		})
		if err == nil && len(found) == 0 {
			err = s.awaitProgress(ctx)
		}
	}
	return found, err
}

func strike(r role, blow func(*storm, *member)) func(*storm, context.Context) error {
	return func(s *storm, ctx context.Context) error {
		victims, err := s.victims(ctx, r)
		if err == nil {
			blow(s, victims[s.dice.IntN(len(victims))])
		}
		return err
	}
}

func kill(_ *storm, m *member) {
	m.killed = true
	m.Kill()
}

// freeze lasts from less than the lease to more than the ack wait and the chunk timeout.
func freeze(s *storm, m *member) {
	m.wasFrozen = m.Signal(syscall.SIGSTOP)
	m.thaw = time.Now().Add(between(s.dice, 200*time.Millisecond, 12*time.Second))
}

func terminate(_ *storm, m *member) {
	if !m.askedToStop {
		m.askedToStop = m.Signal(syscall.SIGTERM)
	}
}

func stop(flags ...string) func(*storm, context.Context) error {
	return func(s *storm, ctx context.Context) error {
		if _, err := s.victims(ctx, asManager); err != nil {
			return err
		}
		execution, err := s.lastExecution(ctx)
		if err != nil {
			return err
		}
		for _, m := range s.members {
			m.askedToStop = m.askedToStop || m.role == asManager
		}
		return s.enlist(asOperator, append([]string{"stop", strconv.FormatInt(execution, 10)}, flags...)...)
	}
}

// outage keeps a server away for a moment.
func (s *storm) outage(ctx context.Context, restore func(context.Context) error) error {
	time.Sleep(between(s.dice, 0, 2*time.Second))
	defer func() { s.lastOutage = time.Now() }()
	return restore(ctx)
}

func (s *storm) crashPostgres(ctx context.Context) error {
	if err := s.postgres.Crash(); err != nil {
		return err
	}
	return s.outage(ctx, s.postgres.Start)
}

// killBrokers kills every node at once.
func killBrokers(wipe bool) func(*storm, context.Context) error {
	return func(s *storm, ctx context.Context) (err error) {
		for _, node := range s.brokers.Nodes {
			if err = errors.Join(err, node.Kill()); wipe {
				err = errors.Join(err, node.Wipe())
			}
		}
		return errors.Join(err, s.outage(ctx, func(ctx context.Context) (err error) {
			for _, node := range s.brokers.Nodes {
				err = errors.Join(err, node.Start(ctx))
			}
			return err
		}))
	}
}

func (s *storm) killStreamLeader(ctx context.Context) error {
	if err := s.awaitProgress(ctx); err != nil {
		return err
	}
	leader, err := s.brokers.Leader(ctx, s.round().stream())
	if err != nil {
		return err
	}
	return s.doWithout(ctx, leader)
}

func (s *storm) killMetaLeader(ctx context.Context) error {
	if err := s.awaitProgress(ctx); err != nil {
		return err
	}
	var leader *server.NATS
	if err := s.await(ctx, "a meta leader", func() bool { leader = s.metaLeader(); return leader != nil }); err != nil {
		return err
	}
	return s.doWithout(ctx, leader)
}

// doWithout kills a node, and brings it back only when the job has gone on
// without it. The pause first lets the chunks that workers hold run out.
func (s *storm) doWithout(ctx context.Context, node *server.NATS) error {
	if err := node.Kill(); err != nil {
		return err
	}
	s.lastOutage = time.Now()
	if err := s.idle(ctx, time.Second); err != nil {
		return err
	}
	if err := s.awaitProgress(ctx); err != nil {
		return err
	}
	return node.Start(ctx)
}
