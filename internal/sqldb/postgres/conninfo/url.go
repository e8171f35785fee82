package conninfo

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

var errMalformed = errors.New("it is malformed: percent-encode special characters in its password, or use PGPASSWORD")

var (
	// urlParts are the scheme and user, the hosts, and the rest. net/url takes
	// neither a list of hosts nor a socket directory.
	urlParts    = regexp.MustCompile(`(?s)^(\w+://(?:[^/?#]*@)?)([^/?#]*)([/?].*)?$`)
	hostAndPort = regexp.MustCompile(`^(?:\[([^\]]+)\]|([^\s:\[\]]*))(?::(\d*))?$`)
)

// parseURL returns the URL's parameters, leaving out the empty ones.
func parseURL(text string) (map[string]value, error) {
	parts := urlParts.FindStringSubmatch(text)
	if parts == nil {
		return nil, errMalformed
	}
	// libpq knows no fragments: the database in /sales#2 is not sales.
	u, err := url.Parse(parts[1] + "host" + strings.ReplaceAll(parts[3], "#", "%23"))
	if err != nil || hostEndsEarly(parts[3]) {
		return nil, errMalformed
	}
	hosts, ports, err := parseHosts(parts[2])
	if err != nil {
		return nil, err
	}
	values := map[string]value{}
	set := func(name, text string) {
		if text != "" {
			values[name] = value{text, connectionURL}
		}
	}
	password, _ := u.User.Password()
	set("user", u.User.Username())
	set("password", password)
	set("host", hosts)
	set("port", ports)
	set("dbname", strings.TrimPrefix(u.Path, "/"))
	for pair := range strings.SplitSeq(u.RawQuery, "&") {
		name, text, err := parseParameter(pair)
		if err != nil {
			return nil, err
		}
		set(name, text)
	}
	return values, nil
}

// parseHosts turns a:1,b:2 into the lists a,b and 1,2.
func parseHosts(text string) (hostList, portList string, err error) {
	var hosts, ports []string
	for item := range strings.SplitSeq(text, ",") {
		parts := hostAndPort.FindStringSubmatch(item)
		if parts == nil {
			return "", "", errMalformed
		}
		host, err := url.PathUnescape(parts[1] + parts[2])
		if err != nil {
			return "", "", errMalformed
		}
		hosts, ports = append(hosts, host), append(ports, parts[3])
	}
	if strings.Join(ports, "") == "" {
		ports = nil
	}
	return strings.Join(hosts, ","), strings.Join(ports, ","), nil
}

func parseParameter(pair string) (name, text string, err error) {
	rawName, rawText, _ := strings.Cut(pair, "=")
	name, nameErr := url.QueryUnescape(rawName)
	text, textErr := url.QueryUnescape(rawText)
	switch {
	case nameErr != nil || textErr != nil:
		return "", "", errMalformed
	case name == "database":
		return "dbname", text, nil
	case name == "ssl" && text == "true":
		return "sslmode", "require", nil
	}
	return name, text, nil
}

// hostEndsEarly finds the "@" that a "/" or "?" in a password leaves behind the
// host. Parts of that password would be printed as the host or the database.
func hostEndsEarly(afterHost string) bool {
	path, query, _ := strings.Cut(afterHost, "?")
	for pair := range strings.SplitSeq(query, "&") {
		name, text, _ := strings.Cut(pair, "=")
		if strings.Contains(name, "@") || path == "" && strings.Contains(text, "@") {
			return true
		}
	}
	return strings.Contains(path, "@")
}
