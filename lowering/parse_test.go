package lowering_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"akm/ir"
	"akm/lowering"
)

// summary puts a result in one line: failure, text, value, tokens, cost, model, reset.
func summary(t *testing.T, r lowering.Result) string {
	t.Helper()
	if (r.Failure == "") != (r.Detail == "") {
		t.Errorf("the failure %q has the detail %q", r.Failure, r.Detail)
	}
	s := fmt.Sprintf("%s %q", r.Failure, r.Text)
	if r.Structured != nil {
		s += " " + string(r.Structured)
	}
	if u := r.Usage; u.InputTokens != nil && u.OutputTokens != nil {
		s += fmt.Sprintf(" %d/%d", *u.InputTokens, *u.OutputTokens)
	}
	if r.Usage.CostUSD != nil {
		s += fmt.Sprintf(" $%.4g", *r.Usage.CostUSD)
	}
	if r.Model != "" {
		s += " " + r.Model
	}
	if !r.ResetAt.IsZero() {
		s += " until " + r.ResetAt.UTC().Format(time.TimeOnly)
	}
	return strings.TrimSpace(s)
}

const hello = `"Hello from the mock."`

// captures gives the exit code of each file in testdata/captures, and its result.
var captures = map[string]struct {
	exit int
	want string
}{
	"claude/auth-error.json":         {1, `auth_failed ""`},
	"claude/rate-limit.json":         {1, `llm_rate_limit ""`},
	"claude/server-error.json":       {1, `spawn_failed ""`},
	"claude/structured-missing.json": {0, hello + " 260/40 $0.001218 claude-sonnet-4-6"},
	"claude/structured.json":         {0, `"{\"answer\":\"42\"}" {"answer":"42"} 130/20 $0.000609 claude-sonnet-4-6`},
	"claude/success.json":            {0, hello + " 130/20 $0.000609 claude-sonnet-4-6"},
	"claude/tool-call.jsonl":         {0, hello + " 260/40 $0.001218 claude-sonnet-4-6"},
	"claude/tool-denied.json":        {0, "permission_denied " + hello + " 260/40 $0.001218 claude-sonnet-4-6"},

	"claude/context-full.jsonl":      {1, `llm_truncated "First half, First half, First half, First half," 400/80 $0.0024 claude-sonnet-4-6`},
	"claude/continued.jsonl":         {0, `"First half, second half." 200/40 $0.0012 claude-sonnet-4-6`},
	"claude/empty.jsonl":             {0, `parse_error "" 200/40 $0.0012 claude-sonnet-4-6`},
	"claude/refused-four-ways.jsonl": {0, `permission_denied "done" 600/120 $0.0036 claude-sonnet-4-6`},
	"claude/woken-again.jsonl":       {0, `"The answer.\n\nThe task ended." 300/60 $0.0018 claude-sonnet-4-6`},
	"codex/incomplete.jsonl":         {1, `llm_truncated "half"`},
	"copilot/continued.jsonl":        {0, `"half rest" gpt-5.4`},
	"gemini/loop.jsonl":              {0, `aborted "" 400/80 gemini-2.5-pro`},

	"codex/auth-error.jsonl":           {1, `auth_failed ""`},
	"codex/rate-limit.jsonl":           {1, `llm_rate_limit ""`},
	"codex/server-error.jsonl":         {1, `spawn_failed ""`},
	"codex/structured.jsonl":           {0, `"{\"answer\":\"42\"}" 100/20`},
	"codex/success-with-warning.jsonl": {0, hello + " 100/20"},
	"codex/success.jsonl":              {0, hello + " 100/20"},
	"codex/tool-call.jsonl":            {0, hello + " 200/40"},

	"copilot/auth-error.jsonl":   {1, `auth_failed ""`},
	"copilot/rate-limit.jsonl":   {1, `llm_rate_limit ""`},
	"copilot/server-error.jsonl": {1, `spawn_failed ""`},
	"copilot/success.jsonl":      {0, hello + " gpt-5.4"},
	"copilot/tool-call.jsonl":    {0, hello + " gpt-5.4"},
	"copilot/tool-denied.jsonl":  {0, "permission_denied " + hello + " gpt-5.4"},
	"copilot/usage-file.json":    {0, `parse_error ""`},

	"gemini/auth-error.jsonl":   {145, `auth_failed ""`},
	"gemini/rate-limit.jsonl":   {173, `llm_rate_limit ""`},
	"gemini/server-error.jsonl": {244, `spawn_failed ""`},
	"gemini/success.json":       {0, hello + " 100/20 gemini-2.5-flash"},
	"gemini/success.jsonl":      {0, hello + " 100/20 gemini-2.5-pro"},
	"gemini/tool-call.jsonl":    {0, hello + " 200/40 gemini-2.5-pro"},

	"opencode/auth-error.jsonl":    {1, `auth_failed ""`},
	"opencode/rate-limit.jsonl":    {1, `llm_rate_limit ""`},
	"opencode/server-error.jsonl":  {1, `spawn_failed ""`},
	"opencode/success.jsonl":       {0, hello + " 100/20 $0.00011"},
	"opencode/tool-call.jsonl":     {0, hello + " 200/40 $0.00022"},
	"opencode/tool-denied.jsonl":   {0, `permission_denied "Let me check." 100/20 $0.00011`},
	"opencode/unknown-model.jsonl": {1, `spawn_failed ""`},

	"opencode-sdk/aborted-during-retry.json": {0, `aborted "" mock/m1`},
	"opencode-sdk/aborted.json":              {0, `aborted "" mock/m1`},
	"opencode-sdk/auth-error.json":           {0, `auth_failed "" mock/m1`},
	"opencode-sdk/rate-limit-status.json":    {0, `parse_error ""`},
	"opencode-sdk/session-create.json":       {0, `parse_error ""`},
	"opencode-sdk/structured-missing.json":   {0, hello + " 100/20 $0.00011 mock/m1"},
	"opencode-sdk/structured.json":           {0, `"Let me check." {"answer":"42"} 100/20 $0.00011 mock/m1`},
	"opencode-sdk/success.json":              {0, hello + " 100/20 $0.00011 mock/m1"},
	"opencode-sdk/unknown-model.json":        {0, `spawn_failed ""`},

	"pi/auth-error-0.73.jsonl": {0, `auth_failed "" mock/m1`},
	"pi/auth-error.jsonl":      {0, `auth_failed "" mock/m1`},
	"pi/rate-limit.jsonl":      {0, `llm_rate_limit "" mock/m1`},
	"pi/success-0.73.jsonl":    {0, hello + " 100/20 mock/m1"},
	"pi/success.jsonl":         {0, hello + " 100/20 mock/m1"},
	"pi/tool-call.jsonl":       {0, hello + " 200/40 mock/m1"},
}

func captured(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "captures", name))
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func parse(platform, stdout, stderr string, exit int) lowering.Result {
	return lowering.Parse(request(platform), lowering.Capture{Stdout: []byte(stdout), Stderr: []byte(stderr), ExitCode: exit, Now: now})
}

func TestEveryCaptureParses(t *testing.T) {
	if files, _ := filepath.Glob("testdata/captures/*/*"); len(files) != len(captures) {
		t.Errorf("%d files, and %d expectations", len(files), len(captures))
	}
	noise := "npm warn {odd\n[1]\n" + `{"type":"novel","message":7,"text":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	for name, c := range captures {
		variants := map[string]string{"as captured": captured(t, name)}
		if strings.HasSuffix(name, ".jsonl") {
			variants["among other lines"] = noise + strings.ReplaceAll(captured(t, name), "\n", "\r\n") + "\nBye.\n"
		}
		for variant, stdout := range variants {
			if got := summary(t, parse(filepath.Dir(name), stdout, "", c.exit)); got != c.want {
				t.Errorf("%s %s: got %s, want %s", name, variant, got, c.want)
			}
		}
	}
}

func TestGeminiTellsOfAnOutageByItsExitCode(t *testing.T) {
	if r := parse("gemini", captured(t, "gemini/server-error.jsonl"), "", 244); !r.Down {
		t.Errorf("got %+v", r)
	}
}

func TestCutOutputOrABadExitIsNeverASuccess(t *testing.T) {
	for _, platform := range []string{"claude", "codex", "copilot", "gemini", "opencode", "pi"} {
		whole := captured(t, platform+"/tool-call.jsonl")
		cut, _, _ := strings.Cut(whole, "Hello from")
		if r := parse(platform, cut, "", 0); r.Failure != ir.ReasonParseError {
			t.Errorf("%s, cut: %+v", platform, r)
		}
		if r := parse(platform, whole, "Segmentation fault", 139); r.Failure != ir.ReasonNonZeroExit || !strings.Contains(r.Detail, "Segmentation") {
			t.Errorf("%s, crashed: %+v", platform, r)
		}
	}
}

func TestUsageIsReadFromCollectedFiles(t *testing.T) {
	r := request("copilot")
	c := lowering.Capture{Stdout: []byte(captured(t, "copilot/success.jsonl"))}
	c.Files = map[string][]byte{lower(t, r).Process.Collect[0]: []byte(captured(t, "copilot/usage-file.json"))}
	if got := summary(t, lowering.Parse(r, c)); got != hello+" 100/20 gpt-5.4" {
		t.Errorf("copilot: %s", got)
	}
	c = lowering.Capture{Stdout: []byte(captured(t, "opencode-sdk/success.json")), Status: 200}
	c.Files = map[string][]byte{"session": []byte(`{"cost":2,"tokens":{"input":700,"output":50,"reasoning":5,"cache":{"read":30}}}`)}
	if got := summary(t, lowering.Parse(request("opencode-sdk"), c)); got != hello+" 730/55 $2 mock/m1" {
		t.Errorf("opencode-sdk: %s", got)
	}
}

// These outputs were written from the programs' documentation and source.
func TestUncapturedOutputs(t *testing.T) {
	const aider = "Aider v0.86.3\nMain model: openai/m1 with whole edit format\nGit repo: none\nRepo-map: disabled\n\n"
	const aiderTokens = "\nTokens: 2.4k sent, 1k cache hit, 20 received. Cost: $0.01 message, $0.02 session.\n"
	for _, c := range []struct {
		platform, stdout, stderr string
		exit                     int
		want                     string
	}{
		{"aider", aider + "One.\n\nModel: two\n" + aiderTokens + "Applied edit to a.go\n", "", 0, `"One.\n\nModel: two" 2400/20 $0.02 openai/m1`},
		{"aider", aider + "litellm.RateLimitError: slow\nRetrying in 0.2 seconds...\nOne.\n" + aiderTokens, "", 0, `"One." 2400/20 $0.02 openai/m1`},
		{"aider", aider + "litellm.AuthenticationError: bad key\nCheck your API key.\n", "", 0, `auth_failed "" openai/m1`},
		{"aider", aider + "------\n► **THINKING**\n\nHmm.\n\n------\n► **ANSWER**\n\nOne.\n" + aiderTokens, "", 0, `"One." 2400/20 $0.02 openai/m1`},
		{"aider", aider, "", 0, `parse_error "" openai/m1`},
		{"amazonq", "\x1b[38;5;10m> \x1b[0mLooking.\nUsing tool: fs_read\n\x1b[32m> \x1b[0mOne.\nTwo.\x1b[0m\n", "", 0, `"One.\nTwo."`},
		{"amazonq", "> One", "\x1b[1mAmazon Q is having trouble responding right now:\n 0: ThrottlingException", 0, `llm_rate_limit "One"`},
		{"amazonq", "", "error: You are not logged in, please log in with q login", 1, `auth_failed ""`},
		{"openhands", "Working\n" + `{"kind":"MessageEvent","source":"user","llm_message":{"content":[{"type":"text","text":"Q"}]}}` + "\n" +
			`{"kind":"MessageEvent","source":"agent","llm_message":{"content":[{"type":"text","text":"A"}]}}` + "\nConversation ID: 1\n", "", 0, `"A"`},
		{"openhands", "--JSON Event--\n{\n  \"action\": {\n    \"kind\": \"FinishAction\",\n    \"message\": \"Done\"\n  }\n}\nBye\n", "", 0, `"Done"`},
		{"openhands", `{"kind":"ConversationErrorEvent","code":"LLMAuthenticationError","detail":"no"}`, "", 0, `auth_failed ""`},
		{"openhands", "Headless mode requires existing settings.\n", "", 0, `parse_error ""`},
		{"claude", `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1804694400}}` + "\n" +
			`{"type":"result","is_error":true,"result":"You've hit your limit"}`, "", 1, `llm_rate_limit "" until 16:00:00`},
		{"claude", `{"type":"result","is_error":true,"result":"Not logged in · Please run /login"}`, "", 1, `auth_failed ""`},
		{"claude", `{"type":"result","subtype":"error_max_turns","is_error":true}`, "", 1, `non_zero_exit ""`},
		{"claude", `{"type":"result","result":"A rate limit is a 429."}`, "", 0, `"A rate limit is a 429."`},
		{"claude", "the prompt said: rate limit", "line 429: Disk quota exceeded", 1, `non_zero_exit ""`},
		{"gemini", "", "Please set an Auth method", 41, `auth_failed ""`},
		{"opencode", `{"type":"error","error":{"name":"APIError","data":{"statusCode":429,"responseHeaders":{"retry-after":"90"}}}}`, "", 1, `llm_rate_limit "" until 14:01:30`},
		{"opencode", `{"type":"step_finish","part":{"reason":"length"}}`, "", 0, `llm_truncated ""`},
		{"opencode", `{"type":"step_finish","part":{"reason":"stop"}}`, `! agent "x" not found. Falling back to default agent`, 0, `validation_error ""`},
	} {
		if got := summary(t, parse(c.platform, c.stdout, c.stderr, c.exit)); got != c.want {
			t.Errorf("%s %q: got %s, want %s", c.platform, c.stdout+c.stderr, got, c.want)
		}
	}
}

func TestUsageLimitMessagesGiveTheResetTime(t *testing.T) {
	for message, want := range map[string]string{
		"Claude AI usage limit reached|1804694400":                             "2027-03-10 16:00:00",
		"You've hit your limit · resets 3pm (America/New_York)":                "2027-03-10 20:00:00",
		"5-hour limit reached ∙ resets 3:30am":                                 "2027-03-11 03:30:00",
		"You've hit your weekly limit · resets Mar 15, 10am (Europe/Paris)":    "2027-03-15 09:00:00",
		"Weekly limit reached · resets Jan 2 at 12am":                          "2028-01-02 00:00:00",
		"You've hit your usage limit. Try again at 3:45 PM.":                   "2027-03-10 15:45:00",
		"You've hit your usage limit or try again at Mar 13th, 2027 5:10 PM.":  "2027-03-13 17:10:00",
		"You've hit your usage limit. Try again in 2 days 3 hours 5 minutes.":  "2027-03-12 17:05:00",
		"You have exhausted your capacity. Your quota will reset after 1h2m3s": "2027-03-10 15:02:03",
		"You have hit your ChatGPT usage limit. Try again in ~45 min.":         "2027-03-10 14:45:00",
		"Rate limit reached. Please retry in 1500ms":                           "2027-03-10 14:00:01",
		"You've hit your limit · resets 1:58pm":                                "0001-01-01 00:00:00",
		"You've hit your limit · resets 3pm (Mars/Olympus)":                    "0001-01-01 00:00:00",
		"Rate limit reached. Try again later.":                                 "0001-01-01 00:00:00",
	} {
		r := parse("codex", `{"type":"turn.failed","error":{"message":`+asJSON(t, message)+`}}`, "", 1)
		if got := r.ResetAt.UTC().Format(time.DateTime); r.Failure != ir.ReasonRateLimit || got != want {
			t.Errorf("%q: %s until %s, want %s", message, r.Failure, got, want)
		}
	}
}

// FuzzParse gives every parser the same output, each other's included.
func FuzzParse(f *testing.F) {
	for name, c := range captures {
		f.Add(captured(f, name), "", c.exit)
	}
	f.Add("data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\ndata: [DONE]\n", "", 0)
	f.Add("Aider v1\nlitellm.APIError: x\nRetrying in 1\nTokens: 1k sent, 2 received.\n", "rate limit resets Mar 3, 4pm (UTC)", 1)
	f.Fuzz(func(t *testing.T, stdout, stderr string, exit int) {
		for _, platform := range allPlatforms() {
			r := parse(platform, stdout, stderr, exit)
			summary(t, r)
			if exit != 0 && r.Failure == "" || len(r.Detail) > 4096 || !r.ResetAt.IsZero() && r.Failure != ir.ReasonRateLimit && !r.Transient {
				t.Errorf("%s, exit %d: %+v", platform, exit, r)
			}
		}
	})
}
