package broker

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/tranche/tranche/internal/errs"
)

// Address says how to reach a NATS server.
type Address struct {
	// URL is one or more nats:// or tls:// URLs, separated by commas.
	URL string
	// Creds, CA, Cert and Key are paths of files.
	Creds, CA, Cert, Key string
}

const startTimeout = 2 * time.Second

// Connect dials the broker. One that was started a moment ago gets a few seconds
// to begin listening; once connected, it reconnects for as long as it is open.
func Connect(address Address, logger *slog.Logger, extra ...nats.Option) (*nats.Conn, error) {
	options := append([]nats.Option{
		nats.Name("tranche"),
		nats.Timeout(3 * time.Second),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(250 * time.Millisecond),
		nats.ReconnectBufSize(-1), // a publish during an outage fails, and is repeated if the ledger needs it
		nats.PingInterval(3 * time.Second),
		nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(requestTimeout),
		nats.IgnoreAuthErrorAbort(),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { logger.Warn("lost the broker; reconnecting", "cause", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { logger.Info("reconnected to the broker") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("the broker reports an error", "cause", err)
		}),
	}, extra...)
	if address.Creds != "" {
		options = append(options, nats.UserCredentials(address.Creds))
	}
	if address.CA != "" {
		options = append(options, nats.RootCAs(address.CA))
	}
	if address.Cert != "" || address.Key != "" {
		options = append(options, nats.ClientCert(address.Cert, address.Key))
	}
	location, err := address.location()
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(address.URL, options...)
	for deadline := time.Now().Add(startTimeout); errors.Is(err, nats.ErrNoServers) && time.Now().Before(deadline); {
		logger.Debug("waiting for the broker to listen", "broker", location)
		time.Sleep(startTimeout / 20)
		conn, err = nats.Connect(address.URL, options...)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the broker at %s: %w; check --nats and its credentials, or start one with 'tranche broker'", location, err)
	}
	return conn, nil
}

// location is the URL without credentials.
func (a Address) location() (string, error) {
	var hosts []string
	for one := range strings.SplitSeq(a.URL, ",") {
		if one = strings.TrimSpace(one); !strings.Contains(one, "://") {
			one = "nats://" + one
		}
		parsed, err := url.Parse(one)
		if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
			return "", errs.Usage(errors.New("the broker's URL is malformed; write it like nats://host:4222, and percent-encode special characters in a password"))
		}
		hosts = append(hosts, parsed.Host)
	}
	return strings.Join(hosts, ","), nil
}
