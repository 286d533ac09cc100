package api_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

// served is a sandbox in which `akm serve` runs. Every exchange with it is held to its OpenAPI document.
type served struct {
	*e2e.Sandbox
	t           *testing.T
	server      *e2e.Running
	base, token string
	contract    *contract
	// expectsErrors excuses errors in the log.
	expectsErrors bool
}

func serve(t *testing.T) *served {
	t.Parallel()
	s := &served{Sandbox: e2e.New(t), t: t}
	s.start()
	s.contract = newContract(t, s.exchange("GET", "/openapi.json", "").Stdout)
	return s
}

func (s *served) start() {
	s.t.Helper()
	s.server = s.Start("serve")
	s.WaitFor("serve's address", func() bool { return strings.HasSuffix(s.server.Stdout(), "\n") })
	address := regexp.MustCompile(`^(http://127\.0\.0\.1:\d+)/\?token=(\w+)\n$`).FindStringSubmatch(s.server.Stdout())
	if address == nil {
		s.t.Fatalf("serve printed %q", s.server.Stdout())
	}
	s.base, s.token = address[1], address[2]
	s.t.Cleanup(func() {
		if server := s.server; server != nil {
			s.server = nil
			server.Signal(syscall.SIGTERM)
			if log := server.Wait().WantExit(0).Stderr; strings.Contains(log, `"ERROR"`) && !s.expectsErrors || strings.Contains(log, s.token) {
				s.t.Errorf("serve logged an error, or its token:\n%s", log)
			}
		}
	})
}

func (s *served) crashAndRestart() {
	s.Kill(s.server.PID())
	s.start()
}

// flow writes a workflow of the working bundle. Each step is its id, a comma, and the rest of a YAML map.
func (s *served) flow(name, head string, steps ...string) {
	front, body := "---\n"+head+"\nsteps:\n", "---\n"
	for _, step := range steps {
		id, _, _ := strings.Cut(step, ",")
		front, body = front+"  - {id: "+step+"}\n", body+fmt.Sprintf("## %s\nAbout %[1]s.\n", id)
	}
	s.Write("~/akm/workflows/"+name+".md", front+body)
}

func shell(script string) string { return fmt.Sprintf("unit: {exec: {command: [sh, -c, %q]}}", script) }

// until is a script that waits for the test to create a file.
func until(file string) string { return "until [ -e " + file + " ]; do sleep 0.05; done" }

// open sends the token, unless headers replace it. The caller closes the body.
func (s *served) open(method, path string, body io.Reader, headers ...string) *http.Response {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), e2e.Patience)
	s.t.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, s.base+"/api/v1"+path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	for _, header := range append([]string{"Authorization: Bearer " + s.token}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	return response
}

type reply struct {
	e2e.Result
	t      *testing.T
	status int
	header http.Header
}

func (s *served) exchange(method, path, body string, headers ...string) reply {
	s.t.Helper()
	response := s.open(method, path, strings.NewReader(body), headers...)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	if s.contract != nil {
		s.contract.check(response, body, string(data))
	}
	return reply{s.Result(string(data)), s.t, response.StatusCode, response.Header}
}

// request fails the test unless the status is the one wanted.
func (s *served) request(want int, method, path, body string, headers ...string) reply {
	s.t.Helper()
	r := s.exchange(method, path, body, headers...)
	if r.status != want {
		s.t.Fatalf("%s %s %.200s: status %d, want %d: %s", method, path, body, r.status, want, r.Stdout)
	}
	return r
}

func (s *served) get(path string) reply {
	s.t.Helper()
	return s.request(http.StatusOK, "GET", path, "")
}

func (s *served) post(want int, path, body string, headers ...string) reply {
	s.t.Helper()
	return s.request(want, "POST", path, body, headers...)
}

// run starts one, and returns its path.
func (s *served) run(body string) string {
	s.t.Helper()
	return "/runs/" + s.post(http.StatusCreated, "/runs", body).Get("run.id")
}

// waitFor returns the run's status once that has a text in it.
func (s *served) waitFor(run, text string) (r reply) {
	s.t.Helper()
	s.WaitFor(text+" in "+run, func() bool { r = s.get(run); return strings.Contains(r.Get("run"), text) })
	return r
}

const (
	completed = `"status":"completed"`
	failed    = `"status":"failed"`
	asks      = `"stoppedBy":"approval"`
	listens   = `"stoppedBy":"signal"`
)

func (r reply) fails(code diag.Code, words string) {
	r.t.Helper()
	if r.Want("ok", "false").Want("code", string(code)); !strings.Contains(r.Stdout, words) {
		r.t.Errorf("the error does not say %q: %s", words, r.Stdout)
	}
}

func idOf(run string) string { return strings.TrimPrefix(run, "/runs/") }
