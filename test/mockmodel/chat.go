package mockmodel

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// readChat and writeChat speak OpenAI's Chat Completions.
func readChat(req *Request) error {
	var body struct {
		Model    string
		Stream   bool
		Messages []struct {
			Role    string
			Content text
		}
		Tools []struct{ Function, Custom struct{ Name string } }
	}
	err := json.Unmarshal(req.Body, &body)
	req.Model, req.stream = body.Model, body.Stream
	for _, m := range body.Messages {
		req.add(m.Role, m.Content)
	}
	for _, tool := range body.Tools {
		req.Tools = append(req.Tools, cmp.Or(tool.Function.Name, tool.Custom.Name))
	}
	return err
}

func writeChat(w wire, req Request, reply Reply) {
	frame := func(kind string, choices ...object) object {
		return object{"id": req.id("chatcmpl"), "object": kind, "created": req.At.Unix(), "model": reply.Model, "choices": append([]object{}, choices...)}
	}
	withUsage := func(o object) object {
		if !reply.NoUsage {
			o["usage"] = object{"prompt_tokens": reply.InputTokens, "completion_tokens": reply.OutputTokens, "total_tokens": reply.InputTokens + reply.OutputTokens}
		}
		return o
	}
	finish, last := cmp.Or(reply.Finish, "stop"), object{}
	if call := reply.Call; call != nil {
		finish = "tool_calls"
		last["tool_calls"] = []object{{"index": 0, "id": req.id("call"), "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}}
	}
	if reply.Plain || !req.stream {
		last["role"], last["content"] = "assistant", reply.Text
		w.json(http.StatusOK, withUsage(frame("chat.completion", object{"index": 0, "message": last, "finish_reason": finish})))
		return
	}
	const chunk = "chat.completion.chunk"
	w.deltas(reply, func(text string) object {
		return frame(chunk, object{"index": 0, "delta": object{"role": "assistant", "content": text}})
	})
	w.event(frame(chunk, object{"index": 0, "delta": last, "finish_reason": finish}))
	w.event(withUsage(frame(chunk)))
	w.data("[DONE]")
}
