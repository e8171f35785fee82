package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/cli/internal/jobfile"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/load"
	"github.com/tranche/tranche/internal/jobs/tableset"
	"github.com/tranche/tranche/internal/jobs/transfer"
)

// stepPlan is what a dry run shows of a job file's step.
type stepPlan struct {
	Name string       `json:"name"`
	Kind jobfile.Kind `json:"kind"`
	Line int          `json:"line"`
	// Settings are its command's, with the parameters put in. Args are those bound to its SQL.
	Settings map[string]string `json:"settings"`
	Args     map[string]string `json:"args,omitempty"`
	// Tables are what a pattern stands for.
	Tables []string `json:"tables,omitempty"`
	// Loads say how the files would be read.
	Loads []*load.Preview `json:"loads,omitempty"`
	// NewFiles says which of a drop folder's would be.
	NewFiles *newFilesPlan `json:"new_files,omitempty"`
	// Problem is why the step could not run as things are. An earlier step may mend that.
	Problem string     `json:"problem,omitempty"`
	Steps   []stepPlan `json:"steps,omitempty"`
}

// showPlan is the dry run of a job file.
func (s *session) showPlan(file *jobfile.File, steps []jobfile.Step) error {
	return s.inspectTarget(func(target load.Target) error {
		plans := s.planSteps(file, steps, target)
		if s.json {
			return printJSON(s, struct {
				Job   string     `json:"job"`
				Steps []stepPlan `json:"steps"`
			}{file.Name, plans})
		}
		_, err := fmt.Fprintf(s.Stdout, "Job %s\n\n%s%s", term.Printable(file.Name), describePlans(plans), dryRunNote)
		return err
	})
}

func (s *session) planSteps(file *jobfile.File, steps []jobfile.Step, target load.Target) (plans []stepPlan) {
	for _, step := range steps {
		p := stepPlan{Name: step.Origin.Name, Kind: step.Kind, Line: step.Line, Settings: step.Command.Params.Storable(), Args: file.ShowArgs(step.Args)}
		maps.DeleteFunc(p.Settings, func(name, _ string) bool { return jobs.IsDerived(name) && name != transfer.Location })
		if p.Steps = s.planSteps(file, step.Steps, target); len(p.Steps) == 0 && step.Kind != jobfile.SQL {
			p.Problem = s.errorText(s.planCommand(&p, step, target))
		}
		plans = append(plans, p)
	}
	return plans
}

func (s *session) planCommand(p *stepPlan, step jobfile.Step, target load.Target) error {
	if step.LoadsNewFiles() {
		files, err := s.planNewFiles(launch{job: step.Command.Job, params: step.Command.Params.Storable()})
		if err == nil {
			p.NewFiles = &files
		}
		return err
	}
	commands, err := tableset.Expand(s.stopping, step.Command, target.DB, s.log)
	for _, c := range commands {
		if tableset.IsPattern(step.Command.Params) {
			p.Tables = append(p.Tables, c.Destination())
		}
		if step.Kind != jobfile.Load {
			_, source := s.databases.Sources()
			err = errors.Join(err, transfer.Preflight(s.stopping, tranche.Params(c.Params), source, target.DB), transfer.PreflightRemote(s.stopping, tranche.Params(c.Params)))
			continue
		}
		preview, problem := load.DryRun(s.stopping, c.Params, target)
		if err = errors.Join(err, problem); problem == nil {
			p.Loads = append(p.Loads, preview)
		}
	}
	return err
}

func describePlans(plans []stepPlan) string {
	var text strings.Builder
	for _, p := range plans {
		var body strings.Builder
		say := func(label, value string) {
			for line := range strings.SplitSeq(strings.TrimSpace(value), "\n") {
				fmt.Fprintln(&body, label, term.Printable(line))
				label = strings.Repeat(" ", len(label))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(p.Settings)) {
			say(name+":", p.Settings[name])
		}
		for _, name := range slices.Sorted(maps.Keys(p.Args)) {
			say(":"+name+" is", p.Args[name])
		}
		if len(p.Tables) > 0 {
			say("It writes", strings.Join(p.Tables, ", "))
		}
		if p.Problem != "" {
			say("It could not run now:", p.Problem)
		}
		body.WriteString("\n")
		if p.NewFiles != nil {
			body.WriteString(p.NewFiles.String())
		}
		for _, preview := range p.Loads {
			body.WriteString(describePreview(preview))
		}
		fmt.Fprintf(&text, "%s (line %d)\n%s", term.Printable(p.Name), p.Line, indent(body.String()+describePlans(p.Steps)))
	}
	return text.String()
}

func indent(text string) (indented string) {
	for line := range strings.Lines(text) {
		if line != "\n" {
			line = "  " + line
		}
		indented += line
	}
	return indented
}
