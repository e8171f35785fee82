package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/store/history"
)

func (s *session) statusCommand() *cobra.Command {
	var job, within string
	command := &cobra.Command{
		Use:   "status [EXECUTION]",
		Short: "Show how an execution is doing, and what to do next",
		Long: "Shows an execution, by default the latest: its counts, what it waits for or why it failed, its steps,\n" +
			"checkpoints and other attempts, and what to type next. It exits 0 whatever the execution's status.\n\n" +
			"With --within it is a check for a monitor: it exits 0 if the job's last launch completed within that\n" +
			"time, and otherwise 1, with the reason.",
		Example: s.example("status", "status 42 --json", "status --job orders --within 26h"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			checks := command.Flags().Changed("within")
			switch {
			case job != "" && len(args) > 0:
				return usage("give an execution or --job, not both")
			case checks && job == "":
				return usage("--within needs --job, the name of the job to check")
			case checks:
				return s.checkHealth(job, within)
			}
			return s.inspection(func(reader report.Reader, id int64) (err error) {
				if job != "" {
					if id, err = reader.LatestOf(s.stopping, job); err != nil {
						return err
					}
				}
				return s.status(reader, id)
			})(command, args)
		},
	}
	flags := command.Flags()
	flags.StringVar(&job, "job", "", "show the latest execution of the job with this `name`")
	flags.StringVar(&within, "within", "", "exit 1 unless the last launch of --job completed within this `age`, such as 26h or 8d")
	flags.BoolVar(&s.quiet, "quiet", false, "with --within, print nothing if the check passes")
	return command
}

// inspection makes a command that looks at one execution. If none is named, id is 0.
func (s *session) inspection(look func(reader report.Reader, id int64) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) (err error) {
		var id int64
		if len(args) > 0 {
			if id, err = parseExecution(args[0]); err != nil {
				return err
			}
		}
		reader, err := s.reader()
		if err != nil {
			return err
		}
		return look(reader, id)
	}
}

func (s *session) status(reader report.Reader, id int64) error {
	r, err := reader.Describe(s.stopping, id)
	if err != nil {
		return err
	}
	if s.json {
		return printJSON(s, r)
	}
	page := &statusPage{Report: r}
	page.overview()
	page.steps()
	page.checkpoints()
	page.attempts()
	if id == 0 { // with no id the user wants an overview, so show what else is unfinished
		const limit = 100
		unfinished, err := reader.List(s.stopping, report.Filter{Filter: history.Filter{Unfinished: true, Limit: limit}})
		if err != nil {
			return err
		}
		page.others(unfinished)
	}
	page.next()
	_, err = fmt.Fprint(s.Stdout, page.text.String())
	return err
}

// statusPage is a report as text.
type statusPage struct {
	report.Report
	text strings.Builder
}

// shownRows is how many of its newest rows a long section shows.
const shownRows = 5

func (p *statusPage) field(label, value string) {
	const layout = "  %-11s %s\n"
	if value != "" {
		fmt.Fprintf(&p.text, layout, label, term.Indented(value, strings.Repeat(" ", 14)))
	}
}

// section writes a titled table, if it has rows below its header.
func (p *statusPage) section(title string, rows [][]string, numbers ...int) {
	if len(rows) < 2 {
		return
	}
	fmt.Fprintf(&p.text, "\n%s\n", title)
	table := term.NewTable(&p.text)
	table.Indent = "  "
	for _, column := range numbers {
		table.Right[column] = true
	}
	for _, row := range rows {
		table.Add(row...)
	}
	_ = table.Flush() // a strings.Builder cannot fail
}

func (p *statusPage) overview() {
	fmt.Fprintf(&p.text, "%s %s: execution %d of instance %d\n", term.Printable(p.Job), term.Printable(statusText(p.Summary)), p.Execution, p.Instance)
	switch p.State {
	case report.Dead:
		p.field("Problem", "its manager has died, or lost touch with the repository; no more of the input is being read")
	case report.Unknown:
		p.field("Note", "Tranche did not run this execution, and cannot tell whether it is alive")
	case report.Stuck:
		p.field("Problem", p.Waiting)
	default:
		p.field("Cause", p.Error)
	}
	p.field("Records", countsText(p.Read, p.Written, p.Filtered, p.Rejected))
	if p.Behind {
		p.field("", "more may be committed: give a --target that reaches the ledger for exact counts")
	}
	switch {
	case p.Started == "":
	case p.Ended != "":
		p.field("Started", timeText(p.Started)+", and took "+term.Seconds(p.Seconds))
	default:
		p.field("Started", timeText(p.Started)+", "+term.Seconds(p.Seconds)+" ago")
	}
	p.field("Parameters", paramsText(p.Summary))
	p.field("Writes to", p.Target)
	p.field("Manager", p.Manager)
	if p.State == report.Running || p.State == report.Stuck {
		holding := 0
		for _, worker := range p.Workers {
			for _, held := range worker.Holding {
				if held.Execution == p.Execution {
					holding++
				}
			}
		}
		p.field("Workers", fmt.Sprintf("%d, holding %s", len(p.Workers), counted(int64(holding), "chunk")))
	}
}

func (p *statusPage) steps() {
	rows := [][]string{{"NAME", "STATUS", "WRITTEN", "FILTERED", "REJECTED", "CHUNKS", "RETRIES", "PROGRESS"}}
	for _, step := range p.Steps {
		var notes []string
		if progress := step.Progress; progress != nil && step.Status != history.Completed {
			if done := max(step.Read, progress.Committed); progress.Total > 0 {
				total := max(progress.Total, done)
				notes = append(notes, fmt.Sprintf("%d%% of about %s", done*100/total, humanize.Comma(total)))
			}
			if step.Status.Active() && p.State != report.Dead {
				notes = append(notes, counted(int64(progress.InFlight), "chunk")+" in flight")
			}
		} else if step.Execution != p.Execution {
			notes = append(notes, fmt.Sprintf("in execution %d", step.Execution))
		}
		rows = append(rows, []string{
			step.Name, string(step.Status), humanize.Comma(step.Written), humanize.Comma(step.Filtered), humanize.Comma(step.Rejected),
			humanize.Comma(step.Commits), humanize.Comma(step.Rollbacks), strings.Join(notes, ", "),
		})
	}
	p.section("Steps", rows, 2, 3, 4, 5, 6)
}

// newest returns the end of a long list, and a title that says so.
func newest[T any](title string, list []T) (string, []T) {
	if len(list) <= shownRows {
		return title, list
	}
	return fmt.Sprintf("%s (the last %d of %d; --json has all)", title, shownRows, len(list)), list[len(list)-shownRows:]
}

func (p *statusPage) checkpoints() {
	title, shown := newest("Checkpoints", p.Checkpoints)
	rows := [][]string{{"STEP", "ID", "KIND", "STATUS", "WATERMARK", "TOOK", "AT"}}
	for _, c := range shown {
		rows = append(rows, []string{c.Step, strconv.FormatInt(c.ID, 10), c.Kind, c.Status, humanize.Comma(c.Watermark), humanize.Comma(c.Millis) + "ms", timeText(c.Ended)})
	}
	p.section(title, rows, 1, 4, 5)
}

func (p *statusPage) attempts() {
	title, shown := newest("Other attempts", p.Attempts)
	rows := [][]string{{"ID", "STATUS", "STARTED", "WRITTEN", "CAUSE"}}
	for _, e := range shown {
		cause, _, _ := strings.Cut(e.Error, "\n")
		rows = append(rows, []string{strconv.FormatInt(e.Execution, 10), statusText(e), timeText(e.Started), humanize.Comma(e.Written), cause})
	}
	p.section(title, rows, 0, 3)
}

func (p *statusPage) others(unfinished []report.Summary) {
	rows := [][]string{{"ID", "JOB", "STATUS", "STARTED", "DETAIL"}}
	for _, e := range unfinished {
		if e.Instance != p.Instance {
			rows = append(rows, []string{strconv.FormatInt(e.Execution, 10), e.Job, statusText(e), timeText(e.Started), detail(e)})
		}
	}
	title := "Also unfinished"
	if len(rows) > shownRows+1 {
		title, rows = title+" (the newest; 'list' has more)", rows[:shownRows+1]
	}
	p.section(title, rows, 0)
}

func (p *statusPage) next() {
	if len(p.Next) > 0 {
		p.text.WriteString("\nNext\n")
	}
	for _, advice := range p.Next {
		fmt.Fprintf(&p.text, "  # %s\n", term.Printable(advice.Why))
		if advice.Command != "" {
			fmt.Fprintf(&p.text, "  %s\n", term.Printable(advice.Command))
		}
	}
}
