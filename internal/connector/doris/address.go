package doris

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tranche/tranche/internal/errs"
)

// Scheme is that of a Doris URL.
const Scheme = "doris"

const (
	defaultPort      = "8030"
	defaultBatchSize = 32 << 20
	// maxBatchSize bounds what waits in the ledger, and what a failed load repeats.
	maxBatchSize = 90 << 20
)

// An address is a table, with all that its URL says.
type address struct {
	host, database, table string
	user, password        string
	tls                   bool
	// hosts are the others that a request may be redirected to.
	hosts     []string
	batchSize int64
	// These are an operator's decisions. Each names a label, and so holds only once.
	loaded, resend, reread string
}

var validName = regexp.MustCompile(`^[\pL\pN_-]+$`)

// parseAddress takes a plain or a qualified table. No error quotes the URL, as a password
// that is not escaped may be taken for any part of it.
func parseAddress(text, table string) (a address, err error) {
	if text == "" {
		return a, errs.Usage(errs.Errorf("passwords are not stored, so give the URL of the server (%s) again, for %s", errs.Setting{Flag: "--to", Field: "Table.URL"}, table))
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != Scheme || u.Hostname() == "" || u.User.Username() == "" || u.Fragment != "" || !validName.MatchString(strings.Trim(u.Path, "/")) || strings.Contains(u.RawQuery, "@") {
		return a, errs.Usage(errors.New("the URL is not like doris://user:password@host:8030/db, with any of / ? # % in the password escaped"))
	}
	a = address{
		host: net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort)), database: strings.Trim(u.Path, "/"),
		user: u.User.Username(), batchSize: defaultBatchSize,
	}
	a.password, _ = u.User.Password()
	switch a.table = strings.TrimPrefix(table, a.name()); {
	case strings.HasPrefix(a.table, Scheme+"://") && !strings.Contains(a.table, "@"):
		return a, errs.Refuse(fmt.Errorf("the URL is of %s, but this job writes to %s", strings.TrimSuffix(address{host: a.host, database: a.database}.name(), "/"), table))
	case !validName.MatchString(a.table):
		return a, errs.Usage(errors.New("name one table, by its letters, digits, _ and -; its database is the one in the URL"))
	}
	return a, errs.Usage(a.readOptions(u.RawQuery))
}

func (a *address) readOptions(query string) error {
	errUnknown := errors.New("the URL's options are hosts, tls, batch-size, loaded, resend and reread, each given once, as in ?hosts=be1,be2&tls=true")
	options, err := url.ParseQuery(query)
	if err != nil {
		return errUnknown
	}
	for name, values := range options {
		if len(values) > 1 {
			return errUnknown
		}
		switch value := values[0]; name {
		case "hosts":
			a.hosts = strings.Split(strings.ToLower(value), ",")
		case "tls":
			if a.tls, err = strconv.ParseBool(value); err != nil {
				return errors.New("the URL's tls is true or false")
			}
		case "batch-size":
			size, err := humanize.ParseBytes(value)
			if a.batchSize = int64(size); err != nil || size == 0 || size > maxBatchSize {
				return errors.New("the URL's batch-size is a size like 32MiB, and at most 90MiB")
			}
		case "loaded":
			a.loaded = value
		case "resend":
			a.resend = value
		case "reread":
			a.reread = value
		default:
			return errUnknown
		}
	}
	if a.loaded != "" && a.loaded == a.resend {
		return errors.New("the URL has one label as both loaded and resend; keep one")
	}
	return nil
}

// name is the table's qualified name.
func (a address) name() string { return Scheme + "://" + a.host + "/" + a.database + "/" + a.table }

func (a address) endpoint(elements ...string) *url.URL {
	u := &url.URL{Scheme: "http", Host: a.host, Path: path.Join(append([]string{"/api", a.database}, elements...)...)}
	if a.tls {
		u.Scheme = "https"
	}
	return u
}

// follow returns where a server at from may send a request on to. It takes the password
// out of location first, where Doris puts it.
func (a address) follow(from *url.URL, location string) (*url.URL, error) {
	if scheme, rest, absolute := strings.Cut(location, "://"); absolute {
		location = scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:]
	}
	to, err := from.Parse(location)
	switch {
	case err != nil || location == "" || to.Scheme != "http" && to.Scheme != "https":
		return nil, errors.New("the server redirects to something that is no HTTP address; check that the URL has the HTTP port of a Doris frontend")
	case from.Scheme == "https" && to.Scheme != "https":
		return nil, fmt.Errorf("the server redirects from HTTPS to HTTP at %s, which would send the password in the clear; give the backends HTTPS too", to.Host)
	case !a.allows(strings.ToLower(to.Hostname())):
		return nil, fmt.Errorf("the server redirects to %s, which would be sent the password and the rows; if that is part of Doris, add hosts=%[1]s to the URL's options", to.Hostname())
	}
	to.User = nil
	return to, nil
}

func (a address) allows(host string) bool {
	own, _, _ := net.SplitHostPort(a.host) // parseAddress has joined them
	ip, _ := netip.ParseAddr(host)         // a name is in no range
	return host == own || slices.ContainsFunc(a.hosts, func(allowed string) bool {
		if network, err := netip.ParsePrefix(allowed); err == nil {
			return network.Contains(ip)
		}
		domain, isPattern := strings.CutPrefix(allowed, "*.")
		return host == allowed || isPattern && !ip.IsValid() && strings.HasSuffix(host, "."+domain)
	})
}
