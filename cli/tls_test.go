package cli_test

import (
	"crypto/tls"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	natsserver "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/testutil/testbed"
)

func certificateFiles(t *testing.T) (certificate, key string) {
	certificatePEM, keyPEM := testbed.Certificate(t)
	return fileWith(t, "cert.pem", string(certificatePEM)), fileWith(t, "key.pem", string(keyPEM))
}

func withUser(url, user string) string { return strings.Replace(url, "://", "://"+user+"@", 1) }

func securedBroker(t *testing.T, options *natsserver.Options) string {
	options.Host, options.Port, options.JetStream, options.StoreDir = "127.0.0.1", natsserver.RANDOM_PORT, true, t.TempDir()
	options.NoSigs, options.NoLog = true, true
	broker, err := natsserver.NewServer(options)
	require.NoError(t, err)
	broker.Start()
	t.Cleanup(func() { broker.Shutdown(); broker.WaitForShutdown() })
	require.True(t, broker.ReadyForConnections(testTimeout))
	return broker.ClientURL()
}

// assertConnects requires a whole job to run over the broker.
func assertConnects(t *testing.T, flags ...string) {
	t.Helper()
	run := exits(t, 0, append(flags, "run", "gate", "--db", testbed.SQLite(t))...)
	assert.Contains(t, run.stdout.String(), "10 written")
}

func assertRefused(t *testing.T, why string, flags ...string) {
	t.Helper()
	db := testbed.SQLite(t)
	said := exits(t, 1, append(flags, "run", "gate", "--db", db)...).stderr.String()
	assert.Regexp(t, "(?i)cannot connect to the broker.*("+why+")", said)
	assert.NotContains(t, said, "hunter")
	assert.NoFileExists(t, db)
}

func TestBrokerRefusesOtherAddressesWithoutAToken(t *testing.T) {
	t.Parallel()
	// The missing certificate would end the command before it listened, even if the check did not.
	for _, address := range []string{"0.0.0.0:4222", "[::]:4222"} {
		said := exits(t, 2, "broker", "--listen", address, "--tls-cert", "missing.pem", "--tls-key", "missing.pem").stderr.String()
		assert.Regexp(t, "other machines.*TRANCHE_BROKER_TOKEN.*--insecure", said)
	}
}

func TestBrokerWithTokenAndTLS(t *testing.T) {
	t.Setenv("TRANCHE_BROKER_TOKEN", "hunter2")
	certificate, key := certificateFiles(t)
	stranger, _ := certificateFiles(t)
	broker := background(t, "broker", "--listen", "0", "--tls-cert", certificate, "--tls-key", key, "--log-level", "debug")
	url := broker.awaitLog(`listening on (tls://127.0.0.1:\d+)`)

	assertConnects(t, "--nats", withUser(url, "hunter2"), "--nats-ca", certificate)
	assertRefused(t, "authorization", "--nats", withUser(url, "hunter3"), "--nats-ca", certificate)
	assertRefused(t, "authorization", "--nats", url, "--nats-ca", certificate)
	assertRefused(t, "certificate", "--nats", withUser(url, "hunter2"), "--nats-ca", stranger)
	assert.NotContains(t, broker.stderr.String(), "hunter")
}

func TestNATSPasswordAndMutualTLS(t *testing.T) {
	t.Parallel()
	certificate, key := certificateFiles(t)
	client, clientKey := certificateFiles(t)
	config, err := natsserver.GenTLSConfig(&natsserver.TLSConfigOpts{CertFile: certificate, KeyFile: key, CaFile: client, Verify: true})
	require.NoError(t, err)
	require.Equal(t, tls.RequireAndVerifyClientCert, config.ClientAuth)
	url := securedBroker(t, &natsserver.Options{Username: "etl", Password: "hunter/2", TLSConfig: config, TLSVerify: true, TLSTimeout: testTimeout.Seconds()})

	assertConnects(t, "--nats", withUser(url, "etl:hunter%2F2"), "--nats-ca", certificate, "--nats-cert", client, "--nats-key", clientKey)
	assertRefused(t, "authorization", "--nats", withUser(url, "etl:hunter3"), "--nats-ca", certificate, "--nats-cert", client, "--nats-key", clientKey)
	assertRefused(t, "tls|reset|pipe|closed", "--nats", withUser(url, "etl:hunter%2F2"), "--nats-ca", certificate)
}

func TestNATSCredentialsFile(t *testing.T) {
	t.Parallel()
	must := func(text string, err error) string { require.NoError(t, err); return text }
	pair := func(keys nkeys.KeyPair, err error) (nkeys.KeyPair, string) {
		require.NoError(t, err)
		return keys, must(keys.PublicKey())
	}
	operator, operatorID := pair(nkeys.CreateOperator())
	account, accountID := pair(nkeys.CreateAccount())
	stranger, _ := pair(nkeys.CreateAccount())
	_, systemID := pair(nkeys.CreateAccount())
	credentials := func(issuer nkeys.KeyPair) string {
		user, userID := pair(nkeys.CreateUser())
		seed, err := user.Seed()
		require.NoError(t, err)
		file, err := jwt.FormatUserConfig(must(jwt.NewUserClaims(userID).Encode(issuer)), seed)
		require.NoError(t, err)
		return fileWith(t, "user.creds", string(file))
	}
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	resolver := &natsserver.MemAccResolver{}
	require.NoError(t, resolver.Store(accountID, must(claims.Encode(operator))))
	require.NoError(t, resolver.Store(systemID, must(jwt.NewAccountClaims(systemID).Encode(operator))))
	url := securedBroker(t, &natsserver.Options{TrustedKeys: []string{operatorID}, AccountResolver: resolver, SystemAccount: systemID})

	assertConnects(t, "--nats", url, "--nats-creds", credentials(account))
	assertRefused(t, "authorization", "--nats", url, "--nats-creds", credentials(stranger))
	assertRefused(t, "missing.creds", "--nats", url, "--nats-creds", "missing.creds")
}

func TestPostgresTLS(t *testing.T) {
	t.Parallel()
	postgres := testbed.PrivatePostgres(t, "fsync=off")
	url, _, _ := strings.Cut(postgres.URL(), "?")
	encrypted := func(url string) string {
		return exits(t, 0, "sql", "--csv", "--db", url, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").stdout.String()
	}
	assert.Equal(t, "ssl\nfalse\n", encrypted(url), "the default falls back")
	assert.Contains(t, exits(t, 1, "list", "--db", url+"?sslmode=require").stderr.String(), "SSL")

	certificate, key := testbed.Certificate(t)
	require.NoError(t, postgres.ServeTLS(t.Context(), certificate, key))
	assert.Equal(t, "ssl\ntrue\n", encrypted(url), "the default prefers TLS")

	verified := "?sslmode=verify-full&sslrootcert=" + fileWith(t, "root.pem", string(certificate))
	assert.Contains(t, exits(t, 0, "load", "fake:100", "--table", "t", "--db", url+verified).stdout.String(), "100 written")
	stranger, _ := certificateFiles(t)
	assert.Contains(t, exits(t, 1, "list", "--db", url+"?sslmode=verify-full&sslrootcert="+stranger).stderr.String(), "certificate")
	assert.Contains(t, exits(t, 1, "list", "--db", strings.Replace(url, "127.0.0.1", "localhost", 1)+verified).stderr.String(), "certificate")
}
