package mockmodel

import (
	"cmp"
	"encoding/json"
)

// readResponses and writeResponses speak OpenAI's Responses, streamed.
func readResponses(req *Request) error {
	var body struct {
		Model        string
		Instructions text
		Input        []struct {
			Type, Role      string
			Content, Output text
		}
		Tools []struct{ Type, Name string }
	}
	err := json.Unmarshal(req.Body, &body)
	req.Model = body.Model
	req.add("system", body.Instructions)
	for _, item := range body.Input {
		if item.Type == "function_call_output" {
			req.add("tool", item.Output)
		}
		req.add(item.Role, item.Content)
	}
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, cmp.Or(tool.Name, tool.Type))
	}
	return err
}

func writeResponses(w wire, req Request, reply Reply) {
	w.event(object{"type": "response.created", "response": object{"id": req.id("resp"), "model": reply.Model}})
	item := object{"type": "message", "id": req.id("msg"), "role": "assistant", "content": []object{}}
	if call := reply.Call; call != nil {
		item = object{"type": "function_call", "id": req.id("fc"), "call_id": req.id("call"), "name": call.Name, "arguments": call.Arguments}
	} else {
		w.event(object{"type": "response.output_item.added", "item": item})
		w.deltas(reply, func(text string) object { return object{"type": "response.output_text.delta", "delta": text} })
		item["content"] = []object{{"type": "output_text", "text": reply.Text}}
	}
	w.event(object{"type": "response.output_item.done", "item": item})
	if reply.Finish != "" {
		w.event(object{"type": "response.incomplete", "response": object{"id": req.id("resp"), "incomplete_details": object{"reason": reply.Finish}}})
		return
	}
	w.event(object{"type": "response.completed", "response": object{"id": req.id("resp"), "usage": object{
		"input_tokens": reply.InputTokens, "output_tokens": reply.OutputTokens, "total_tokens": reply.InputTokens + reply.OutputTokens,
	}}})
}
