package lowering_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"akm/ir"
	"akm/lowering"
	"akm/test/mockmodel"
)

// answering returns a platform's output for a run that ends well with text.
func answering(t *testing.T, platform, text string) lowering.Capture {
	t.Helper()
	quoted := asJSON(t, text)
	var stdout string
	switch platform {
	case ir.PlatformLLM:
		stdout = `{"choices":[{"message":{"content":` + quoted + `},"finish_reason":"stop"}]}`
	case "aider":
		stdout = "Aider v0.86.3\nMain model: openai/m1 with whole edit format\n\n" + text + "\n\nTokens: 100 sent, 20 received.\n"
	case "amazonq":
		stdout = "\x1b[32m> \x1b[0m" + text + "\n"
	case "openhands":
		stdout = `{"kind":"MessageEvent","source":"agent","llm_message":{"content":[{"type":"text","text":` + quoted + `}]}}`
	default:
		name := map[string]string{"claude": "success.json", "gemini": "success.json", "opencode-sdk": "success.json"}[platform]
		if name == "" {
			name = "success.jsonl"
		}
		stdout = strings.ReplaceAll(captured(t, platform+"/"+name), hello, quoted)
	}
	return lowering.Capture{Stdout: []byte(stdout)}
}

func TestReasoningIsDroppedOnEveryEngine(t *testing.T) {
	forEachPlatform(t, func(t *testing.T, r ir.Request) {
		if got := lowering.Parse(r, answering(t, r.Engine.Platform, "<think>\nYes?\n</think>\n\nNo.")); got.Text != "No." || got.Failure != "" {
			t.Errorf("got %+v", got)
		}
		if got := lowering.Parse(r, answering(t, r.Engine.Platform, "<think>\nYes?")); got.Text != "" || got.Failure != ir.ReasonParseError {
			t.Errorf("reasoning alone gives %+v", got)
		}
	})
}

func TestReasoningIsToldFromAMentionOfItsTag(t *testing.T) {
	const whole = ""
	for text, want := range map[string]string{
		"Hmm.\n</think>\n\nNo.":                            "No.",
		`Say {"complete":true}.</think>{"complete":false}`: `{"complete":false}`,
		"Hmm. </think> No.":                                "No.",
		" <think>a </think> b":                             "b",
		"<think>Is it `</think>`?\n</think>It is.":         "It is.",
		"<think>\n```json\n{\n</think>No.":                 "No.",
		"Draft:\n```json\n{\n</think>No.":                  "No.",
		"<think>a</think>End it with </think>":             "End it with </think>",
		"Strip `</think>` first.":                          whole,
		"The tag </think> ends it.":                        whole,
		"Replies look like <think>a</think>B.":             whole,
		"Like so:\n```\na\n</think>\n```\nSee?":            whole,
		`{"tag":"a\"</think>"}`:                            whole,
		`Here: {"tag":"</think>"}`:                         whole,
	} {
		if want == whole {
			want = text
		}
		if got := lowering.Parse(request(ir.PlatformLLM), answering(t, ir.PlatformLLM, text)); got.Text != want {
			t.Errorf("%q: got %q, want %q", text, got.Text, want)
		}
	}
}

func TestFinishReasons(t *testing.T) {
	for finish, want := range map[string]ir.Reason{
		"stop": "", "STOP": "", "end_turn": "", "eos": "", "novel": "",
		"abort": ir.ReasonSpawnFailed, "error": ir.ReasonSpawnFailed, "insufficient_system_resource": ir.ReasonSpawnFailed,
		"max_tokens": ir.ReasonTruncated, "MAX_TOKENS": ir.ReasonTruncated, "model_length": ir.ReasonTruncated,
		"content_filter: PROHIBITED_CONTENT": ir.ReasonContentFilter, "SAFETY": ir.ReasonContentFilter, "tool_calls": ir.ReasonParseError,
	} {
		got := exchange(t, mockmodel.Reply{Text: "half", Finish: finish})
		warned := len(got.Notices) == 1 && got.Notices[0].Severity == ir.Warning && strings.Contains(got.Notices[0].Message, finish)
		if got.Failure != want || got.Text != "half" || warned != (finish == "novel") {
			t.Errorf("%s: %+v", finish, got)
		}
	}
}

func TestPromptThatWasCutFails(t *testing.T) {
	prose := strings.Repeat("The cat sat on the mat. ", 1000)
	for _, c := range []struct {
		name, prompt string
		read         int
		cut          bool
	}{
		{"200 KB of prose", strings.Repeat(prose, 9), 2050, true},
		{"a little too much prose", prose, 4096, true},
		{"200 KB with no space", strings.Repeat("x", 200_000), 2050, true},
		{"Chinese", strings.Repeat("你好世界", 5000), 2050, true},
		{"prose that arrived", prose, 7000, false},
		{"rules and padding, which pack well", strings.Repeat(strings.Repeat("=", 80)+strings.Repeat(" ", 120)+"\n", 1000), 2050, false},
		{"an endpoint that does not count", prose, 1, false},
	} {
		for platform, stdout := range map[string]string{
			ir.PlatformLLM: `{"choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":%d,"completion_tokens":1}}`,
			"opencode":     `{"type":"text","part":{"text":"hi"}}` + "\n" + `{"type":"step_finish","part":{"reason":"stop","tokens":{"input":%d}}}`,
		} {
			r := request(platform)
			r.Prompt = c.prompt
			got := lowering.Parse(r, lowering.Capture{Stdout: fmt.Appendf(nil, stdout, c.read)})
			if named := got.Failure == ir.ReasonContextLength && strings.Contains(got.Detail, "context length"); named != c.cut || !c.cut && got.Failure != "" {
				t.Errorf("%s on %s: %+v", c.name, platform, got)
			}
		}
	}
}

func TestEveryTokenOfACompletionIsCounted(t *testing.T) {
	for usage, want := range map[string]string{
		`"prompt_tokens":100,"completion_tokens":20,"total_tokens":920`:                              "100/820, 0 cached",
		`"prompt_tokens":100,"total_tokens":130`:                                                     "100/30, 0 cached",
		`"prompt_tokens":100,"completion_tokens":20,"total_tokens":0,"prompt_tokens_details":null`:   "100/20, 0 cached",
		`"prompt_tokens":100,"completion_tokens":20,"prompt_tokens_details":{"cached_tokens":64}`:    "100/20, 64 cached",
		`"prompt_tokens":100,"completion_tokens":20,"prompt_cache_hit_tokens":64`:                    "100/20, 64 cached",
		`"prompt_tokens":10,"completion_tokens":20,"total_tokens":930,"cache_read_input_tokens":900`: "910/20, 900 cached",
	} {
		u := parse(ir.PlatformLLM, `{"choices":[{"message":{"content":"hi"}}],"usage":{`+usage+`}}`, "", 0).Usage
		if got := fmt.Sprintf("%d/%d, %d cached", *u.InputTokens, *u.OutputTokens, u.CachedInputTokens); got != want {
			t.Errorf("%s: got %s, want %s", usage, got, want)
		}
	}
}

func TestOnlyADirectConnectionsPassingErrorsAreTransient(t *testing.T) {
	for status, want := range map[int]bool{400: false, 404: false, 408: true, 429: false, 500: true, 501: false, 502: true, 503: true, 504: true, 529: true} {
		got := exchange(t, mockmodel.Reply{Status: status})
		inStream := parse(ir.PlatformLLM, fmt.Sprintf("data: {\"error\":{\"code\":%d}}\n", status), "", 0)
		harness := parse("opencode", fmt.Sprintf(`{"type":"error","error":{"name":"APIError","data":{"statusCode":%d}}}`, status), "", 1)
		if got.Transient != want || inStream.Transient != want || harness.Transient || got.Systemic != (status == 404) {
			t.Errorf("%d: %+v; in a stream %+v; from a harness %+v", status, got, inStream, harness)
		}
	}
	for _, status := range []int{429, 503} {
		got := lowering.Parse(request(ir.PlatformLLM), lowering.Capture{Status: status, RetryAfter: "2", RetryAfterMs: "1250", Now: now})
		if wait := got.ResetAt.Sub(now); wait != 1250*time.Millisecond {
			t.Errorf("%d: the wait is %s", status, wait)
		}
	}
}

func TestErrorCodeTellsWhatTheMessageDoesNot(t *testing.T) {
	for code, want := range map[string]ir.Reason{
		"insufficient_quota": ir.ReasonQuota, "context_length_exceeded": ir.ReasonContextLength, "content_filter": ir.ReasonContentFilter,
	} {
		got := lowering.Parse(request(ir.PlatformLLM), lowering.Capture{Status: 400, Stdout: []byte(`{"error":{"message":"No.","code":"` + code + `"}}`)})
		if got.Failure != want || got.Detail != "HTTP 400: No." {
			t.Errorf("%s: %+v", code, got)
		}
	}
}
