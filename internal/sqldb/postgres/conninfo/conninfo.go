// Package conninfo reads a PostgreSQL URL as libpq does: the URL takes
// precedence over a service file, and that over the environment.
//
// lib/pq's own parser lets a service file override the URL, and refuses many
// URLs and variables that psql accepts.
package conninfo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"github.com/lib/pq"
)

// Info says how to connect to one database.
type Info struct {
	// Servers are the alternatives, in the order given. There is at least one.
	Servers []Server
	// Shuffle asks for the servers to be tried in random order.
	Shuffle bool
	// PreferStandby asks for a standby if there is one, and otherwise any server.
	PreferStandby bool
	// Dialer has the keep-alive settings.
	Dialer net.Dialer
}

// Server is one of the hosts.
type Server struct {
	// Name is the host name, address or socket directory that is connected to.
	Name   string
	Config pq.Config
}

// Parse resolves a postgres:// URL. Connecting to each server is limited to
// defaultTimeout, unless connect_timeout is positive. No error holds a password.
func Parse(url string, defaultTimeout time.Duration) (Info, error) {
	p, err := collect(url)
	if err != nil {
		return Info{}, err
	}
	base := p.driverConfig(defaultTimeout)
	info := Info{
		Servers:       p.servers(base),
		Shuffle:       p.oneOf("load_balance_hosts", "disable", "random") == "random",
		PreferStandby: base.TargetSessionAttrs == pq.TargetSessionAttrsPreferStandby,
		Dialer:        p.dialer(),
	}
	p.refuseUnsupported(info.Servers)
	return info, errors.Join(p.errs...)
}

// collect merges the three sources of parameters.
func collect(url string) (*params, error) {
	fromURL, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	p := &params{values: fromEnvironment()}
	if service := cmp.Or(fromURL["service"].text, p.text("service")); service != "" {
		fromService, err := readService(service)
		if err != nil {
			return nil, err
		}
		maps.Copy(p.values, fromService)
	}
	maps.Copy(p.values, fromURL)
	return p, nil
}

// driverConfig returns the settings that all servers share.
func (p *params) driverConfig(defaultTimeout time.Duration) pq.Config {
	protocols := []string{"3.0", "3.2", "latest"}
	config := pq.Config{
		User:            p.user(),
		Password:        p.text("password"),
		Passfile:        p.text("passfile"),
		Options:         p.text("options"),
		ApplicationName: cmp.Or(p.text("application_name"), p.text("fallback_application_name")),
		KrbSrvname:      p.text("krbsrvname"),
		KrbSpn:          p.text("krbspn"),
		ConnectTimeout:  cmp.Or(p.seconds("connect_timeout"), defaultTimeout),
		TargetSessionAttrs: pq.TargetSessionAttrs(
			p.oneOf("target_session_attrs", "any", "read-write", "read-only", "primary", "standby", "prefer-standby")),
		MinProtocolVersion:          pq.ProtocolVersion(cmp.Or(p.oneOf("min_protocol_version", protocols...), "3.0")),
		BinaryParameters:            p.boolean("binary_parameters", false),
		DisablePreparedBinaryResult: p.boolean("disable_prepared_binary_result", false),
		// The driver works with no others.
		ClientEncoding: "UTF8",
		Datestyle:      "ISO, MDY",
		Runtime:        p.serverSettings(),
	}
	config.Database = cmp.Or(p.text("dbname"), config.User)
	config.MaxProtocolVersion = cmp.Or(pq.ProtocolVersion(p.oneOf("max_protocol_version", protocols...)), config.MinProtocolVersion)
	if style := strings.ToUpper(strings.ReplaceAll(p.text("datestyle"), " ", "")); style != "" && style != "ISO" && style != "ISO,MDY" {
		p.fail("datestyle", `is not supported; remove it, or use "ISO, MDY"`)
	}
	p.configureTLS(&config)
	return config
}

func (p *params) user() string {
	if name := cmp.Or(p.text("user"), os.Getenv("USER")); name != "" {
		return name
	}
	current, err := user.Current()
	if err != nil {
		p.errs = append(p.errs, fmt.Errorf("it names no user, and this process's is unknown: %w", err))
		return ""
	}
	return filepath.Base(current.Username) // without a Windows domain
}

// serverSettings returns the parameters that are not the client's, such as
// search_path. The server checks them.
func (p *params) serverSettings() map[string]string {
	settings := map[string]string{}
	for name, v := range p.values {
		if _, ours := keywords[name]; !ours || name == "tcp_user_timeout" {
			settings[name] = v.text
		}
	}
	return settings
}

func (p *params) dialer() net.Dialer {
	if p.text("keepalives") != "" && p.integer("keepalives") == 0 {
		return net.Dialer{KeepAlive: -1}
	}
	return net.Dialer{KeepAliveConfig: net.KeepAliveConfig{
		Enable: true, Idle: p.seconds("keepalives_idle"), Interval: p.seconds("keepalives_interval"), Count: max(p.integer("keepalives_count"), 0),
	}}
}
