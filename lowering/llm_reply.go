package lowering

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"akm/ir"
)

// completion is a whole reply, or one chunk of a stream.
type completion struct {
	Model   string `json:"model"`
	Choices []struct {
		Index        int            `json:"index"`
		Delta        completionText `json:"delta"`
		Message      completionText `json:"message"`
		FinishReason string         `json:"finish_reason"`
		Error        *providerError `json:"error"`
	} `json:"choices"`
	Usage *chatUsage     `json:"usage"`
	Error *providerError `json:"error"`
}

type chatUsage struct {
	Prompt        *int64   `json:"prompt_tokens"`
	Completion    *int64   `json:"completion_tokens"`
	Total         int64    `json:"total_tokens"`
	Cost          *float64 `json:"cost"`
	PromptDetails struct {
		Cached int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	// DeepSeek's name for cached tokens, and those of gateways to Anthropic.
	CacheHit   int64 `json:"prompt_cache_hit_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (u chatUsage) usage() ir.Usage {
	cached := max(u.PromptDetails.Cached, u.CacheHit, u.CacheRead)
	used := ir.Usage{InputTokens: u.Prompt, OutputTokens: u.Completion, CostUSD: u.Cost}
	if u.Prompt != nil && *u.Prompt < cached+u.CacheWrite {
		// The server has left the cache out of its count.
		used.InputTokens = new(*u.Prompt + cached + u.CacheWrite)
	}
	// Google and xAI count reasoning in the total alone, and bill it as output.
	if counted := *cmp.Or(used.Tokens(), new(int64)); u.Total > counted {
		used.OutputTokens = new(*cmp.Or(u.Completion, new(int64)) + u.Total - counted)
	}
	return withCached(used, cached)
}

type completionText struct {
	Content content `json:"content"`
	Refusal string  `json:"refusal"`
}

// providerError is an error object, or the bare string that some servers send.
type providerError struct {
	Message string  `json:"message"`
	Code    ir.JSON `json:"code"`
	Type    ir.JSON `json:"type"`
}

// status is for an error that follows HTTP 200. Gateways put it in the code, and
// OpenAI and Anthropic give only a type.
func (e *providerError) status() int {
	if status, err := strconv.Atoi(strings.Trim(string(e.Code), `"`)); err == nil {
		return status
	}
	if kind := string(e.Type); kind == `"server_error"` || kind == `"overloaded_error"` {
		return http.StatusInternalServerError
	}
	return 0
}

// explain is the only place that marks a failure as transient. A harness has already retried by
// itself, and to run it again would repeat its work.
func (e *providerError) explain(r Result, status int, c Capture) Result {
	r = r.providerFailure(status, e.Message, string(e.Code), string(e.Type))
	r.Transient = r.Failure == ir.ReasonSpawnFailed && isTransient(status)
	if r.Transient || r.Failure == ir.ReasonRateLimit {
		r.ResetAt = retryAfter(c.RetryAfter, c.RetryAfterMs, c.Now)
	}
	return r
}

func (e *providerError) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &e.Message) == nil {
		return nil
	}
	type object providerError
	return json.Unmarshal(data, (*object)(e))
}

// chatReply gathers the chunks of a completion.
type chatReply struct {
	Result
	text, refusal strings.Builder
	finish        string
	err           *providerError
	// answered is set by the first choice, and whole once nothing can follow.
	answered, whole bool
}

func (r *chatReply) add(c completion) {
	r.Model = cmp.Or(c.Model, r.Model)
	r.err = cmp.Or(r.err, c.Error)
	if c.Usage != nil {
		r.Usage = c.Usage.usage()
	}
	for _, choice := range c.Choices {
		if choice.Index == 0 {
			r.answered, r.err = true, cmp.Or(r.err, choice.Error)
			r.text.WriteString(string(choice.Delta.Content + choice.Message.Content))
			r.refusal.WriteString(choice.Delta.Refusal + choice.Message.Refusal)
			r.finish = cmp.Or(choice.FinishReason, r.finish)
		}
	}
}

// read takes in a body that is either one completion or a stream of chunks.
// It returns false if a chunk in mid-stream is damaged, so that text is missing.
func (r *chatReply) read(body []byte) (intact bool) {
	var plain completion
	if json.Unmarshal(body, &plain) == nil {
		r.add(plain)
		r.whole = true
		return true
	}
	for line := range bytes.Lines(body) {
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		data = bytes.TrimSpace(data)
		var chunk completion
		switch {
		case !isData || len(data) == 0:
		case string(data) == "[DONE]":
			r.whole = true
		case json.Unmarshal(data, &chunk) == nil:
			r.add(chunk)
		case bytes.HasSuffix(line, []byte("\n")):
			return false
		}
	}
	return true
}

func parseLLM(c Capture) Result {
	if c.Status >= http.StatusMultipleChoices {
		return parseHTTPError(c)
	}
	var r chatReply
	intact := r.read(c.Stdout)
	r.Text = r.text.String()
	switch {
	case r.err != nil:
		return r.err.explain(r.Result, r.err.status(), c)
	case !intact:
		return r.fail(ir.ReasonParseError, "the reply's stream holds a chunk that is not a chat completion")
	case !r.answered:
		return r.fail(ir.ReasonParseError, "the reply is not a chat completion: "+cmp.Or(string(bytes.TrimSpace(c.Stdout)), "it has no body"))
	case r.refusal.Len() > 0:
		return r.fail(ir.ReasonContentFilter, "the model refused: "+r.refusal.String())
	case r.finish == "" && !r.whole:
		return r.fail(ir.ReasonSpawnFailed, "the stream was cut before the reply ended")
	}
	return r.finished(r.finish).unlessEmpty()
}

func parseHTTPError(c Capture) Result {
	var body completion
	if json.Unmarshal(c.Stdout, &body) != nil || body.Error == nil {
		body.Error = &providerError{}
	}
	e := body.Error
	e.Message = fmt.Sprintf("HTTP %d: %s", c.Status, cmp.Or(e.Message, string(bytes.TrimSpace(c.Stdout)), http.StatusText(c.Status)))
	return e.explain(Result{}, c.Status, c)
}
