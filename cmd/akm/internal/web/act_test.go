package web_test

import (
	"net/http"
	"strings"
	"testing"

	"akm/test/e2e"
)

func TestEveryRouteButHealthIsGuarded(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := s.run(flow(s.Sandbox, "ask", "first, "+shell("true"), "ask, approval: {}"))
	for _, route := range []string{
		"GET /", "GET /diff", "GET /schedules", "GET /static/live.js", "GET " + run, "GET " + run + "/steps/ask", "GET " + run + "/attempts/1/log",
		"GET /workflows", "GET /start", "POST /start", "GET " + run + "/fork", "POST " + run + "/fork", "POST " + run + "/resume", "POST " + run + "/signals/go",
		"GET " + run + "/attempts/1/turns", "GET " + run + "/steps/first/origin",
		"POST " + run + "/cancel", "POST " + run + "/steps/ask/approve", "POST " + run + "/steps/ask/reject",
	} {
		method, path, _ := strings.Cut(route, " ")
		s.request(http.StatusUnauthorized, method, path, "", "Authorization: ", "Accept: text/html").says("needs a token")
		s.request(http.StatusForbidden, method, path, "", "Host: other.example").says("--allow-host")
		s.request(http.StatusForbidden, method, path, "", "Origin: http://other.example")
	}
	s.request(http.StatusOK, "GET", "/healthz", "", "Authorization: ")
	s.request(http.StatusNotFound, "GET", run+"/steps/ask/approve", "")
	s.get(run).says("ask needs your approval")
}

func TestAnswersAndCancelsReachTheRun(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	path := flow(s.Sandbox, "ask", "ask, approval: {}", "after, "+shell("touch began; "+until("never")))

	run := s.run(path)
	s.request(http.StatusBadRequest, "POST", run+"/steps/ask/reject", "comment="+strings.Repeat("x", 70<<10)).says("64 KiB")
	s.request(http.StatusSeeOther, "POST", run+"/steps/ask/reject", "comment=Not+today")
	s.get(run).says("Not today").lacks("needs your approval")
	s.OK("workflow", "status", idOf(run)).Want("run.status", "failed")

	run = s.run(path, "--new")
	s.request(http.StatusSeeOther, "POST", run+"/steps/ask/approve", "comment=Read+it")
	s.get(run+"/steps/ask").says("approved by", "(web)", "Read it")
	s.request(http.StatusConflict, "POST", run+"/steps/ask/reject", "").says("Nothing was changed")
	s.WaitForFile("began")
	s.request(http.StatusSeeOther, "POST", run+"/cancel", "")
	s.waitForWords(run, "cancelled")
	s.get(run).lacks("Cancel run")
}

func TestARunApprovedInThePageAndItsTokenOutlastARestart(t *testing.T) {
	t.Parallel()
	box := e2e.New(t)
	start := func() *served {
		s := serve(t, box, "--token-file", "token", "--allow-host", "akm.example")
		if s.token != "" {
			t.Error("the token of a file is printed")
		}
		s.token = strings.TrimSpace(box.Read("token"))
		return s
	}
	s := start()
	run := s.run(flow(box, "ask", "ask, approval: {}", "after, "+shell("echo once >>ledger; "+until("go"))))
	s.request(http.StatusSeeOther, "POST", run+"/steps/ask/approve", "", "Host: akm.example")
	box.WaitForFile("ledger")
	s.stop()

	again := start()
	again.token = s.token
	box.Write("go", "")
	again.waitForWords(run, "Steps 2 of 2")
	if got := box.Read("ledger"); got != "once\n" {
		t.Errorf("the step left %q", got)
	}
}

func TestAnOpenPageIsSentItsChanges(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := s.detach(flow(s.Sandbox, "talk", "talk, "+shell("echo $((40+2))nd; "+until("more")+"; echo $((40+3))rd; "+until("end"))))
	await := s.follow(run + "/steps/talk")
	await("42nd")
	s.Write("more", "")
	if await("42nd 43rd") {
		t.Error("the stream of a run under way says that it is final")
	}
	s.Write("end", "")
	for final := false; !final; {
		final = await("talk completed")
	}
}

// releaseFlow registers a workflow with a param of each type. It fails until there is a file "mended".
func releaseFlow(box *e2e.Sandbox) {
	box.Write("workflows/release.md", `---
description: Builds and ships.
params:
  version: {type: string, description: The tag to build.}
  channel: {type: string, enum: [beta, stable], default: beta}
  copies: {type: integer, default: 1}
  draft: {type: boolean, default: true}
  files: {type: array, items: {type: string}, default: []}
  api_token: {type: string, default: sk-0123456789abcdefghijklmn}
steps:
  - {id: build, `+shell("echo built >>ledger; echo binary")+`}
  - {id: test, `+shell("echo tested >>ledger; test -e mended")+`}
  - {id: deployed, wait: {signal: deployed}, output: {type: object, required: [url]}}
---
# Release
## build
Build.
## test
Test.
`)
	box.OK("bundle", "add", ".", "--name", "here")
}

const releaseForm = "/start?ref=here%2f%2fworkflows%2frelease"

func TestARunIsStartedResumedSignalledAndForkedOnceEach(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	s.get("/workflows").says("builtin//workflows/review", "akm bundle add")
	releaseFlow(s.Sandbox)
	s.get("/workflows?q=nothing").says("No workflow matches")
	form := s.get(s.get("/workflows?q=ships").link("Release")).says("version string The tag to build.", "One item on each line")
	if strings.Contains(form.body, "sk-0123") {
		t.Error("the form shows a default that looks secret")
	}
	s.request(http.StatusBadRequest, "GET", "/start?ref=./workflows/release.md", "").says("only the workflows of registered bundles")
	s.request(http.StatusUnprocessableEntity, "POST", releaseForm, form.form("/start", "param.copies", "many", "param.files", "kept.go")).
		says("No run was started", "copies must be a whole number", "kept.go").lacks("--copies")
	s.Write("workflows/tag.yml", "name: Tag\non: {workflow_dispatch: {inputs: {tag: {required: true}}}}\njobs: {j: {runs-on: [self-hosted], steps: [{run: 'true'}]}}\n")
	s.request(http.StatusUnprocessableEntity, "POST", "/start?ref=workflows/tag", "param.tag=+").says("tag is required")
	s.get("/").says("No runs yet")

	run := s.postTwice(releaseForm, form.form("/start", "param.version", "1.4 \"rc\"", "param.draft", "false", "param.files", "a b.go\r\n\r\nc.go\r\n"))
	s.waitForWords(run, "failed at step test")
	s.OK("workflow", "list").Want("runs.#", "1").Want("runs.0.trigger", "web").Want("runs.0.params.version", `1.4 "rc"`).
		Want("runs.0.params.files", `["a b.go","c.go"]`).Want("runs.0.params.draft", "false").Want("runs.0.params.copies", "1")
	s.get(run).says(`Params Plain text`, `channel beta`, `version 1.4 "rc"`)
	s.get("/?q=VERSION%3D1.4+%22rc%22").says(idOf(run), "channel= beta")
	for _, path := range []string{"/", run, run + "/fork"} {
		if strings.Contains(s.get(path).body, "sk-0123") {
			t.Errorf("%s shows a param that looks secret", path)
		}
	}
	s.get("/?q=version%3D1.5").says("No run matches")

	resume := s.get(run).form("/resume")
	s.postTwice(run+"/resume", resume)
	s.waitForWords(run, "attempt #3 failed")
	s.waitForWords(run, "Resume")
	s.post(run+"/resume", resume)
	s.Write("mended", "")
	s.post(run+"/resume", s.get(run).form("/resume"))
	s.waitForWords(run, "waits for the signal deployed")

	signal := run + "/signals/deployed"
	s.request(http.StatusBadRequest, "POST", signal, "data=typed+words").says("not JSON", "What you typed: typed words")
	s.request(http.StatusConflict, "POST", signal, "data={}").says("does not match the schema")
	s.postTwice(signal, s.get(run).form("/signals/", "data", `{"url": "here"}`))
	s.waitForWords(run, "Steps 3 of 3")
	if sent := strings.Count(s.OK("workflow", "show", idOf(run)).Stdout, `"signalSent"`); sent != 1 {
		t.Errorf("%d signals were recorded", sent)
	}

	fork := s.get(s.get(run+"/steps/test").link("Fork from here")).says("build reused", "test runs")
	s.request(http.StatusOK, "POST", run+"/fork", fork.form("/fork", "preview", "", "param.version", "2")).says("build runs")
	child := s.postTwice(run+"/fork", fork.form("/fork", "from", "test"))
	s.waitForWords(child, "waits for the signal")
	s.OK("workflow", "list").Want("runs.#", "2").Want("runs.0.parentRunId", idOf(run))
	if got := s.Read("ledger"); got != "built\ntested\ntested\ntested\ntested\n" {
		t.Errorf("the steps left %q", got)
	}
}

func TestAResumeRaisesASpentBudget(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	path := flow(s.Sandbox, "capped", "one, "+shell("true"), "two, "+shell("true"))
	run := s.run(s.Write(path, strings.Replace(s.Read(path), "steps:", "budget: {max_units: 1}\nsteps:", 1)))
	page := s.get(run).says("it needs a higher cap")
	s.request(http.StatusBadRequest, "POST", run+"/resume", page.form("/resume", "units", "1.5")).says("a cap must be")
	s.post(run+"/resume", page.form("/resume"))
	s.waitForWords(run, "Steps 2 of 2")
}

// slowToStop is a run under way whose handler waits for a file "tidy".
func slowToStop(s *served) string {
	run := s.detach(flow(s.Sandbox, "stubborn", "work, "+shell("touch began; "+until("never")),
		"tidy, if: always(), "+shell("touch tidying; "+until("tidy")+"; touch tidied")))
	s.WaitForFile("began")
	return run
}

func TestACancelShowsItsProgressAndADoubleClickSparesTheHandlers(t *testing.T) {
	t.Parallel()
	s := serve(t, e2e.New(t))
	run := slowToStop(s)
	s.postTwice(run+"/cancel", "")
	s.WaitForFile("tidying")
	s.post(run+"/cancel", "")
	s.get(run).says("stopping", "Cancelling", "work interrupted", "tidy running").lacks("Cancel run")
	s.Write("tidy", "")
	s.waitForWords(run, "cancelled at step")
	s.get(run).says("attempt #1 was stopped").lacks("attempt #1 failed")
	if !s.Exists("tidied") {
		t.Error("the handler was stopped")
	}
}
