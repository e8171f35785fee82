package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// A figure is one measurement in one round.
type figure struct {
	label, unit string
	// With a baseline, the result is value over baseline.
	value, baseline float64
	// atMost and atLeast are the result's target, if not 0.
	atMost, atLeast float64
}

func (f figure) result() float64 {
	if f.baseline != 0 {
		return f.value / f.baseline
	}
	return f.value
}

func timeOver(name string, subject, baseline usage, atMost float64) figure {
	return figure{label: "time over " + name, unit: "s", value: subject.wall.Seconds(), baseline: baseline.wall.Seconds(), atMost: atMost}
}

func peakMemory(whose string, u usage, atMost float64) figure {
	return figure{label: whose + " peak RSS", unit: "MiB", value: u.peakMiB, atMost: atMost}
}

func memoryOver(whose, name string, subject, baseline usage) figure {
	return figure{label: whose + " peak RSS over " + name, unit: "MiB", value: subject.peakMiB, baseline: baseline.peakMiB, atMost: flat}
}

func (f figure) target(result float64) string {
	var text string
	var met bool
	switch {
	case f.atMost != 0:
		text, met = fmt.Sprintf("<= %g", f.atMost), result <= f.atMost
	case f.atLeast != 0:
		text, met = fmt.Sprintf(">= %g", f.atLeast), result >= f.atLeast
	default:
		return ""
	}
	if met {
		return text + " met"
	}
	return text + " MISSED"
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// report prints medians. Ratios are taken within each round first, so that a
// machine that drifts affects both sides alike. rounds[i] is scenarios[i]'s.
func report(out io.Writer, scenarios []scenario, rounds [][][]figure) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CASE\tFIGURE\tMEASURED\tBASELINE\tMEDIAN\tRANGE\tTARGET")
	for i, s := range scenarios {
		if len(rounds[i]) == 0 {
			fmt.Fprintf(table, "%s\tno result\t\t\t\t\t\n", s.name)
			continue
		}
		for j, f := range rounds[i][0] {
			var values, baselines, results []float64
			for _, round := range rounds[i] {
				values, baselines, results = append(values, round[j].value), append(baselines, round[j].baseline), append(results, round[j].result())
			}
			baseline := ""
			if f.baseline != 0 {
				baseline = fmt.Sprintf("%.2f %s", median(baselines), f.unit)
			}
			fmt.Fprintf(table, "%s\t%s\t%.2f %s\t%s\t%.3f\t%.2f-%.2f\t%s\n", s.name, f.label, median(values), f.unit, baseline,
				median(results), slices.Min(results), slices.Max(results), f.target(median(results)))
		}
	}
	return table.Flush()
}
