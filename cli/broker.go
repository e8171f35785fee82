package cli

import (
	"github.com/spf13/cobra"

	"github.com/tranche/tranche/internal/engine/natsd"
	"github.com/tranche/tranche/internal/listen"
)

func (s *session) brokerCommand() *cobra.Command {
	var config natsd.Config
	var address string
	var insecure bool
	command := &cobra.Command{
		Use:   "broker",
		Short: "Run a NATS server with JetStream, for those who have none",
		Long: "Runs a broker for managers and workers to share. It listens on loopback. Any other address needs a\n" +
			"token, which clients give as --nats nats://TOKEN@host:4222, and should have TLS: chunks carry your data.",
		Example: s.example("broker", "broker --listen 0.0.0.0:4222 --tls-cert cert.pem --tls-key key.pem   # with TRANCHE_BROKER_TOKEN set"),
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return s.runBroker(config, address, insecure) },
	}
	flags := command.Flags()
	flags.StringVar(&address, "listen", "127.0.0.1:4222", "the `address` to listen on")
	flags.StringVar(&config.Store, "store", "", "JetStream's `folder` (default a temporary one; jobs survive its loss)")
	flags.StringVar(&config.Token, "token", "", "the `secret` that clients must present (better set as TRANCHE_BROKER_TOKEN)")
	flags.StringVar(&config.Cert, "tls-cert", "", "a certificate `file`, with which TLS is required")
	flags.StringVar(&config.Key, "tls-key", "", "the key `file` of --tls-cert")
	flags.BoolVar(&insecure, "insecure", false, "listen beyond loopback with no token")
	_ = flags.SetAnnotation("token", environmentKey, []string{"TRANCHE_BROKER_TOKEN"}) // it exists
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}

func (s *session) runBroker(config natsd.Config, text string, insecure bool) error {
	address, err := listen.Parse(text)
	if err != nil {
		return usage("--listen: %w", err)
	}
	if err := address.Check(config.Token != "" || insecure, "set TRANCHE_BROKER_TOKEN, or add --insecure if the network is trusted"); err != nil {
		return err
	}
	config.Host, config.Port = address.Host, address.Port
	server, err := natsd.Start(config, s.log)
	if err != nil {
		return err
	}
	defer server.Close()
	if !address.Loopback() && config.Cert == "" {
		s.log.Warn("records and any token will cross the network unencrypted; add --tls-cert and --tls-key")
	}
	s.log.Info("the broker is listening on " + server.URL())
	<-s.stopping.Done()
	return nil
}
