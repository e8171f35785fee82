package server

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Cluster is three NATS servers that form one JetStream cluster.
type Cluster struct{ Nodes []*NATS }

// StartCluster starts a cluster and waits until it can place a stream on all
// of its nodes. Close removes it.
func StartCluster(ctx context.Context) (*Cluster, error) {
	routes := make([]string, 3)
	for i := range routes {
		port, err := FreePort(ctx)
		if err != nil {
			return nil, err
		}
		routes[i] = "nats://" + address(port)
	}
	c := &Cluster{}
	for i, route := range routes {
		node, err := StartNATS(ctx, "--name", nodeName(i), "--cluster_name", "testbed", "--cluster", route, "--routes", strings.Join(routes, ","))
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.Nodes = append(c.Nodes, node)
	}
	if err := c.AwaitHealthy(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func nodeName(index int) string { return "node" + strconv.Itoa(index) }

// URL lists every node, as nats.Connect takes them.
func (c *Cluster) URL() string {
	urls := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		urls[i] = node.URL()
	}
	return strings.Join(urls, ",")
}

// AwaitHealthy waits until a stream can be created on all the nodes.
func (c *Cluster) AwaitHealthy(ctx context.Context) error {
	probe := jetstream.StreamConfig{Name: "testbed-probe", Replicas: len(c.Nodes)}
	err := c.retry(ctx, func(ctx context.Context, js jetstream.JetStream) error {
		_, err := js.CreateStream(ctx, probe)
		return err
	})
	if err != nil {
		return err
	}
	return c.retry(ctx, func(ctx context.Context, js jetstream.JetStream) error {
		if err := js.DeleteStream(ctx, probe.Name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		return nil
	})
}

// Leader waits until a running node leads the stream, and returns it.
func (c *Cluster) Leader(ctx context.Context, stream string) (leader *NATS, err error) {
	err = c.retry(ctx, func(ctx context.Context, js jetstream.JetStream) error {
		found, err := js.Stream(ctx, stream)
		if err != nil {
			return err
		}
		for i, node := range c.Nodes {
			if info := found.CachedInfo().Cluster; info != nil && info.Leader == nodeName(i) && node.Running() {
				leader = node
				return nil
			}
		}
		return fmt.Errorf("the stream %s has no leader", stream)
	})
	return leader, err
}

func (c *Cluster) retry(ctx context.Context, attempt func(context.Context, jetstream.JetStream) error) error {
	conn, err := nats.Connect(c.URL())
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	timedOut := poll(ctx, func() bool {
		// A cluster with no leader does not answer at all.
		brief, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		err = attempt(brief, js)
		return err == nil
	})
	return errors.Join(timedOut, err)
}

// Close ends every node and removes its files.
func (c *Cluster) Close() (err error) {
	for _, node := range c.Nodes {
		err = errors.Join(err, node.Close())
	}
	return err
}
