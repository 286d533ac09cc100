//go:build linux

package e2e_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"akm/test/mockmodel"
)

type otlpAttributes []struct {
	Key   string
	Value struct {
		StringValue, IntValue string
		DoubleValue           float64
	}
}

func (all otlpAttributes) get(key string) string {
	for _, a := range all {
		if a.Key == key {
			return a.Value.StringValue + a.Value.IntValue
		}
	}
	return ""
}

type otlpSpan struct {
	TraceID, SpanID, ParentSpanID, Name string
	StartTimeUnixNano, EndTimeUnixNano  int64 `json:",string"`
	Attributes                          otlpAttributes
	Status                              struct{ Code int }
}

// spans returns all that a collector has been sent, by the names from the root to each.
func (in *inbox) spans() (paths []string, byPath map[string]otlpSpan) {
	in.t.Helper()
	byPath, pathOf := map[string]otlpSpan{}, map[string]string{}
	for _, body := range in.all() {
		var request struct {
			ResourceSpans []struct {
				ScopeSpans []struct{ Spans []otlpSpan }
			}
		}
		in.Result(body).Decode(&request)
		for _, s := range request.ResourceSpans[0].ScopeSpans[0].Spans {
			parent, known := pathOf[s.ParentSpanID]
			_, repeated := pathOf[s.SpanID]
			if repeated || !known && len(paths) > 0 || len(s.TraceID) != 32 || len(s.SpanID) != 16 || s.EndTimeUnixNano < s.StartTimeUnixNano || known && s.TraceID != byPath[parent].TraceID {
				in.t.Errorf("this span does not fit the trace: %+v", s)
			}
			name, _, _ := strings.Cut(s.Name, " stash//")
			path := strings.TrimPrefix(parent+" > "+name, " > ")
			paths, pathOf[s.SpanID], byPath[path] = append(paths, path), path, s
		}
	}
	slices.Sort(paths)
	return paths, byPath
}

func TestATraceHasEveryStepAndAttemptOnceAndNoPrompt(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Text: "confidential reply", Model: "writer-0301", InputTokens: 1000, OutputTokens: 100}
	})
	collector := b.inbox()
	b.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url+"/otlp/")
	b.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Basic%20abc=, x-team = red")
	b.Setenv("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=lab")
	b.Write("~/akm/workflows/flow.md", markdown("params: {items: {type: array, default: [confidential, item]}}", "think", "ask, approval: {}",
		"each, map: {over: params.items, steps: [{id: inner, "+trivial+"}]}", "never, if: 'false', "+trivial,
		"check, needs: [each], unit: {exec: {command: [sh, -c, 'echo confidential >&2; test -e ready']}}")+"## inner\nDo inner.\n")
	id := b.Run("workflow", "run", "flow").WantExit(3).Get("run.id")
	b.Run("workflow", "approve", id, "ask", "--comment", "confidential").WantExit(1)
	b.Write("ready", "")
	b.OK("workflow", "resume", id)

	const root, resumed = "invoke_workflow", "invoke_workflow > invoke_workflow"
	paths, spans := collector.spans()
	if want := []string{
		root, root + " > ask", root + " > check", root + " > check > exec", root + " > each", root + " > each > inner", root + " > each > inner",
		root + " > each > inner > exec", root + " > each > inner > exec", resumed, resumed + " > check", resumed + " > check > exec",
		root + " > think", root + " > think > chat writer",
	}; !slices.Equal(paths, want) {
		t.Fatalf("the spans are:\n%s", strings.Join(paths, "\n"))
	}
	chat := spans[root+" > think > chat writer"]
	for key, want := range map[string]string{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": "writer", "gen_ai.response.model": "writer-0301",
		"gen_ai.usage.input_tokens": "1000", "gen_ai.usage.output_tokens": "100", "akm.run.id": id,
	} {
		if got := chat.Attributes.get(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	if failed := spans[root+" > check > exec"]; failed.Status.Code != 2 || failed.Attributes.get("error.type") != "non_zero_exit" || spans[root].Status.Code != 2 || spans[resumed].Status.Code != 0 {
		t.Errorf("the failure is not marked as one: %+v", spans)
	}
	if spans[root].StartTimeUnixNano > chat.StartTimeUnixNano || spans[root].EndTimeUnixNano > spans[resumed].StartTimeUnixNano {
		t.Errorf("the times are out of order: %+v", spans)
	}
	sent := strings.Join(collector.all(), "")
	b.wantIn(sent, `{"key":"akm.cost_usd","value":{"doubleValue":1.5}}`, `{"key":"service.name","value":{"stringValue":"akm"}}`, `"lab"`)
	if strings.Contains(sent, "confidential") || strings.Contains(sent, "Do ") || strings.Contains(sent, apiKey) {
		t.Errorf("the trace has text of the run: %s", sent)
	}
	if header := collector.headers[0]; collector.paths[0] != "/otlp/v1/traces" || header.Get("Authorization") != "Basic abc=" || header.Get("X-Team") != "red" || header.Get("Content-Type") != "application/json" {
		t.Errorf("it went to %s with %v", collector.paths[0], header)
	}
}

func TestATraceNamesTheAgentThatServedAsAFallback(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Status: http.StatusTooManyRequests, RetryAfter: "600"}
	})
	b.Program("claude", `#!/bin/sh
echo '{"type":"result","subtype":"success","is_error":false,"result":"done","usage":{"input_tokens":5,"cache_read_input_tokens":90,"output_tokens":7}}'
`)
	collector := b.inbox()
	b.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
	b.Write("~/akm/workflows/flow.md", markdown("", "think, unit: {fallback: [{engine: claude, model: haiku}]}"))
	b.OK("workflow", "run", "flow")
	paths, spans := collector.spans()
	agent := spans["invoke_workflow > think > invoke_agent claude"].Attributes
	if spans["invoke_workflow > think > chat writer"].Status.Code != 2 || agent.get("gen_ai.provider.name") != "anthropic" ||
		!strings.Contains(agent.get("gen_ai.request.model"), "haiku") || agent.get("gen_ai.usage.input_tokens") != "95" {
		t.Errorf("the spans are %q, and the agent's has %+v", paths, agent)
	}
}

func TestATraceCoversTheWorkOfAKilledDriver(t *testing.T) {
	b := newBench(t)
	collector := b.inbox()
	driver, id := b.threeSteps()
	b.Kill(driver.PID())
	b.release("b")
	b.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.url+"/exact")
	b.OK("workflow", "resume", id)
	if paths, _ := collector.spans(); len(paths) != 7 || collector.paths[0] != "/exact" {
		t.Errorf("%q got the spans %q", collector.paths, paths)
	}
}

func TestATraceThatCannotBeSentIsOnlyAWarning(t *testing.T) {
	b := newBench(t)
	collector := b.inbox()
	b.workflow("", "a, "+trivial)
	b.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
	collector.status.Store(http.StatusServiceUnavailable)
	run := b.Start("workflow", "run", "flow.md")
	b.WaitFor("a try", func() bool { return collector.requests.Load() > 0 })
	collector.status.Store(0)
	if run.Wait().WantExit(0); len(collector.all()) != 1 {
		t.Errorf("a busy collector was not tried again: %s", run.Stderr())
	}
	collector.status.Store(http.StatusUnauthorized)
	b.wantIn(b.OK("workflow", "run", "flow.md").Stderr, "was not sent: the collector answered 401")

	tries := collector.requests.Load()
	b.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
	b.wantIn(b.OK("workflow", "run", "flow.md").Stderr, "OTEL_EXPORTER_OTLP_PROTOCOL asks for gRPC")
	b.Setenv("OTEL_SDK_DISABLED", "TRUE")
	if r := b.OK("workflow", "run", "flow.md"); strings.Contains(r.Stderr, "trace") || collector.requests.Load() != tries {
		t.Errorf("tracing is not off: %s", r)
	}
}

func TestARowSendsItsTraceAndHoldsNoHeader(t *testing.T) {
	s := withRows(t)
	collector := bench{s, t}.inbox()
	s.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
	s.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "authorization=hidden")
	wantRowText(t, s.OK("task", "add", "a", "--schedule", "* * * * *", "--command", "true").Stdout, "OTEL_EXPORTER_OTLP_HEADERS may hold a credential")
	if fireRow(s, "a").WantExit(0); len(collector.all()) != 1 || strings.Contains(s.Read("~/crontab"), "hidden") {
		t.Errorf("this table sent %d traces:\n%s", len(collector.all()), s.Read("~/crontab"))
	}
}
