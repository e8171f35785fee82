package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tranche/tranche/cli/internal/jobfile"
	"github.com/tranche/tranche/cli/internal/notify"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/manager"
)

// This file tells those who are not watching how a launch ended: the launch log, and --notify.

const longestName = 100 // the size of Spring Batch's column

func isJobName(name string) bool {
	return sqldb.Text(name, longestName) == name && term.Printable(name) == name
}

// nameOr returns the name that the command gives its job, or else job.
func (s *session) nameOr(job string) string {
	if !isJobName(s.jobName) {
		return job
	}
	return cmp.Or(s.jobName, job)
}

func (s *session) checkOutcomeFlags() error {
	if !isJobName(s.jobName) {
		return usage("--name takes up to %d printable characters", longestName)
	}
	if s.notifyURL != "" && !notify.ValidURL(s.notifyURL) {
		return usage("--notify takes a URL that starts with http:// or https://")
	}
	return nil
}

// tell records an outcome and posts it. Neither can change the exit code. The post
// waits only briefly for the record, as a database that is down is the likeliest news.
func (s *session) tell(o *outcome, result manager.Result, cause error) {
	s.told.Store(true)
	log := s.newLogger(s.screen) // past --quiet, or nobody would learn that nobody is told
	recorded := make(chan struct{})
	defer func() { <-recorded }()
	go func() {
		defer close(recorded)
		if err := s.endLaunch(o, result, cause); err != nil {
			log.Warn("cannot record this launch, so 'status --within' will not show how it ended", "cause", s.errorText(err))
		}
	}()
	address := cmp.Or(s.notifyURL, o.notifyURL)
	if !notify.ValidURL(address) {
		return
	}
	select { // whoever is notified may well ask for the status
	case <-recorded:
	case <-time.After(partingTime / 2):
	}
	ctx, cancel := s.afterword(notify.Timeout)
	defer cancel()
	message := notify.Message[resultJSON]{ID: o.id, ExitCode: exitCode(cause), Body: s.resultObject(o, result, cause)}
	if err := notify.Post(ctx, address, message); err != nil {
		log.Warn("cannot post the result to --notify", "cause", err)
	}
}

// tellOfRefusal is for a launching command that ended before [session.conclude].
func (s *session) tellOfRefusal(command *cobra.Command, args []string, cause error) {
	flags := command.Flags()
	if !s.parsed {
		// Parsing ends at the first mistake, and the flags that say whom to tell may follow it.
		flags.ParseErrorsAllowlist.UnknownFlagsHandling = pflag.IgnoreUnknownFlag
		_ = flags.ParseAll(args, func(f *pflag.Flag, value string) error {
			_ = flags.Set(f.Name, value) // cause is the first of these errors
			return nil
		})
		_ = s.resolve(flags) // likewise
		s.openLog(flags)
	}
	if dryRun, _ := flags.GetBool("dry-run"); dryRun || s.told.Load() {
		return
	}
	job, address := command.Annotations[launchesKey], ""
	if i := slices.IndexFunc(flags.Args(), jobfile.IsPath); i >= 0 && command.Name() == "run" && s.hasJobFiles() {
		job, address = s.whomToTell(flags.Arg(i), flags.Args()[i+1:])
	}
	job = s.nameOr(job)
	o := newOutcome(cmp.Or(job, command.Name()))
	if o.notifyURL = address; job == "" {
		o.log = nil
	}
	s.tell(o, notLaunched(o.job), cause)
}

// partingTime is how long a command that is leaving may still spend on telling of it.
const partingTime = time.Second

// afterword returns a context for work that follows the job's. A signal to leave at
// once cuts it short, but does not rule it out.
func (s *session) afterword(timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.leaving), timeout)
	disarm := context.AfterFunc(s.leaving, func() { time.AfterFunc(partingTime, cancel) })
	return ctx, func() { disarm(); cancel() }
}
