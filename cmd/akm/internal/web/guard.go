package web

import (
	"crypto/subtle"
	_ "embed"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"

	"akm/internal/diag"
	"akm/internal/lazy"
	"akm/ir"
)

// HealthPath is the one route that is open to all, since probes come by any address.
const HealthPath = "/healthz"

const cookieName = "akm"

// policy lets a page load only what this server serves, and run no inline code.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// lockedPage carries its own style, since the style sheet needs the token too.
//
//go:embed locked.html
var lockedSource string

var lockedPage = sync.OnceValue(func() *template.Template { return template.Must(template.New("locked").Parse(lockedSource)) })

const lockedPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'"

// Guard decides who is served.
type Guard struct {
	token, cookie string
	// root is the only path under which a browser sends the cookie.
	root  string
	hosts []string
}

var hostPattern = lazy.Regexp(`^[\w-]+(\.[\w-]+)*\.?$`)

// NewGuard admits those who have the token, and who call the server by a
// loopback name, by the address that they reached, or by one of hosts.
func NewGuard(token string, hosts []string) (*Guard, error) {
	g := &Guard{token: token, cookie: digest("cookie " + token), root: rootPrefix + digest("path " + token)[:32], hosts: []string{"localhost"}}
	for _, host := range hosts {
		if _, err := netip.ParseAddr(host); err != nil && !hostPattern().MatchString(host) {
			return nil, diag.Errorf(diag.InvalidFlagValue, "--allow-host %q is not a host name", host).
				WithHint("Give a name or an address alone, such as akm.example.com: no scheme, port or wildcard.")
		}
		g.hosts = append(g.hosts, plainHost(host))
	}
	return g, nil
}

func digest(token string) string { return ir.Hash([]byte(token)) }

func plainHost(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// Protect puts the guard before next.
func (g *Guard) Protect(next http.Handler) http.Handler {
	crossOrigin := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case r.URL.Path == HealthPath:
			next.ServeHTTP(w, r)
		case !g.knows(host, r):
			http.Error(w, fmt.Sprintf("This server does not answer to %q. To let it, give `akm serve` that name with --allow-host.", host), http.StatusForbidden)
		case foreignOrigin(r) || crossOrigin.Check(r) != nil:
			http.Error(w, "Requests from another site are refused. A proxy must pass the Host header on unchanged.", http.StatusForbidden)
		case r.Method == http.MethodGet && sameSecret(strings.TrimSpace(r.URL.Query().Get("token")), g.token):
			g.admit(w, withoutRoot(r, g.root))
		case g.authorized(r):
			next.ServeHTTP(w, withoutRoot(r, g.root))
		default:
			refuse(w, r)
		}
	})
}

// knows refuses the names that someone else's DNS could point here.
func (g *Guard) knows(host string, r *http.Request) bool {
	if slices.Contains(g.hosts, plainHost(host)) {
		return true
	}
	ip := net.ParseIP(host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return ip.IsLoopback() || local != nil && local.IP.Equal(ip)
}

func foreignOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && !strings.EqualFold(origin, "http://"+r.Host) && !strings.EqualFold(origin, "https://"+r.Host)
}

// sameSecret compares digests, so that its time does not give away the length either.
func sameSecret(given, want string) bool {
	return subtle.ConstantTimeCompare([]byte(digest(given)), []byte(digest(want))) == 1
}

func (g *Guard) authorized(r *http.Request) bool {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") && sameSecret(token, g.token) {
		return true
	}
	return slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return sameSecret(c.Value, g.cookie) })
}

// admit trades the token for a cookie, and takes it out of the address.
func (g *Guard) admit(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: g.cookie, Path: g.root, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.Header.Get("X-Forwarded-Proto") == "https",
	})
	query := r.URL.Query()
	query.Del("token")
	target := g.root + r.URL.EscapedPath()
	if len(query) > 0 {
		target += "?" + query.Encode()
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}

func refuse(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="akm"`)
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		http.Error(w, "This needs the token of `akm serve`, as \"Authorization: Bearer <token>\".", http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Security-Policy", lockedPolicy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	// The form carries the rest of the query on to the page that was asked for.
	locked := struct {
		Wrong bool
		Query url.Values
	}{r.URL.Query().Has("token"), r.URL.Query()}
	locked.Query.Del("token")
	_ = lockedPage().Execute(w, locked) // The reader has left.
}
