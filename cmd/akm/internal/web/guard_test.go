package web_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"akm/cmd/akm/internal/web"
)

const testToken = "a+token/of=some-length"

// throughGuard hands a request, in memory, to a guard before a handler that answers 204.
func throughGuard(t *testing.T, method, target string, headers ...string) *httptest.ResponseRecorder {
	t.Helper()
	guard, err := web.NewGuard(testToken, []string{"Akm.Example"})
	if err != nil {
		t.Fatal(err)
	}
	reached := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP("192.0.2.7"), Port: 7433})
	r := httptest.NewRequestWithContext(reached, method, target, nil)
	r.Host = "127.0.0.1:7433"
	setHeaders(r, headers)
	w := httptest.NewRecorder()
	guard.Protect(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })).ServeHTTP(w, r)
	return w
}

func setHeaders(r *http.Request, lines []string) {
	for _, line := range lines {
		if name, value, _ := strings.Cut(line, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
}

func TestTheGuardAdmitsOnlyTheTokenFromThisSite(t *testing.T) {
	const bearer = "Authorization: Bearer " + testToken
	for _, c := range []struct {
		name, request string
		headers       []string
		want          int
	}{
		{"no token", "GET /", nil, 401},
		{"no token, for health", "GET /healthz", []string{"Host: balancer.example"}, 204},
		{"no token, below health", "GET /healthz/../runs", nil, 401},
		{"an empty token", "GET /?token=", []string{"Authorization: Bearer "}, 401},
		{"a wrong token", "GET /?token=wrong", []string{"Authorization: Bearer wrong", "Cookie: akm=wrong"}, 401},
		{"a token in a form's address", "POST /?token=a%2Btoken%2Fof%3Dsome-length", nil, 401},
		{"the token", "GET /", []string{bearer}, 204},
		{"localhost", "GET /", []string{bearer, "Host: localhost:9000"}, 204},
		{"IPv6 loopback", "GET /", []string{bearer, "Host: [::1]:7433"}, 204},
		{"the address that was reached", "GET /", []string{bearer, "Host: 192.0.2.7:7433"}, 204},
		{"an allowed host", "POST /", []string{bearer, "Host: akm.example", "Origin: https://akm.example"}, 204},
		{"a foreign host", "GET /", []string{bearer, "Host: other.example:7433"}, 403},
		{"a foreign host that begins well", "GET /", []string{bearer, "Host: localhost.other.example"}, 403},
		{"a foreign address", "GET /", []string{bearer, "Host: 192.0.2.8:7433"}, 403},
		{"no host", "GET /", []string{bearer, "Host: "}, 403},
		{"its own origin", "POST /", []string{bearer, "Origin: http://127.0.0.1:7433"}, 204},
		{"a foreign origin", "POST /", []string{bearer, "Origin: http://other.example"}, 403},
		{"a foreign origin that reads", "GET /", []string{bearer, "Origin: http://other.example"}, 403},
		{"another port's origin", "POST /", []string{bearer, "Origin: http://127.0.0.1:3000"}, 403},
		{"an opaque origin", "POST /", []string{bearer, "Origin: null"}, 403},
		{"another site's form", "POST /", []string{bearer, "Sec-Fetch-Site: same-site"}, 403},
		{"another site's link", "GET /", []string{bearer, "Sec-Fetch-Site: cross-site"}, 204},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		if got := throughGuard(t, method, target, c.headers...); got.Code != c.want {
			t.Errorf("%s: status %d, want %d: %s", c.name, got.Code, c.want, got.Body)
		}
	}
}

func TestTheTokenBecomesACookieAndLeavesTheAddress(t *testing.T) {
	for path, want := range map[string]string{
		"/runs/1": "/runs/1", "/s/earlier/runs/a%2Fb": "/runs/a%2Fb", "//other.example/": "/other.example/", `/\other.example`: "/%5Cother.example",
	} {
		w := throughGuard(t, "GET", path+"?page=2&token=a%2Btoken%2Fof%3Dsome-length")
		cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || len(cookie.Path) < 32 {
			t.Fatalf("the cookie is %v: %v", cookie, err)
		}
		want = cookie.Path + want + "?page=2"
		if got := w.Header().Get("Location"); w.Code != http.StatusSeeOther || got != want {
			t.Fatalf("%s: status %d to %q, want 303 to %q", path, w.Code, got, want)
		}
		if got := throughGuard(t, "GET", want, "Cookie: "+cookie.Name+"="+cookie.Value); got.Code != http.StatusNoContent {
			t.Errorf("with the cookie, the status is %d", got.Code)
		}
		if got := throughGuard(t, "GET", want); got.Code != http.StatusUnauthorized {
			t.Errorf("with the address alone, the status is %d", got.Code)
		}
	}
}

func TestTheTokenPageKeepsTheQueryAndTakesAPastedToken(t *testing.T) {
	page := throughGuard(t, "GET", "/diff?run=a&run=%22b&token=wrong", "Accept: text/html").Body.String()
	if want := `<input type="hidden" name="run" value="a"><input type="hidden" name="run" value="&#34;b"><input name="token"`; !strings.Contains(page, want) {
		t.Errorf("the form is not %s:\n%s", want, page)
	}
	if w := throughGuard(t, "GET", "/diff?run=a&token=+a%2Btoken%2Fof%3Dsome-length+"); !strings.HasSuffix(w.Header().Get("Location"), "/diff?run=a") {
		t.Errorf("a token with spaces around it gets %d to %q", w.Code, w.Header().Get("Location"))
	}
}

func TestAllowedHostsAreBareNames(t *testing.T) {
	for _, host := range []string{"", "https://akm.example", "akm.example:443", "*.example"} {
		if _, err := web.NewGuard(testToken, []string{host}); err == nil {
			t.Errorf("%q is accepted", host)
		}
	}
}

func TestATokenFileIsCreatedPrivateAndReadAsPeopleSaveIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	created, err := web.TokenFrom(path)
	if again, _ := web.TokenFrom(path); err != nil || again != created || len(created) < 26 {
		t.Fatalf("created %q, then read %q: %v", created, again, err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v: %v", info, err)
	}
	for content, want := range map[string]string{
		"\ufeff" + testToken + "\r\n\r\n": testToken, "": "", "short\n": "", testToken + "\n" + testToken: "", strings.Repeat("x", 2000): "",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := web.TokenFrom(path); got != want || (err == nil) != (want != "") {
			t.Errorf("%.40q gives %q, %v", content, got, err)
		}
	}
}
