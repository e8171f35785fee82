package cli

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/internal/store/operate"
)

func (s *session) pruneCommand() *cobra.Command {
	var p operate.Prune
	var age string
	command := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Delete old history",
		Long: "Deletes the executions, checkpoints, rejects and ledger rows of instances that completed or were\n" +
			"abandoned long ago, and the log of old launches. It keeps unfinished instances, each job's last launch,\n" +
			"whatever refuses a repeated run, and any history that Tranche did not write.\n" +
			"The rows that jobs wrote are never touched.",
		Example: s.example("prune --older-than 90d --dry-run", "prune --older-than 90d"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if p.OlderThan, err = parseAge("--older-than", age); err != nil {
				return err
			}
			return s.prune(p)
		},
	}
	flags := command.Flags()
	flags.StringVar(&age, "older-than", "", "the `age` from which to prune, such as 90d, 4w or 12h")
	flags.BoolVar(&p.DryRun, "dry-run", false, "only count")
	flags.BoolVar(&p.WithoutLedger, "without-ledger", false, "also prune instances that wrote to another --target, leaving their ledger rows there")
	_ = command.MarkFlagRequired("older-than") // it exists
	return command
}

// parseAge is time.ParseDuration with days and weeks.
func parseAge(flag, text string) (time.Duration, error) {
	const day, maxDays = 24 * time.Hour, 100_000
	if parts := regexp.MustCompile(`^(\d{1,6})([dw])$`).FindStringSubmatch(text); parts != nil {
		days, _ := strconv.Atoi(parts[1]) // it is digits
		if parts[2] == "w" {
			days *= 7
		}
		return time.Duration(min(days, maxDays)) * day, nil
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, usage("%s takes an age like 90d, 4w or 12h, not %q", flag, text)
	}
	return age, nil
}

func (s *session) prune(p operate.Prune) (err error) {
	if p.DryRun {
		_, err = s.reader()
	} else {
		p.NoDDL, s.databases.NoCreate = s.databases.NoCreate, true
		err = s.openStore(true)
	}
	if err != nil {
		return err
	}
	done, err := operate.Operator{Store: s.store, Logger: s.log}.Prune(s.stopping, p)
	if err != nil {
		return err
	}
	for _, target := range slices.Sorted(maps.Keys(done.Elsewhere)) {
		s.log.Warn(fmt.Sprintf("left %s that wrote to %s; prune again with that --target, or with --without-ledger if it is gone",
			counted(done.Elsewhere[target], "instance"), target))
	}
	if s.json {
		return printJSON(s, struct {
			operate.Pruned
			DryRun bool `json:"dry_run"`
		}{done, p.DryRun})
	}
	format := "Deleted %s and %s, and trimmed %s to what refuses a repeated run.\n"
	if p.DryRun {
		format = "Would delete %s and %s, and trim %s to what refuses a repeated run.\n"
	}
	_, err = fmt.Fprintf(s.Stdout, format, counted(done.Executions, "execution"), counted(done.Instances, "instance"), counted(done.Trimmed, "instance"))
	return err
}
