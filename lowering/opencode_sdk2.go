package lowering

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"akm/ir"
)

// openCode2Session is the body that creates a session on a server of version 2.
type openCode2Session struct {
	Title       string              `json:"title"`
	Location    openCode2Location   `json:"location"`
	Agent       string              `json:"agent,omitempty"`
	Model       *openCode2ModelRef  `json:"model,omitempty"`
	Permissions []openCode2Decision `json:"permissions"`
}

type openCode2Location struct {
	Directory string `json:"directory"`
}

type openCode2ModelRef struct {
	ProviderID string `json:"providerID"`
	ID         string `json:"id"`
	Variant    string `json:"variant,omitempty"`
}

// openCode2Decision is a rule, of which the last match wins.
type openCode2Decision struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

type openCode2Provider struct {
	Package  string                    `json:"package"`
	Settings openCodeConnection        `json:"settings"`
	Models   map[string]openCode2Model `json:"models"`
}

// openCode2Model holds what is added to the body of each request for the model.
type openCode2Model struct {
	Body struct {
		Temperature *float64 `json:"temperature,omitempty"`
		TopP        *float64 `json:"top_p,omitempty"`
		Effort      string   `json:"reasoning_effort,omitempty"`
	} `json:"body"`
}

// lowerOpenCode2Session has no place for a schema, or for sampling settings
// unless the provider is akm's own.
func lowerOpenCode2Session(d *draft) Invocation {
	create := openCode2Session{
		Title: "akm", Location: openCode2Location{d.place.Dir}, Agent: take(&d.rest.Agent), Permissions: openCode2Decisions(openCodeRules(d)),
	}
	var config openCodeConfig
	session := d.session()
	model := take(&d.rest.Model)
	provider, id, qualified := strings.Cut(model, "/")
	switch {
	case model == "":
	case d.engine.Endpoint != "":
		session.KeyEnv = openCodeKeyEnv
		config.connect2(d, model)
		create.Model = &openCode2ModelRef{ProviderID: openCodeOwn, ID: model}
	case qualified:
		create.Model = &openCode2ModelRef{provider, id, d.takeEffort()}
	default:
		// Its server would pass over such a model in the config, and run its default one.
		create.Model = &openCode2ModelRef{ProviderID: "provider", ID: model}
		d.untranslated("model", "finds a model only as provider/id, or through an llmEngine")
	}
	config.export(d)
	if persona := take(&d.rest.Persona); persona != "" {
		session.Instructions = `{"value":` + quoted(persona) + `}`
	}
	if session.From != "" {
		session.Updates = create.updates()
	}
	session.Create = encode(create)
	session.Server, session.Body = d.process, `{"text":`+quoted(d.takePrompt())+`}`
	return Invocation{Session: &session}
}

// updates returns the calls that give an existing session these settings.
func (s openCode2Session) updates() []SessionCall {
	calls := []SessionCall{{http.MethodPatch, "", `{"permissions":` + encode(s.Permissions) + `}`}}
	if s.Agent != "" {
		calls = append(calls, SessionCall{http.MethodPost, "/agent", `{"agent":` + quoted(s.Agent) + `}`})
	}
	if s.Model != nil {
		calls = append(calls, SessionCall{http.MethodPost, "/model", `{"model":` + encode(s.Model) + `}`})
	}
	return calls
}

func openCode2Decisions(exact bool, allow, deny []rule) []openCode2Decision {
	var decisions []openCode2Decision
	add := func(effect string, rules ...rule) {
		for _, r := range rules {
			action := cmp.Or(openCode2Names[r.name], r.name)
			decisions = append(decisions, openCode2Decision{action, cmp.Or(r.pattern, "*"), effect})
		}
	}
	if exact {
		add("deny", rule{name: "*"})
	}
	add("allow", allow...)
	add("deny", deny...)
	// Nobody is there to answer a question.
	add("deny", rule{name: "question"})
	return decisions
}

// openCode2Names are the tools that version 2 renamed. A config may use either name.
var openCode2Names = map[string]string{"bash": "shell", "task": "subagent"}

func (c *openCodeConfig) connect2(d *draft, name string) {
	var model openCode2Model
	model.Body.Temperature, model.Body.TopP = takeSampling(d)
	model.Body.Effort = d.takeEffort()
	provider := openCode2Provider{"@opencode/ai/providers/openai-compatible", newOpenCodeConnection(d.engine.Endpoint), map[string]openCode2Model{name: model}}
	if provider.Settings.QueryParams != nil {
		provider.Package = "@opencode/ai/providers/azure/chat"
	}
	c.Providers = map[string]openCode2Provider{openCodeOwn: provider}
}

// openCode2Message is a prompt, a model's reply, or the mark of a session's end.
type openCode2Message struct {
	Type, Finish, Outcome string
	Model                 openCode2ModelRef
	Content               []textPart
	Error                 *openCodeError
}

// parseOpenCode2Messages reads the latest messages of a session, newest first.
func parseOpenCode2Messages(r Result, list ir.JSON, c Capture) Result {
	var messages []openCode2Message
	if err := json.Unmarshal(list, &messages); err != nil {
		return r.fail(ir.ReasonParseError, "the OpenCode server's reply is not a list of messages: "+err.Error())
	}
	var run openCodeRun
	var end openCode2Message
	for _, m := range slices.Backward(messages) {
		if m.Type == "user" {
			run = openCodeRun{} // What came before answered an earlier prompt.
		}
		if end = m; m.Type != "assistant" {
			continue
		}
		run.startStep()
		for _, part := range m.Content {
			switch part.Type {
			case "text":
				run.addText(part.Text)
			case "tool":
				run.usedTools = true
			}
		}
		run.finish, r.Model = m.Finish, openCodeServed(m.Model.ProviderID, m.Model.ID)
	}
	r.Text = run.answer
	switch {
	case end.Error != nil:
		return end.Error.explain(r, c)
	case end.Outcome != "succeeded" || run.finish == "":
		return r.fail(ir.ReasonAborted, openCodeNoReply)
	default:
		return run.judge(r)
	}
}
