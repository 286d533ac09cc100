package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"akm/test/e2e"
)

// cookieEcho is another local server, which answers with the cookies that it was sent.
func cookieEcho(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "cookies: [%s]", r.Header.Get("Cookie"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheCookieOpensEveryLinkAndReachesNoOtherPort(t *testing.T) {
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "ship", "ask, approval: {}"))
	jar, _ := cookiejar.New(nil) // It shares cookies between ports, as a browser does.
	fetch := func(response *http.Response, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: status %d: %v", response.Request.URL, response.StatusCode, err)
		}
		return string(body)
	}
	browser := &http.Client{Jar: jar}
	page := fetch(browser.Get(s.base + run + "?token=" + s.token)) //nolint:bodyclose // fetch closes it.

	other := cookieEcho(t)
	for _, path := range []string{"/", run, "/s/"} {
		if got := fetch(browser.Get(other + path)); got != "cookies: []" { //nolint:bodyclose // fetch closes it.
			t.Errorf("at %s, another port got %s", path, got)
		}
	}

	links := regexp.MustCompile(`(?:href|src|action)="(/[^"]*)"`).FindAllStringSubmatch(page, -1)
	for _, link := range links {
		if address := s.base + link[1]; strings.HasSuffix(address, "/approve") {
			fetch(browser.PostForm(address, nil)) //nolint:bodyclose // fetch closes it.
		} else if !strings.Contains(link[0], "action") {
			fetch(browser.Get(address)) //nolint:bodyclose // fetch closes it.
		}
	}
	s.WaitFor("the approved run's end", func() bool { return s.Run("workflow", "status", idOf(run)).Get("run.status") == "completed" })
}
