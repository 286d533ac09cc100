package web_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"akm/test/e2e"
)

// tlsProxy is set up as the manual says: it passes Host on, and names the scheme.
func tlsProxy(tb testing.TB, s *served) *httptest.Server {
	target, err := url.Parse(s.base)
	if err != nil {
		tb.Fatal(err)
	}
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
		r.Out.Host = r.In.Host
	}})
	tb.Cleanup(func() { proxy.CloseClientConnections(); proxy.Close() })
	return proxy
}

func TestThePageWorksBehindATLSProxy(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "ship", "ask, approval: {}"))
	proxy := tlsProxy(t, s)
	browser := proxy.Client()
	browser.Jar, _ = cookiejar.New(nil)
	send := func(method, address, form string, headers ...string) *http.Response {
		t.Helper()
		r, _ := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(form))
		setHeaders(r, headers)
		response, err := browser.Do(r)
		if err != nil || response.StatusCode != http.StatusOK || response.Request.URL.Scheme != "https" {
			t.Fatalf("%s %s: %v, %v", method, address, response, err)
		}
		return response
	}
	opened := send("GET", proxy.URL+run+"?token="+s.token, "")
	defer opened.Body.Close()
	body, _ := io.ReadAll(opened.Body)
	address := opened.Request.URL.String()
	if !opened.Request.Response.Cookies()[0].Secure {
		t.Error("the cookie may also go over plain HTTP")
	}
	stream := send("GET", address, "", "Accept: text/event-stream")
	defer stream.Body.Close()
	await := awaiting(t, stream.Body)
	await("needs your approval")
	send("POST", address+"/steps/ask/approve", reply{tb: t, body: string(body)}.form("/approve"),
		"Origin: "+proxy.URL, "Content-Type: application/x-www-form-urlencoded").Body.Close()
	await("Steps 1 of 1")
}
