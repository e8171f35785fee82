// Chaos runs jobs with a manager and several workers, all real processes, while
// it kills and freezes them and their servers at random. It then checks that
// every record was written, filtered or rejected exactly once.
//
//	go run ./integration/chaos -seed 1 -faults 100
//	go run ./integration/chaos -seed 2 -faults 50 -cluster
//	go run ./integration/chaos -seed 3 -faults 50 -workloads upsert,export
//
// It starts its own PostgreSQL and NATS servers on loopback. A seed fixes the
// faults and their order, but not which workload is running or what each process
// is doing when one strikes.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"
)

type options struct {
	seed             uint64
	faults           int
	cluster          bool
	workers, records int
	only             string
	workloads        []workload
	// stallLimit is how long a job may stand still once a fault is over.
	stallLimit time.Duration
}

func main() {
	runTrancheIfAsked()
	o := options{workloads: workloads}
	flag.Uint64Var(&o.seed, "seed", uint64(time.Now().Unix()), "chooses the faults, chunk sizes and bad records")
	flag.IntVar(&o.faults, "faults", 50, "how many faults to cause")
	flag.BoolVar(&o.cluster, "cluster", false, "use three NATS servers, and kill their leaders")
	flag.IntVar(&o.workers, "workers", 3, "worker processes")
	flag.IntVar(&o.records, "records", 10_000, "records in each round; rounds follow each other until the faults are used up")
	flag.Func("workloads", "the `names` of the workloads that take turns (default "+workloadNames()+")", func(names string) (err error) {
		o.workloads, err = selectWorkloads(names)
		return err
	})
	flag.StringVar(&o.only, "only", "", "cause only the faults whose names contain one of these `words`, separated by commas")
	flag.DurationVar(&o.stallLimit, "stall-limit", 2*time.Minute, "how long a job may stand still after a fault")
	flag.Parse()
	if o.workers < 1 || o.records < 1000 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "chaos takes only flags, and needs at least 1 worker and 1000 records")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	_, err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintf(os.Stderr, "chaos: seed %d: %v\n", o.seed, err)
		os.Exit(1)
	}
}
