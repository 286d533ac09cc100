package execute

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"akm/internal/opt"
	"akm/ir"
	"akm/test/mockmodel"
)

func llmJob(t *testing.T, endpoint string) Job {
	return newJob(t, ir.Request{Prompt: "Do it.", Model: "m", Engine: &ir.Engine{Name: "local", Platform: ir.PlatformLLM, Endpoint: endpoint}})
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestModelReplyComesWithUsageAndPrice(t *testing.T) {
	t.Setenv("KEY", "quiet-key")
	model := mockmodel.Start(t, mockmodel.Say("it is quiet-key"))
	job := llmJob(t, model.Endpoint())
	job.Kind, job.Request.Prompt = ir.KindCommand, " use quiet-key\n"
	job.Request.Engine.Credential = &ir.Credential{Env: []string{"UNSET", "KEY"}}
	job.Request.Engine.Price = &ir.Price{InputPerMTok: 10_000, OutputPerMTok: 100_000}
	var sent string
	job.Sending = func(j ir.JSON) { sent = string(j) }

	r := run(t, job)
	wantText(t, r, "it is [REDACTED]")
	if *r.Usage.CostUSD != 3 || *r.Usage.Tokens() != 120 || r.Model != "m" {
		t.Errorf("result %+v", r)
	}
	if got := model.Requests()[0]; got.User != job.Request.Prompt || got.Header.Get("Authorization") != "Bearer quiet-key" {
		t.Errorf("the model got %q with %q", got.User, got.Header)
	}
	if strings.Contains(sent, "quiet") || !strings.Contains(sent, `"prompt":" use [REDACTED]\n"`) || !strings.Contains(sent, model.Endpoint()) {
		t.Errorf("recorded %s", sent)
	}
}

func TestKeyThatMatchesTheProtocolDoesNotSpoilTheReply(t *testing.T) {
	t.Setenv("KEY", "content")
	job := llmJob(t, mockmodel.Start(t, mockmodel.Say("hi")).Endpoint())
	job.Request.Engine.Credential = &ir.Credential{Env: []string{"KEY"}}
	wantText(t, run(t, job), "hi")
}

func TestMissingKeyFailsBeforeSendingUnlessOptional(t *testing.T) {
	model := mockmodel.Start(t, mockmodel.Say("hi"))
	job := llmJob(t, model.Endpoint())
	job.Request.Engine.Credential = &ir.Credential{Env: []string{"LAB_KEY"}}
	wantFailure(t, run(t, job), ir.ReasonAuth, "LAB_KEY", `"local"`)
	job.Request.Engine.Credential.Optional = true
	wantText(t, run(t, job), "hi")
	if got := model.Requests(); len(got) != 1 || got[0].Header.Get("Authorization") != "" {
		t.Errorf("the model got %+v", got)
	}
}

func TestWorkflowPromptHasItsPartsInOrder(t *testing.T) {
	job := llmJob(t, "")
	job.Params, job.Item, job.ItemIndex = ir.JSON(`{"p":1}`), ir.JSON(`"page"`), 2
	job.Inputs = ir.JSON(`{"steps.a.output":"<a>","steps.b.output":[1]}`)
	job.Feedback, job.Correction, job.Request.OutputSchema = "too short", "not JSON", ir.JSON(`{"type":"array"}`)
	rest := job.prompt("")
	for _, part := range []string{
		"run", "step:solo", `{"p":1}`, "Do it.", "## Item (index 2)", `"page"`, "## Declared inputs",
		"### steps.a.output", `"<a>"`, "### steps.b.output", "[1]", "too short", "not JSON", `{"type":"array"}`,
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, job.prompt(""))
		}
	}
}

func TestJSONIsTakenBareOrFromOneFencedBlock(t *testing.T) {
	for reply, want := range map[string]ir.Reason{
		" [1]\n":            "",
		"```json\n[1]\n```": "",
		"Run:\r\n```sh\r\n7\r\n```\r\nSo:\r\n```\r\n[\r\n1]\r\n```\r\nDone.": "",
		"```json\n[1]\n```\nor\n```json\n[2]\n```":                           ir.ReasonParseError,
		"See [1] for more.": ir.ReasonParseError,
		`{"a":1}`:           ir.ReasonValidation,
	} {
		job := llmJob(t, mockmodel.Start(t, mockmodel.Say(reply)).Endpoint())
		job.Request.OutputSchema = ir.JSON(`{"type":"array"}`)
		r := run(t, job)
		if r.Failure != want || r.Mismatch != (want != "") || want == "" && string(r.Output) != "[1]" || r.Usage.Tokens() == nil {
			t.Errorf("%q gave %q (%s), output %s", reply, r.Failure, r.Detail, r.Output)
		}
	}
}

func TestJudgeSeesTheWholeArtifactAndNeedsABoolean(t *testing.T) {
	for reply, want := range map[string]string{
		`{"complete":true,"score":9}`:                               `{"complete":true,"feedback":"","missing":[]}`,
		`{"complete":false,"missing":"a date","feedback":null}`:     `{"complete":false,"feedback":"","missing":["a date"]}`,
		`{"complete":false,"missing":["a",{"b":1}],"feedback":"f"}`: `{"complete":false,"feedback":"f","missing":["a","{\"b\":1}"]}`,
		`{"complete":"true"}`:                                       "", `{"Complete":true}`: "", `true`: "", `Looks complete.`: "",
	} {
		model := mockmodel.Start(t, mockmodel.Say(reply))
		job := llmJob(t, model.Endpoint())
		job.Artifact = objectOfSize(300_000)
		r := run(t, job)
		if want == "" && (r.Failure == "" || !r.Mismatch) || want != "" && (r.Failure != "" || string(r.Output) != want) {
			t.Errorf("%s gave %q (%s), output %s", reply, r.Failure, r.Detail, r.Output)
		}
		if prompt := model.Requests()[0].User; !strings.Contains(prompt, string(job.Artifact)) || !strings.Contains(prompt, "Do it.") {
			t.Error("the judge lacks the rubric or a part of the artifact")
		}
	}
}

func TestJudgeOfAMapMayNameItems(t *testing.T) {
	for items, want := range map[string]string{
		`[1,0]`: `"items":[1,0],`, `1`: `"items":[1],`, `["1"]`: `"items":[1],`, `[]`: "", `null`: "", `[1,"the last"]`: "", `[0.5]`: "",
	} {
		model := mockmodel.Start(t, mockmodel.Say(`{"complete":false,"items":`+items+`}`))
		job := llmJob(t, model.Endpoint())
		job.Artifact, job.Itemized = ir.JSON(`["a",{"b":null}]`), true
		job.ArtifactAltered = []ir.Alteration{{Path: []string{"0"}, Change: ir.Cut}}
		if r := run(t, job); string(r.Output) != `{"complete":false,"feedback":"",`+want+`"missing":[]}` {
			t.Errorf("%s gave %s (%s)", items, r.Output, r.Detail)
		}
		for _, part := range []string{`{"index":0,"result":"a"}` + "\n" + `{"index":1,"result":{"b":null}}`, `"items"`, `the artifact at "0" was too long`} {
			if prompt := model.Requests()[0].User; !strings.Contains(prompt, part) {
				t.Errorf("the prompt lacks %s:\n%s", part, prompt)
			}
		}
	}
}

func TestModelFailuresKeepTheirReason(t *testing.T) {
	for want, reply := range map[ir.Reason]mockmodel.Reply{
		ir.ReasonRateLimit:   {Status: http.StatusTooManyRequests, RetryAfter: "5"},
		ir.ReasonAuth:        {Status: http.StatusUnauthorized, Text: "bad key sk-0123456789abcdefgh"},
		ir.ReasonSpawnFailed: {Text: "half a reply", Cut: true},
		ir.ReasonTimeout:     {Stall: make(chan struct{})},
	} {
		job := llmJob(t, mockmodel.Start(t, func(mockmodel.Request) mockmodel.Reply { return reply }).Endpoint())
		if reply.Stall != nil {
			job.Request.TimeoutMs = opt.Of[int64](50)
		}
		r := run(t, job)
		wantFailure(t, r, want)
		if r.ResetAt.IsZero() != (reply.RetryAfter == "") || strings.Contains(r.Detail, "sk-0") {
			t.Errorf("%s: reset at %v, detail %q", want, r.ResetAt, r.Detail)
		}
	}
}

func TestStreamIsLoggedAsItArrivesWithSplitSecretsScrubbed(t *testing.T) {
	t.Setenv("A_TOKEN", "quiet-token")
	job := llmJob(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, piece := range []string{"it is qui", "et-to", "ken\n"} {
			_, _ = fmt.Fprintf(w, "data: {\"choices\":[{\"delta\":{\"content\":%q}}]}\n\n", piece)
		}
		must(http.NewResponseController(w).Flush())
		<-r.Context().Done()
	}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var log string
	job.Log = func(_ string, chunk []byte) {
		if log += string(chunk); strings.HasSuffix(log, "\n") {
			cancel()
		}
	}
	r := newExecutor(t).Run(ctx, job)
	wantFailure(t, r, ir.ReasonAborted)
	if log != "it is [REDACTED]\n" || strings.Contains(string(r.Output), "quiet") {
		t.Errorf("log %q, output %s", log, r.Output)
	}
}

func TestEndlessReplyIsCutOff(t *testing.T) {
	t.Parallel()
	job := llmJob(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for chunk := []byte(strings.Repeat(" ", 1<<20)); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}))
	wantFailure(t, run(t, job), ir.ReasonOutputLimit, "128 MiB")
}

func TestRedirectToAnotherOriginIsNotFollowed(t *testing.T) {
	elsewhere := mockmodel.Start(t, mockmodel.Say("hi"))
	job := llmJob(t, serve(t, http.RedirectHandler(elsewhere.Endpoint(), http.StatusTemporaryRedirect).ServeHTTP))
	wantFailure(t, run(t, job), ir.ReasonSpawnFailed, "redirects to "+elsewhere.Endpoint())
	if len(elsewhere.Requests()) > 0 {
		t.Error("the request was passed on")
	}
}

func harnessJob(t *testing.T, script string) Job {
	job := newJob(t, ir.Request{Prompt: "Do it.", Engine: &ir.Engine{Name: "claude", Platform: "claude"}})
	job.Kind, job.Request.Engine.Bin = ir.KindCommand, job.write("claude", "#!/bin/sh\n"+script)
	return job
}

const harnessAnswer = `echo '{"type":"result","subtype":"success","is_error":false,"num_turns":1,"result":"done"}'`

func TestHarnessGetsALargePromptOnAStdinThatEnds(t *testing.T) {
	t.Setenv("OTHER", "host")
	t.Setenv("AKM_JOURNAL_CREDS", "host")
	job := harnessJob(t, `cat >prompt; printf %s "$OTHER,$AKM_JOURNAL_CREDS" >env; `+harnessAnswer)
	job.Request.Prompt = strings.Repeat("word ", 200_000)
	wantText(t, run(t, job), "done")
	if job.read("prompt") != job.Request.Prompt || job.read("env") != "host," {
		t.Errorf("it got %d bytes, and the variables %q", len(job.read("prompt")), job.read("env"))
	}
}

func TestHarnessSucceedsThoughItsOutputIsHugeAndStaysOpen(t *testing.T) {
	t.Parallel()
	job := harnessJob(t, `for i in $(seq 65); do cat event; done; sleep 100 & `+harnessAnswer)
	job.write("event", `{"type":"user","text":"`+strings.Repeat("x", 1<<20)+"\"}\n")
	job.Request.Prompt = strings.Repeat("unread ", 100_000)
	t.Cleanup(func() { must(KillLeftovers(context.Background(), job.Token)) })
	r := run(t, job)
	wantText(t, r, "done")
	if len(r.Notices) != 1 || r.Notices[0].Code != "output-partly-read" {
		t.Errorf("notices %v", r.Notices)
	}
}

func TestAgentThatNeverAnswersTimesOut(t *testing.T) {
	job := harnessJob(t, "sleep 100")
	job.Request.TimeoutMs = opt.Of[int64](100)
	wantFailure(t, run(t, job), ir.ReasonTimeout)
}

func TestMissingHarnessIsNamedWithThePath(t *testing.T) {
	job := harnessJob(t, "")
	job.Request.Engine.Bin = "no-such-harness"
	wantFailure(t, run(t, job), ir.ReasonSpawnFailed, "no-such-harness", os.Getenv("PATH"))
}
