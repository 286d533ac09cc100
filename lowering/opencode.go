package lowering

import (
	"cmp"
	"slices"
	"strings"

	"akm/internal/lazy"
	"akm/ir"
)

func lowerOpenCode(d *draft) (Invocation, error) {
	d.subcommand("run")
	// Without a title there is a second model call to make one up.
	d.arg("--format", "json", "--title", "akm")
	if o := d.place.Opening; o.From != nil {
		if d.arg("--session", o.From.ID); o.Branch {
			d.arg("--fork")
		}
	}
	model := take(&d.rest.Model)
	// OpenCode prefers an inherited PWD to its real working directory.
	if d.isOpenCode2() {
		d.setenv("PWD", d.place.Dir)
		d.standAlone()
		if model != "" && !strings.Contains(model, "#") {
			model = strings.TrimSuffix(model+"#"+d.takeEffort(), "#")
		}
	} else {
		d.arg("--dir", d.place.Dir)
		d.option("--variant", d.takeEffort())
	}
	d.option("--model", model)
	agent := openCodeAgent{Permission: openCodePermission(openCodeRules(d))}
	if persona := take(&d.rest.Persona); persona != "" {
		// Inline text would have its {env:X} expanded. A file's is left alone.
		agent.Prompt = ir.JSON(quoted("{file:" + d.file("persona.md", persona) + "}"))
	}
	var config openCodeConfig
	d.option("--agent", config.addAgent(d, agent))
	if d.place.Opening.From != nil {
		config.keepOwnAgent(d)
		// Version 1 keeps an agent from asking a person by the rules of a new session, which a branch loses.
		if !d.isOpenCode2() {
			config.Permission = ir.JSON(`{"question":"deny","plan_enter":"deny","plan_exit":"deny"}`)
		}
	}
	config.export(d)
	return d.run(d.takePrompt())
}

// standAlone keeps version 2 from its background service, which would not have this
// process's config, and would outlive it.
func (d *draft) standAlone() {
	if !slices.Contains(d.engine.Args, "--standalone") {
		d.arg("--standalone")
	}
}

// openCodeAgentFallback is the warning with which OpenCode runs its default
// agent, and every tool, in place of the one selected.
var openCodeAgentFallback = lazy.Regexp(`agent ".*Falling back to default agent`)

type openCodeEvent struct {
	Type, SessionID string
	Part            struct {
		openCodeSpend
		Text, Reason, Tool string
		State              struct {
			Status, Output, Error string
			Input                 ir.JSON
		}
	}
	Error openCodeError
}

func parseOpenCode(c Capture) Result {
	var r Result
	var run openCodeRun
	var failure *openCodeError
	for e := range events[openCodeEvent](c.Stdout) {
		switch e.Type {
		case "step_start":
			run.startStep()
			// Version 2 may print a step's error before its start.
			if failure != nil && failure.Name != "" {
				failure = nil
			}
		case "text":
			run.addText(e.Part.Text)
		case "tool_use":
			name := openCodeToolName(e.Part.Tool)
			run.usedTools, r.called = true, appendNew(r.called, name)
			if openCodeRejection().MatchString(e.Part.State.Error) {
				r.refused = append(r.refused, refusal{tool: name})
			}
		case "step_finish":
			r.Usage, run.finish = r.Usage.Add(e.Part.usage()), e.Part.Reason
			if failure != nil && failure.Name == "" && run.finish != "error" && run.finish != "content-filter" {
				failure = nil
			}
		case "error":
			// Version 1 follows the cause with its effects, and version 2 prints each retry's.
			if failure == nil || failure.Name == "" {
				failure = &e.Error
			}
		}
	}
	r.Text = run.answer
	if named := openCodeRefusals(c); len(named) > 0 {
		r.refused = named
	}
	if warning := openCodeAgentFallback().FindString(plainText(c.Stderr)); warning != "" {
		return r.fail(ir.ReasonValidation, "OpenCode did not run the selected agent: "+warning)
	}
	switch {
	case failure != nil:
		return failure.explain(r, c)
	case run.finish == "":
		return r.unfinished(c)
	default:
		return run.judge(r)
	}
}

func followOpenCode(p *Progress, e openCodeEvent) {
	if p.name(e.SessionID); e.Type == "step_finish" {
		if p.Usage = p.Usage.Add(e.Part.usage()); e.Part.Reason != "error" {
			p.Replies++
		}
	}
	p.settle(e.Type == "step_finish" && e.Part.Reason == "stop")
}

func narrateOpenCode(t *Transcript, e openCodeEvent) {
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
