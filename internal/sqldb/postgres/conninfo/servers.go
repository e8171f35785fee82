package conninfo

import (
	"cmp"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lib/pq"
)

// IsSocket reports whether a host is the place of a Unix socket.
func IsSocket(host string) bool { return filepath.IsAbs(host) || strings.HasPrefix(host, "@") }

// servers pairs up the lists host, hostaddr and port.
func (p *params) servers(base pq.Config) []Server {
	hosts, addresses, ports := p.list("host"), p.list("hostaddr"), p.list("port")
	count := max(len(hosts), len(addresses))
	if p.text("host") == "" {
		hosts = make([]string, count)
	}
	if p.text("hostaddr") == "" {
		addresses = make([]string, count)
	}
	if len(ports) == 1 {
		ports = slices.Repeat(ports, count)
	}
	if len(hosts) != len(addresses) {
		p.fail("hostaddr", fmt.Sprintf("must have one address for each of the %d hosts", len(hosts)))
		return nil
	}
	if len(ports) != count {
		p.fail("port", fmt.Sprintf("must have one port, or one for each of the %d hosts", count))
		return nil
	}
	servers := make([]Server, count)
	for i := range servers {
		servers[i] = p.server(base, strings.Trim(hosts[i], "[]"), addresses[i], ports[i])
	}
	return servers
}

func (p *params) server(config pq.Config, host, address, port string) Server {
	number, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(port), "5432"), 10, 16)
	if err != nil {
		p.fail("port", "must be a number up to 65535")
	}
	config.Host, config.Port = host, uint16(number)
	if _, given := p.values["host"]; !given {
		config.Host = "localhost"
	}
	name := config.Host
	switch {
	case address != "":
		if config.Hostaddr, err = netip.ParseAddr(address); err != nil {
			p.fail("hostaddr", "must be a numeric address")
		}
		name = config.Hostaddr.String()
	case IsSocket(host):
		config.SSLMode, config.SSLNegotiation = pq.SSLModeDisable, ""
	}
	return Server{name, config}
}
