package dashboard

import (
	"fmt"
	"math"
	"strings"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/store/history"
)

// gauge is how far the chunk steps of an execution have got.
type gauge struct {
	// Total is 0 if it is not known.
	Done, Watermark, Total int64
	// Rate is in records a second: recent while it is Live, else the average.
	Rate float64
	Live bool
	// Left is the seconds to go at that rate, or 0.
	Left float64
}

func gaugeOf(e report.Summary, steps []history.StepProgress, samples []history.Sample) gauge {
	g := gauge{Live: e.State == report.Running || e.State == report.Stuck || e.State == report.Stopping}
	known := true
	for _, step := range steps {
		g.Done, g.Watermark, g.Total = g.Done+step.Committed, g.Watermark+step.Watermark, g.Total+max(step.Total, step.Committed)
		known = known && (step.Total > 0 || e.State == report.Completed)
	}
	if !known {
		g.Total = 0
	}
	const recentSeconds = 10
	if len(samples) > 0 {
		from, last := history.Sample{}, samples[len(samples)-1]
		for _, s := range samples {
			if g.Live && s.Seconds <= last.Seconds-recentSeconds {
				from = s
			}
		}
		g.Rate = rateBetween(from, last)
	}
	if e.State == report.Running && g.Rate > 0 && g.Total > g.Done {
		g.Left = float64(g.Total-g.Done) / g.Rate
	}
	return g
}

// Percent is n as a part of the total. It rounds down, so that 100 means all.
func (g gauge) Percent(n int64) float64 {
	if g.Total == 0 {
		return 0
	}
	return math.Floor(1000*float64(n)/float64(g.Total)) / 10
}

func rateBetween(a, b history.Sample) float64 {
	if b.Seconds <= a.Seconds {
		return 0
	}
	return float64(max(0, b.Records-a.Records)) / (b.Seconds - a.Seconds)
}

// plot is throughput over time, drawn in a square of side 100.
type plot struct {
	// Line is an SVG path, or "" if there is nothing to draw.
	Line      string
	Intervals []interval
	// Rates label the vertical axis from the top, and Times the other.
	Rates, Times [3]float64
}

type interval struct{ X, Width, Seconds, Rate float64 }

func plotOf(samples []history.Sample) (p plot) {
	var before history.Sample
	var peak float64
	for i, s := range samples {
		// A sliver of time would show one chunk as a spike.
		if s.Seconds-before.Seconds < 0.4 && (i < len(samples)-1 || len(p.Intervals) > 0) {
			continue
		}
		rate := rateBetween(before, s)
		p.Intervals = append(p.Intervals, interval{X: before.Seconds, Seconds: s.Seconds, Rate: rate})
		before, peak = s, max(peak, rate)
	}
	if len(p.Intervals) < 2 {
		return plot{}
	}
	top, length := roundUp(peak), before.Seconds
	p.Rates, p.Times = [3]float64{top, top / 2, 0}, [3]float64{0, length / 2, length}
	height := func(in interval) float64 { return 100 - 100*in.Rate/top }
	line := fmt.Appendf(nil, "M0,%.1f", height(p.Intervals[0]))
	for i := range p.Intervals {
		in := &p.Intervals[i]
		in.X, in.Width = math.Round(1e4*in.X/length)/100, math.Round(1e4*(in.Seconds-in.X)/length)/100
		line = fmt.Appendf(line, "L%.2f,%.1f", in.X+in.Width/2, height(*in))
	}
	p.Line = string(line) + "H100"
	return p
}

// roundUp returns a round number for the top of an axis.
func roundUp(peak float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(peak, 1))))
	for _, step := range []float64{1, 1.2, 1.6, 2, 3, 4, 5, 6, 8} {
		if step*unit >= peak {
			return step * unit
		}
	}
	return 10 * unit
}

// chunkMap is a step's chunks around the oldest that is not committed.
type chunkMap struct {
	history.StepProgress
	Cells []cell
	// Oldest is that chunk's number, or 0.
	Oldest int64
}

type cell struct {
	Number int64
	// State is committed, ahead (committed beyond a gap), open, resent or failed.
	State string
}

func mapOf(step history.StepProgress) chunkMap {
	m := chunkMap{StepProgress: step}
	states := map[byte]string{'c': "ahead", 'o': "open", 'r': "resent", 'f': "failed"}
	contiguous := len(step.Chunks) - len(strings.TrimLeft(step.Chunks, "c"))
	// A manager forgets the chunks that a checkpoint has folded. Putting some
	// back keeps the oldest open one in its place.
	const behind, maxShown = 40, 240
	folded := int(max(0, min(int64(behind-contiguous), step.FirstChunk-1)))
	letters := strings.Repeat("c", folded) + step.Chunks
	contiguous += folded
	for i := range min(len(letters), maxShown) {
		c := cell{step.FirstChunk + int64(i-folded), states[letters[i]]}
		if i < contiguous {
			c.State = "committed"
		} else if i == contiguous {
			m.Oldest = c.Number
		}
		m.Cells = append(m.Cells, c)
	}
	return m
}
