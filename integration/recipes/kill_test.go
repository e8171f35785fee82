package recipes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/integration/internal/program"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

// A moment is a kind of write to one of Tranche's own tables. The transactions that
// move a job on each have one, so they can stand for its points.
type moment struct{ event, table, condition string }

var (
	// logging is no write, but a line on standard error.
	logging = moment{event: "a log line"}
	// launching creates an execution: at start-up, and between the files of a drop folder.
	launching = moment{"INSERT", "batch_job_execution", "true"}
	// startingStep comes between steps.
	startingStep = moment{"INSERT", "batch_step_execution", "true"}
	// opening also prepares the table: it creates it, or adds a column.
	opening  = moment{"UPDATE", "tranche_step", "NEW.state = 'open' AND OLD.state <> 'open'"}
	midChunk = moment{"INSERT", "tranche_chunk", "true"}
	// finishing publishes, checks, deletes, moves a cursor or runs a step's SQL.
	finishing  = moment{"UPDATE", "tranche_step", "NEW.state = 'done' AND OLD.state <> 'done'"}
	beforeMove = moment{"UPDATE", "tranche_file", "NEW.archived_as <> OLD.archived_as"}
	afterMove  = moment{"UPDATE", "tranche_file", "NEW.vacated AND NOT OLD.vacated"}
	completing = moment{"UPDATE", "batch_job_execution", "NEW.status = 'COMPLETED'"}
	// reporting is a command's last write.
	reporting = moment{"UPDATE", "tranche_launch", "NEW.outcome <> ''"}
)

// A shape is about how much one of a story's commands does. Random kills keep to it,
// as one whose moment never comes lets the job end.
type shape struct{ executions, steps, moves int }

// moments lists those of a command, each as often as it comes.
func (c shape) moments() []moment {
	return slices.Concat(
		[]moment{logging, logging, {"INSERT", "tranche_launch", "true"}, reporting},
		slices.Repeat([]moment{launching, {"UPDATE", "batch_job_execution", "NEW.status = 'STARTED'"}, completing}, c.executions),
		slices.Repeat([]moment{beforeMove, afterMove}, c.moves),
		slices.Repeat([]moment{
			startingStep, opening, midChunk, midChunk, midChunk,
			{"UPDATE", "tranche_step", "NEW.state = 'closed' AND OLD.state = 'open'"},
			{"UPDATE", "tranche_step", "NEW.watermark > OLD.watermark"},
			finishing,
			{"UPDATE", "batch_step_execution", "NEW.status <> OLD.status"},
		}, c.steps))
}

// A kill is a SIGKILL at the nth such moment of a command.
type kill struct {
	moment
	nth int
	// worker is the victim, in place of the manager, where the two are apart.
	worker bool
	// commits lets PostgreSQL carry out the COMMIT that the victim had sent.
	commits bool
}

func at(m moment, nth int) kill { return kill{moment: m, nth: nth} }

// justAfter is at, except that on PostgreSQL the transaction commits, and the victim never learns of it.
func justAfter(m moment, nth int) kill { return kill{moment: m, nth: nth, commits: true} }

func workerAtChunk(nth int) kill { return kill{moment: midChunk, nth: nth, worker: true} }

// randomKills are at most three, as the fourth death over a chunk fails it.
func (c shape) randomKills(r *rand.Rand) []kill {
	moments := c.moments()
	kills := make([]kill, 1+r.IntN(3))
	for i := range kills {
		chosen := r.IntN(len(moments))
		k := kill{moment: moments[chosen], commits: r.IntN(2) == 0}
		for _, m := range moments[:chosen+1] {
			if m == k.moment {
				k.nth++
			}
		}
		k.nth = max(1, k.nth>>i) // less is left after each kill
		k.worker = k.moment == midChunk && r.IntN(2) == 0
		kills[i] = k
	}
	return kills
}

func (k kill) String() string {
	return fmt.Sprintf("%s %s (%s) no. %d, worker=%t, commits=%t", k.event, k.table, k.condition, k.nth, k.worker, k.commits)
}

// interrupt makes one kill, and returns the job's process unless that was the victim.
// A random kill may ask for a moment that never comes, and then the job has ended.
func (s *site) interrupt(l line, job *program.Process, k kill) *program.Process {
	s.t.Helper()
	var gate gate = logGate{k.nth, func() string { return job.Stderr.String() }}
	if k.moment != logging {
		gate = s.closeGate(k)
	}
	job = s.resume(l, job)
	s.await(k.String(), func() bool { return job.Ended() || gate.reached() })
	if job.Ended() {
		require.True(s.t, s.seed != namedKills || gate.reached(), "%s: the job ended before %s", l.night, k)
		gate.open(true)
		return job
	}

	s.t.Logf("%s: %s: killed at %s", l.night, l.command, k)
	s.kills++
	s.beforeKill()
	workerIsHeld := s.worker != nil && k.moment == midChunk
	if s.worker == nil || !k.worker {
		job.Kill()
		job = nil
	}
	// On SQLite the gate never lets go, so the worker dies with its manager.
	if workerIsHeld && (k.worker || !testbed.IsPostgres(s.db)) {
		s.worker.Kill()
		s.worker = nil
	}
	gate.open(k.commits || workerIsHeld && s.worker != nil)
	if job == nil {
		s.afterKill(k.moment)
	}
	return job
}

// logGate holds nothing up, so it also finds a job between its transactions.
type logGate struct {
	lines int
	log   func() string
}

func (g logGate) reached() bool { return strings.Count(g.log(), "\n") >= g.lines }
func (logGate) open(bool)       {}
