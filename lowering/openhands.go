package lowering

import (
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

func lowerOpenHands(d *draft) (Invocation, error) {
	d.arg("--headless", "--json")
	d.setenv("OPENHANDS_WORK_DIR", d.place.Dir)
	if model := take(&d.rest.Model); model != "" {
		d.setenv("LLM_MODEL", model)
		d.arg("--override-with-envs")
	}
	if prompt := d.takePrompt(); fitsArgv(prompt) {
		d.arg("--task=" + prompt)
	} else {
		d.notify(codePromptEscaped, ir.Info, "prompt", "gets a prompt that does not fit an argument as a file, which it presents to the model as context")
		d.arg("--file", d.file("prompt.md", prompt))
	}
	return d.run("")
}

type openHandsEvent struct {
	Kind, Source string
	Code, Detail string
	Tool         string `json:"tool_name"`
	Thought      content
	Action       struct{ Kind, Message, Command, Path string }
	Observation  struct {
		Content content
		IsError bool `json:"is_error"`
	}
	Message struct{ Content []textPart } `json:"llm_message"`
}

// openHandsFramed is an event as versions before 1.16 print it, over many lines.
var openHandsFramed = lazy.Regexp(`(?ms)^\{\r?\n.*?^\}`)

// openHandsProviderError matches the names of the exceptions that a model call raises.
var openHandsProviderError = lazy.Regexp(`^(LLM|API|RateLimit|Authentication|BadRequest|ContextWindow|ServiceUnavailable|InternalServer)`)

func parseOpenHands(c Capture) Result {
	oneLine := func(event []byte) []byte { return []byte(strings.ReplaceAll(string(event), "\n", "")) }
	var r Result
	answered := false
	for e := range events[openHandsEvent](openHandsFramed().ReplaceAllFunc(c.Stdout, oneLine)) {
		switch {
		case e.Kind == "ConversationErrorEvent" && openHandsProviderError().MatchString(e.Code):
			return r.providerFailure(0, e.Code+": "+e.Detail)
		case e.Kind == "ConversationErrorEvent":
			return r.fail(ir.ReasonNonZeroExit, "the conversation failed: "+e.Code+": "+e.Detail)
		case e.Kind == "MessageEvent" && e.Source == "agent":
			r.Text, answered = joinText(e.Message.Content), true
		case e.Action.Kind == "FinishAction":
			r.Text, answered = e.Action.Message, true
		case e.Kind == "ActionEvent":
			r.called, answered = appendNew(r.called, e.Tool), false
		}
	}
	if !answered {
		return r.unfinished(c)
	}
	return r.unlessEmpty()
}

func followOpenHands(p *Progress, e openHandsEvent) {
	if e.Source == "agent" {
		p.settle(e.Action.Kind == "FinishAction")
	}
}

func narrateOpenHands(t *Transcript, e openHandsEvent) {
	switch {
	case e.Kind == "ConversationErrorEvent":
		t.problem(e.Code + ": " + e.Detail)
	case e.Kind == "MessageEvent" && e.Source == "agent":
		t.say(joinText(e.Message.Content))
	case e.Action.Kind == "FinishAction":
		t.say(e.Action.Message)
	case e.Kind == "ActionEvent":
		t.say(string(e.Thought))
		t.callOn(e.Tool, e.Action.Command+" "+e.Action.Path)
	case e.Kind == "ObservationEvent":
		t.result(string(e.Observation.Content), e.Observation.IsError)
	}
}
