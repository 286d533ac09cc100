package execute

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"akm/ir"
)

// serveOpenCode stands in for `opencode serve`. It answers with its pid, and keeps
// a list of calls in $WATCH. A prompt of "hang" starts a tool that never ends, in
// a session of its own, as the real server does. One of "ask" waits for a
// permission, and replies with the answer that it got.
func serveOpenCode() {
	dir := os.Getenv("WATCH")
	open := func(name string) *os.File {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		must(err)
		return file
	}
	calls, alive := open("calls"), open("alive")
	var asking atomic.Bool
	answer := make(chan []byte)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "opencode" || password == "" || password != os.Getenv("OPENCODE_SERVER_PASSWORD") || r.URL.Query().Get("directory") != dir {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		if r.URL.Path == "/permission" {
			if asking.Swap(false) {
				_, _ = io.WriteString(w, `[{"id":"p1","sessionID":"s","permission":"edit"}]`)
			}
			return
		}
		body, _ := io.ReadAll(r.Body)
		_, _ = fmt.Fprintln(calls, r.Method, r.URL.Path)
		switch {
		case r.URL.Path == "/session":
			_, _ = io.WriteString(w, `{"id":"s"}`)
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, `{"id":"s","tokens":{"input":200,"output":40}}`)
		case r.URL.Path == "/permission/p1/reply":
			answer <- body
		case strings.Contains(string(body), `"ask"`):
			asking.Store(true)
			_, _ = fmt.Fprintf(w, `{"info":{"role":"assistant","finish":"stop"},"parts":[{"type":"text","text":%q}]}`, <-answer)
		case strings.Contains(string(body), `"hang"`):
			tool := exec.CommandContext(context.Background(), "sleep", "100")
			tool.Stdout, tool.SysProcAttr = open("tool/alive"), &syscall.SysProcAttr{Setsid: true}
			must(tool.Start())
			must(open("ready").Close())
			must(tool.Wait())
		default:
			_, _ = fmt.Fprintf(w, `{"info":{"role":"assistant","finish":"stop"},"parts":[{"type":"text","text":"%d %s"}]}`, os.Getpid(), password)
		}
	}))
	fmt.Println("opencode server listening on", server.URL)
	defer func() { must(alive.Close()) }()
	select {}
}

func sessionJob(t *testing.T, prompt string) (job Job, serverAlive, toolAlive func() bool) {
	job = newJob(t, ir.Request{Prompt: prompt, Engine: &ir.Engine{Name: "sdk", Platform: "opencode-sdk", Bin: testBinary()}})
	job.Kind, job.Request.Env = ir.KindCommand, map[string]string{"WATCH": job.Request.Context.Dir}
	tool := job
	tool.Request.Context.Dir = filepath.Dir(job.write("tool/file", ""))
	return job, job.watch(t), tool.watch(t)
}

func TestAttemptsShareAServerUntilClose(t *testing.T) {
	job, serverAlive, _ := sessionJob(t, "hello")
	e := newExecutor(t)
	first := text(t, e.Run(t.Context(), job))
	job.Token = rand.Text()
	second := e.Run(t.Context(), job)
	wantText(t, second, first)
	if tokens := second.Usage.Tokens(); tokens == nil || *tokens != 240 {
		t.Errorf("usage %+v is not the session's", second.Usage)
	}
	if !strings.HasSuffix(first, " [REDACTED]") || !serverAlive() {
		t.Errorf("reply %q, alive: %v", first, serverAlive())
	}
	if e.Close(); serverAlive() {
		t.Error("the server lives")
	}
}

func TestSessionThatAsksForPermissionIsRefusedAndGoesOn(t *testing.T) {
	job, _, _ := sessionJob(t, "ask")
	wantFailure(t, run(t, job), ir.ReasonPermissionDenied, "Edit")
	job.Request.Tools = &ir.Tools{Allow: []string{"Read"}}
	if got := text(t, run(t, job)); !strings.Contains(got, `"reply":"reject"`) {
		t.Errorf("the server was told %q", got)
	}
}

func TestStoppedSessionIsAbortedAndSparesTheOthers(t *testing.T) {
	job, serverAlive, toolAlive := sessionJob(t, "hang")
	e := newExecutor(t)
	var stops []func() Result
	for range 2 {
		job.Token = rand.Text()
		stops = append(stops, start(t, e, job))
		job.awaitFile(t, "ready")
		must(os.Remove(job.file("ready")))
	}
	wantFailure(t, stops[0](), ir.ReasonAborted)
	if !strings.HasSuffix(job.read("calls"), "POST /session/s/abort\nGET /session/s\n") || !serverAlive() {
		t.Errorf("calls %q, alive: %v", job.read("calls"), serverAlive())
	}
	wantFailure(t, stops[1](), ir.ReasonAborted)
	if serverAlive() || toolAlive() {
		t.Error("the server or its tool outlived the last session")
	}
}

func TestServerDiesWithItsWorker(t *testing.T) {
	job, serverAlive, toolAlive := sessionJob(t, "hang")
	kill := startWorker(t, job)
	job.awaitFile(t, "ready")
	kill()
	await(t, "the server to end", func() bool { return !serverAlive() })
	must(KillLeftovers(t.Context(), job.Token))
	if toolAlive() {
		t.Error("the server's tool lives")
	}
}

func TestServerThatCannotServeSaysWhy(t *testing.T) {
	for script, mention := range map[string]string{
		"echo bad config >&2; exit 3":                                   "status 3: bad config",
		"echo opencode server listening on http://0.0.0.0:0; sleep 100": "not loopback",
	} {
		job, _, _ := sessionJob(t, "hello")
		job.Request.Engine.Bin = job.write("opencode", "#!/bin/sh\n[ $1 != --version ] || exec echo 1.19.5\n"+script)
		wantFailure(t, run(t, job), ir.ReasonSpawnFailed, mention)
	}
}
