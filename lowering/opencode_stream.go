package lowering

import (
	"cmp"

	"akm/ir"
)

// openCodeUpdate is an event of `opencode run`, as far as it tells of progress.
type openCodeUpdate struct {
	Type, SessionID string
	Part            struct {
		openCodeSpend
		Text, Reason, Tool string
		State              struct {
			Status, Output, Error string
			Input                 ir.JSON
		}
	}
	Error struct {
		Message string
		Data    struct{ Message string }
	}
}

func followOpenCode() follower {
	return followEvents(func(p *Progress, e openCodeUpdate) {
		if p.name(e.SessionID); e.Type == "step_finish" {
			if p.Usage = p.Usage.Add(e.Part.usage()); e.Part.Reason != "error" {
				p.Replies++
			}
		}
		p.settle(e.Type == "step_finish" && e.Part.Reason == "stop")
	})
}

func narrateOpenCode(t *Transcript, e openCodeUpdate) {
	switch state := e.Part.State; e.Type {
	case "text":
		t.say(e.Part.Text)
	case "tool_use":
		t.call(e.Part.Tool, state.Input)
		t.result(cmp.Or(state.Error, state.Output), state.Status == "error")
	case "error":
		t.problem(cmp.Or(e.Error.Data.Message, e.Error.Message))
	}
}
