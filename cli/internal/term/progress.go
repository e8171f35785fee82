package term

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/manager"
)

const (
	pollInterval = 200 * time.Millisecond
	// The pause between log lines doubles from the first to the longest.
	firstPause, maxPause = 5 * time.Second, 30 * time.Second
	// rateWindow is how far back the rate looks.
	rateWindow = 5 * time.Second
)

// ProgressBar keeps a bar on the screen's status line until stop is called. It
// polls, so it costs nothing for each record.
func ProgressBar(screen *Screen, progress func() manager.Progress) (stop func()) {
	stopPolling := pollProgress(progress, func(r reading) { screen.Status(r.bar) })
	return func() {
		stopPolling()
		screen.Status(func(int) string { return "" })
	}
}

// LogProgress logs the progress now and then until stop is called.
func LogProgress(log *slog.Logger, progress func() manager.Progress) (stop func()) {
	pause, last := firstPause, time.Now()
	return pollProgress(progress, func(r reading) {
		if time.Since(last) >= pause {
			pause, last = min(2*pause, maxPause), time.Now()
			log.Info("progress: "+strings.Join(r.facts(), ", "), "execution", r.execution, "step", r.step, "done", r.done, "total", r.total)
		}
	})
}

func pollProgress(progress func() manager.Progress, show func(reading)) (stop func()) {
	ticker, stopped := time.NewTicker(pollInterval), make(chan struct{})
	var polling sync.WaitGroup
	polling.Go(func() {
		var m meter
		for {
			select {
			case now := <-ticker.C:
				if p := progress(); len(p.Steps) > 0 {
					show(m.read(now, p))
				}
			case <-stopped:
				return
			}
		}
	})
	return func() { ticker.Stop(); close(stopped); polling.Wait() }
}

// reading is the state of the steps that are under way, taken together.
type reading struct {
	execution             int64
	step                  string
	done, total, rejected int64
	workers               int
	// rate is in records a second, or negative if it is too early to say.
	rate float64
}

type sample struct {
	at   time.Time
	done int64
}

// meter turns a series of states into readings.
type meter struct {
	step    string
	samples []sample
}

func (m *meter) read(now time.Time, p manager.Progress) reading {
	r := reading{execution: p.Execution, workers: p.Workers, rate: -1}
	for _, step := range p.Steps {
		r.rejected += step.Rejected
	}
	active := slices.DeleteFunc(slices.Clone(p.Steps), func(s manager.StepProgress) bool { return s.Total > 0 && s.Done >= s.Total })
	if len(active) == 0 {
		active = p.Steps[len(p.Steps)-1:]
	}
	var names []string
	for _, step := range active {
		names, r.done, r.total = append(names, step.Name), r.done+step.Done, r.total+max(step.Total, step.Done)
	}
	if slices.ContainsFunc(active, func(s manager.StepProgress) bool { return s.Total == 0 }) {
		r.total = 0
	}
	if r.step = strings.Join(names, "+"); r.step != m.step {
		m.step, m.samples = r.step, nil
	}
	m.samples = append(m.samples, sample{now, r.done})
	for len(m.samples) > 2 && now.Sub(m.samples[1].at) >= rateWindow {
		m.samples = m.samples[1:]
	}
	if first := m.samples[0]; now.After(first.at) {
		r.rate = float64(max(r.done-first.done, 0)) / now.Sub(first.at).Seconds()
	}
	return r
}

// facts puts the most useful first, as a narrow screen cuts off the last.
func (r reading) facts() []string {
	facts := []string{humanize.Comma(r.done) + " records"}
	if r.total > 0 {
		facts = []string{fmt.Sprintf("%d%%", r.done*100/r.total), humanize.Comma(r.done)}
	}
	if r.rate >= 10 || r.rate == 0 {
		facts = append(facts, humanize.Comma(int64(r.rate))+"/s")
	} else if r.rate > 0 {
		facts = append(facts, fmt.Sprintf("%.1f/s", r.rate))
	}
	const year = 365 * 24 * 3600
	if left := float64(r.total-r.done) / r.rate; r.rate > 0 && left > 0 && left < year {
		facts = append(facts, Duration(time.Duration(left+1)*time.Second)+" left")
	}
	if r.rejected > 0 {
		facts = append(facts, humanize.Comma(r.rejected)+" rejected")
	}
	if r.workers == 1 {
		return append(facts, "1 worker")
	}
	return append(facts, fmt.Sprintf("%d workers", r.workers))
}

func (r reading) bar(columns int) string {
	// The bar's length leaves the facts room to grow, so that it does not jitter.
	const maxNameWidth, factsWidth, minLength, maxLength = 20, 58, 5, 40
	name, facts := Clip(Printable(r.step), maxNameWidth), strings.Join(r.facts(), "  ")
	length := min(columns-Width(name)-max(factsWidth, len(facts))-2, maxLength)
	if r.total == 0 || length < minLength {
		return name + " " + facts
	}
	filled := int(int64(length) * r.done / r.total)
	return name + " " + strings.Repeat("█", filled) + strings.Repeat("░", length-filled) + " " + facts
}
