package lowering

import (
	"cmp"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

func lowerOpenCode(d *draft) (Invocation, error) {
	d.subcommand("run")
	// Without a title there is a second model call to make one up. Without a
	// directory, an inherited PWD beats the real one.
	d.arg("--format", "json", "--title", "akm", "--dir", d.place.Dir)
	d.option("--model", take(&d.rest.Model))
	d.option("--variant", d.takeEffort())
	agent := openCodeAgent{Permission: openCodePermission(openCodeRules(d))}
	if persona := take(&d.rest.Persona); persona != "" {
		// Inline text would have its {env:X} expanded. A file's is left alone.
		agent.Prompt = ir.JSON(quoted("{file:" + d.file("persona.md", persona) + "}"))
	}
	var config openCodeConfig
	d.option("--agent", config.addAgent(d, agent))
	if err := config.export(d); err != nil {
		return Invocation{}, err
	}
	return d.run(d.takePrompt())
}

// openCodeSpend is the usage of a step, a message or a session.
type openCodeSpend struct {
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

func (s openCodeSpend) usage() ir.Usage {
	t := s.Tokens
	return withCached(usage(t.Input+t.Cache.Read+t.Cache.Write, t.Output+t.Reasoning, s.Cost), t.Cache.Read)
}

type openCodeError struct {
	Name string
	Data struct {
		Message         string
		StatusCode      int
		ResponseHeaders map[string]string
	}
}

func (e openCodeError) explain(r Result, c Capture) Result {
	message := cmp.Or(e.Data.Message, e.Name)
	switch e.Name {
	case "ProviderAuthError":
		return r.fail(ir.ReasonAuth, message)
	case "MessageAbortedError":
		return r.fail(ir.ReasonAborted, message)
	case "MessageOutputLengthError":
		return r.truncated()
	case "UnknownError":
		message += " (OpenCode says this of a model or an agent that it does not know; a model is written provider/id.)"
	}
	if r = r.providerFailure(e.Data.StatusCode, message); r.Failure == ir.ReasonRateLimit {
		r.ResetAt = retryAfter(e.Data.ResponseHeaders["retry-after"], e.Data.ResponseHeaders["retry-after-ms"], c.Now)
	}
	return r
}

// openCodeFinish judges a run by why its last model call ended.
func openCodeFinish(r Result, reason string) Result {
	switch reason {
	case "length":
		return r.truncated()
	case "content-filter":
		return r.filtered()
	case "tool-calls":
		return r.fail(ir.ReasonAborted, "OpenCode stopped at a tool call, with no answer; it does so when the call needs a permission set to \"ask\"")
	case "error":
		return r.providerFailure(0, "the reply ended in an error")
	default:
		return r
	}
}

// openCodeAgentFallback is the warning with which OpenCode runs its default
// agent, and every tool, in place of the one selected.
var openCodeAgentFallback = lazy.Regexp(`agent ".*Falling back to default agent`)

type openCodeEvent struct {
	Type string
	Part struct {
		Text, Reason string
		openCodeSpend
	}
	Error openCodeError
}

func parseOpenCode(c Capture) Result {
	var r Result
	var texts []string
	var finish string
	var failure *openCodeError
	for e := range events[openCodeEvent](c.Stdout) {
		switch e.Type {
		case "step_start":
			texts, finish, failure = nil, "", nil
		case "text":
			texts = append(texts, e.Part.Text)
		case "step_finish":
			r.Usage, finish = r.Usage.Add(e.Part.usage()), e.Part.Reason
		case "error":
			failure = cmp.Or(failure, &e.Error)
		}
	}
	r.Text = strings.Join(texts, "\n")
	if warning := openCodeAgentFallback().FindString(plainText(c.Stderr)); warning != "" {
		return r.fail(ir.ReasonValidation, "OpenCode did not run the selected agent: "+warning)
	}
	switch {
	case failure != nil:
		return failure.explain(r, c)
	case finish == "":
		return r.unfinished(c)
	default:
		return openCodeFinish(r, finish)
	}
}
