package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	client "github.com/go-sql-driver/mysql"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

// The options of a URL, and the values of those that have a choice. The first is the default.
var (
	optionNames   = []string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "zero_dates"}
	tlsModes      = []string{"preferred", "disabled", "required", "verify_ca", "verify_identity"}
	zeroDateRules = []string{failOnZero, nullForZero, keepZero}
)

// hostEndsEarly finds the "@" that a "/", "?" or "#" in a password leaves behind the host.
// Parts of that password would be printed as the port or the database.
var hostEndsEarly = regexp.MustCompile(`(?s)^\w+://[^/?#]*[/?#].*@`)

// A target is what a URL says.
type target struct {
	config  *client.Config
	host    string
	options url.Values
}

func (Dialect) Accepts(source string) bool {
	return strings.HasPrefix(source, "mysql://") || strings.HasPrefix(source, "mariadb://")
}

func (d Dialect) ParseAddress(source string) (sqldb.Address, error) {
	t, err := parseURL(source)
	if err != nil {
		return sqldb.Address{}, errs.Usage(fmt.Errorf("cannot use the MySQL URL: %w", err))
	}
	ip, _ := netip.ParseAddr(t.host) // a name gives the zero value
	return sqldb.Address{
		Dialect: d, Location: "mysql://" + t.config.Addr + "/" + t.config.DBName,
		LocalServer: ip.IsLoopback() || t.host == "localhost" || t.config.Net == "unix",
		NewBackend:  t.newBackend,
	}, nil
}

func parseURL(source string) (t target, err error) {
	u, err := url.Parse(source)
	if err == nil {
		t.options, err = url.ParseQuery(u.RawQuery)
	}
	if err != nil || hostEndsEarly.MatchString(source) || strings.Contains(source, "#") {
		return t, errors.New("it is not like mysql://user:password@host:3306/name; percent-encode special characters, or put the password in MYSQL_PWD")
	}
	for name, values := range t.options {
		if !slices.Contains(optionNames, name) || len(values) > 1 {
			return t, errors.New("its options can only be " + strings.Join(optionNames, ", ") + ", each given once")
		}
	}
	if t.options.Has("ssl-ca") && !t.options.Has("ssl-mode") {
		t.options.Set("ssl-mode", "verify_ca")
	}
	if err := errors.Join(t.choose("ssl-mode", tlsModes), t.choose("zero_dates", zeroDateRules)); err != nil {
		return t, err
	}
	if t.options.Has("ssl-ca") && !t.verifies() {
		return t, errors.New("ssl-ca is only used with ssl-mode=verify_ca or verify_identity")
	}
	t.host, t.config = u.Hostname(), client.NewConfig()
	password, _ := u.User.Password()
	t.config.User, t.config.Passwd, t.config.DBName = u.User.Username(), cmp.Or(password, os.Getenv("MYSQL_PWD")), strings.TrimPrefix(u.Path, "/")
	switch {
	case t.options.Get("socket") != "":
		t.config.Net, t.config.Addr = "unix", t.options.Get("socket")
	case t.host == "" || strings.Contains(t.host, ","):
		return t, errors.New("it must name one host, or have the option socket")
	default:
		t.config.Net, t.config.Addr = "tcp", net.JoinHostPort(t.host, cmp.Or(u.Port(), "3306"))
	}
	return t, nil
}

// choose leaves an option set to one of its choices.
func (t target) choose(name string, choices []string) error {
	choice := cmp.Or(strings.ToLower(t.options.Get(name)), choices[0])
	if t.options.Set(name, choice); !slices.Contains(choices, choice) {
		return fmt.Errorf("%s must be one of %s", name, strings.Join(choices, ", "))
	}
	return nil
}

func (t target) verifies() bool { return strings.HasPrefix(t.options.Get("ssl-mode"), "verify") }

// secure reads the files of the TLS options into a configuration.
func (t target) secure(config *client.Config) error {
	mode := t.options.Get("ssl-mode")
	if mode == "disabled" {
		return nil
	}
	config.TLS = &tls.Config{ServerName: t.host, InsecureSkipVerify: mode != "verify_identity"} //nolint:gosec // as the mode says
	// Such a password, as PAM and cloud tokens need, goes only to a server that is known.
	config.AllowFallbackToPlaintext, config.AllowCleartextPasswords = mode == "preferred", t.verifies()
	if path := t.options.Get("ssl-ca"); path != "" {
		roots, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		if config.TLS.RootCAs = x509.NewCertPool(); !config.TLS.RootCAs.AppendCertsFromPEM(roots) {
			return fmt.Errorf("ssl-ca: %s holds no certificate in PEM", path)
		}
	}
	if t.options.Has("ssl-cert") || t.options.Has("ssl-key") {
		own, err := tls.LoadX509KeyPair(t.options.Get("ssl-cert"), t.options.Get("ssl-key"))
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		config.TLS.Certificates = []tls.Certificate{own}
	}
	if mode == "verify_ca" {
		config.TLS.VerifyConnection = verifyChain(config.TLS.RootCAs)
	}
	return nil
}

// verifyChain passes a certificate of any name.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}
