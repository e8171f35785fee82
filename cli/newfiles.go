package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/engine/graph"
	"github.com/tranche/tranche/internal/engine/inproc"
	"github.com/tranche/tranche/internal/engine/launchopts"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/engine/tally"
	"github.com/tranche/tranche/internal/jobs/dropfolder"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

// isNewFiles reports whether a load's parameters ask for --new-files.
func isNewFiles(params map[string]string) bool {
	set, _ := strconv.ParseBool(params[load.NewFiles]) // the launch reports a wrong value
	return set
}

// openFolder checks a load of new files, and lists them.
func openFolder(ctx context.Context, l launch) (*dropfolder.Folder, error) {
	switch {
	case l.again || l.runID != "":
		return nil, usage("--new-files goes by the files' content, so it takes no --again or --run-id; 'files --forget' makes a file new again")
	case strings.Contains(l.params["table"], "{name}"):
		return nil, usage("--new-files loads into one table, so --table cannot hold {name}")
	}
	values, err := param.Bind(graph.Specs(l.job), l.params)
	if err == nil {
		_, err = graph.Build(l.job, values)
	}
	if err != nil {
		return nil, err
	}
	return dropfolder.Open(ctx, values)
}

// loadNewFiles is the work of load --new-files.
func (s *session) loadNewFiles(o *outcome, l launch) (manager.Result, error) {
	began := time.Now()
	folder, err := startUp(s, func() (*dropfolder.Folder, error) {
		folder, err := openFolder(s.stopping, l)
		if err == nil {
			err = s.checkGrants(l, folder.Params())
		}
		if err == nil {
			_, err = s.managerConfig(false)
		}
		return folder, err
	})
	if err == nil {
		err = s.beginLaunch(o)
	}
	if err != nil {
		return notLaunched(o.job), err
	}
	files, err := s.runFolder(s.stopping, folder, o, l, s.tuning, func(file dropfolder.File) {
		if file.Outcome != dropfolder.Stopped {
			s.say(describeFile(file))
		}
	})
	if err == nil {
		s.warnOfHalfLoads(l.params["table"])
	}
	files.Files = append([]dropfolder.File{}, files.Files...)
	o.Summary = &files
	total := files.Total()
	result := manager.Result{
		Job: o.job, Status: string(history.Completed), Instance: total.Instance, Execution: total.Execution,
		Read: total.Read, Written: total.Written, Filtered: total.Filtered, Rejected: total.Rejected,
	}
	switch {
	case errors.Is(err, manager.ErrStopped):
		result.Status = string(history.Stopped)
	case err != nil:
		result.Status = string(history.Failed)
	case result.Execution == 0:
		o.Skipped = "no new files (" + countFiles(files) + ")"
		return result, nil
	}
	o.summary = fmt.Sprintf("%s %s: %s (%s, %s)", term.Printable(o.job), result.Status,
		countsText(total.Read, total.Written, total.Filtered, total.Rejected), countFiles(files), time.Since(began).Round(10*time.Millisecond))
	return result, err
}

// loadNewFilesFor is loadNewFiles for the step of a job that has this id, as a
// [graph.LaunchFunc]. The session's store and broker must be open.
func (s *session) loadNewFilesFor(ctx context.Context, l launch, tuning manager.Tuning, parent string) (tally.Counts, error) {
	l.params = maps.Clone(l.params)
	l.params[load.Parent] = parent
	folder, cause := openFolder(ctx, l)
	if cause == nil {
		// It is no launch of its own, so it is not recorded as one.
		_, cause = s.runFolder(ctx, folder, &outcome{job: l.jobName()}, l, tuning, func(file dropfolder.File) { s.log.Info(describeFile(file)) })
	}
	counts, err := s.countChildren(parent)
	return counts, cmp.Or(cause, err)
}

// countChildren adds up what the loads of a parent have committed.
func (s *session) countChildren(parent string) (total tally.Counts, err error) {
	children, err := history.History{DB: s.store.Repository()}.InstancesWith(s.leaving, load.Parent, parent)
	for _, child := range children {
		tallies, err := ledger.Ledger{DB: s.store.Target()}.Tallies(s.leaving, child.Token)
		if err != nil {
			return total, err
		}
		for _, t := range tallies {
			total = total.Plus(t.Counts)
		}
	}
	return total, err
}

// runFolder loads the files, with one worker for them all in the local profile.
func (s *session) runFolder(stop context.Context, folder *dropfolder.Folder, o *outcome, l launch, tuning manager.Tuning, report func(dropfolder.File)) (files dropfolder.Summary, err error) {
	work := func(alive context.Context) (dropfolder.Summary, error) {
		stop, cancel := context.WithCancel(stop)
		defer cancel()
		defer context.AfterFunc(alive, cancel)()
		shared := &serving{stop: stop, alive: alive}
		return folder.Load(stop, dropfolder.Runner{Store: s.store, Log: s.log, Report: report, Launch: func(request dropfolder.Request) (dropfolder.Instance, error) {
			r, err := s.loadFile(o, l, tuning, shared, request)
			return dropfolder.Instance{Instance: r.Instance, Execution: r.Execution, Read: r.Read, Written: r.Written, Filtered: r.Filtered, Rejected: r.Rejected}, err
		}})
	}
	if s.profile == profileManager {
		return work(s.leaving)
	}
	w, err := s.newWorker([]tranche.Job{l.job}, nil)
	if err != nil {
		return files, err
	}
	defer s.metrics.AddWorker(w.Stats)()
	return inproc.Serve(s.leaving, w, work)
}

// loadFile runs the instance of one file.
func (s *session) loadFile(o *outcome, l launch, tuning manager.Tuning, shared *serving, request dropfolder.Request) (manager.Result, error) {
	l.params = maps.Clone(l.params)
	l.params["file"] = request.Path
	delete(l.params, load.Settle)
	delete(l.params, load.Archive)
	if request.Resume == 0 {
		l.preflight = func(values param.Values) error { return s.preflightLoad(request.Launch, values) }
	}
	config, err := s.configure(l)
	if err != nil {
		return notLaunched(o.job), err
	}
	// What was loaded from the path before is for the ledger to judge, not the job tables.
	config.Tuning, config.Resume, config.Again = tuning, request.Resume, request.Resume == 0
	return s.manage(o, run{config: config, options: launchopts.Options{Name: l.name}, files: request.Launch, serving: shared})
}

func describeFile(f dropfolder.File) string {
	text := string(f.Outcome)
	switch f.Outcome {
	case dropfolder.New:
		text += ", " + counted(f.Read, "record")
	case dropfolder.Resent:
		text = "already in, as " + f.SameAs
	case dropfolder.In:
		text = "already in"
	case dropfolder.Empty:
		text = "no records"
	}
	if f.Skipped > 0 && f.Outcome != dropfolder.Refused {
		text += fmt.Sprintf(" after the %s of %s", counted(f.Skipped, "record"), f.SameAs)
	}
	if f.Execution != 0 && f.Outcome != dropfolder.Refused {
		text += fmt.Sprintf(": %s (execution %d)", countsText(f.Read, f.Written, f.Filtered, f.Rejected), f.Execution)
	}
	if f.ArchivedAs != "" {
		text += "; moved to " + f.ArchivedAs
	}
	if f.Reason != "" && !f.IsTrouble() { // trouble is in the command's error
		text += "; " + f.Reason
	}
	return term.Printable(f.Path + ": " + text)
}

func countFiles(files dropfolder.Summary) string {
	var parts []string
	add := func(count int, what string) {
		if count > 0 && len(parts) == 0 {
			parts = append(parts, counted(int64(count), "file")+" "+what)
		} else if count > 0 {
			parts = append(parts, humanize.Comma(int64(count))+" "+what)
		}
	}
	for _, outcome := range []dropfolder.Outcome{dropfolder.Loaded, dropfolder.New, dropfolder.Stopped, dropfolder.Failed, dropfolder.Refused, dropfolder.Empty, dropfolder.Unsettled, dropfolder.Held} {
		add(files.Count(outcome), string(outcome))
	}
	add(files.AlreadyIn+files.Count(dropfolder.Resent), "already in")
	return cmp.Or(strings.Join(parts, ", "), "none matches")
}

// newFilesPlan is the result of a dry run.
type newFilesPlan struct {
	dropfolder.Summary
	// Preview is of the first new file, if there is one.
	*load.Preview
}

// planNewFiles says what a load of new files would do.
func (s *session) planNewFiles(l launch) (plan newFilesPlan, err error) {
	folder, err := openFolder(s.stopping, l)
	if err != nil {
		return plan, err
	}
	err = s.inspectTarget(func(target load.Target) error {
		if plan.Summary, err = folder.Plan(s.stopping, target.DB); err != nil {
			return err
		}
		plan.Files = append([]dropfolder.File{}, plan.Files...)
		for _, file := range plan.Files {
			if file.Outcome != dropfolder.New {
				continue
			}
			params := maps.Clone(l.params)
			params["file"] = file.Path
			values, err := param.Bind(graph.Specs(l.job), params)
			if err == nil {
				plan.Preview, err = load.DryRun(s.stopping, values, target)
			}
			return err
		}
		return nil
	})
	return plan, err
}

func (p newFilesPlan) String() string {
	var text strings.Builder
	for _, file := range p.Files {
		if fmt.Fprint(&text, describeFile(file)); file.IsTrouble() {
			fmt.Fprint(&text, "; "+term.Printable(file.Reason))
		}
		fmt.Fprintln(&text)
	}
	fmt.Fprintf(&text, "Files: %s.\n\n", countFiles(p.Summary))
	if p.Preview != nil {
		text.WriteString(describePreview(p.Preview))
	}
	return text.String()
}

func (s *session) dryRunNewFiles(l launch) error {
	plan, err := s.planNewFiles(l)
	switch {
	case err != nil:
		return err
	case s.json:
		return printJSON(s, plan)
	}
	_, err = fmt.Fprint(s.Stdout, plan, dryRunNote)
	return err
}
