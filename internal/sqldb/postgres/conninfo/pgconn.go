package conninfo

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/lib/pq"
)

// ErrOnlyPQ is the error of a server that pgconn cannot connect to as lib/pq does.
var ErrOnlyPQ = errors.New("only lib/pq has this way of connecting")

var tlsVersions = map[pq.SSLProtocolVersion]uint16{
	pq.SSLProtocolVersionTLS10: tls.VersionTLS10, pq.SSLProtocolVersionTLS11: tls.VersionTLS11,
	pq.SSLProtocolVersionTLS12: tls.VersionTLS12, pq.SSLProtocolVersionTLS13: tls.VersionTLS13,
}

// PgconnConfig returns what has pgconn connect to a server as lib/pq does. It fails
// where the two could differ.
func (i Info) PgconnConfig(server Server) (*pgconn.Config, error) {
	c := server.Config
	if c.SSLInline || strings.HasPrefix(string(c.SSLMode), "pqgo-") || c.Host == "" || strings.HasPrefix(c.Host, "@") {
		return nil, ErrOnlyPQ
	}
	var text strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	for name, value := range map[string]string{
		"host": c.Host, "port": strconv.Itoa(int(c.Port)), "dbname": c.Database, "user": c.User, "passfile": c.Passfile,
		"sslmode": string(c.SSLMode), "sslnegotiation": string(c.SSLNegotiation), "sslsni": map[bool]string{false: "0", true: "1"}[c.SSLSNI],
		"sslcert": c.SSLCert, "sslkey": c.SSLKey, "sslrootcert": c.SSLRootCert, "target_session_attrs": string(c.TargetSessionAttrs),
		"min_protocol_version": string(c.MinProtocolVersion), "max_protocol_version": string(c.MaxProtocolVersion),
	} {
		if value != "" {
			text.WriteString(name + "='" + quote.Replace(value) + "' ")
		}
	}
	config, err := pgconn.ParseConfig(text.String())
	if err != nil {
		return nil, err
	}
	if c.Password != "" { // not in the text, which an error may repeat
		config.Password = c.Password
	}
	config.ConnectTimeout, config.DialFunc = c.ConnectTimeout, i.Dialer.DialContext
	if c.Hostaddr.IsValid() {
		config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{server.Name}, nil }
	}
	// pgconn's own come from variables that lib/pq is not given, such as PGTZ.
	config.RuntimeParams = map[string]string{"client_encoding": c.ClientEncoding, "datestyle": c.Datestyle, "options": c.Options, "application_name": c.ApplicationName}
	maps.DeleteFunc(config.RuntimeParams, func(_, value string) bool { return value == "" })
	maps.Copy(config.RuntimeParams, c.Runtime)
	for _, way := range append([]*pgconn.FallbackConfig{{TLSConfig: config.TLSConfig}}, config.Fallbacks...) {
		if way.TLSConfig != nil {
			way.TLSConfig.MinVersion, way.TLSConfig.MaxVersion = tlsVersions[c.SSLMinProtocolVersion], tlsVersions[c.SSLMaxProtocolVersion]
		}
	}
	return config, nil
}
