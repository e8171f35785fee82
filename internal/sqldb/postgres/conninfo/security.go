package conninfo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lib/pq"
)

func (p *params) configureTLS(config *pq.Config) {
	versions := []string{"TLSv1", "TLSv1.0", "TLSv1.1", "TLSv1.2", "TLSv1.3"}
	version := func(name string) pq.SSLProtocolVersion {
		if text := p.oneOf(name, versions...); text != "TLSv1" {
			return pq.SSLProtocolVersion(text)
		}
		return pq.SSLProtocolVersionTLS10
	}
	config.SSLMinProtocolVersion, config.SSLMaxProtocolVersion = version("ssl_min_protocol_version"), version("ssl_max_protocol_version")
	config.SSLCert, config.SSLKey, config.SSLRootCert = p.text("sslcert"), p.text("sslkey"), p.text("sslrootcert")
	config.SSLSNI, config.SSLInline = p.boolean("sslsni", true), p.boolean("sslinline", false)
	config.SSLNegotiation = pq.SSLNegotiation(p.oneOf("sslnegotiation", "postgres", "direct"))
	if p.text("sslcertmode") == "disable" {
		config.SSLCert = filepath.Join(os.DevNull, "none") // the driver sends no certificate only if the file is missing
	}

	direct := config.SSLNegotiation == pq.SSLNegotiationDirect
	config.SSLMode = cmp.Or(p.givenSSLMode(), defaultSSLMode(config.SSLRootCert, direct))
	optional := slices.Contains([]pq.SSLMode{pq.SSLModeDisable, pq.SSLModeAllow, pq.SSLModePrefer}, config.SSLMode)
	switch {
	case direct && optional:
		p.fail("sslnegotiation", "needs sslmode=require, verify-ca or verify-full")
	case config.SSLRootCert == "system" && config.SSLMode != pq.SSLModeVerifyFull:
		p.fail("sslrootcert", "needs sslmode=verify-full")
	}
}

func (p *params) givenSSLMode() pq.SSLMode {
	mode := p.text("sslmode")
	if !strings.HasPrefix(mode, "pqgo-") { // see pq.RegisterTLSConfig
		mode = p.oneOf("sslmode", "disable", "allow", "prefer", "require", "verify-ca", "verify-full")
	}
	// requiressl is the old form of sslmode=require.
	if p.boolean("requiressl", false) && (mode == "" || p.values["requiressl"].source > p.values["sslmode"].source) {
		return pq.SSLModeRequire
	}
	return pq.SSLMode(mode)
}

func defaultSSLMode(rootCert string, direct bool) pq.SSLMode {
	switch {
	case rootCert == "system":
		return pq.SSLModeVerifyFull
	case rootCert != "":
		return pq.SSLModeVerifyCA
	case direct:
		return pq.SSLModeRequire
	}
	return pq.SSLModePrefer
}

// refuseUnsupported fails each parameter that asks for what the driver cannot
// do. Ignoring one would give less security than the user counts on.
func (p *params) refuseUnsupported(servers []Server) {
	const useTLS = "is not supported; remove it, and use sslmode=verify-full to authenticate the server and encrypt"
	for _, name := range []string{"gssencmode", "channel_binding"} {
		if p.oneOf(name, "disable", "prefer", "require") == "require" {
			p.fail(name, useTLS)
		}
	}
	if p.oneOf("sslcertmode", "disable", "allow", "require") == "require" {
		p.fail("sslcertmode", "is not supported; remove it, and have the server require the certificate")
	}
	if p.text("replication") == "database" || p.boolean("replication", false) {
		p.fail("replication", "is not supported; remove it")
	}
	refuse := func(name, problem string) {
		if p.text(name) != "" {
			p.fail(name, problem)
		}
	}
	refuse("require_auth", useTLS)
	if slices.ContainsFunc(servers, func(s Server) bool { return IsSocket(s.Name) }) {
		refuse("requirepeer", "is not supported; remove it, and protect the socket's directory")
	}
	if slices.ContainsFunc(servers, func(s Server) bool { return s.Config.SSLMode != pq.SSLModeDisable }) {
		const noRevocation = "is not supported: revoked certificates would be accepted; remove it if that is acceptable"
		refuse("sslcrl", noRevocation)
		refuse("sslcrldir", noRevocation)
		refuse("sslpassword", "is not supported; remove it, and give sslkey a key that is not encrypted")
	}
}
