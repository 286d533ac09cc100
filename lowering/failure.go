package lowering

import (
	"bytes"
	"fmt"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

// maxDetail is the most bytes of an engine's own words that explain a failure.
const maxDetail = 2000

// A harness shares stderr with its hooks, servers and libraries. So a line there
// counts as its own verdict only if it starts as the harnesses word theirs.
const verdictLead = `^\W*(?:(?:api )?error\W+)?(?:`

var (
	limitVerdict = lazy.Regexp(`(?i)` + verdictLead + `429 |rate limit (reached|exceeded)|you.ve hit your [\w -]*limit|` +
		`[\w -]*(usage|hour|daily|weekly|monthly|session|request) limit reached|credit balance is too low)`)
	signInVerdict = lazy.Regexp(`(?im)` + verdictLead + `40[13] |(you are )?not logged in|(invalid|incorrect|missing|no) [\w -]*api.?key|` +
		`no authentication information|authentication (failed|required)|please set an auth method)`)

	stackFrame = lazy.Regexp(`(?m)^\s+(at \S.*|File ".*)$`)
	sourcePath = lazy.Regexp(`\S*(node_modules|site-packages|\.([cm]?js|ts|py|rs)\b)\S*`)
)

func (r Result) fail(reason ir.Reason, detail string) Result {
	r.Failure, r.Detail = reason, strings.TrimSpace(detail)
	return r
}

// unfinished reports a process that exited with an error, or that printed no verdict. The end of its
// output explains the failure.
func (r Result) unfinished(c Capture) Result {
	if c.ExitCode == 0 {
		return r.fail(ir.ReasonParseError, "the output ends without a result\n"+lastWords(c.Stderr, c.Stdout))
	}
	// Stdout may echo the prompt, so it is not used to classify the failure.
	return r.fail(exitReason(lastWords(c.Stderr)), fmt.Sprintf("exit status %d\n%s", c.ExitCode, lastWords(c.Stderr, c.Stdout)))
}

// exitReason tells why a harness gave up, from the end of its stderr. A crash is never reported as a
// rate limit, since that would cause a retry of the work.
func exitReason(stderr string) ir.Reason {
	stderr = strings.TrimSpace(stderr)
	last := stderr[strings.LastIndexByte(stderr, '\n')+1:]
	switch {
	case stackFrame().MatchString(stderr):
		return ir.ReasonNonZeroExit
	case limitVerdict().MatchString(last):
		return providerReason(429, false, last)
	case signInVerdict().MatchString(stderr):
		return ir.ReasonAuth
	default:
		return ir.ReasonNonZeroExit
	}
}

// withoutTrace drops the names of functions and files, which may be any word.
func withoutTrace(message string) string {
	return sourcePath().ReplaceAllString(stackFrame().ReplaceAllString(message, ""), "")
}

// lastWords returns the end of the first stream that is not blank.
func lastWords(streams ...[]byte) string {
	for _, stream := range streams {
		if stream = bytes.TrimSpace(stream); len(stream) > 0 {
			return plainText(stream[max(0, len(stream)-maxDetail*3/4):])
		}
	}
	return ""
}

func (r Result) truncated() Result {
	return r.fail(ir.ReasonTruncated, "the reply reached the token limit before it ended")
}

func (r Result) filtered() Result {
	return r.fail(ir.ReasonContentFilter, "the provider's content filter stopped the reply")
}

// unlessEmpty fails an agent that has neither said nor done anything.
func (r Result) unlessEmpty() Result {
	if r.Failure == "" && strings.TrimSpace(r.Text) == "" && r.Structured == nil && len(r.called) == 0 {
		return r.fail(ir.ReasonParseError, "the model's reply is empty")
	}
	return r
}

func clip(detail string) string {
	if len(detail) <= maxDetail {
		return detail
	}
	return strings.ToValidUTF8(detail[:maxDetail], "") + "…"
}

const codeUnknownFinish = "unknown-finish-reason"

// finished judges a reply by why the model stopped. Gateways pass on each vendor's
// own word for that, in any case, and some add a colon and a cause.
func (r Result) finished(reason string) Result {
	word, _, _ := strings.Cut(reason, ":")
	switch strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_") {
	case "", "stop", "end_turn", "stop_sequence", "eos", "eos_token", "complete", "completed":
		return r
	case "length", "max_tokens", "max_output_tokens":
		return r.truncated()
	case "model_length", "model_context_window_exceeded":
		return r.fail(ir.ReasonTruncated, "the reply filled the model's context length before it ended")
	case "content_filter", "content_filtered", "refusal", "guardrail_intervened", "sensitive",
		"safety", "recitation", "blocklist", "prohibited_content", "spii":
		r = r.filtered()
		r.Detail += fmt.Sprintf(" (%s)", reason)
		return r
	case "abort", "aborted", "cancelled", "error", "network_error", "timeout", "insufficient_system_resource", "malformed_function_call":
		return r.fail(ir.ReasonSpawnFailed, fmt.Sprintf("the provider broke off the reply, with the finish reason %q", reason))
	case "tool_calls", "tool_use", "function_call", "pause_turn":
		return r.fail(ir.ReasonParseError, "the model stopped to call a tool, and gave no answer")
	default:
		r.Notices = append(r.Notices, ir.Notice{
			Code: codeUnknownFinish, Severity: ir.Warning,
			Message: fmt.Sprintf("the reply ended with the unknown finish reason %.80q, so it may be incomplete", reason),
		})
		return r
	}
}
