package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"akm/test/e2e"
	"akm/test/mockmodel"
)

// endpoint makes the default engine an llm one whose server is serve. Query ends its
// URL, and settings are further members of its config.
func (b bench) endpoint(query, settings string, serve func(w http.ResponseWriter, r *http.Request, body string)) {
	var one sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		one.Lock()
		defer one.Unlock()
		body, _ := io.ReadAll(r.Body)
		serve(w, r, string(body))
	}))
	b.t.Cleanup(server.Close)
	b.Setenv("MOCK_CREDENTIAL", apiKey)
	b.Write(e2e.ConfigFile, fmt.Sprintf(`{"defaults": {"engine": "mock"}, "engines": {"mock": {
		%s "kind": "llm", "endpoint": "%s/v1/chat/completions%s", "model": "m", "apiKey": "$MOCK_CREDENTIAL"}}}`, settings, server.URL, query))
}

func complete(w io.Writer, usage string) {
	_, _ = fmt.Fprintf(w, `{"choices": [{"message": {"content": "done"}, "finish_reason": "stop"}], "usage": {%s}}`, usage)
}

func (b bench) wantMention(text string, mentions ...string) {
	b.t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			b.t.Errorf("%q is missing from:\n%s", mention, text)
		}
	}
}

func TestAReplyOrAnErrorThatNoRetryCuresFailsAtOnceAndCanBeResumed(t *testing.T) {
	const noCredit = "You exceeded your current quota, please check your plan and billing details."
	const tooLarge = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 51000."
	for name, c := range map[string]struct {
		reply         mockmodel.Reply
		reason, words string
	}{
		"no credit":     {mockmodel.Reply{Status: 429, Text: noCredit}, "llm_quota_exceeded", noCredit},
		"too large":     {mockmodel.Reply{Status: 429, Text: tooLarge}, "llm_quota_exceeded", tooLarge},
		"a bad request": {mockmodel.Reply{Status: 400, Text: "Unknown parameter: 'tone'."}, "llm_request_rejected", "Unknown parameter"},
		"max_tokens":    {mockmodel.Reply{Text: "Half an", Finish: "max_tokens"}, "llm_truncated", "token limit"},
		"a filter":      {mockmodel.Reply{Text: "Half an", Finish: "content_filter: RECITATION"}, "llm_content_filter", "RECITATION"},
		"a cut prompt":  {mockmodel.Reply{Text: "Fine.", InputTokens: 2050, OutputTokens: 2}, "llm_context_length", "context length"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			model := b.model(func(r mockmodel.Request) mockmodel.Reply {
				if r.Index > 0 {
					return mockmodel.Reply{Text: "done"}
				}
				return c.reply
			})
			b.Write("flow.md", markdown("", "ask, unit: {retry: {max: 3, on: [spawn_failed, llm_rate_limit], backoff: 1ms}}")+strings.Repeat("many words ", 18_000))
			id := b.Run("workflow", "run", "flow.md").WantExit(1).Get("run.id")
			b.wantMention(b.OK("workflow", "status", id).Stdout, c.reason, c.words)
			if calls := len(model.Requests()); calls != 1 {
				t.Errorf("the model was called %d times", calls)
			}
			b.OK("workflow", "resume", id).Want("run.status", "completed")
		})
	}
}

func TestAnUnknownFinishReasonWarns(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply { return mockmodel.Reply{Text: "done", Finish: "tired"} })
	b.wantMention(b.OK("agent", "--prompt", "Go.").Stdout, "unknown-finish-reason", "tired")
}

func TestAParkedUnitShowsTheProvidersWords(t *testing.T) {
	b := newBench(t)
	b.model(func(mockmodel.Request) mockmodel.Reply {
		return mockmodel.Reply{Status: 429, RetryAfter: "600", Text: "Only three requests an hour"}
	})
	b.workflow("", "ask")
	driver := b.Start("workflow", "run", "flow.md")
	b.waitForStderr(driver, "Only three requests an hour")
	b.wantMention(b.OK("workflow", "status", b.onlyRun()).Stdout, "Only three requests an hour")
	driver.Signal(syscall.SIGINT)
	driver.Wait()
}

func TestAProvidersPassingFailureIsRetriedTwice(t *testing.T) {
	for _, c := range []struct {
		status, failures, exit int
		header, value          string
	}{
		{500, 2, 0, "", ""}, {502, 3, 1, "", ""}, {503, 1, 0, "Retry-After", "3"}, {529, 1, 0, "retry-after-ms", "3000"},
	} {
		t.Run(fmt.Sprint(c.status), func(t *testing.T) {
			b := newBench(t)
			calls := make(chan time.Time, 10)
			b.endpoint("", "", func(w http.ResponseWriter, _ *http.Request, _ string) {
				if calls <- time.Now(); len(calls) > c.failures {
					complete(w, "")
					return
				}
				if c.header != "" {
					w.Header().Set(c.header, c.value)
				}
				w.WriteHeader(c.status)
			})
			b.workflow("", "ask")
			b.Run("workflow", "run", "flow.md").WantExit(c.exit)
			if want := min(c.failures+1, 3); len(calls) != want {
				t.Fatalf("the model was called %d times, want %d", len(calls), want)
			}
			// The journal keeps times in whole milliseconds.
			if first, second := <-calls, <-calls; c.header != "" && second.Sub(first) < 2999*time.Millisecond {
				t.Errorf("the retry came after %s", second.Sub(first))
			}
		})
	}
}

func TestAJudgesDraftAmongItsReasoningPassesNoGate(t *testing.T) {
	b := newBench(t)
	b.model(func(r mockmodel.Request) mockmodel.Reply {
		if r.Model == "judge" {
			return mockmodel.Reply{Text: "Perhaps:\n```json\n" + accept + "\n```\nBut no.\n</think>\nMy verdict: " + reject}
		}
		return mockmodel.Reply{Text: "<think>Hm.</think>\n\nA text."}
	})
	b.workflow("", "write, gate: {max_loops: 1}")
	id := b.Run("workflow", "run", "flow.md").WantExit(1).Get("run.id")
	b.wantMention(b.OK("workflow", "status", id).Stdout, "a changelog")
}

func TestTotalAndCachedTokensAreCountedAndPriced(t *testing.T) {
	b := newBench(t)
	b.endpoint("", `"price": {"inputPerMTok": 1000, "outputPerMTok": 10000, "cachedInputPerMTok": 250},`, func(w http.ResponseWriter, _ *http.Request, _ string) {
		complete(w, `"prompt_tokens": 5000, "completion_tokens": 100, "total_tokens": 5400, "prompt_tokens_details": {"cached_tokens": 4000}`)
	})
	b.workflow("", "ask")
	b.OK("workflow", "run", "flow.md").Want("run.usage.inputTokens", "5000").Want("run.usage.outputTokens", "400").Want("run.usage.costUsd", "6")
}

func TestMaxCompletionTokensIsSentWhereMaxTokensIsRefused(t *testing.T) {
	b := newBench(t)
	b.endpoint("", `"maxTokens": 77,`, func(w http.ResponseWriter, _ *http.Request, body string) {
		if strings.Contains(body, `"max_tokens"`) || !strings.Contains(body, `"max_completion_tokens":77`) {
			http.Error(w, `{"error": {"message": "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}}`, http.StatusBadRequest)
			return
		}
		complete(w, "")
	})
	b.workflow("", "ask")
	id := b.OK("workflow", "run", "flow.md").Get("run.id")
	b.wantMention(b.OK("workflow", "show", id).Stdout, "max_completion_tokens")
	b.OK("workflow", "replay", id)
}

func TestAzuresVersionAndChatTemplateArgumentsArrive(t *testing.T) {
	b := newBench(t)
	seen := make(chan string, 10)
	settings := `"enableThinking": false, "extraParams": {"chat_template_kwargs": {"style": "terse"}},`
	b.endpoint("?api-version=2025-04-01-preview", settings, func(w http.ResponseWriter, r *http.Request, body string) {
		var sent struct {
			Arguments json.RawMessage `json:"chat_template_kwargs"`
		}
		_ = json.Unmarshal([]byte(body), &sent)
		seen <- strings.TrimSpace(fmt.Sprintf("%s %s %s", r.URL, r.Header.Get("api-key"), sent.Arguments))
		complete(w, "")
	})
	b.OK("agent", "--prompt", "Go.")
	b.wantText(<-seen, "/v1/chat/completions?api-version=2025-04-01-preview "+apiKey+` {"enable_thinking":false,"style":"terse"}`)
	b.Run("health")
	if len(seen) == 0 {
		t.Fatal("health did not probe the endpoint")
	}
	b.wantText(<-seen, "/v1/models?api-version=2025-04-01-preview")
}

func TestHealthAndARunNameAnOpenCodeThatCannotWork(t *testing.T) {
	for script, words := range map[string]string{"echo opencode v3.0.1": "OpenCode 3", "echo broken >&2; exit 1": "its version"} {
		t.Run(words, func(t *testing.T) {
			b := newBench(t)
			b.Program("opencode", "#!/bin/sh\n"+script+"\n")
			b.wantMention(b.Run("health").Stdout, "the fallback opencode-sdk is unavailable", words)
			b.wantMention(b.Run("agent", "--prompt", "Go.").WantExit(1).Stdout, words)
		})
	}
}
