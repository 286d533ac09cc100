package lowering

import (
	"fmt"
	"strings"

	"akm/ir"
)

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
