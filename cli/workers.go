package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/wire"
	"github.com/tranche/tranche/internal/store"
)

func (s *session) workersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "workers",
		Short: "Show the workers that are alive, and what they hold",
		Long: "With --nats, shows every worker that answers on the broker. Without it, shows those that the\n" +
			"managers of running executions heard from a moment ago.",
		Example: s.example("workers --nats nats://localhost:4222", "workers --json"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			find, none := s.discoverWorkers, "no worker answers in namespace "+s.namespace
			if s.nats.URL == "" {
				find, none = s.recordedWorkers, "no running execution has a worker; add --nats to ask the broker for idle ones"
			}
			workers, err := find()
			switch {
			case err != nil:
				return err
			case s.json:
				return printJSON(s, report.WithEmptyLists(workers))
			case len(workers) == 0:
				s.log.Info(none)
				return nil
			}
			return s.printWorkers(workers)
		},
	}
}

func (s *session) discoverWorkers() ([]wire.Presence, error) {
	bus, err := s.openBus()
	if err != nil {
		return nil, err
	}
	return bus.Discover(s.stopping)
}

func (s *session) recordedWorkers() (workers []wire.Presence, err error) {
	reader, err := s.reader()
	if err != nil {
		return nil, fmt.Errorf("%w, or the broker with --nats", err)
	}
	if workers, err = reader.Workers(s.stopping); errors.Is(err, store.ErrEmpty) {
		return nil, nil
	}
	return workers, err
}

func (s *session) printWorkers(workers []wire.Presence) error {
	table := term.NewTable(s.Stdout)
	table.Add("WORKER", "UP", "BUSY", "JOBS", "HELD LONGEST")
	for _, w := range workers {
		var jobs []string
		for _, name := range slices.Sorted(maps.Keys(w.Jobs)) {
			jobs = append(jobs, strings.TrimSuffix(name+"@"+w.Jobs[name], "@"))
		}
		oldest, longest := "", -1.0
		for _, held := range w.Holding {
			if held.Seconds > longest {
				oldest, longest = fmt.Sprintf("chunk %d of %s execution %d, for %s", held.Seq, held.Job, held.Execution, term.Seconds(held.Seconds)), held.Seconds
			}
		}
		table.Add(w.Worker, term.Duration(time.Since(w.Started)), strconv.Itoa(len(w.Holding))+"/"+strconv.Itoa(w.Concurrency), strings.Join(jobs, " "), oldest)
	}
	return table.Flush()
}
