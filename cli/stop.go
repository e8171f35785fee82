package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/store/operate"
	"github.com/tranche/tranche/manager"
)

func (s *session) stopCommand() *cobra.Command {
	var now bool
	command := &cobra.Command{
		Use:     "stop EXECUTION",
		Short:   "Stop an execution at a savepoint, and wait for it to end",
		Example: s.example("stop 42", "stop 42 --now"),
		Args:    cobra.ExactArgs(1),
		RunE: s.operation(func(o operate.Operator, id int64) (history.Execution, error) {
			if now {
				return o.Stop(s.stopping, id, history.StopNow)
			}
			return o.Stop(s.stopping, id, history.Savepoint)
		}),
	}
	command.Flags().BoolVar(&now, "now", false, "give up the chunks in flight instead of waiting for them")
	return command
}

func (s *session) abandonCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "abandon EXECUTION",
		Short:   "Give an instance up: its rows stay, and the same command starts anew",
		Example: s.example("abandon 42"),
		Args:    cobra.ExactArgs(1),
		RunE:    s.operation(func(o operate.Operator, id int64) (history.Execution, error) { return o.Abandon(s.stopping, id) }),
	}
}

// operation makes a command that acts on one execution, and prints it afterwards.
func (s *session) operation(act func(operate.Operator, int64) (history.Execution, error)) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		id, err := parseExecution(args[0])
		if err != nil {
			return err
		}
		if err := s.openStore(true); err != nil {
			return err
		}
		e, err := act(operate.Operator{Store: s.store, Logger: s.log}, id)
		if err != nil {
			return err
		}
		steps, err := history.History{DB: s.store.Repository()}.Steps(s.stopping, e.Instance)
		if err != nil {
			return err
		}
		if s.json {
			return printJSON(s, resultJSON{Result: resultOf(e, steps), Error: e.Message})
		}
		_, err = fmt.Fprintln(s.Stdout, summary(resultOf(e, steps), nil, 0))
		return err
	}
}

// resultOf describes a stored execution, given its instance's steps.
func resultOf(e history.Execution, steps []history.Step) manager.Result {
	c := history.Total(steps)
	return manager.Result{
		Job: e.Name, Instance: e.Instance, Execution: e.ID, Status: string(e.Status),
		Read: c.Records(), Written: c.Written, Filtered: c.Filtered, Rejected: c.Rejected(),
	}
}
