package main

import (
	"fmt"
	"maps"
	"slices"
	"text/tabwriter"
	"time"
)

type summary struct {
	// byKind and byWorkload count the faults.
	byKind, byWorkload map[string]int
	endings            map[string]int
	longestStill       time.Duration
}

func newSummary() summary {
	return summary{byKind: map[string]int{}, byWorkload: map[string]int{}, endings: map[string]int{}}
}

func (s *storm) report() {
	list := func(title string, counts map[string]int) {
		fmt.Fprintf(s.out, "\n%s\n", title)
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			fmt.Fprintf(s.out, "%6d  %s\n", counts[name], name)
		}
	}
	list("Faults by kind", s.byKind)

	fmt.Fprint(s.out, "\nFaults by workload\n")
	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "faults\trounds\trecords\trejected\t")
	for _, w := range s.workloads {
		rounds := slices.DeleteFunc(slices.Clone(s.rounds), func(r *round) bool { return r.workload.name != w.name })
		read, rejected := totals(rounds)
		fmt.Fprintf(table, "%d\t%d\t%d\t%d\t  %s\n", s.byWorkload[w.name], len(rounds), read, rejected, w.name)
	}
	_ = table.Flush() // like the other prints

	list("How the processes ended", s.endings)
	read, rejected := totals(s.rounds)
	fmt.Fprintf(s.out, "\nSeed %d: %d faults in %s. All %d rounds are exact: %d records, of which %d were rejected. The longest wait for progress was %s.\n",
		s.seed, s.faults, time.Since(s.began).Round(time.Second), len(s.rounds), read, rejected, s.longestStill.Round(100*time.Millisecond))
}

func totals(rounds []*round) (read, rejected int64) {
	for _, r := range rounds {
		read, rejected = read+r.result.Read, rejected+r.result.Rejected
	}
	return read, rejected
}
