package mockmodel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strings"
)

// readGemini and writeGemini speak Google's generateContent, streamed or not.
func readGemini(req *Request) error {
	var body struct {
		SystemInstruction struct{ Parts text }
		Contents          []struct {
			Role  string
			Parts []struct {
				Text             text
				FunctionResponse struct{ Response json.RawMessage }
			}
		}
		Tools []struct{ FunctionDeclarations []struct{ Name string } }
	}
	err := json.Unmarshal(req.Body, &body)
	model, method, _ := strings.Cut(path.Base(req.Path), ":")
	req.Model, req.stream = model, method == "streamGenerateContent"
	req.add("system", body.SystemInstruction.Parts)
	for _, content := range body.Contents {
		for _, part := range content.Parts {
			if result := part.FunctionResponse.Response; result != nil {
				req.add("tool", text(result))
			}
			req.add(content.Role, part.Text)
		}
	}
	for _, tool := range body.Tools {
		for _, function := range tool.FunctionDeclarations {
			req.Tools = append(req.Tools, function.Name)
		}
	}
	return err
}

func writeGemini(w wire, req Request, reply Reply) {
	part := object{"text": reply.Text}
	if call := reply.Call; call != nil {
		part = object{"functionCall": object{"name": call.Name, "args": json.RawMessage(call.Arguments)}}
	}
	response := object{
		"modelVersion": reply.Model,
		"candidates":   []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": cmp.Or(reply.Finish, "STOP")}},
		"usageMetadata": object{
			"promptTokenCount": reply.InputTokens, "candidatesTokenCount": reply.OutputTokens, "totalTokenCount": reply.InputTokens + reply.OutputTokens,
		},
	}
	if req.stream {
		w.event(response)
	} else {
		w.json(http.StatusOK, response)
	}
}
