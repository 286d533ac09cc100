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
	Action       struct{ Kind, Message string }
	Message      struct{ Content []textPart } `json:"llm_message"`
}

// openHandsFramed is an event as versions before 1.16 print it, over many lines.
var openHandsFramed = lazy.Regexp(`(?ms)^\{\r?\n.*?^\}`)

func parseOpenHands(c Capture) Result {
	oneLine := func(event []byte) []byte { return []byte(strings.ReplaceAll(string(event), "\n", "")) }
	var r Result
	answered := false
	for e := range events[openHandsEvent](openHandsFramed().ReplaceAllFunc(c.Stdout, oneLine)) {
		switch {
		case e.Kind == "ConversationErrorEvent":
			return r.providerFailure(0, e.Code+": "+e.Detail)
		case e.Kind == "MessageEvent" && e.Source == "agent":
			r.Text, answered = joinText(e.Message.Content), true
		case e.Action.Kind == "FinishAction":
			r.Text, answered = e.Action.Message, true
		}
	}
	if !answered {
		return r.unfinished(c)
	}
	return r
}
