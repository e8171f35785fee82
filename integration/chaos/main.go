// Chaos loads files with a manager and several workers, all real processes,
// while it kills and freezes them and their servers at random. It then checks
// that every record was written or rejected exactly once.
//
//	go run ./integration/chaos -seed 1 -faults 100
//	go run ./integration/chaos -seed 2 -faults 50 -cluster
//
// It starts its own PostgreSQL and NATS servers on loopback. A seed fixes the
// faults and their order, but not what each process is doing when one strikes.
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
	// patience is how long the load may stand still once a fault is over.
	patience time.Duration
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", uint64(time.Now().Unix()), "chooses the faults, chunk sizes and bad records")
	flag.IntVar(&o.faults, "faults", 50, "how many faults to cause")
	flag.BoolVar(&o.cluster, "cluster", false, "use three NATS servers, and kill their leaders")
	flag.IntVar(&o.workers, "workers", 3, "worker processes")
	flag.IntVar(&o.records, "records", 50_000, "records in each load; loads follow each other until the faults are used up")
	flag.StringVar(&o.only, "only", "", "cause only the faults whose names contain one of these `words`, separated by commas")
	flag.DurationVar(&o.patience, "patience", 2*time.Minute, "how long a load may stand still after a fault")
	flag.Parse()
	if o.workers < 1 || o.records < 100 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "chaos takes only flags, and needs at least 1 worker and 100 records")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	_, err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintf(os.Stderr, "chaos: seed %d: %v\n", o.seed, err)
		os.Exit(1)
	}
}
