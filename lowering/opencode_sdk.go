package lowering

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"akm/ir"
)

const openCodeKeyEnv = "AKM_OPENCODE_API_KEY"

// The entries of Capture.Files after a Session.
const (
	// SessionRecord has the usage of all model calls. The reply counts only the last.
	SessionRecord = "session"
	// SessionRecordBefore is the record of a session that was taken up, as it was then.
	SessionRecordBefore = "session-before"
	// SessionRefusals has a line for each permission that was asked for and refused.
	SessionRefusals = "refusals"
)

type openCodeMessage struct {
	Parts   []textPart        `json:"parts"`
	Model   *openCodeModelRef `json:"model,omitempty"`
	System  string            `json:"system,omitempty"`
	Agent   string            `json:"agent,omitempty"`
	Variant string            `json:"variant,omitempty"`
	Tools   map[string]bool   `json:"tools"`
	Format  *openCodeFormat   `json:"format,omitempty"`
}

type openCodeModelRef struct {
	ProviderID string `json:"providerID"`
	ModelID    string `json:"modelID"`
}

type openCodeFormat struct {
	Type   string  `json:"type"`
	Schema ir.JSON `json:"schema"`
}

// lowerOpenCodeSDK puts what it can in the message and the rest in the server's
// config, since only attempts with the same config share a server.
func lowerOpenCodeSDK(d *draft) (Invocation, error) {
	d.subcommand("serve")
	d.arg("--hostname", "127.0.0.1", "--port", "0")
	if d.isOpenCode2() {
		return lowerOpenCode2Session(d), nil
	}
	// Nobody is there to answer a question.
	message := openCodeMessage{System: take(&d.rest.Persona), Variant: d.takeEffort(), Tools: map[string]bool{"question": false}}
	message.Parts = []textPart{{Type: "text", Text: d.takePrompt()}}

	var agent openCodeAgent
	if exact, allow, deny := openCodeRules(d); hasPattern(allow, deny) {
		agent.Permission = openCodePermission(exact, allow, deny)
	} else {
		message.restrict(exact, allow, deny)
	}
	if isObjectSchema(d.rest.OutputSchema) {
		message.Format = &openCodeFormat{"json_schema", take(&d.rest.OutputSchema)}
		message.Tools["StructuredOutput"] = true
	}

	var config openCodeConfig
	session := d.session()
	message.Agent = config.addAgent(d, agent)
	model := take(&d.rest.Model)
	provider, id, qualified := strings.Cut(model, "/")
	switch {
	case model == "":
	case d.engine.Endpoint != "":
		session.KeyEnv = openCodeKeyEnv
		config.connect(d.engine.Endpoint, model, message.Variant != "")
		message.Model = &openCodeModelRef{openCodeOwn, model}
	case qualified:
		message.Model = &openCodeModelRef{provider, id}
	default:
		config.Model = model
		d.untranslated("model", "finds a model only as provider/id, or through an llmEngine")
	}
	config.export(d)
	session.Server, session.Body = d.process, encode(message)
	return Invocation{Session: &session}, nil
}

func (d *draft) session() Session {
	if o := d.place.Opening; o.From != nil {
		return Session{From: o.From.ID, Branch: o.Branch}
	}
	return Session{}
}

// restrict relies on "*" being encoded first, since the last match wins.
func (m *openCodeMessage) restrict(exact bool, allow, deny []rule) {
	if exact {
		m.Tools["*"] = false
	}
	for _, r := range allow {
		m.Tools[r.name] = r.name != "question"
	}
	for _, r := range deny {
		m.Tools[r.name] = false
	}
}

// connect defines a provider for a direct LLM connection.
func (c *openCodeConfig) connect(endpoint, model string, reasoning bool) {
	c.Provider = map[string]openCodeProvider{openCodeOwn: {
		Package: "@ai-sdk/openai-compatible",
		Options: newOpenCodeConnection(endpoint),
		Models:  map[string]openCodeModel{model: {Reasoning: reasoning, Temperature: true}},
	}}
}

type openCodeReply struct {
	Info *struct {
		openCodeSpend
		openCodeModelRef
		Finish     string
		Structured ir.JSON
		Error      *openCodeError
	}
	Parts []textPart
	// The server's own error stands in place of all that. Data is also where
	// version 2 has its messages.
	Name string
	Data ir.JSON
}

const openCodeNoReply = "the OpenCode session ended before the model replied"

// SessionUsage returns what a session has used between two of its records. Before may be empty.
func SessionUsage(record, before []byte) ir.Usage {
	now, then := sessionSpend(record), sessionSpend(before)
	t := &now.Tokens
	now.Cost, t.Input, t.Output, t.Reasoning = now.Cost-then.Cost, t.Input-then.Tokens.Input, t.Output-then.Tokens.Output, t.Reasoning-then.Tokens.Reasoning
	t.Cache.Read, t.Cache.Write = t.Cache.Read-then.Tokens.Cache.Read, t.Cache.Write-then.Tokens.Cache.Write
	return now.usage()
}

// sessionSpend reads the record of a session. Version 2 wraps it in "data".
func sessionSpend(record []byte) openCodeSpend {
	var session struct {
		openCodeSpend
		Data openCodeSpend
	}
	_ = json.Unmarshal(record, &session) // What cannot be read is unknown.
	return cmp.Or(session.openCodeSpend, session.Data)
}

// openCodeServed names a model as it was asked for.
func openCodeServed(provider, model string) string {
	if provider == openCodeOwn {
		return model
	}
	return qualifiedModel(provider, model)
}

// parseOpenCodeSDK reads the reply to the message. A provider's error is HTTP 200.
func parseOpenCodeSDK(c Capture) Result {
	r := Result{Usage: SessionUsage(c.Files[SessionRecord], c.Files[SessionRecordBefore]), refused: openCodeRefusals(c)}
	var reply openCodeReply
	var serverError openCodeError
	err := json.Unmarshal(c.Stdout, &reply)
	switch {
	case reply.Name != "" && json.Unmarshal(c.Stdout, &serverError) == nil:
		return serverError.explain(r, c)
	case c.Status >= http.StatusMultipleChoices:
		// The status is the server's own, and says nothing of the provider.
		return r.fail(ir.ReasonSpawnFailed, fmt.Sprintf("the OpenCode server answered HTTP %d: %s", c.Status, lastWords(c.Stdout)))
	case err == nil && bytes.HasPrefix(reply.Data, []byte("[")):
		return parseOpenCode2Messages(r, reply.Data, c)
	case err != nil || reply.Info == nil:
		return r.fail(ir.ReasonParseError, "the OpenCode server's reply is not a message\n"+lastWords(c.Stdout))
	}
	info := reply.Info
	r.Text, r.Structured, r.Model = joinText(reply.Parts), present(info.Structured), openCodeServed(info.ProviderID, info.ModelID)
	if r.Usage.Tokens() == nil {
		r.Usage = info.usage()
	}
	run := openCodeRun{finish: info.Finish, usedTools: true}
	switch {
	case r.Structured != nil:
		return r
	// If structured output failed, the text may still be valid JSON, which the caller checks.
	case info.Error != nil && info.Error.Name != "StructuredOutputError":
		return info.Error.explain(r, c)
	case info.Finish == "":
		return r.fail(ir.ReasonAborted, openCodeNoReply)
	default:
		return run.judge(r)
	}
}
