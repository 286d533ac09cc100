package lowering_test

import (
	"fmt"
	"testing"

	"akm/ir"
	"akm/lowering"
)

const overQuota = "You exceeded your current quota, please check your plan and billing details. "

// The words are the providers' own, as their users have reported them.
var providerErrors = []struct {
	status  int
	message string
	want    ir.Reason
}{
	{429, "Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 29000, Requested 2000.", ir.ReasonRateLimit},
	{429, overQuota + "Head to: https://ai.google.dev/gemini-api/docs/rate-limits.", ir.ReasonRateLimit},
	{429, overQuota + "For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit", ir.ReasonRateLimit},
	{429, "This request would exceed the rate limit for your organization. Please reduce the prompt length.", ir.ReasonRateLimit},
	{429, overQuota, ir.ReasonQuota},
	{429, overQuota + "Quota exceeded for metric: requests, limit: 0, model: gemini-3-pro\nPlease retry in 45s.", ir.ReasonQuota},
	{429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389.", ir.ReasonQuota},
	{400, "Your credit balance is too low to access the Anthropic API.", ir.ReasonQuota},
	{402, "Pay up.", ir.ReasonQuota},
	{400, "This model's maximum context length is 8192 tokens. However, your messages resulted in 8545 tokens.", ir.ReasonContextLength},
	{400, "prompt is too long: 213462 tokens > 200000 maximum", ir.ReasonContextLength},
	{400, "the request exceeds the available context size, try increasing it", ir.ReasonContextLength},
	{400, "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)", ir.ReasonContextLength},
	{400, "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.", ir.ReasonContentFilter},
	{400, "API key not valid. Please pass a valid API key.", ir.ReasonAuth},
	{401, "Go away.", ir.ReasonAuth},
	{403, "Go away.", ir.ReasonAuth},
	{400, "Unsupported value: 'temperature' does not support 0 with this model.", ir.ReasonRejected},
	{404, "The model `m` does not exist.", ir.ReasonRejected},
	{408, "Too slow.", ir.ReasonSpawnFailed},
	{500, "Cannot read lodash/throttle.js", ir.ReasonSpawnFailed},
	{529, "Overloaded", ir.ReasonSpawnFailed},
}

func TestProviderErrorsAreToldApart(t *testing.T) {
	for _, c := range providerErrors {
		message := asJSON(t, c.message)
		for engine, got := range map[string]lowering.Result{
			"llm": lowering.Parse(request(ir.PlatformLLM), lowering.Capture{Status: c.status, Stdout: []byte(`{"error":{"message":` + message + `}}`)}),
			"a harness that gives the status": parse("opencode",
				fmt.Sprintf(`{"type":"error","error":{"name":"APIError","data":{"statusCode":%d,"message":%s}}}`, c.status, message), "", 1),
			"a harness that writes the status": parse("codex",
				`{"type":"turn.failed","error":{"message":`+asJSON(t, fmt.Sprintf("unexpected status %d: %s", c.status, c.message))+`}}`, "", 1),
		} {
			if got.Failure != c.want {
				t.Errorf("%s, %d %s: got %s, want %s", engine, c.status, c.message, got.Failure, c.want)
			}
		}
	}
}
