package lowering

import (
	"cmp"
	"encoding/json"
	"strings"

	"akm/ir"
)

type copilotEvent struct {
	Type, SessionID string
	ExitCode        int
	Data            struct {
		Content, DeltaContent, Model, Outcome  string
		ToolCallID, ToolName, ParentToolCallID string
		Arguments                              ir.JSON
		Success                                bool
		Result                                 struct{ Content string }
		Error                                  struct{ Code, Message string }
		ErrorType, Message                     string
		StatusCode                             int
	}
}

func parseCopilot(c Capture) Result {
	r := Result{Usage: copilotUsage(c.Files[copilotUsageFile])}
	var failure, end *copilotEvent
	// A reply that reaches the token limit is only streamed, and the next goes on from it.
	var cut string
	var streamed strings.Builder
	tools := map[string]string{}
	for e := range events[copilotEvent](c.Stdout) {
		switch data := e.Data; {
		case e.Type == "tool.execution_start":
			tools[data.ToolCallID] = data.ToolName
			name, _ := copilotTools.commonName(data.ToolName)
			r.called = appendNew(r.called, name)
		case e.Type == "tool.execution_complete":
			name, known := copilotTools.commonName(tools[data.ToolCallID])
			if data.Error.Code == "denied" {
				r.refused = append(r.refused, refusal{name, strings.Contains(data.Error.Message, "rule") || strings.Contains(data.Error.Message, "hook")})
			} else if known && strings.HasPrefix(data.Error.Message, "Tool '"+tools[data.ToolCallID]+"' does not exist") {
				r.refused = append(r.refused, refusal{name, true})
			}
		case data.ParentToolCallID != "":
		case e.Type == "assistant.message_delta":
			streamed.WriteString(data.DeltaContent)
		case e.Type == "model.call_finished" && data.Outcome != "success":
			streamed.Reset()
		case e.Type == "model.call_start":
			cut += streamed.String()
			streamed.Reset()
		case e.Type == "assistant.message":
			r.Text, r.Model, failure, cut = cmp.Or(cut+data.Content, r.Text), data.Model, nil, ""
			streamed.Reset()
		case e.Type == "session.error":
			failure = &e
		case e.Type == "result":
			end = &e
		}
	}
	switch {
	case failure != nil && failure.Data.ErrorType == "authentication":
		return r.fail(ir.ReasonAuth, cmp.Or(failure.Data.Message, "authentication failed"))
	case failure != nil && failure.Data.ErrorType == "quota":
		return r.fail(ir.ReasonQuota, cmp.Or(failure.Data.Message, "the quota is used up"))
	case failure != nil && failure.Data.ErrorType == "rate_limit":
		return r.providerFailure(429, cmp.Or(failure.Data.Message, "a rate limit was reached"))
	case failure != nil:
		return r.providerFailure(failure.Data.StatusCode, failure.Data.Message)
	case end == nil || end.ExitCode != 0:
		return r.unfinished(c)
	case cut != "":
		r.Text = cut + streamed.String()
		return r.truncated()
	default:
		return r.unlessEmpty()
	}
}

type copilotTokens struct{ InputTokens, OutputTokens, CacheReadTokens int64 }

func (t copilotTokens) usage() ir.Usage {
	return withCached(usage(t.InputTokens, t.OutputTokens, 0), t.CacheReadTokens)
}

func copilotUsage(file []byte) ir.Usage {
	var report struct {
		ModelMetrics map[string]struct{ Usage copilotTokens }
	}
	var total ir.Usage
	if json.Unmarshal(file, &report) == nil {
		for _, m := range report.ModelMetrics {
			total = total.Add(m.Usage.usage())
		}
	}
	return total
}

func followCopilot(p *Progress, e copilotEvent) {
	if e.Type == "result" {
		p.name(e.SessionID)
		p.settle(true)
	}
}

func narrateCopilot(t *Transcript, e copilotEvent) {
	switch data := e.Data; e.Type {
	case "assistant.message":
		t.say(data.Content)
	case "tool.execution_start":
		t.call(data.ToolName, data.Arguments)
	case "tool.execution_complete":
		t.result(cmp.Or(data.Error.Message, data.Result.Content), !data.Success)
	case "session.error":
		t.problem(data.Message)
	}
}
