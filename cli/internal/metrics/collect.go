package metrics

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tranche/tranche/manager"
	"github.com/tranche/tranche/worker"
)

// collector describes nothing in advance, as its components come and go.
type collector struct {
	server  *Server
	version string
}

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	s := &scrape{series: map[string]*series{}}
	s.add("build_info", "The program's version.", 1, labels{"version": c.version})
	for _, m := range c.server.list() {
		m.collect(s)
	}
	for _, one := range s.series {
		metric, err := prometheus.NewConstMetric(one.desc, one.kind, one.value)
		if err != nil {
			metric = prometheus.NewInvalidMetric(one.desc, err)
		}
		out <- metric
	}
}

type labels = prometheus.Labels

type series struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value float64
}

// scrape sums the values of one series, since a standby may run several workers.
type scrape struct{ series map[string]*series }

func (s *scrape) add(name, help string, value float64, sets ...labels) {
	all := labels{}
	for _, set := range sets {
		maps.Copy(all, set)
	}
	key := fmt.Sprintf("%s%q", name, all)
	if s.series[key] == nil {
		s.series[key] = &series{desc: prometheus.NewDesc("tranche_"+name, help, nil, all), kind: prometheus.GaugeValue}
		if strings.HasSuffix(name, "_total") {
			s.series[key].kind = prometheus.CounterValue
		}
	}
	s.series[key].value += value
}

func unless(ready bool, why string) string {
	if ready {
		return ""
	}
	return why
}

// AddManager reports on a manager until remove is called. It is ready while it
// has an execution and connected says so of the broker.
func (s *Server) AddManager(job string, progress func() manager.Progress, connected func() bool) (remove func()) {
	began := time.Now()
	return s.add(component{
		whyNotReady: func() string {
			return unless(progress().Execution != 0 && connected(), "the manager has no execution yet, or cannot reach the broker")
		},
		collect: func(s *scrape) {
			p := progress()
			if p.Execution == 0 {
				return
			}
			// Prometheus keeps the labels "job" and "instance" for itself.
			execution := labels{"batch_job": job, "execution": strconv.FormatInt(p.Execution, 10)}
			s.add("manager_workers", "Workers that answered the last discovery request.", float64(p.Workers), execution)
			for _, step := range p.Steps {
				s.addStep(step, began, execution)
			}
		},
	})
}

func (s *scrape) addStep(p manager.StepProgress, began time.Time, execution labels) {
	step := labels{"step": p.Name}
	for outcome, count := range map[string]int64{"written": p.Written, "filtered": p.Filtered, "rejected": p.Rejected} {
		s.add("manager_items_total", "The instance's committed records.", float64(count), execution, step, labels{"outcome": outcome})
	}
	if p.Checkpointed.After(began) {
		began = p.Checkpointed
	}
	s.add("manager_items_expected", "The size of the input: an estimate until it is read, or 0 if unknown.", float64(p.Total), execution, step)
	s.add("manager_chunks_in_flight", "Chunks sent and not yet committed.", float64(p.InFlight), execution, step)
	s.add("manager_chunks_resent_total", "Chunks that were published again.", float64(p.Resent), execution, step)
	s.add("manager_replies_ignored_total", "Replies that were late, repeated or not understood.", float64(p.IgnoredReplies), execution, step)
	s.add("manager_checkpoint_age_seconds", "Time since the watermark moved, or since the launch.", time.Since(began).Seconds(), execution, step)
}

// AddWorker reports on a worker until remove is called.
func (s *Server) AddWorker(stats func() worker.Stats) (remove func()) {
	return s.add(component{
		whyNotReady: func() string {
			return unless(stats().Ready, "the worker is starting or stopping, or cannot reach the broker")
		},
		collect: func(s *scrape) {
			w := stats()
			for outcome, count := range map[string]int64{"written": w.Written, "filtered": w.Filtered, "rejected": w.Rejected} {
				s.add("worker_items_total", "Records that this process has committed.", float64(count), labels{"outcome": outcome})
			}
			for outcome, count := range map[string]int64{"committed": w.Committed, "failed": w.Failed, "handed_back": w.HandedBack} {
				s.add("worker_chunks_total", "Chunks that this process has dealt with.", float64(count), labels{"outcome": outcome})
			}
			for phase, spent := range map[string]time.Duration{"process": w.Processing, "write": w.Writing} {
				s.add("worker_phase_seconds_total", "Time spent on chunks that committed.", spent.Seconds(), labels{"phase": phase})
			}
			s.add("worker_retries_total", "Attempts at chunks that failed and were retried.", float64(w.Retries))
			s.add("worker_garbage_total", "Messages that were not chunks.", float64(w.Garbage))
			s.add("worker_chunks_in_flight", "Chunks in hand.", float64(w.Holding))
		},
	})
}

// AddStandby reports on a standby until remove is called.
func (s *Server) AddStandby(ready func() bool, takeovers func() int64) (remove func()) {
	return s.add(component{
		whyNotReady: func() string { return unless(ready(), "the standby cannot reach the job repository or the broker") },
		collect: func(s *scrape) {
			s.add("standby_takeovers_total", "Attempts to take over from a dead manager.", float64(takeovers()))
		},
	})
}
