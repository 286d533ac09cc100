package mockmodel

import (
	"cmp"
	"encoding/json"
)

// readMessages and writeMessages speak Anthropic's Messages, streamed.
func readMessages(req *Request) error {
	var body struct {
		Model    string
		System   text
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
		Tools []struct{ Name string }
	}
	if err := json.Unmarshal(req.Body, &body); err != nil {
		return err
	}
	req.Model = body.Model
	req.add("system", body.System)
	for _, m := range body.Messages {
		var content text
		if err := json.Unmarshal(m.Content, &content); err != nil {
			return err
		}
		req.add(m.Role, content)
		var parts []struct {
			Type    string
			Content text
		}
		_ = json.Unmarshal(m.Content, &parts) // A plain string has no parts.
		for _, part := range parts {
			if part.Type == "tool_result" {
				req.add("tool", part.Content)
			}
		}
	}
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, tool.Name)
	}
	return nil
}

func writeMessages(w wire, req Request, reply Reply) {
	w.event(object{"type": "message_start", "message": object{
		"id": req.id("msg"), "type": "message", "role": "assistant", "model": reply.Model, "content": []object{},
		"usage": object{"input_tokens": reply.InputTokens, "output_tokens": 1},
	}})
	start := func(block object) { w.event(object{"type": "content_block_start", "index": 0, "content_block": block}) }
	delta := func(delta object) object { return object{"type": "content_block_delta", "index": 0, "delta": delta} }
	stop := cmp.Or(reply.Finish, "end_turn")
	if call := reply.Call; call != nil {
		stop = "tool_use"
		start(object{"type": "tool_use", "id": req.id("toolu"), "name": call.Name, "input": object{}})
		w.event(delta(object{"type": "input_json_delta", "partial_json": call.Arguments}))
	} else {
		start(object{"type": "text", "text": ""})
		w.deltas(reply, func(text string) object { return delta(object{"type": "text_delta", "text": text}) })
	}
	w.event(object{"type": "content_block_stop", "index": 0})
	w.event(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": object{"output_tokens": reply.OutputTokens}})
	w.event(object{"type": "message_stop"})
}
