package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/store/history"
)

func statuses() (names []string) {
	for _, status := range report.Statuses() {
		names = append(names, string(status))
	}
	return names
}

func (s *session) listCommand() *cobra.Command {
	var filter report.Filter
	var status string
	command := &cobra.Command{
		Use:     "list",
		Short:   "List executions, newest first",
		Long:    "Lists executions, newest first. The counts are the instance's, up to and including that execution.",
		Example: s.example("list", "list --restartable", "list --job load --status failed --limit 5 --json"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if filter.Status = history.Status(strings.ToUpper(status)); status != "" && !slices.Contains(statuses(), string(filter.Status)) {
				return usage("--status is one of %s, not %q", strings.Join(statuses(), ", "), status)
			}
			if filter.Limit < 1 || filter.Instance < 0 {
				return usage("--limit and --instance are at least 1")
			}
			return s.list(filter)
		},
	}
	flags := command.Flags()
	flags.StringVar(&filter.Name, "job", "", "only those of the job with this `name`")
	flags.StringVar(&status, "status", "", "only those with this `status`, such as failed")
	flags.Int64Var(&filter.Instance, "instance", 0, "only those of the instance with this `id`")
	flags.BoolVar(&filter.Restartable, "restartable", false, "only those that restart would resume")
	flags.IntVar(&filter.Limit, "limit", 20, "the most to list")
	return command
}

func (s *session) list(filter report.Filter) error {
	reader, err := s.reader()
	if err != nil {
		return err
	}
	list, err := reader.List(s.stopping, filter)
	switch {
	case err != nil:
		return err
	case s.json:
		return printJSON(s, list)
	case len(list) == 0:
		s.log.Info("no such executions in " + s.store.Repository().Location)
		return nil
	}
	table := term.NewTable(s.Stdout)
	table.Right = map[int]bool{0: true, 1: true, 5: true, 6: true, 7: true}
	table.Add("ID", "INSTANCE", "JOB", "STATUS", "STARTED", "TOOK", "WRITTEN", "REJECTED", "DETAIL")
	for _, e := range list {
		table.Add(strconv.FormatInt(e.Execution, 10), strconv.FormatInt(e.Instance, 10), e.Job, statusText(e), timeText(e.Started), took(e),
			humanize.Comma(e.Written), humanize.Comma(e.Rejected), detail(e))
	}
	return table.Flush()
}

// statusText is the stored status, with the state where the status would mislead.
func statusText(e report.Summary) string {
	if slices.Contains([]report.State{report.Stuck, report.Dead, report.Refused}, e.State) {
		return fmt.Sprintf("%s (%s)", e.Status, e.State)
	}
	return string(e.Status)
}

func timeText(stamp string) string { return strings.Replace(stamp, "T", " ", 1) }

// took is empty where nobody knows when the execution ended.
func took(e report.Summary) string {
	if e.State == report.Dead || e.State == report.Unknown {
		return ""
	}
	return term.Seconds(e.Seconds)
}

// detail is what is wrong with an execution, or else what it works on.
func detail(e report.Summary) string {
	const maxWidth = 70
	if e.State == report.Stopped {
		e.Error = ""
	}
	text, _, _ := strings.Cut(cmp.Or(e.Waiting, e.Error, paramsText(e)), "\n")
	return term.Clip(term.Printable(text), maxWidth)
}

func paramsText(e report.Summary) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(e.Params)) {
		pairs = append(pairs, name+"="+shell.Word(strings.ReplaceAll(e.Params[name], "\n", " ")))
	}
	if e.RunID != "" {
		pairs = slices.Insert(pairs, 0, "run-id="+shell.Word(e.RunID))
	}
	return strings.Join(pairs, " ")
}
