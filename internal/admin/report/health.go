package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
)

// The states that only a [Health] has.
const (
	Skipped  State = "skipped" // it had nothing to do
	Killed   State = "killed"
	TooOld   State = "too_old"
	NeverRan State = "never_ran"
)

// Health says whether a job's last launch completed recently enough.
type Health struct {
	Job   string `json:"job"`
	OK    bool   `json:"ok"`
	State State  `json:"state"`
	// Reason is the verdict as a sentence about the job, without the error.
	Reason string `json:"reason"`
	// Age is the seconds since the launch ended, or was last heard from.
	Age float64 `json:"age_seconds"`
	// Instance and Execution are 0 if the launch had none.
	Instance  int64  `json:"instance"`
	Execution int64  `json:"execution"`
	Error     string `json:"error"`
	// Skipped is why it had nothing to do.
	Skipped string `json:"skipped,omitempty"`
}

// NoHealth is the verdict on a job whose repository has nothing to read, or cannot be read.
func NoHealth(name string, state State, cause string) Health {
	return Health{Job: name, State: state, Error: cause}.judged(0)
}

// LatestOf returns the latest execution of the job with this name.
func (r Reader) LatestOf(ctx context.Context, name string) (int64, error) {
	repository, err := r.Store.ReadHistory(ctx)
	if err != nil {
		return 0, err
	}
	e, err := latestOf(ctx, repository, name)
	if err == nil && e.Name == "" {
		err = errs.Usage(fmt.Errorf("%s has no execution of job %s; 'list' shows those it has", repository.DB.Location, name))
	}
	return e.ID, err
}

// latestOf returns the zero Execution if there is none.
func latestOf(ctx context.Context, repository history.History, name string) (history.Execution, error) {
	found, err := repository.Executions(ctx, history.Filter{Name: name, Limit: 1})
	if len(found) == 0 {
		return history.Execution{}, err
	}
	return found[0], nil
}

// Health judges the last launch of the job with this name.
func (r Reader) Health(ctx context.Context, name string, within time.Duration) (Health, error) {
	h, err := r.lastLaunch(ctx, name)
	if errors.Is(err, store.ErrEmpty) {
		return NoHealth(name, NeverRan, err.Error()), nil
	}
	h.Job = name
	return h.judged(within), err
}

func (r Reader) lastLaunch(ctx context.Context, name string) (Health, error) {
	repository, err := r.Store.ReadHistory(ctx)
	if err != nil {
		return Health{}, err
	}
	// In this order, an execution's entry is seen even if its command has only just begun.
	latest, err := latestOf(ctx, repository, name)
	if err != nil {
		return Health{}, err
	}
	launch, err := repository.LastLaunch(ctx, name)
	if err != nil {
		return Health{}, err
	}
	isItsOwn := launch.ID != "" && latest.Launch.V.LogID == launch.ID
	switch {
	case launch.ID == "" && latest.Name == "":
		return Health{State: NeverRan}, nil
	case launch.ID == "", latest.ID > launch.NewestExecution && !isItsOwn:
		// A library, an older program or a command with another name has run it since.
		return healthOfExecution(ctx, repository, latest)
	case launch.Outcome == history.LaunchRepeated:
		// Asking again neither undoes the work nor makes it newer.
		e, err := repository.Execution(ctx, launch.Execution)
		if err == nil {
			return healthOfExecution(ctx, repository, e)
		} else if !errors.Is(err, history.ErrNoExecution) {
			return Health{}, err
		}
	case launch.Outcome == "" && isItsOwn:
		launch.Instance, launch.Execution = latest.Instance, latest.ID
	}
	return healthOfLaunch(launch), nil
}

func healthOfLaunch(l history.LoggedLaunch) Health {
	h := Health{Age: l.Age, Instance: l.Instance, Execution: l.Execution, Error: l.Message}
	switch {
	case l.Alive:
		h.State = Running
	case l.Outcome == "" || l.Outcome == history.LaunchKilled:
		h.State = Killed
	case l.Outcome == history.LaunchSkipped:
		h.State, h.Skipped, h.Error = Skipped, l.Message, ""
	default:
		states := map[history.LaunchOutcome]State{history.LaunchCompleted: Completed, history.LaunchFailed: Failed, history.LaunchStopped: Stopped}
		h.State = cmp.Or(states[l.Outcome], Refused)
	}
	return h
}

func healthOfExecution(ctx context.Context, repository history.History, e history.Execution) (h Health, err error) {
	h = Health{State: stateOf(e), Instance: e.Instance, Execution: e.ID, Error: e.Message}
	switch {
	case e.Dead() || e.Ending == history.Died:
		h.State = Killed
	case e.Running():
		h.State = Running
	case h.State == Abandoned:
		h.State = Failed
	}
	h.Age, err = repository.AgeOf(ctx, e)
	return h, err
}

// judged fills in the verdict.
func (h Health) judged(within time.Duration) Health {
	if h.OK = h.State == Completed || h.State == Skipped; h.OK && h.Age > within.Seconds() {
		h.OK, h.State = false, TooOld
	}
	h.Age = math.Round(max(h.Age, 0)*1000) / 1000
	ago := time.Duration(h.Age*float64(time.Second)).Round(time.Second).String() + " ago"
	h.Reason = map[State]string{
		Completed: "completed " + ago,
		Skipped:   "completed " + ago + ", with nothing to do",
		TooOld:    fmt.Sprintf("is too old: it last completed %s, which is not within %s", ago, within),
		Failed:    "failed " + ago,
		Refused:   "was refused " + ago,
		Stopped:   "was stopped " + ago,
		Running:   "is still running",
		Killed:    "was killed, or lost touch with the repository, " + ago,
		NeverRan:  "never ran",
		Unknown:   "is in an unknown state",
	}[h.State]
	return h
}
