package conninfo

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// keywords maps the client's parameters to their environment variables.
var keywords = map[string]string{
	"host": "PGHOST", "hostaddr": "PGHOSTADDR", "port": "PGPORT", "dbname": "PGDATABASE", "service": "PGSERVICE",
	"user": "PGUSER", "password": "PGPASSWORD", "passfile": "PGPASSFILE",
	"options": "PGOPTIONS", "application_name": "PGAPPNAME", "fallback_application_name": "", "datestyle": "PGDATESTYLE",
	"target_session_attrs": "PGTARGETSESSIONATTRS", "load_balance_hosts": "PGLOADBALANCEHOSTS", "replication": "",
	"min_protocol_version": "PGMINPROTOCOLVERSION", "max_protocol_version": "PGMAXPROTOCOLVERSION",
	"connect_timeout": "PGCONNECT_TIMEOUT", "tcp_user_timeout": "",
	"keepalives": "", "keepalives_idle": "", "keepalives_interval": "", "keepalives_count": "",

	"sslmode": "PGSSLMODE", "requiressl": "PGREQUIRESSL", "sslnegotiation": "PGSSLNEGOTIATION", "sslsni": "PGSSLSNI",
	"sslcert": "PGSSLCERT", "sslkey": "PGSSLKEY", "sslpassword": "", "sslcertmode": "PGSSLCERTMODE",
	"sslrootcert": "PGSSLROOTCERT", "sslcrl": "PGSSLCRL", "sslcrldir": "PGSSLCRLDIR",
	"ssl_min_protocol_version": "PGSSLMINPROTOCOLVERSION", "ssl_max_protocol_version": "PGSSLMAXPROTOCOLVERSION",
	"gssencmode": "PGGSSENCMODE", "krbsrvname": "PGKRBSRVNAME",
	"channel_binding": "PGCHANNELBINDING", "require_auth": "PGREQUIREAUTH", "requirepeer": "PGREQUIREPEER",

	// lib/pq's own.
	"sslinline": "", "krbspn": "", "binary_parameters": "", "disable_prepared_binary_result": "",

	// Accepted, and without effect.
	"client_encoding": "", "sslcompression": "", "sslkeylogfile": "", "gsslib": "", "gssdelegation": "", "tz": "", "geqo": "",
}

// source is where a parameter was given.
type source int

const (
	environment source = iota
	serviceFile
	connectionURL
)

type value struct {
	text   string
	source source
}

func fromEnvironment() map[string]value {
	values := map[string]value{}
	for name, variable := range keywords {
		if text, set := os.LookupEnv(variable); set {
			values[name] = value{text, environment}
		}
	}
	return values
}

// params converts parameters, and collects the errors.
type params struct {
	values map[string]value
	errs   []error
}

// fail records what is wrong with a parameter, under the name that the user gave it.
func (p *params) fail(name, problem string) {
	v := p.values[name]
	subject := fmt.Sprintf("%s=%s", name, v.text)
	switch {
	case strings.Contains(name, "password"):
		subject = name
	case v.source == environment:
		subject = fmt.Sprintf("%s=%s in the environment", keywords[name], v.text)
	}
	if v.source == serviceFile {
		subject += " in the service file"
	}
	p.errs = append(p.errs, fmt.Errorf("%s %s", subject, problem))
}

func (p *params) text(name string) string { return p.values[name].text }

// list splits a parameter that has an item for each host.
func (p *params) list(name string) []string { return strings.Split(p.text(name), ",") }

// oneOf returns one of the allowed values, or "".
func (p *params) oneOf(name string, allowed ...string) string {
	if text := p.text(name); text == "" || slices.Contains(allowed, text) {
		return text
	}
	p.fail(name, "is unknown; use one of "+strings.Join(allowed, ", "))
	return ""
}

func (p *params) boolean(name string, byDefault bool) bool {
	switch strings.ToLower(p.text(name)) {
	case "":
		return byDefault
	case "1", "t", "true", "yes", "on":
		return true
	case "0", "f", "false", "no", "off":
		return false
	}
	p.fail(name, "must be 0 or 1")
	return byDefault
}

func (p *params) integer(name string) int {
	text := strings.TrimSpace(p.text(name))
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil && text != "" {
		p.fail(name, "must be a whole number")
	}
	return int(n)
}

// seconds returns 0 for a parameter that is missing or not positive.
func (p *params) seconds(name string) time.Duration {
	return time.Duration(max(p.integer(name), 0)) * time.Second
}
