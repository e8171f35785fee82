// Package urlname gives a URL a name that may be stored and shown.
//
// The query and the user info of a URL are secrets. Its name has a digest in their place,
// which leaves out the signature, so that one object keeps one name. Parameters, the ledger
// and messages have only names, and the URLs stay in the memory of the process that was
// given them.
package urlname

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

var (
	scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)
	// redacted ends the name of a URL that has a secret.
	redacted = regexp.MustCompile(`\?redacted-[0-9a-f]{16}$`)
	// query also finds one whose URL was taken for a path, and has lost a slash.
	query = regexp.MustCompile(`(?i)(https?:/[^\s?]*\?)(redacted-[0-9a-f]{16}|[^\s"']*)`)
	// signed is a query that is a secret whatever stands before it, as when a URL's scheme is missing or wrong.
	signed = regexp.MustCompile(`(?i)\?[^\s"']*(signature|sig|token)=[^\s"']*`)
)

// Scheme returns that of a URL in lower case, and "" for anything else.
func Scheme(text string) string {
	return strings.ToLower(strings.TrimSuffix(scheme.FindString(text), "://"))
}

// IsURL reports whether text is a URL or the name of one, and so no local path.
func IsURL(text string) bool { return scheme.MatchString(text) }

// IsWeb reports whether it is one of HTTP or HTTPS.
func IsWeb(text string) bool { return Scheme(text) == "https" || Scheme(text) == "http" }

// HasSecret reports whether text is a URL that cannot be fetched by its name alone, or that name.
func HasSecret(text string) bool { return IsRedacted(Of(text)) }

// IsRedacted reports whether text is the name of a URL that has a secret.
func IsRedacted(text string) bool { return IsWeb(text) && redacted.MatchString(text) }

// Of returns the name of a URL. Any other text, and a name, is its own.
func Of(text string) string {
	if !IsURL(text) {
		return text
	}
	_, rest, _ := strings.Cut(text, "://")
	prefix := Scheme(text) + "://"
	if !IsWeb(text) { // the rest is a key, in which ? is a wildcard
		if host, _, _ := strings.Cut(rest, "/"); strings.ContainsAny(host, ":@") && strings.Contains(rest, "@") {
			rest = "redacted" + rest[strings.LastIndex(rest, "@"):]
		}
		return prefix + rest
	}
	u, err := url.Parse(text)
	if err != nil { // there is no telling which part is secret
		return withDigest(prefix+"invalid", text)
	}
	plain := prefix + u.Host + u.EscapedPath()
	switch {
	case u.User == nil && u.RawQuery == "":
		return plain
	case u.User == nil && redacted.FindString(text) == "?"+u.RawQuery:
		return text
	}
	return withDigest(plain, u.User.Username()+"?"+withoutSignature(u.RawQuery))
}

// withDigest is slow on purpose, as the secret may be a short one. Its results are stored.
func withDigest(plain, secret string) string {
	const rounds, length = 10_000, 16
	digest, _ := pbkdf2.Key(sha256.New, secret, []byte("tranche input at "+plain), rounds, length) // these arguments are valid
	return fmt.Sprintf("%s?redacted-%x", plain, digest[:8])
}

// Plain returns the name of a URL without its digest, and any other text as it is.
func Plain(text string) string {
	if !IsWeb(text) {
		return Of(text)
	}
	return redacted.ReplaceAllString(Of(text), "")
}

// Scrub hides the queries of the URLs in a message.
func Scrub(message string) string {
	return query.ReplaceAllStringFunc(signed.ReplaceAllString(message, "?***"), func(found string) string {
		if redacted.MatchString(found) {
			return found
		}
		return query.ReplaceAllString(found, "${1}***")
	})
}

// maxKept bounds each generation of the URLs that a process remembers.
const maxKept = 50_000

var kept struct {
	sync.Mutex
	recent, older map[string]string
}

// Keep is [Of], and remembers the URL for [Resolve], in place of any with an earlier signature.
func Keep(text string) string {
	name := Of(text)
	if name == text || !IsRedacted(name) {
		return name
	}
	kept.Lock()
	defer kept.Unlock()
	if kept.recent == nil || len(kept.recent) == maxKept {
		kept.older, kept.recent = kept.recent, map[string]string{}
	}
	kept.recent[name] = text
	return name
}

// Resolve returns the URL that has the name, unless it has a secret that this process was not given.
func Resolve(name string) (string, bool) {
	if !IsRedacted(name) {
		return name, true
	}
	kept.Lock()
	defer kept.Unlock()
	text, found := kept.recent[name]
	if !found {
		text, found = kept.older[name]
	}
	return text, found
}
