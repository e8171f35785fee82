package cli

import (
	"net"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/cli/internal/dashboard"
	"github.com/tranche/tranche/internal/listen"
)

func (s *session) uiCommand() *cobra.Command {
	var config dashboard.Config
	var address string
	var insecure bool
	command := &cobra.Command{
		Use:     "ui",
		Short:   "Serve a dashboard of executions and workers",
		Example: s.example("ui", "ui --listen 127.0.0.1:9000 --db postgres://localhost/shop --nats nats://localhost:4222"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if config.Address, err = listen.Parse(address); err != nil {
				return err
			}
			if err := config.Address.Check(config.Token != "" || insecure, "set TRANCHE_UI_TOKEN, or add --insecure to let anyone see and stop jobs"); err != nil {
				return err
			}
			return s.serveDashboard(config)
		},
	}
	flags := command.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:8080", "the `address` to listen on")
	flags.StringVar(&config.Token, "token", "", "a `secret` that every request must bring; better set as TRANCHE_UI_TOKEN")
	flags.BoolVar(&insecure, "insecure", false, "listen beyond loopback without a token")
	flags.StringSliceVar(&config.Hosts, "allow-host", nil, "a host `name` that the dashboard is reached by (repeatable)")
	_ = flags.SetAnnotation("token", environmentKey, []string{"TRANCHE_UI_TOKEN"}) // it exists
	return command
}

func (s *session) serveDashboard(config dashboard.Config) error {
	if err := s.openStore(true); err != nil {
		return err
	}
	config.Reader, config.Logger = s.newReader(), s.log
	if s.nats.URL != "" {
		bus, err := s.openBus()
		if err != nil {
			return err
		}
		config.Discover = bus.Discover
	}
	listener, err := new(net.ListenConfig).Listen(s.stopping, "tcp", config.Address.String())
	if err != nil {
		return usage("cannot serve the dashboard: %w; choose another address with --listen", err)
	}
	s.log.Info("the dashboard is at http://" + listener.Addr().String())
	return dashboard.Serve(s.stopping, listener, config)
}
