package main

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/tranche/tranche/internal/testutil/testbed/server"
)

// stopServices ends every process that a case has left running.
func (r *rig) stopServices() {
	for _, p := range r.services {
		p.kill()
	}
	r.services = nil
}

// serve starts a command whose last flag takes an address, and waits until that
// address is ready.
func (r *rig) serve(ready func(context.Context, string) bool, command ...string) (p *process, address string, err error) {
	port, err := server.FreePort(r.ctx)
	if err != nil {
		return nil, "", err
	}
	address = "127.0.0.1:" + strconv.Itoa(port)
	p = r.start(nil, append(command, address)...)
	r.services = append(r.services, p)
	return p, address, p.await("it was ready", 10*time.Millisecond, time.Minute, func() (bool, error) {
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		return ready(ctx, address), nil
	})
}

func listens(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	return err == nil && conn.Close() == nil
}

func saysReady(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// A fleet is a broker and workers, each in its own process.
type fleet struct {
	rig                    *rig
	binary                 string
	nats                   string
	workerFlags, workerEnv []string
	workers                []*process
}

func (r *rig) startFleet(binary string, workers int, workerFlags ...string) (*fleet, error) {
	_, address, err := r.serve(listens, r.tranche, "broker", "--store", "store", "--listen")
	if err != nil {
		return nil, err
	}
	f := &fleet{rig: r, binary: binary, nats: "nats://" + address, workerFlags: workerFlags}
	return f, f.addWorkers(workers)
}

func (f *fleet) command(profile string, args ...string) []string {
	return append(append([]string{f.binary}, args...), "--profile", profile, "--db", f.rig.db, "--nats", f.nats)
}

func (f *fleet) addWorkers(count int) error {
	for range count {
		worker, _, err := f.rig.serve(saysReady, slices.Concat([]string{"env"}, f.workerEnv, f.command("worker", f.workerFlags...), []string{"--metrics"})...)
		if err != nil {
			return err
		}
		f.workers = append(f.workers, worker)
	}
	return nil
}

func (f *fleet) launch(args ...string) *launch { return f.rig.launch(f.command("manager", args...)...) }
