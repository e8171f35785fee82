// Package listen reads the addresses that Tranche's servers listen on, and keeps
// them on loopback unless they require a credential.
package listen

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/tranche/tranche/internal/errs"
)

const loopback = "127.0.0.1"

// Address is a host and a port. Port 0 is any free one.
type Address struct {
	Host string
	Port int
}

// Parse reads "host:port". Without a host, as in "8080" or ":8080", the address
// is on loopback: every interface has to be asked for, as 0.0.0.0.
func Parse(text string) (Address, error) {
	full := text
	if !strings.Contains(text, ":") {
		full = ":" + text
	}
	host, digits, err := net.SplitHostPort(full)
	port, notPort := strconv.ParseUint(digits, 10, 16)
	if err != nil || notPort != nil {
		return Address{}, errs.Usage(fmt.Errorf("%q is not an address to listen on; write a port, or a host and a port like 127.0.0.1:8080", text))
	}
	// The name is resolved here, so that no resolver can point it elsewhere.
	if host == "" || strings.EqualFold(host, "localhost") {
		host = loopback
	}
	return Address{host, int(port)}, nil
}

func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// Loopback reports whether only this machine can connect. A name is never taken
// to be loopback.
func (a Address) Loopback() bool {
	ip, err := netip.ParseAddr(a.Host)
	return err == nil && ip.IsLoopback()
}

// Check refuses an address that other machines can reach, unless allowed says
// that there is a credential or that the user has asked for none. remedy tells
// how to do either.
func (a Address) Check(allowed bool, remedy string) error {
	if allowed || a.Loopback() {
		return nil
	}
	return errs.Usage(fmt.Errorf("%s can be reached from other machines, and no credential is set; %s", a, remedy))
}
