package main

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/tranche/tranche/internal/testutil/relay"
)

// ceiling shows what is left for the manager and the broker when the workers read. The
// baseline is the same without --workers-read, by the earlier binary if one is named.
func ceiling(r *rig) (figures []figure, err error) {
	in, inErr := r.input(shape{rows: 10 * r.rows})
	from, fromErr := r.source(10 * r.rows)
	if err := errors.Join(inErr, fromErr); err != nil {
		return nil, err
	}
	earlier, err := filepath.Abs(cmp.Or(r.earlier, r.tranche))
	if err != nil {
		return nil, err
	}
	for _, command := range [][]string{{"load", in.path, "--table", "customers"}, copyArguments(from)} {
		used, baseline, err := r.compare(
			r.onFleet(r.tranche, from, append(command, "--workers-read")),
			r.onFleet(earlier, from, command))
		if err != nil {
			return nil, err
		}
		figures = append(figures,
			figure{label: command[0] + ": the manager's CPU", unit: "s", value: used.cpu.Seconds(), baseline: baseline.cpu.Seconds(), atMost: 0.1},
			figure{label: command[0] + ": bytes through the broker", unit: "MB", value: float64(used.brokerBytes) / 1e6, baseline: float64(baseline.brokerBytes) / 1e6, atMost: 0.1},
			timeOver("that "+command[0], used, baseline, 0))
	}
	return figures, nil
}

// onFleet makes a trial of a manager with two workers, which know the source and reach
// the broker through a relay, as it does.
func (r *rig) onFleet(binary string, from source, command []string) trial {
	return r.intoCustomers(from.sum, func() (usage, error) {
		f, err := r.startFleet(binary, 0)
		if err != nil {
			return usage{}, err
		}
		counter, err := relay.Start(r.ctx, f.nats, 0)
		if err != nil {
			return usage{}, err
		}
		defer counter.Close()
		f.nats, f.workerEnv = counter.URL(), []string{"TRANCHE_SECRET_FROM=" + from.url}
		if err := f.addWorkers(2); err != nil {
			return usage{}, err
		}
		used, err := f.launch(command...).expect(allWritten(from.sum.rows))
		used.brokerBytes = counter.Bytes()
		return used, err
	})
}
