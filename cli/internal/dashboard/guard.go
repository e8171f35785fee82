package dashboard

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard keeps out other sites that are open in the operator's browser, and
// anyone without the token.
func (s *server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")

		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case !s.allowsHost(host):
			writeProblem(w, http.StatusForbidden, fmt.Sprintf("this dashboard does not answer to the name %q; if it should, start it with --allow-host", host))
		case origins.Check(r) != nil:
			writeProblem(w, http.StatusForbidden, "requests from other sites are refused")
		case !s.isAuthorized(r):
			h.Set("WWW-Authenticate", `Basic realm="Tranche", charset="UTF-8"`)
			writeProblem(w, http.StatusUnauthorized, "give the dashboard's token, as a bearer token or as the password of any user name")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// allowsHost defeats DNS rebinding, by which a site points its own name here.
func (s *server) allowsHost(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsLoopback() || !s.Address.Loopback()) {
		return true
	}
	is := func(name string) bool { return name != "" && strings.EqualFold(name, host) }
	return is("localhost") || is(s.Address.Host) || slices.ContainsFunc(s.Hosts, is)
}

func (s *server) isAuthorized(r *http.Request) bool {
	if s.Token == "" {
		return true
	}
	given, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !bearer {
		_, given, _ = r.BasicAuth()
	}
	// Hashed, so that the time taken does not tell the token's length.
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(s.Token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
