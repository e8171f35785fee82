package cli

import (
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/internal/natsd"
)

func (s *session) brokerCommand() *cobra.Command {
	var config natsd.Config
	var listen string
	command := &cobra.Command{
		Use:     "broker",
		Short:   "Run a NATS server with JetStream, for those who have none",
		Example: s.example("broker --listen 127.0.0.1:4222"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			host, port, err := net.SplitHostPort(listen)
			if err == nil {
				config.Port, err = strconv.Atoi(port)
			}
			if config.Host = host; err != nil || host == "" {
				return usage("--listen takes a host and a port, like 127.0.0.1:4222")
			}
			server, err := natsd.Start(config, s.log)
			if err != nil {
				return err
			}
			defer server.Close()
			s.log.Info("the broker is listening on " + server.URL())
			<-s.stopping.Done()
			return nil
		},
	}
	command.Flags().StringVar(&listen, "listen", "127.0.0.1:4222", "the `address` to listen on")
	command.Flags().StringVar(&config.Store, "store", "", "JetStream's `folder` (default a temporary one; jobs survive its loss)")
	return command
}
