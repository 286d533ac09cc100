package lowering

import (
	"cmp"
	"maps"
	"slices"

	"akm/internal/diag"
	"akm/ir"
)

// platform is all that is known about one kind of engine. What it can carry is
// not listed: it is whatever lower takes from the draft.
type platform struct {
	// program is the usual binary. A direct connection has none.
	program string
	lower   func(*draft) (Invocation, error)
	parse   func(Capture) Result
	// tokens and cost tell what parse can be expected to find.
	tokens, cost bool
	// cumulative means that parse finds the usage of the whole conversation.
	cumulative bool
}

var registry = map[string]platform{
	ir.PlatformLLM: {lower: lowerLLM, parse: parseLLM, tokens: true},
	"aider":        {program: "aider", lower: lowerAider, parse: parseAider, tokens: true, cost: true},
	"amazonq":      {program: "q", lower: lowerAmazonQ, parse: parseAmazonQ},
	"claude":       {program: "claude", lower: lowerClaude, parse: parseClaude, tokens: true, cost: true},
	"codex":        {program: "codex", lower: lowerCodex, parse: parseCodex, tokens: true, cumulative: true},
	"copilot":      {program: "copilot", lower: lowerCopilot, parse: parseCopilot, tokens: true, cumulative: true},
	"gemini":       {program: "gemini", lower: lowerGemini, parse: parseGemini, tokens: true},
	"opencode":     {program: "opencode", lower: lowerOpenCode, parse: parseOpenCode, tokens: true, cost: true},
	"opencode-sdk": {program: "opencode", lower: lowerOpenCodeSDK, parse: parseOpenCodeSDK, tokens: true, cost: true},
	"openhands":    {program: "openhands", lower: lowerOpenHands, parse: parseOpenHands},
	"pi":           {program: "pi", lower: lowerPi, parse: parsePi, tokens: true, cost: true},
}

// Platforms returns the ids of the harnesses, sorted. ir.PlatformLLM is not one.
func Platforms() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(registry)), func(id string) bool { return id == ir.PlatformLLM })
}

// Program returns the binary that the engine runs, or "" if it runs none.
func Program(e ir.Engine) string {
	return cmp.Or(e.Bin, registry[e.Platform].program)
}

// Reports says whether Parse finds token counts, and a cost, in a platform's
// output. Few LLM endpoints state a cost, so none is expected of them.
func Reports(platform string) (tokens, cost bool) {
	return registry[platform].tokens, registry[platform].cost
}

// Interactive returns the argv that opens the engine's own terminal interface.
func Interactive(e ir.Engine) ([]string, error) {
	p, err := lookup(e)
	if err != nil {
		return nil, err
	}
	if p.program == "" {
		return nil, diag.Errorf(diag.InvalidConfig, "engine %q is a direct LLM connection and has no interactive mode", e.Name).
			WithHint("Give it a prompt, or choose an engine of kind \"agent\".")
	}
	return slices.Concat([]string{Program(e)}, e.Args), nil
}

// Lower returns the invocation that performs req, whose Prompt is final, and a
// notice for each setting that the engine cannot carry. Of place, only the
// Version can change them. An error is a fault in the configuration.
func Lower(req ir.Request, place Place) (Invocation, []ir.Notice, error) {
	if req.Exec != nil {
		return lowerExec(*req.Exec, place), nil, nil
	}
	if req.Engine == nil {
		return Invocation{}, nil, diag.Errorf(diag.InvalidConfig, "the request names neither an engine nor a program")
	}
	p, err := lookup(*req.Engine)
	if err != nil {
		return Invocation{}, nil, err
	}
	d := newDraft(req, p.program, place)
	inv, err := p.lower(d)
	if err != nil {
		return Invocation{}, nil, err
	}
	notices, err := d.finish()
	if err != nil {
		return Invocation{}, nil, err
	}
	return inv, notices, nil
}

// Parse reads what an engine answered to req. Success is decided from the
// output as well as the exit code, since some harnesses exit 0 on an error.
func Parse(req ir.Request, c Capture) Result {
	if req.Engine == nil {
		return Result{Failure: ir.ReasonParseError, Detail: "the request names no engine"}
	}
	p, err := lookup(*req.Engine)
	if err != nil {
		return Result{Failure: ir.ReasonParseError, Detail: err.Error()}
	}
	r := p.parse(c).withWholeAnswer(req.OutputSchema != nil || c.Judge).withoutReasoning().checkPromptArrived(req)
	if r.Failure == "" && c.ExitCode != 0 {
		r = r.unfinished(c)
	}
	if c.TookUp && p.cumulative {
		r.Usage = ir.Usage{} // What was counted as it ran stands.
	}
	r = r.judgeRefusals(req, c)
	if r.Failure == ir.ReasonRateLimit && r.ResetAt.IsZero() {
		r.ResetAt = resetTime(r.Detail, c.Now)
	}
	for i := range r.Notices {
		r.Notices[i].Adapter = req.Engine.Platform
	}
	r.Detail = clip(r.Detail)
	return r
}

func lookup(e ir.Engine) (platform, error) {
	p, ok := registry[e.Platform]
	if !ok {
		return platform{}, diag.Errorf(diag.InvalidConfig, "engine %q has the unknown platform %q", e.Name, e.Platform).
			WithHint("See docs/engines.md for the platforms that this version runs.")
	}
	return p, nil
}
