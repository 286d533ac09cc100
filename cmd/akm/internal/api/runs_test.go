package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"akm/internal/diag"
	"akm/test/e2e"
)

func TestResultsAndErrorsAreThoseOfTheCommandLine(t *testing.T) {
	s := serve(t)
	s.flow("greet", "params: {who: {type: string}, n: {type: integer}, any: {}}", "say, "+shell("printf %s \"$AKM_PARAMS\""))
	const params = `{"any":[12345678901234567890,"<b>"],"n":5,"who":"5"}`
	started := s.post(201, "/runs", `{"ref": "greet", "params": `+params+`}`)
	id := started.Get("run.id")
	if location := started.header.Get("Location"); location != "/api/v1/runs/"+id {
		t.Errorf("the location is %q", location)
	}
	s.waitFor("/runs/"+id, completed).Want("run.params", params).Want("workflow.steps.0.evidence.output", params).Want(".", s.OK("workflow", "status", id).Get("."))
	s.get("/runs/"+strings.ToLower(id[:12])).Want("run.id", id)
	s.get("/runs").Want("runs", s.OK("workflow", "list").Get("runs"))

	s.Write("~/akm/workflows/broken.md", "---\nsteps: 7\n---\n")
	const missing = "01ARZ3NDEKTSV4RRFFQ69G5FAV"
	for _, c := range []struct {
		status              int
		path, body, command string
	}{
		{400, "/runs", `{"ref": "greet", "params": {"whom": "x"}}`, "run greet --whom x"},
		{400, "/runs", `{"ref": "broken"}`, "run broken"},
		{404, "/runs", `{"ref": "none"}`, "run none"},
		{404, "/runs/" + missing + "/resume", "", "resume " + missing},
		{409, "/runs/" + id + "/cancel", "", "cancel " + id},
		{409, "/runs/" + id + "/approve", `{"step": "say"}`, "approve " + id + " say"},
		{409, "/runs/" + id + "/signal", `{"name": "go"}`, "signal " + id + " go"},
		{400, "/runs/" + id + "/fork", `{"from": "none"}`, "fork " + id + " --from none"},
	} {
		s.post(c.status, c.path, c.body).Want(".", s.Result(s.Run(strings.Fields("workflow "+c.command)...).Stderr).Get("."))
	}
	s.post(400, "/runs", `{"ref": "greet", "params": {"who": 5}}`).fails(diag.InputBindingInvalid, "does not fit its schema")
	s.get("/runs").Want("runs.#", "1")
}

func TestOnlyARegisteredBundlesWorkflowStarts(t *testing.T) {
	s := serve(t)
	s.flow("inside", "", "a, "+shell("true"))
	text := s.Read("~/akm/workflows/inside.md")
	outside := s.Write("workflows/outside.md", text)
	if err := os.Symlink(outside, s.Path("~/akm/workflows/link.md")); err != nil {
		t.Fatal(err)
	}
	for ref, status := range map[string]int{
		outside: 400, "./workflows/outside.md": 400, "workflows/outside.md": 400, "~/akm/workflows/inside.md": 400, "stash//../../work/workflows/outside": 400,
		"link": 400, "outside": 404, "workflows/outside": 404, text: 404,
	} {
		s.post(status, "/runs", fmt.Sprintf(`{"ref": %q}`, ref))
	}
	s.request(400, "GET", "/runs?ref=./workflows/outside.md", "")
	if listed := s.get("/workflows").Get("entries"); strings.Contains(listed, "workflows/outside") || !strings.Contains(listed, `"builtin//workflows/review"`) {
		t.Errorf("the workflows are %s", listed)
	}
	s.get("/runs?kind=all&allScopes=true").Want("runs", "[]")

	// A run is named by its id alone, so no file is read for one.
	id := s.OK("workflow", "run", outside).Get("run.id")
	s.OK("workflow", "export", id, "--output", "run.jsonl")
	for _, name := range []string{"run.jsonl", ".%2Fworkflows%2Foutside.md"} {
		s.request(404, "GET", "/runs/"+name, "")
		s.request(404, "GET", "/runs/"+name+"/events", "")
		s.post(404, "/runs/"+name+"/fork", "")
	}
	s.post(400, "/runs/"+id+"/fork", fmt.Sprintf(`{"refreeze": %q}`, outside)).fails(diag.InvalidFlagValue, "must be true or false")

	s.Program("claude", "#!/bin/sh\nexit 1\n")
	s.OK("config", "set", "defaults.engine", "claude")
	s.post(403, "/runs", `{"ref": "builtin//review"}`).fails(diag.NotAuthorized, "execution.allowedTools")
	s.OK("config", "set", "execution.allowedTools", `["*"]`)
	// It fails, since this is no git repository.
	s.waitFor(s.run(`{"ref": "builtin//review"}`), failed).Want("run.workflowRef", "builtin//workflows/review")

	s.OK("bundle", "add", s.Dir, "--name", "kit")
	s.waitFor(s.run(`{"ref": "kit//workflows/outside"}`), completed)
}

// race sends one request many times at once, to the servers in turn. It returns the one run that all name, and how many say that they created it.
func race(path, body, key string, servers ...*served) (id string, created int) {
	replies := make([]reply, 8)
	var racing sync.WaitGroup
	for i := range replies {
		racing.Go(func() { replies[i] = servers[i%len(servers)].exchange("POST", path, body, key) })
	}
	racing.Wait()
	id = replies[0].Get("run.id")
	for _, r := range replies {
		if r.Want("run.id", id); r.status == http.StatusCreated {
			created++
		}
	}
	return id, created
}

func TestARepeatedKeyMakesNoSecondRun(t *testing.T) {
	s := serve(t)
	s.flow("once", "params: {a: {type: integer}, b: {}}", "a, "+shell("echo ran >> ledger"))
	const body, key = `{"ref": "once", "params": {"a": 1, "b": 2}}`, "Idempotency-Key: build.7 *>"
	s.post(400, "/runs", `{"ref": "once", "params": {"a": "one"}}`, key)
	second := &served{Sandbox: s.Sandbox, t: t, contract: s.contract}
	second.start()
	id, created := race("/runs", body, key, s, second)
	s.waitFor("/runs/"+id, completed)
	s.crashAndRestart()
	s.Write("~/akm/workflows/once.md", "no longer a workflow")
	s.post(200, "/runs", `{"params": {"b": 2, "a": 1}, "ref": "once"}`, key).Want("run.id", id).Want("repeated", "true")
	s.post(409, "/runs", `{"ref": "once", "params": {"a": 2}}`, key).fails(diag.AlreadyExists, id)
	s.get("/runs").Want("runs.#", "1")

	s.flow("once", "params: {a: {}, b: {}}", "a, "+shell("echo ran >> ledger"))
	s.OK("journal", "prune", "--older-than", "0s", "--yes")
	s.post(404, "/runs", body, key).fails(diag.RunNotFound, "pruned")
	if ledger := s.Read("ledger"); created != 1 || ledger != "ran\n" {
		t.Errorf("%d requests created the run, and the ledger has %q", created, ledger)
	}
}

func TestRacingForksWithOneKeyMakeOneRunAndRewindOnce(t *testing.T) {
	s := serve(t)
	git := exec.Command("sh", "-ec", "git init -q; echo start > notes; git add notes; git -c user.name=t -c user.email=t@example.com commit -qm start")
	git.Dir, git.Env = s.Dir, s.Command().Env
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s.Program("claude", "#!/bin/sh\necho edit >> notes\necho '{\"type\":\"result\",\"subtype\":\"success\",\"result\":\"done\"}'\n")
	s.OK("config", "set", "defaults.engine", "claude")
	s.OK("config", "set", "execution.allowedTools", `["*"]`)
	s.post(400, "/runs", `{"ref": "builtin//fix-tests"}`).fails(diag.InputBindingInvalid, "needs --test")

	s.flow("edit", "", "a, unit: {engine: claude}")
	run := s.run(`{"ref": "edit"}`)
	s.waitFor(run, completed)
	const key = "Idempotency-Key: a"
	s.post(409, run+"/fork", `{"from": "a"}`, key).fails(diag.RunStateInvalid, "notes")
	id, created := race(run+"/fork", `{"from": "a", "files": "rewind"}`, key, s)
	if s.waitFor("/runs/"+id, completed); created != 1 || s.Read("notes") != "start\nedit\n" {
		t.Errorf("%d requests created the fork, and the file has %q", created, s.Read("notes"))
	}
}

func TestARepeatedKeySendsNoSecondSignal(t *testing.T) {
	s := serve(t)
	s.flow("twice", "", "one, wait: {signal: go}", "two, wait: {signal: go}")
	run := s.run(`{"ref": "twice"}`)
	s.waitFor(run, listens)
	for range 2 {
		s.post(202, run+"/signal", `{"name": "go"}`, "Idempotency-Key: a")
		s.waitFor(run, listens).Want("run.currentStepId", "two")
	}
	s.post(202, run+"/signal", `{"name": "go"}`, "Idempotency-Key: b")
	s.waitFor(run, completed)
}

func TestARepeatedAnswerDoesNotReachTheNextQuestion(t *testing.T) {
	s := serve(t)
	s.flow("draft", "", "write, gate: {approval: true, max_loops: 3}, steps: [{id: pause, wait: {for: 1ms}}]")
	run := s.run(`{"ref": "draft"}`)
	s.waitFor(run, asks).Want("workflow.steps.0.asking", "1")
	for range 2 {
		s.post(202, run+"/reject", `{"step": "write", "comment": "shorter", "asking": 1}`)
		s.waitFor(run, asks).Want("workflow.steps.0.asking", "2")
	}
	s.post(409, run+"/approve", `{"step": "write", "asking": 1}`).fails(diag.RunStateInvalid, "asked again")
	s.post(202, run+"/approve", `{"step": "write", "asking": 2}`)
	s.waitFor(run, completed)
}

func TestWhatWasAcceptedOutlivesServe(t *testing.T) {
	s := serve(t)
	s.flow("long", "", "check, "+shell("test -e ready"), "work, "+shell("echo ran >> ledger; "+until("done")))
	id := s.Run("workflow", "run", "long").WantExit(1).Get("run.id")
	s.Write("ready", "")
	fork := "/runs/" + s.post(201, "/runs/"+id+"/fork", "{}").Get("run.id")
	s.post(202, "/runs/"+id+"/resume", "").Want("run.status", "active")
	s.post(409, "/runs/"+id+"/resume", "").fails(diag.RunLeaseHeld, id)
	s.WaitFor("both steps", func() bool { return s.Read("ledger") == "ran\nran\n" })
	s.crashAndRestart()
	s.Write("done", "")
	s.waitFor(fork, completed)
	if s.waitFor("/runs/"+id, completed); s.Read("ledger") != "ran\nran\n" {
		t.Errorf("the ledger has %q", s.Read("ledger"))
	}
}

func TestEventsAndLogsStreamWhileTheRunGoesOn(t *testing.T) {
	s := serve(t)
	s.flow("talk", "", "a, "+shell("echo one; echo; echo data: two; "+until("done")+"; printf three >&2"))
	run := s.run(`{"ref": "talk"}`)
	var rests []func() []message
	for path, early := range map[string]string{"/events": "attemptClaimed", "/logs": "two"} {
		response := s.open("GET", run+path, nil)
		defer response.Body.Close()
		var stream string
		lines := bufio.NewReader(response.Body)
		for !strings.Contains(stream, early) {
			line, err := lines.ReadString('\n')
			if stream += line; err != nil {
				t.Fatalf("%s ended early: %v\n%s", path, err, stream)
			}
		}
		rests = append(rests, func() []message {
			rest, _ := io.ReadAll(lines)
			live := messages(stream + string(rest))
			if later := messages(s.get(run + path).Stdout); !slices.Equal(live, later) {
				t.Errorf("%s gave %q live, and %q later", path, live, later)
			}
			return live
		})
	}
	if now := messages(s.get(run + "/events?follow=false").Stdout); !strings.Contains(now[len(now)-1].data, `"running"`) {
		t.Errorf("without follow, the events are %q", now)
	}
	s.Write("done", "")
	for _, rest := range rests {
		if all := rest(); all[len(all)-1].event != "end" || !strings.Contains(all[len(all)-1].data, completed) {
			t.Errorf("the stream is %q", all)
		}
	}

	var text string
	for _, m := range messages(s.get(run + "/logs").Stdout) {
		if m.event == "" {
			text += s.Result(m.data).Get("text")
		}
	}
	if text != "one\n\ndata: two\nthree" {
		t.Errorf("the log is %q", text)
	}
	events, shown := messages(s.get(run+"/events").Stdout), s.OK("workflow", "show", idOf(run)).Want("timeline.0.type", "runStarted")
	shown.Want("timeline.#", strconv.Itoa(len(events)-1))
	for i, m := range events[:len(events)-1] {
		shown.Want(fmt.Sprint("timeline.", i), m.data).Want(fmt.Sprint("timeline.", i, ".event"), m.id)
	}
	if rest := messages(s.request(200, "GET", run+"/events", "", "Last-Event-ID: 3").Stdout); !slices.Equal(rest, events[3:]) {
		t.Errorf("after the third come %q", rest)
	}
	s.request(400, "GET", run+"/logs?step=none", "").fails(diag.InvalidFlagValue, "none")
}

func TestABadRequestIsRefusedWithItsCause(t *testing.T) {
	s := serve(t)
	s.flow("x", "params: {text: {type: string}}", "a, "+shell("true"))
	for body, words := range map[string]string{
		`{"ref": "x"`: "not JSON", `["x"]`: "not a JSON object", "": "needs", `{"ref": 7}`: "must be a string", `{"ref": "x", "ref": "y"}`: "ref",
		`{"ref": "x", "Params": {}}`: "This route takes ref, params", `{"ref": "x", "params": []}`: "must be an object", "{\"ref\": \"\xe9\"}": "UTF-8",
		`{"ref": "x"} {}`: "more text", `{"ref": "x", "params": {"text": ` + strings.Repeat("[", 100_000) + "}}": "depth",
	} {
		if r := s.post(400, "/runs", body); !strings.Contains(r.Stdout, words) {
			t.Errorf("%.100s gives %s", body, r.Stdout)
		}
	}
	for _, query := range []string{"limit=-1", "limit=1&limit=2", "allScopes=yes", "status=done", "since=monday", "state=failed", "%zz"} {
		s.request(400, "GET", "/runs?"+query, "")
	}
	s.post(400, "/runs", `{"ref": "x"}`, "Idempotency-Key: "+strings.Repeat("k", 256))
	s.request(404, "GET", "/jobs", "").fails(diag.UnknownCommand, "openapi.json")
	s.request(401, "GET", "/jobs", "", "Authorization: ")
	s.request(401, "GET", "/runs?token="+s.token, "", "Authorization: ").fails(diag.NotAuthorized, "Bearer")

	padded := func(size int) string {
		return `{"ref": "x", "params": {"text": "` + strings.Repeat("a", size-36) + `"}}`
	}
	s.post(413, "/runs", padded(1<<20+1)).fails(diag.InvalidFlagValue, "1 MiB")
	// This reader hides the length.
	response := s.open("POST", "/runs", io.MultiReader(strings.NewReader(padded(1<<20+1))))
	if response.Body.Close(); response.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a large body of no stated length gives %d", response.StatusCode)
	}
	s.get("/runs").Want("runs", "[]")
	run := s.run(padded(1 << 20))
	s.waitFor(run, completed)
	s.post(400, run+"/resume", `{"maxCostUsd": 0}`).fails(diag.InvalidFlagValue, "above 0")
	s.waitFor(s.run("\ufeff{\"ref\": \"x\"}\r\n"), completed)

	s.expectsErrors = true
	s.Write(e2e.ConfigFile, "{,}")
	s.post(500, "/runs", `{"ref": "x"}`).fails(diag.InvalidConfig, "config.json")
	s.get(run)
}
