package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// visitsTable is where the jobs "slow" and "slow2" record who processed each
// item, and when.
const visitsTable = "CREATE TABLE visits (job text, item bigint, worker bigint, micros bigint, PRIMARY KEY (job, item))"

// slowFleet starts workers that take one chunk at a time.
func (r *rig) slowFleet(workers int) (*fleet, error) {
	if err := r.needJobs(); err != nil {
		return nil, err
	}
	if err := r.reset(visitsTable); err != nil {
		return nil, err
	}
	return r.startFleet(r.jobs, workers, "--concurrency", "1")
}

// launchSlow returns the launch, and a function that awaits and checks it.
func (f *fleet) launchSlow(job string, items, chunkSize int) (*launch, trial) {
	l := f.launch("run", job, "items="+strconv.Itoa(items), "--chunk-size", strconv.Itoa(chunkSize))
	return l, func() (usage, error) {
		used, err := l.expect(allWritten(items))
		if err != nil {
			return used, err
		}
		return used, f.rig.verify("each item is written once", fmt.Sprintf(
			"SELECT count(*) = %[1]d AND min(item) = 1 AND max(item) = %[1]d FROM visits WHERE job = '%[2]s'", items, job))
	}
}

// scaleOut gives each worker the same work, so perfect scaling takes equal time.
func scaleOut(r *rig) ([]figure, error) {
	const many, defaultChunkSize = 32, 0
	perWorker := r.rows / 100
	with := func(workers int) trial {
		return func() (usage, error) {
			f, err := r.slowFleet(workers)
			if err != nil {
				return usage{}, err
			}
			_, finish := f.launchSlow("slow", workers*perWorker, defaultChunkSize)
			return finish()
		}
	}
	crowd, single, err := r.compare(with(many), with(1))
	rate := func(u usage) float64 { return float64(perWorker) / u.wall.Seconds() }
	return []figure{{label: "a worker's rate among 32 over alone", unit: "items/s", value: rate(crowd), baseline: rate(single), atLeast: 0.9}}, err
}

// hoarding lets one worker see the whole queue first. One that hoards goes on to
// do most of the work; otherwise it is ahead only by its early start.
func hoarding(r *rig) ([]figure, error) {
	const workers, chunks = 4, 80
	chunkSize := max(1, r.rows/4000)
	f, err := r.slowFleet(1)
	if err != nil {
		return nil, err
	}
	l, finish := f.launchSlow("slow", chunks*chunkSize, chunkSize)
	err = l.await("a first chunk was written", 50*time.Millisecond, time.Minute, func() (bool, error) {
		written, err := r.number("SELECT count(*) FROM visits")
		return written > 0, err
	})
	if err == nil {
		err = f.addWorkers(workers - 1)
	}
	if err == nil {
		_, err = finish()
	}
	if err != nil {
		return nil, err
	}
	most, err := r.number("SELECT count(*) FROM visits GROUP BY worker ORDER BY 1 DESC LIMIT 1")
	return []figure{{
		label: "the busiest worker over an even share", unit: "chunks",
		value: most / float64(chunkSize), baseline: chunks / workers, atMost: 1.3,
	}}, err
}

func fairness(r *rig) ([]figure, error) {
	items := r.rows / 200
	f, err := r.slowFleet(2)
	if err != nil {
		return nil, err
	}
	_, finishOne := f.launchSlow("slow", items, 50)
	_, finishOther := f.launchSlow("slow2", items, 50)
	_, oneErr := finishOne()
	_, otherErr := finishOther()
	if err := errors.Join(oneErr, otherErr); err != nil {
		return nil, err
	}
	behind, err := r.number(`SELECT count(*) FILTER (WHERE micros <= (SELECT max(micros) FROM visits GROUP BY job ORDER BY 1 LIMIT 1))
		FROM visits GROUP BY job ORDER BY 1 LIMIT 1`)
	return []figure{{label: "share of one job done when the other ends", unit: "items", value: behind, baseline: float64(items), atLeast: 0.8}}, err
}
