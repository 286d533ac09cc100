package lowering

import (
	"cmp"
	"net/http"
	"strings"

	"akm/ir"
)

// geminiEvent is a line of stream-json, or the one object of the json format.
type geminiEvent struct {
	Type, Role, Content, Status string
	Severity, Message, Output   string
	Session                     string `json:"session_id"`
	Tool                        string `json:"tool_name"`
	ToolID                      string `json:"tool_id"`
	Parameters                  ir.JSON
	Response                    *string
	Error                       struct{ Type, Message string }
	Stats                       struct{ Models map[string]geminiModelStats }
}

type geminiModelStats struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
	Total  int64 `json:"total_tokens"`
	Cached int64
	Tokens struct{ Prompt, Total, Cached int64 }
}

func (s geminiModelStats) read() int64 { return s.Input + s.Tokens.Prompt }

// written counts thinking, which is billed as output and shows only in the total.
func (s geminiModelStats) written() int64 { return max(s.Output, s.Total+s.Tokens.Total-s.read()) }

func (e geminiEvent) usage() (total ir.Usage) {
	for _, stats := range e.Stats.Models {
		total = total.Add(withCached(usage(stats.read(), stats.written(), 0), stats.Cached+stats.Tokens.Cached))
	}
	return total
}

// geminiStatuses are those that are read from its exit code, since its message has none.
var geminiStatuses = []int{
	http.StatusUnauthorized, http.StatusPaymentRequired, http.StatusForbidden, http.StatusTooManyRequests,
	http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

func parseGemini(c Capture) Result {
	var r Result
	var text strings.Builder
	var end *geminiEvent
	// stopped is why it gave up, which its result may still call a success.
	var stopped string
	tools := map[string]string{}
	for e := range events[geminiEvent](c.Stdout) {
		switch {
		case e.Type == "message" && e.Role == "assistant":
			text.WriteString(e.Content)
			stopped = ""
		case e.Type == "tool_use":
			name, _ := geminiTools.commonName(e.Tool)
			tools[e.ToolID], r.called, stopped = e.Tool, appendNew(r.called, name), ""
		case e.Type == "tool_result":
			r.Text = cmp.Or(text.String(), r.Text)
			text.Reset()
			// It does not offer a tool that would need approval.
			if name, known := geminiTools.commonName(tools[e.ToolID]); e.Error.Type == "policy_violation" || known && e.Error.Type == "tool_not_registered" {
				r.refused = append(r.refused, refusal{name, e.Error.Type == "policy_violation" && !strings.Contains(e.Error.Message, "confirmation")})
			}
		case e.Type == "error" && (e.Severity == "error" || strings.HasPrefix(e.Message, "Loop detected") || strings.HasPrefix(e.Message, "Agent execution blocked")):
			stopped = e.Message
		case e.Type == "result":
			end = &e
		case e.Response != nil:
			text.WriteString(*e.Response)
			end = &e
		}
	}
	r.Text = cmp.Or(text.String(), r.Text)
	if end == nil {
		if r = r.unfinished(c); c.ExitCode == geminiAuthExit {
			r.Failure = ir.ReasonAuth
		}
		return r
	}
	r.Model, r.Usage = busiest(end.Stats.Models, geminiModelStats.written), end.usage()
	switch {
	case stopped != "" && (c.ExitCode == 0 || end.Error.Message == "" || end.Error.Message == stopped):
		return r.fail(geminiStopReason(stopped), "Gemini CLI stopped before it had an answer: "+stopped)
	case end.Status == "error" || end.Error.Message != "":
		for _, status := range geminiStatuses {
			if c.ExitCode == status%256 {
				return r.providerFailure(status, end.Error.Message)
			}
		}
		return r.providerFailure(0, end.Error.Message)
	case strings.TrimSpace(text.String()) == "":
		return r.fail(ir.ReasonParseError, "Gemini CLI reported success, but the model's last reply is empty")
	default:
		return r
	}
}

func geminiStopReason(message string) ir.Reason {
	switch {
	case strings.Contains(message, "exceeded the token limit"):
		return ir.ReasonTruncated
	case strings.Contains(message, "response was blocked"):
		return ir.ReasonContentFilter
	case strings.HasPrefix(message, "Invalid stream"), strings.HasPrefix(message, "The model returned"):
		return ir.ReasonParseError
	default:
		return ir.ReasonAborted
	}
}

func followGemini(p *Progress, e geminiEvent) {
	p.name(e.Session)
	if p.settle(e.Type == "result"); e.Type == "result" {
		p.Usage = e.usage()
	}
}

func narrateGemini(t *Transcript, e geminiEvent) {
	switch {
	case e.Type == "message" && e.Role == "assistant":
		t.appendStreamed(e.Content)
	case e.Type == "tool_use":
		t.call(e.Tool, e.Parameters)
	case e.Type == "tool_result":
		t.result(cmp.Or(e.Output, e.Error.Message), e.Status == "error")
	case e.Type == "error" || e.Type == "result":
		t.problem(cmp.Or(e.Message, e.Error.Message))
	}
}
