package lowering

import (
	"cmp"
	"strings"

	"akm/ir"
)

type piEvent struct {
	Type, ID string
	Message  piMessage
	ToolName string
	Args     ir.JSON
	Result   struct{ Content content }
	IsError  bool
}

type piMessage struct {
	Role, Provider, Model    string
	StopReason, ErrorMessage string
	Content                  []textPart
	Usage                    struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total float64 }
	}
}

// endsReply is true of one event for each model call. Others repeat its message.
func (e piEvent) endsReply() bool { return e.Type == "message_end" && e.Message.Role == "assistant" }

func (m piMessage) usage() ir.Usage {
	u := m.Usage
	return withCached(usage(u.Input+u.CacheRead+u.CacheWrite, u.Output, u.Cost.Total), u.CacheRead)
}

// parsePi judges by the last assistant message, since Pi exits 0 after an error.
func parsePi(c Capture) Result {
	var r Result
	var last piMessage
	for e := range events[piEvent](c.Stdout) {
		if e.endsReply() {
			last = e.Message
			r.Text, r.Usage = cmp.Or(joinText(last.Content), r.Text), r.Usage.Add(last.usage())
		} else if e.Type == "tool_execution_end" {
			name, known := piTools.commonName(e.ToolName)
			if r.called = appendNew(r.called, name); known && e.IsError && string(e.Result.Content) == "Tool "+e.ToolName+" not found" {
				r.refused = append(r.refused, refusal{name, true})
			}
		}
	}
	r.Model = qualifiedModel(last.Provider, last.Model)
	switch last.StopReason {
	case "stop":
		return r.unlessEmpty()
	case "length":
		return r.truncated()
	case "aborted":
		return r.fail(ir.ReasonAborted, cmp.Or(last.ErrorMessage, "the reply was aborted"))
	case "error":
		if reason, ok := strings.CutPrefix(last.ErrorMessage, "Provider finish_reason: "); ok && r.finished(reason).Failure != "" {
			return r.finished(reason)
		}
		return r.providerFailure(0, last.ErrorMessage)
	default:
		return r.unfinished(c)
	}
}

func followPi() follower {
	stopped := false
	return followEvents(func(p *Progress, e piEvent) {
		if e.Type == "session" {
			p.name(e.ID)
		} else if e.endsReply() {
			p.Usage, stopped = p.Usage.Add(e.Message.usage()), e.Message.StopReason == "stop"
		}
		// After an error, agent_end may be followed by a pause and another try.
		p.settle(e.Type == "agent_settled" || e.Type == "agent_end" && stopped)
	})
}

func narratePi(t *Transcript, e piEvent) {
	switch {
	case e.endsReply():
		t.say(joinText(e.Message.Content))
		t.problem(e.Message.ErrorMessage)
	case e.Type == "tool_execution_start":
		t.call(e.ToolName, e.Args)
	case e.Type == "tool_execution_end":
		t.result(string(e.Result.Content), e.IsError)
	}
}
