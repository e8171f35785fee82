package report

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/admin/obstacle"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs/shell"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/jobs/pipeline"
	"github.com/tranche/tranche/internal/jobs/transfer"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/store/history"
)

// Advice is something that an operator can do.
type Advice struct {
	// Action is status, stop, restart, abandon, rejects or workers.
	Action string `json:"action"`
	// Command is ready for a shell, or "" if only the original command will do.
	Command string `json:"command"`
	Why     string `json:"why"`
}

// Invocation is how this program was pointed at its databases.
type Invocation struct {
	// Program is "tranche" by default.
	Program string
	// DB, Target and MetaSchema are the flags to repeat; each may be "". Passwords
	// in them are left out.
	DB, Target, MetaSchema string
	// HasTarget says that the target is set, if only in the environment.
	HasTarget bool
}

// Command returns a line for a shell.
func (i Invocation) Command(args ...string) string {
	words := append([]string{cmp.Or(i.Program, "tranche")}, args...)
	for _, flag := range [][2]string{{"--db", withoutPassword(i.DB)}, {"--target", withoutPassword(i.Target)}, {"--meta-schema", i.MetaSchema}} {
		if flag[1] != "" {
			words = append(words, flag[:]...)
		}
	}
	for at, word := range words {
		words[at] = shell.Word(word)
	}
	return strings.Join(words, " ")
}

// withTarget adds the target that an execution wrote to, if none was given.
func (i Invocation) withTarget(e history.Execution, repository string) Invocation {
	if e.Target != "" && i.Target == "" && !i.HasTarget {
		i.Target, i.DB = e.Target, cmp.Or(i.DB, repository) // --target alone would name both
	}
	return i
}

func withoutPassword(source string) string {
	if !strings.Contains(source, "://") {
		return source
	}
	u, err := url.Parse(source)
	if err != nil {
		return "URL"
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	pairs := slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(name)
		return err != nil || strings.Contains(strings.ToLower(name), "password") || name == "sslkey" && strings.Contains(pair, "BEGIN")
	})
	// To PostgreSQL a # starts no fragment, so this may be the end of a password.
	u.RawQuery, u.Fragment, u.RawFragment = strings.Join(pairs, "&"), "", ""
	return u.String()
}

// advise says what to do about e, whose instance's last execution is last,
// and has been overtaken by overtaker if that is not 0.
func (r Reader) advise(e, last history.Execution, report Report, overtaker int64) []Advice {
	next, withTarget := []Advice{}, r.Invocation.withTarget(e, r.Store.Repository().Location)
	id := strconv.FormatInt(last.ID, 10)
	add := func(i Invocation, why string, args ...string) {
		next = append(next, Advice{Action: args[0], Command: i.Command(args...), Why: why})
	}
	switch {
	case e.Token == "":
		return next
	case last.ID != e.ID:
		add(r.Invocation, "see the instance's latest execution", "status", id)
	case e.Running():
		if report.State == Stuck {
			add(r.Invocation, "see which workers are alive, and what they hold", "workers")
		}
		if report.State == Stopping {
			add(withTarget, "stop without waiting for the chunks in flight", "stop", id, "--now")
		} else {
			add(withTarget, "stop at a savepoint; it can be resumed", "stop", id)
		}
	case overtaker != 0:
		add(withTarget, fmt.Sprintf("give it up: execution %d has written to its table since, so it cannot be resumed", overtaker), "abandon", id)
	case e.Restartable():
		if restart, possible := r.restartAdvice(e, withTarget, report.State); possible {
			next = append(next, restart)
		}
		add(withTarget, "or give up: the rows written stay, and the next run starts from the beginning", "abandon", id)
	}
	if report.Rejected > 0 && !e.Progress.V.Pruned {
		add(withTarget, "see the rejected records; --out FILE saves them for fixing", "rejects", id)
	}
	return next
}

func (r Reader) restartAdvice(e history.Execution, i Invocation, state State) (advice Advice, possible bool) {
	job := r.Job(e.Job)
	if obstacle.InPipe(job, e) {
		return Advice{Action: "restart", Why: "it used standard input or output: run the same pipe again to resume"}, !job.NoRestart
	}
	advice = Advice{Action: "restart", Why: map[State]string{
		Dead: "take over from the dead manager", Stopped: "resume where it stopped",
		Failed: "resume, once the cause is fixed", Refused: "resume, once the change is undone",
	}[state]}
	if !r.CanRun(e) && r.Jobs != nil {
		advice.Why += "; use the program that has job " + e.Job
	} else if e.Launch.V.Version == jobs.FileVersion {
		advice.Why += "; it reads " + e.Launch.V.Params[jobs.FilePath] + " again, and needs that file's secrets"
	}
	for _, name := range obstacle.UnstoredURLs(e) {
		advice.Why += "; add " + name + "='URL', whose query and user info are not stored"
	}
	args := []string{"restart", strconv.FormatInt(e.ID, 10)}
	for _, p := range job.Params {
		switch {
		case p.Role != tranche.Secret:
		case jobs.Is(job) && p.Name == transfer.From:
			advice.Why += "; add --from if the source needs a password"
		case jobs.Is(job) && p.Name == pipeline.To:
			if connector.IsRemote(e.Launch.V.Params["table"]) {
				advice.Why += "; add --to, with the server's URL"
			}
		default:
			advice.Why += "; set " + param.EnvName(p.Name)
		}
	}
	advice.Command = i.Command(args...)
	return advice, !job.NoRestart || state == Refused
}
