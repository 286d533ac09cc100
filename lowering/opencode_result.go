package lowering

import (
	"cmp"
	"strings"
	"time"

	"akm/internal/lazy"
	"akm/ir"
)

// openCodeSpend is the usage of a step, a message or a session.
type openCodeSpend struct {
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

func (s openCodeSpend) usage() ir.Usage {
	t := s.Tokens
	return withCached(usage(t.Input+t.Cache.Read+t.Cache.Write, t.Output+t.Reasoning, s.Cost), t.Cache.Read)
}

// openCodeNoVariant starts version 2's refusal of an effort that the model lacks.
const openCodeNoVariant = "Variant unavailable for "

// openCodeError has a Name and Data from version 1, and the rest from version 2.
type openCodeError struct {
	Name string
	Data struct {
		Message, ResponseBody string
		StatusCode            int
		ResponseHeaders       map[string]string
	}

	Type, Message string
	Status        int
	Response      struct{ Body string }
	RetryAfterMs  int64
}

// openCodeKinds are the errors that OpenCode has told apart itself.
var openCodeKinds = map[string]ir.Reason{
	"ProviderAuthError": ir.ReasonAuth, "provider.auth": ir.ReasonAuth,
	"MessageAbortedError": ir.ReasonAborted, "aborted": ir.ReasonAborted,
	"ContentFilterError": ir.ReasonContentFilter, "provider.content-filter": ir.ReasonContentFilter,
	"MessageOutputLengthError": ir.ReasonTruncated, "ContextOverflowError": ir.ReasonContextLength,
	"provider.quota": ir.ReasonQuota, "provider.rate-limit": ir.ReasonRateLimit, "provider.no-route": ir.ReasonRejected,
}

func (e openCodeError) explain(r Result, c Capture) Result {
	kind := cmp.Or(e.Name, e.Type)
	message := strings.TrimSpace(cmp.Or(e.Data.Message, e.Message, kind))
	// A stack trace may follow the first line, and is not used to classify the error.
	headline, _, _ := strings.Cut(message, "\n")
	status := cmp.Or(e.Data.StatusCode, e.Status)
	if status != 0 {
		headline = message
	}
	r = r.providerFailure(status, headline, clip(cmp.Or(e.Data.ResponseBody, e.Response.Body)))
	r.Detail = cmp.Or(message, r.Detail)
	if r.Failure == ir.ReasonSpawnFailed || r.Failure == ir.ReasonRejected {
		r.Failure = cmp.Or(openCodeKinds[kind], r.Failure)
	}
	switch headers := e.Data.ResponseHeaders; {
	case r.Failure == ir.ReasonRateLimit && e.RetryAfterMs > 0:
		r.ResetAt = c.Now.Add(time.Duration(e.RetryAfterMs) * time.Millisecond)
	case r.Failure == ir.ReasonRateLimit:
		r.ResetAt = retryAfter(headers["retry-after"], headers["retry-after-ms"], c.Now)
	case kind == "provider.no-route":
		r.Systemic = true
	case kind == "unknown" && strings.HasPrefix(message, "Agent not found"):
		r.Failure = ir.ReasonValidation
	case strings.HasPrefix(message, "Response still truncated"):
		r.Failure = ir.ReasonTruncated
	case kind == "UnknownError":
		r.Detail += " (OpenCode says this of a model or an agent that it does not know; a model is written provider/id.)"
	}
	return r
}

// openCodeRun gathers the model calls of a run, which OpenCode calls steps.
type openCodeRun struct {
	// answer is the latest text. It stands if the steps that follow have none.
	answer string
	// separator goes before more of the same answer, which is open until a step ends it.
	separator string
	open      bool
	// finish is why the last step ended, and is empty while one is under way.
	finish    string
	usedTools bool
}

// startStep keeps the answer open after a reply that broke off, since OpenCode
// then has the model go on from there.
func (r *openCodeRun) startStep() {
	r.open = r.open && (r.finish == "length" || r.finish == "error" || r.finish == "unknown")
	r.finish, r.separator = "", ""
}

func (r *openCodeRun) addText(text string) {
	switch {
	case r.open:
		r.answer += r.separator + text
	case strings.TrimSpace(text) != "":
		r.answer, r.open = text, true
	}
	r.separator = "\n"
}

// judge goes by why the last model call ended.
func (r *openCodeRun) judge(result Result) Result {
	if r.finish == "tool-calls" {
		return result.fail(ir.ReasonAborted, "OpenCode stopped at a tool call, with no answer")
	}
	if result = result.finished(r.finish); result.Failure == "" && result.Text == "" && !r.usedTools {
		return result.fail(ir.ReasonParseError, "the model's reply is empty")
	}
	return result
}

var (
	// openCodeRejection is the error of a tool call that needed an approval, in either version.
	openCodeRejection = lazy.Regexp(`^(?:The user rejected permission|This non-interactive run cannot ask the user)`)
	// openCodeAsked is the line of stderr that names the permission, which may not be the tool's.
	openCodeAsked = lazy.Regexp(`(?m)^! +permission requested: (\S+) .*auto-rejecting`)
)

// openCodeRefusals returns the permissions that were set to "ask", and so refused.
func openCodeRefusals(c Capture) (refused []refusal) {
	names := strings.Fields(string(c.Files[SessionRefusals]))
	for _, m := range openCodeAsked().FindAllStringSubmatch(plainText(c.Stderr), -1) {
		names = append(names, m[1])
	}
	for _, name := range names {
		refused = append(refused, refusal{tool: openCodeToolName(name)})
	}
	return refused
}

// openCodeToolName returns the name that a selection gives a tool or a permission of either version.
func openCodeToolName(name string) string {
	for old, renamed := range openCode2Names {
		if name == renamed {
			name = old
		}
	}
	return parseTool(name).name
}
