package api_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"akm/internal/diag"
)

// The secret, body and signature of the example in GitHub's manual.
const (
	hookSecret       = "It's a Secret to Everybody"
	exampleBody      = "Hello, World!"
	exampleSignature = "X-Hub-Signature-256: sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	noToken          = "Authorization: "
)

func (s *served) webhook(name, members string) {
	s.Write("~/akm/secrets/hook", hookSecret+"\n")
	s.OK("config", "set", "webhooks."+name, `{"secret": "secret://hook", `+members+`}`)
}

func signature(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("X-Hub-Signature-256: sha256=%x", mac.Sum(nil))
}

func (s *served) deliver(want int, name, body, id string) reply {
	s.t.Helper()
	return s.post(want, "/webhooks/"+name, body, noToken, signature(hookSecret, body), "X-GitHub-Delivery: "+id)
}

func TestAWebhookTakesOnlyItsOwnSignature(t *testing.T) {
	s := serve(t)
	s.flow("deploy", "", "a, "+shell("true"))
	s.webhook("push", `"workflow": "deploy"`)
	s.post(200, "/webhooks/push", exampleBody, noToken, exampleSignature, "X-GitHub-Event: ping").Want("ignored", "it is a ping")

	s.expectsErrors = true
	s.Write("~/akm/secrets/short", "short")
	s.OK("config", "set", "webhooks.weak", `{"secret": "secret://short", "workflow": "deploy"}`)
	s.OK("config", "set", "webhooks.unset", `{"secret": "$UNSET", "workflow": "deploy"}`)
	refusal := s.post(401, "/webhooks/push", "{}").Stdout
	for _, c := range [][2]string{
		{"push", exampleSignature}, {"push", signature(s.token, "{}")}, {"push", strings.Replace(signature(hookSecret, "{}"), "sha256=", "", 1)},
		{"push", "X-Hub-Signature-256: sha256="}, {"none", signature(hookSecret, "{}")}, {"weak", signature("short", "{}")}, {"unset", signature("", "{}")},
	} {
		if got := s.post(401, "/webhooks/"+c[0], "{}", c[1]).Stdout; got != refusal {
			t.Errorf("%q gives %s", c, got)
		}
	}
	s.WaitFor("the log to name the cause", func() bool { return strings.Contains(s.server.Stderr(), "webhooks.unset: $UNSET has no value") })
	s.post(401, "/runs", `{"ref": "deploy"}`, "Authorization: Bearer "+hookSecret, signature(hookSecret, `{"ref": "deploy"}`))
	s.deliver(413, "push", strings.Repeat(" ", 5<<20+1), "1")
	s.deliver(400, "push", exampleBody, "1").fails(diag.InvalidFlagValue, "not JSON")
	s.get("/runs").Want("runs", "[]")
}

func TestAWebhookStartsItsOneWorkflowWithTheParamsThatTheConfigPicks(t *testing.T) {
	s := serve(t)
	s.flow("deploy", "params: {sha: {type: string}, note: {type: string, default: none}, force: {type: boolean, default: false}}", "a, "+shell("true"))
	s.flow("other", "", "a, "+shell("true"))
	s.webhook("push", `"workflow": "deploy", "params": {"sha": "commits.0.id", "note": "note"}, "if": {"branch": "main", "repo.private": true}`)
	const push = `{"branch": "main", "repo": {"private": true}, "commits": [{"id": "a&b+c"}], "note": null, "ref": "other", "force": true, "params": {"force": true}}`
	id := s.deliver(202, "push", push, "1").Want("#", "2").Get("runId")
	s.waitFor("/runs/"+id, completed).Want("run.params", `{"force":false,"note":"none","sha":"a&b+c"}`).Want("run.workflowRef", "stash//workflows/deploy").Want("run.trigger", "webhook")
	s.deliver(200, "push", "payload="+url.QueryEscape(push), "1").Want("runId", id).Want("repeated", "true")
	s.deliver(200, "push", strings.Replace(push, "main", "draft", 1), "2").Want("ignored", `branch is not "main"`)
	s.deliver(400, "push", strings.Replace(push, "commits", "changes", 1), "3").fails(diag.InputBindingInvalid, "commits.0.id")
	s.deliver(400, "push", strings.Replace(push, `"a&b+c"`, "7", 1), "4").fails(diag.InputBindingInvalid, "sha")
	s.get("/runs").Want("runs.#", "1")
}

func TestAWebhookSignalsTheOneRunThatThePayloadNames(t *testing.T) {
	s := serve(t)
	s.flow("release", "params: {sha: {type: string}}", "ci, wait: {signal: built}")
	s.webhook("ci", `"workflow": "release", "signal": "built", "params": {"sha": "build.sha"}, "data": "build.result"`)
	s.webhook("any", `"workflow": "release", "signal": "built"`)
	start := func(sha string) string {
		run := s.run(fmt.Sprintf(`{"ref": "release", "params": {"sha": %q}}`, sha))
		s.waitFor(run, listens)
		return run
	}
	const built = `{"build": {"sha": "a", "result": "green"}}`
	s.deliver(404, "ci", built, "1").fails(diag.RunNotFound, "no unfinished run")
	a, b := start("a"), start("b")
	s.deliver(409, "any", built, "1").fails(diag.RunStateInvalid, "2 runs")
	s.deliver(202, "ci", built, "1").Want("runId", idOf(a))
	s.waitFor(a, completed).Want("workflow.steps.0.evidence.output", "green")
	s.deliver(202, "any", `{"whole": 1}`, "1").Want("runId", idOf(b))
	s.waitFor(b, completed).Want("workflow.steps.0.evidence.output", `{"whole":1}`)

	next := start("a")
	s.deliver(200, "ci", built, "1").Want("runId", idOf(a)).Want("repeated", "true")
	s.get(next).Want("run.stoppedBy", "signal")
}
