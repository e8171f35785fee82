package cli

import (
	"cmp"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tranche/tranche/internal/engine/broker"
	"github.com/tranche/tranche/internal/store"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/manager"
)

// The profiles.
const (
	profileLocal   = "local"
	profileManager = "manager"
	profileWorker  = "worker"
)

// settings are the flags that more than one command has.
type settings struct {
	profile     string
	databases   store.Config
	nats        broker.Address
	natsDomain  string
	namespace   string
	concurrency int
	json        bool
	logFormat   string
	logLevel    slog.Level

	// typed are the database flags that did not come from the environment.
	typed          store.Config
	metricsAddress string

	tuning     manager.Tuning
	ifComplete string

	// jobName is what --name calls the job, or "".
	jobName string
	// notifyURL is a secret.
	notifyURL string
	quiet     bool
}

func (s *settings) connectionFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet(connectionSection, pflag.ContinueOnError)
	f.StringVar(&s.profile, "profile", profileLocal, "this process's `role`: local (manager and worker in one), manager (only read and send) or worker (only serve)")
	f.StringVar(&s.databases.DB, "db", "", "the job repository: a postgres:// `URL` or a SQLite path (default --target, or tranche.db)")
	f.StringVar(&s.databases.Target, "target", "", "the database to write to: a postgres:// `URL` or a SQLite path (default --db)")
	f.StringVar(&s.databases.MetaSchema, "meta-schema", "", "the PostgreSQL `schema` of the job tables and the ledger (default the connection's)")
	f.BoolVar(&s.databases.NoCreate, "no-create", false, "issue no DDL")
	f.StringVar(&s.nats.URL, "nats", "", "the broker's `URL` (default one inside this process)")
	f.StringVar(&s.nats.Creds, "nats-creds", "", "a NATS credentials `file`")
	f.StringVar(&s.nats.CA, "nats-ca", "", "a `file` of certificates to verify the broker with")
	f.StringVar(&s.nats.Cert, "nats-cert", "", "a client certificate `file` for the broker")
	f.StringVar(&s.nats.Key, "nats-key", "", "the key `file` of --nats-cert")
	f.StringVar(&s.natsDomain, "nats-domain", "", "the JetStream `domain`, if --nats is a leaf node")
	f.StringVar(&s.namespace, "namespace", broker.DefaultNamespace, "the `prefix` of streams and subjects")
	return fromEnvironment(f)
}

func (s *settings) outputFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet(outputSection, pflag.ContinueOnError)
	f.BoolVar(&s.json, "json", false, "print the result as JSON")
	f.StringVar(&s.logFormat, "log-format", "text", "the `format` of standard error: text or json")
	f.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error; debug shows records' contents (default info)")
	return fromEnvironment(f)
}

// outcomeFlags are those of any command that launches a job.
func (s *settings) outcomeFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet(outputSection, pflag.ContinueOnError)
	f.BoolVar(&s.quiet, "quiet", false, "print nothing on success, and on failure the warnings and the error")
	f.StringVar(&s.notifyURL, "notify", "", "post the result as JSON to this `URL` when the run ends or is refused")
	return fromEnvironment(f)
}

// servingFlags are those of any command that may run a worker.
func (s *settings) servingFlags() *pflag.FlagSet {
	f := pflag.NewFlagSet(connectionSection, pflag.ContinueOnError)
	f.IntVar(&s.concurrency, "concurrency", 0, "chunks that this process handles at once (default from the CPUs)")
	f.DurationVar(&s.tuning.ShutdownTimeout, "shutdown-timeout", 0, "how long a stop may take (default 10s)")
	f.StringVar(&s.metricsAddress, "metrics", "", "serve /metrics, /healthz and /readyz on this `address`; a bare port is on loopback")
	return fromEnvironment(f)
}

// tuningFlags are those of any command that runs a manager.
func (s *settings) tuningFlags() *pflag.FlagSet {
	f, t := pflag.NewFlagSet(tuningSection, pflag.ContinueOnError), &s.tuning
	f.IntVar(&t.ChunkSize, "chunk-size", 0, "the most records in a chunk (default chosen by bytes)")
	f.IntVar(&t.Window, "window", 0, "the most chunks in flight (default 512, or 16 MiB)")
	f.DurationVar(&t.CheckpointInterval, "checkpoint-interval", 0, "the time between checkpoints (default 10s)")
	f.IntVar(&t.CheckpointRetain, "checkpoint-retain", 0, "how many checkpoints the history keeps (default 20)")
	f.DurationVar(&t.ChunkTimeout, "chunk-timeout", 0, "how long one attempt at a chunk may take (default 1m)")
	f.DurationVar(&t.StallTimeout, "stall-timeout", 0, "fail after this long without progress (default 5m)")
	f.DurationVar(&t.TaskTimeout, "task-timeout", 0, "how long a task, or preparing or finishing the target, may take (default 1h)")
	f.DurationVar(&t.Lease, "lease", 0, "how long a silent manager is taken to be alive (default 8s)")
	f.IntVar(&t.RetryLimit, "retry-limit", 0, "how often a chunk is retried after a transient failure (default 5)")
	f.StringVar(&t.SkipLimit, "skip-limit", "", "how many bad records may be rejected: a `count` or a percentage (default 0)")
	f.Float64Var(&t.Rate, "rate", 0, "the most `records` a second, over all workers (default no limit)")
	f.BoolVar(&t.WorkersRead, "workers-read", false, "have the workers read the files or the source themselves, which each must reach")
	f.StringVar(&s.ifComplete, "if-complete", "error", "the `outcome` when the work is already complete: error (exit 6) or ok (exit 0)")
	return fromEnvironment(f)
}

const environmentKey = "environment"

// fromEnvironment lets TRANCHE_<NAME> stand in for each of the flags, and files
// them in the help under the set's name.
func fromEnvironment(flags *pflag.FlagSet) *pflag.FlagSet {
	flags.VisitAll(func(f *pflag.Flag) {
		f.Annotations = map[string][]string{sectionKey: {flags.Name()}, environmentKey: {"TRANCHE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))}}
	})
	return flags
}

// resolve fills the settings in from the environment, and checks them.
func (s *settings) resolve(flags *pflag.FlagSet) (err error) {
	s.typed = s.databases
	flags.VisitAll(func(f *pflag.Flag) {
		for _, name := range f.Annotations[environmentKey] {
			if value := os.Getenv(name); value != "" && !f.Changed && flags.Set(f.Name, value) != nil {
				err = cmp.Or(err, usage("%s is not a valid value for %s", name, describeFlag(f)[0]))
			}
		}
	})
	switch {
	case err != nil:
		return err
	case !slices.Contains([]string{profileLocal, profileManager, profileWorker}, s.profile):
		return usage("--profile is local, manager or worker, not %q", s.profile)
	case s.logFormat != "text" && s.logFormat != "json":
		return usage("--log-format is text or json, not %q", s.logFormat)
	case s.ifComplete != "error" && s.ifComplete != "ok":
		return usage("--if-complete is error or ok, not %q", s.ifComplete)
	case s.tuning.RetryLimit < 0 || s.concurrency < 0:
		return usage("--retry-limit and --concurrency must not be negative")
	}
	s.keepZeroRetries(flags)
	if err := history.Tuning(s.tuning).Validate(); err != nil {
		return err
	}
	if s.natsDomain != "" && s.nats.URL != "" { // the broker inside this process has no domain
		prefix, _, _ := strings.Cut(s.namespace, "@")
		s.namespace = prefix + "@" + s.natsDomain
	}
	return broker.CheckNamespace(s.namespace)
}

// keepZeroRetries tells --retry-limit 0 from none, as to the manager 0 is the default.
func (s *settings) keepZeroRetries(flags *pflag.FlagSet) {
	if flags.Changed("retry-limit") && s.tuning.RetryLimit == 0 {
		s.tuning.RetryLimit = -1
	}
}
