package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"akm/test/e2e"
)

// served is a sandbox in which `akm serve` runs.
type served struct {
	*e2e.Sandbox
	tb          testing.TB
	server      *e2e.Running
	base, token string
	// expected is part of an error that serve may log.
	expected string
}

func serve(tb testing.TB, box *e2e.Sandbox, flags ...string) *served {
	tb.Helper()
	s := &served{Sandbox: box, tb: tb, server: box.Start(append([]string{"serve"}, flags...)...)}
	s.WaitFor("serve's address", func() bool { return strings.HasSuffix(s.server.Stdout(), "\n") })
	address := regexp.MustCompile(`^(http://127\.0\.0\.1:\d+)/(?:\?token=(\w+))?\n$`).FindStringSubmatch(s.server.Stdout())
	if address == nil {
		tb.Fatalf("serve printed %q", s.server.Stdout())
	}
	s.base, s.token = address[1], address[2]
	tb.Cleanup(s.stop)
	return s
}

func (s *served) stop() {
	if server := s.server; server != nil {
		s.server = nil
		server.Signal(syscall.SIGTERM)
		for line := range strings.Lines(server.Wait().WantExit(0).Stderr) {
			holds := func(text string) bool { return text != "" && strings.Contains(line, text) }
			if holds(`"ERROR"`) && !holds(s.expected) || holds(s.token) {
				s.tb.Errorf("serve logged an error, or its token: %s", line)
			}
		}
	}
}

// flow writes a workflow. Each step is its id, a comma, and the rest of a YAML map.
func flow(box *e2e.Sandbox, name string, steps ...string) string {
	head, body := "---\nsteps:\n", "---\n"
	for _, step := range steps {
		id, _, _ := strings.Cut(step, ",")
		head, body = head+"  - {id: "+step+"}\n", body+fmt.Sprintf("## %s\nAbout %[1]s.\n", id)
	}
	return box.Write(name+".md", head+body)
}

func shell(script string) string {
	return fmt.Sprintf("unit: {exec: {command: [sh, -c, %q]}}", script)
}

// until is a script that waits for the test to create a file.
func until(file string) string { return "until [ -e " + file + " ]; do sleep 0.05; done" }

// detach leaves a run to serve, and returns its page.
func (s *served) detach(path string) string {
	return "/runs/" + s.OK("workflow", "run", path, "--detach").Get("run.id")
}

// run drives a run until it stops, and returns its page.
func (s *served) run(path string, args ...string) string {
	return "/runs/" + s.Run(append([]string{"workflow", "run", path}, args...)...).Get("run.id")
}

var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// open sends the token, unless headers replace it. The caller closes the body.
func (s *served) open(method, path, form string, headers ...string) *http.Response {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), e2e.Patience)
	s.tb.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, s.base+path, strings.NewReader(form))
	if err != nil {
		s.tb.Fatal(err)
	}
	setHeaders(r, append([]string{"Authorization: Bearer " + s.token, "Content-Type: application/x-www-form-urlencoded"}, headers...))
	response, err := client.Do(r)
	if err != nil {
		s.tb.Fatal(err)
	}
	return response
}

type reply struct {
	tb         testing.TB
	path, body string
	header     http.Header
}

// request fails the test unless the status is the one wanted.
func (s *served) request(want int, method, path, form string, headers ...string) reply {
	s.tb.Helper()
	response := s.open(method, path, form, headers...)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	r := reply{s.tb, path, string(body), response.Header}
	if err != nil || response.StatusCode != want {
		s.tb.Fatalf("%s %s %q: status %d, want %d: %v\n%s", method, path, headers, response.StatusCode, want, err, r.words())
	}
	return r
}

func (s *served) get(path string) reply {
	s.tb.Helper()
	return s.request(http.StatusOK, "GET", path, "")
}

func (s *served) waitForWords(path, words string) {
	s.tb.Helper()
	s.WaitFor(words+" at "+path, func() bool { return strings.Contains(s.get(path).words(), words) })
}

var tag = regexp.MustCompile(`<[^>]*>`)

// words is the page's text, with one space for each gap.
func (r reply) words() string {
	return strings.Join(strings.Fields(html.UnescapeString(tag.ReplaceAllString(r.body, " "))), " ")
}

func (r reply) says(phrases ...string) reply {
	r.tb.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.words(), phrase) {
			r.tb.Errorf("%s does not say %q:\n%.3000s", r.path, phrase, r.words())
		}
	}
	return r
}

func (r reply) lacks(phrase string) reply {
	r.tb.Helper()
	if strings.Contains(r.words(), phrase) {
		r.tb.Errorf("%s says %q:\n%.3000s", r.path, phrase, r.words())
	}
	return r
}

var (
	formPattern   = regexp.MustCompile(`(?s)<form [^>]*action="([^"]*)"[^>]*>(.*?)</form>`)
	filledPattern = regexp.MustCompile(`<input (?:type="hidden" )?name="([^"]*)" value="([^"]*)"`)
)

// form returns what a browser would send of the page's first form whose address holds action.
// fields are names and values in turn, as a person fills them in.
func (r reply) form(action string, fields ...string) string {
	r.tb.Helper()
	for _, form := range formPattern.FindAllStringSubmatch(r.body, -1) {
		if !strings.Contains(form[1], action) {
			continue
		}
		values := url.Values{}
		for _, input := range filledPattern.FindAllStringSubmatch(form[2], -1) {
			values.Set(input[1], html.UnescapeString(input[2]))
		}
		for i := 0; i < len(fields); i += 2 {
			values.Set(fields[i], fields[i+1])
		}
		return values.Encode()
	}
	r.tb.Fatalf("%s has no form for %s:\n%.3000s", r.path, action, r.words())
	return ""
}

// link returns the address of the page's first link with these words.
func (r reply) link(words string) string {
	r.tb.Helper()
	match := regexp.MustCompile(`<a [^>]*href="([^"]*)"[^>]*>` + regexp.QuoteMeta(words) + `</a>`).FindStringSubmatch(r.body)
	if match == nil {
		r.tb.Fatalf("%s has no link %q:\n%.3000s", r.path, words, r.words())
	}
	if address := html.UnescapeString(match[1]); address[0] != '?' {
		return address
	}
	path, _, _ := strings.Cut(r.path, "?")
	return path + html.UnescapeString(match[1])
}

// post sends a form that must be taken.
func (s *served) post(path, form string) {
	s.tb.Helper()
	s.request(http.StatusSeeOther, "POST", path, form)
}

// postTwice is post for a double click whose two requests race. It returns where they lead.
func (s *served) postTwice(path, form string) string {
	s.tb.Helper()
	var racing sync.WaitGroup
	var answers [2]string
	for i := range answers {
		racing.Go(func() {
			response := s.open("POST", path, form)
			defer response.Body.Close()
			answers[i] = fmt.Sprint(response.StatusCode, " ", response.Header.Get("Location"))
		})
	}
	racing.Wait()
	next, taken := strings.CutPrefix(answers[0], "303 ")
	if !taken || answers[0] != answers[1] {
		s.tb.Fatalf("a double click on %s got %q", path, answers)
	}
	return next
}

// follow opens a page's stream, and returns a function that reads on until an update has some words.
func (s *served) follow(path string) (await func(words string) (final bool)) {
	response := s.open("GET", path, "", "Accept: text/event-stream") //nolint:bodyclose // The cleanup closes it.
	s.tb.Cleanup(func() { response.Body.Close() })
	return awaiting(s.tb, response.Body)
}

func awaiting(tb testing.TB, stream io.Reader) func(words string) bool {
	lines := bufio.NewScanner(stream)
	return func(words string) bool {
		tb.Helper()
		for lines.Scan() {
			var update struct {
				HTML  string
				Final bool
			}
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && json.Unmarshal([]byte(data), &update) == nil &&
				strings.Contains(reply{body: update.HTML}.words(), words) {
				return update.Final
			}
		}
		tb.Fatalf("the stream ended before %q: %v", words, lines.Err())
		return false
	}
}

func idOf(page string) string { return strings.TrimPrefix(page, "/runs/") }
