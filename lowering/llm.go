package lowering

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"akm/internal/diag"
	"akm/ir"
)

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type responseFormat struct {
	Type       string      `json:"type"`
	JSONSchema namedSchema `json:"json_schema"`
}

type namedSchema struct {
	Name   string  `json:"name"`
	Schema ir.JSON `json:"schema"`
	Strict bool    `json:"strict"`
}

func lowerLLM(d *draft) (Invocation, error) {
	if d.engine.Endpoint == "" {
		return Invocation{}, diag.Errorf(diag.InvalidConfig, "engine %q has no endpoint", d.engine.Name).
			WithHint("Set engines.%s.endpoint to a URL that ends in /chat/completions.", d.engine.Name)
	}
	// The body is open-ended: extraParams may add any key that is not set below.
	body := map[string]any{}
	var extra map[string]ir.JSON
	if json.Unmarshal(d.rest.Inference["extraParams"], &extra) == nil {
		delete(d.rest.Inference, "extraParams")
		for key, value := range extra {
			body[key] = value
		}
	}

	var messages []chatMessage
	if persona := take(&d.rest.Persona); persona != "" {
		messages = append(messages, chatMessage{"system", persona})
	}
	body["messages"] = append(messages, chatMessage{"user", d.takePrompt()})
	body["stream"] = true
	body["stream_options"] = map[string]bool{"include_usage": true}
	if model := take(&d.rest.Model); model != "" {
		body["model"] = model
	}
	if v, ok := takeInference[float64](d, "temperature"); ok {
		body["temperature"] = v
	}
	if v, ok := takeInference[float64](d, "topP"); ok {
		body["top_p"] = v
	}
	if v, ok := takeInference[int64](d, "maxTokens"); ok {
		body["max_tokens"] = v
	}
	if effort := d.takeEffort(); effort != "" {
		body["reasoning_effort"] = effort
	}
	if v, ok := takeInference[bool](d, "enableThinking"); ok {
		// Hosted Qwen reads the first key; vLLM and llama.cpp read the second.
		body["enable_thinking"] = v
		body["chat_template_kwargs"] = map[string]bool{"enable_thinking": v}
	}
	if supported, _ := takeInference[bool](d, "supportsJsonSchema"); supported && d.rest.OutputSchema != nil {
		schema := take(&d.rest.OutputSchema)
		body["response_format"] = responseFormat{"json_schema", namedSchema{"output", schema, isStrictSchema(schema)}}
	}
	if s := d.takeTools(); s != nil && (len(s.allow) > 0 || s.everything) {
		d.untranslated("tools", "has no tools to offer")
	}
	text, err := encode(body)
	return Invocation{HTTP: &HTTP{URL: d.engine.Endpoint, Body: text}}, err
}

// completion is a whole reply, or one chunk of a stream.
type completion struct {
	Model   string `json:"model"`
	Choices []struct {
		Index        int            `json:"index"`
		Delta        completionText `json:"delta"`
		Message      completionText `json:"message"`
		FinishReason string         `json:"finish_reason"`
	} `json:"choices"`
	Usage *struct {
		PromptTokens     *int64   `json:"prompt_tokens"`
		CompletionTokens *int64   `json:"completion_tokens"`
		Cost             *float64 `json:"cost"`
	} `json:"usage"`
	Error *providerError `json:"error"`
}

type completionText struct {
	Content content `json:"content"`
	Refusal string  `json:"refusal"`
}

// providerError is an error object, or the bare string that some servers send.
type providerError struct {
	Message string  `json:"message"`
	Code    ir.JSON `json:"code"`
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
	if u := c.Usage; u != nil {
		r.Usage = ir.Usage{InputTokens: u.PromptTokens, OutputTokens: u.CompletionTokens, CostUSD: u.Cost}
	}
	for _, choice := range c.Choices {
		if choice.Index == 0 {
			r.answered = true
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
		// Gateways that have already answered 200 put the status in the code.
		status, _ := strconv.Atoi(string(r.err.Code))
		return r.providerFailure(status, r.err.Message)
	case !intact:
		return r.fail(ir.ReasonParseError, "the reply's stream holds a chunk that is not a chat completion")
	case !r.answered:
		return r.fail(ir.ReasonParseError, "the reply is not a chat completion: "+cmp.Or(string(bytes.TrimSpace(c.Stdout)), "it has no body"))
	case r.finish == "content_filter":
		return r.filtered()
	case r.refusal.Len() > 0:
		return r.fail(ir.ReasonContentFilter, "the model refused: "+r.refusal.String())
	case r.finish == "length":
		return r.truncated()
	case r.finish == "" && !r.whole:
		return r.fail(ir.ReasonSpawnFailed, "the stream was cut before the reply ended")
	case strings.TrimSpace(r.Text) == "":
		return r.fail(ir.ReasonParseError, "the model's reply is empty")
	default:
		return r.Result
	}
}

func parseHTTPError(c Capture) Result {
	message := string(bytes.TrimSpace(c.Stdout))
	var body completion
	if json.Unmarshal(c.Stdout, &body) == nil && body.Error != nil {
		message = cmp.Or(body.Error.Message, message)
	}
	r := Result{}.providerFailure(c.Status, fmt.Sprintf("HTTP %d: %s", c.Status, cmp.Or(message, http.StatusText(c.Status))), clip(string(c.Stdout)))
	if r.Failure == ir.ReasonRateLimit {
		r.ResetAt = retryAfter(c.RetryAfter, c.Now)
	}
	return r
}
