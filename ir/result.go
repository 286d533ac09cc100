package ir

// Reason says why an attempt failed.
type Reason string

// Reasons that a Retry may name.
const (
	ReasonTimeout Reason = "timeout"
	// ReasonSpawnFailed is also a network or provider error.
	ReasonSpawnFailed   Reason = "spawn_failed"
	ReasonNonZeroExit   Reason = "non_zero_exit"
	ReasonParseError    Reason = "parse_error"
	ReasonAborted       Reason = "aborted"
	ReasonRateLimit     Reason = "llm_rate_limit"
	ReasonContentFilter Reason = "llm_content_filter"
	reasonInvalidJSON   Reason = "llm_invalid_json"
)

// Reasons that are never retried.
const (
	ReasonAuth Reason = "auth_failed"
	// ReasonQuota is a limit that waiting does not lift.
	ReasonQuota Reason = "llm_quota_exceeded"
	// ReasonRejected is a request that the provider will refuse again.
	ReasonRejected Reason = "llm_request_rejected"
	// ReasonContextLength is a prompt that did not fit the model, whether it was refused or cut.
	ReasonContextLength Reason = "llm_context_length"
	// ReasonPermissionDenied is an agent that was refused a tool, though nobody had limited its tools.
	ReasonPermissionDenied  Reason = "permission_denied"
	ReasonTruncated         Reason = "llm_truncated"
	ReasonValidation        Reason = "validation_error"
	ReasonCaptureIncomplete Reason = "exec_capture_incomplete"
	ReasonOutputLimit       Reason = "exec_output_limit"
	ReasonContextTooLarge   Reason = "exec_context_too_large"
	ReasonCwdEscape         Reason = "exec_cwd_escape"
	// ReasonOutputFile is a $GITHUB_OUTPUT, $GITHUB_ENV or $GITHUB_PATH that cannot be taken as it was written.
	ReasonOutputFile Reason = "output_file_invalid"
	// ReasonCheckout is a checkout that could not be made, rewound, merged or committed.
	ReasonCheckout Reason = "checkout_failed"
)

// RetryReasons lists what a Retry may name. AKM's workflows use the last four,
// which no engine here reports.
func RetryReasons() []Reason {
	return []Reason{
		ReasonTimeout, ReasonSpawnFailed, ReasonNonZeroExit, ReasonParseError, ReasonAborted,
		ReasonRateLimit, ReasonContentFilter, reasonInvalidJSON,
		"content_policy_reject", "cooldown", "unsupported_type", "no_change",
	}
}

// Usage is what model calls consumed. Nil is unknown, which is not zero.
type Usage struct {
	// InputTokens includes cached tokens.
	InputTokens  *int64   `json:"inputTokens"`
	OutputTokens *int64   `json:"outputTokens"`
	CostUSD      *float64 `json:"costUsd"`
	// CachedInputTokens is the part of the input that the provider's cache served.
	// It is for pricing, and is not recorded.
	CachedInputTokens int64 `json:"-"`
}

// Add returns the sum of what is known in u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		sum(u.InputTokens, v.InputTokens), sum(u.OutputTokens, v.OutputTokens), sum(u.CostUSD, v.CostUSD),
		u.CachedInputTokens + v.CachedInputTokens,
	}
}

// Tokens returns input plus output tokens, or nil if neither is known.
func (u Usage) Tokens() *int64 { return sum(u.InputTokens, u.OutputTokens) }

func sum[T int64 | float64](a, b *T) *T {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	default:
		return new(*a + *b)
	}
}
