package lowering

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	for _, earlier := range take(&d.rest.History) {
		// Some servers refuse a message with no text.
		messages = append(messages, chatMessage{"user", earlier.Prompt}, chatMessage{"assistant", cmp.Or(earlier.Reply, "(no reply)")})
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
		var kwargs map[string]ir.JSON
		if json.Unmarshal(extra["chat_template_kwargs"], &kwargs) != nil || kwargs == nil {
			kwargs = map[string]ir.JSON{}
		}
		kwargs["enable_thinking"] = ir.JSON(strconv.FormatBool(v))
		body["chat_template_kwargs"] = kwargs
	}
	if supported, _ := takeInference[bool](d, "supportsJsonSchema"); supported && d.rest.OutputSchema != nil {
		schema := take(&d.rest.OutputSchema)
		body["response_format"] = responseFormat{"json_schema", namedSchema{"output", schema, isStrictSchema(schema)}}
	}
	if s := d.takeTools(); s != nil && (len(s.allow) > 0 || s.everything) {
		d.untranslated("tools", "has no tools to offer")
	}
	text, err := ir.Encode(body)
	if err != nil {
		return Invocation{}, fmt.Errorf("lowering the request: %w", err)
	}
	call := &HTTP{URL: d.engine.Endpoint, Body: string(text)}
	if _, version := splitEndpoint(call.URL); version != "" {
		// Azure takes a key in this header, and an Entra token as a bearer.
		call.KeyHeader = azureKeyHeader
	}
	return Invocation{HTTP: call}, nil
}

const azureKeyHeader = "api-key"

// ModelsURL returns the address at which the server of an endpoint lists its models.
func ModelsURL(endpoint string) string {
	base, apiVersion := splitEndpoint(endpoint)
	if apiVersion != "" {
		return base + "/models?api-version=" + apiVersion
	}
	return base + "/models"
}

// splitEndpoint returns the base URL of an endpoint's API, and Azure's api-version if it has one.
func splitEndpoint(endpoint string) (base, apiVersion string) {
	address, apiVersion, _ := strings.Cut(endpoint, "?api-version=")
	return strings.TrimSuffix(address, "/chat/completions"), apiVersion
}
