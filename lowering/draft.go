package lowering

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"akm/internal/diag"
	"akm/ir"
)

// Notice codes.
const (
	codeUntranslated    = "untranslated-field"
	codePersonaComposed = "persona-prompt-composed"
	codePromptEscaped   = "prompt-escaped"
)

// draft is a request being lowered. A lowerer takes from it what it can carry,
// and finish reports the rest, so no setting can be dropped in silence.
type draft struct {
	engine ir.Engine
	place  Place
	// rest is what has not been taken yet.
	rest    ir.Request
	process Process
	notices []ir.Notice
	// unenforced says why a denial of tools does not hold, if one does not.
	unenforced string
}

func newDraft(req ir.Request, program string, place Place) *draft {
	d := &draft{engine: *req.Engine, place: place, rest: req}
	d.process.Env, d.process.Files = map[string]string{}, map[string]string{}
	d.rest.Inference = maps.Clone(req.Inference)
	maps.DeleteFunc(d.rest.Inference, func(_ string, v ir.JSON) bool { return string(v) == "null" })
	if program != "" {
		d.process.Argv = slices.Concat([]string{cmp.Or(d.engine.Bin, program)}, d.engine.Args)
		// The worker gives every process its directory and its environment.
		d.rest.Worktree, d.rest.Env, d.rest.EnvAssets = false, nil, nil
	}
	return d
}

// take returns a field of draft.rest, and marks it as carried.
func take[T any](field *T) T {
	var zero T
	v := *field
	*field = zero
	return v
}

// takeInference takes the first of the keys that holds a T. A value of another
// type stays behind, and so does a later key that disagrees.
func takeInference[T comparable](d *draft, keys ...string) (value T, ok bool) {
	for _, key := range keys {
		var v T
		if json.Unmarshal(d.rest.Inference[key], &v) != nil || ok && v != value {
			continue
		}
		delete(d.rest.Inference, key)
		value, ok = v, true
	}
	return value, ok
}

// takeEffort takes the reasoning effort under either of its names. If levels
// are given, any other stays behind.
func (d *draft) takeEffort(levels ...string) string {
	var keys []string
	for _, key := range []string{"reasoningEffort", "effort"} {
		var level string
		if json.Unmarshal(d.rest.Inference[key], &level) == nil && (len(levels) == 0 || slices.Contains(levels, level)) {
			keys = append(keys, key)
		}
	}
	level, _ := takeInference[string](d, keys...)
	return level
}

// takePrompt returns the prompt, behind the persona if that is not taken yet.
func (d *draft) takePrompt() string {
	prompt, persona := take(&d.rest.Prompt), take(&d.rest.Persona)
	if persona == "" {
		return prompt
	}
	d.notify(codePersonaComposed, ir.Info, "persona", "has no system prompt to give the persona, which leads the prompt instead")
	return "<AKM_PERSONA>\n" + strings.TrimSuffix(persona, "\n") + "\n</AKM_PERSONA>\n\n" + prompt
}

// takeGuardedPrompt is takePrompt for a harness that runs a prompt as a command
// if it starts with one of the sigils.
func (d *draft) takeGuardedPrompt(sigils string) string {
	prompt := d.takePrompt()
	if strings.IndexAny(strings.TrimSpace(prompt), sigils) != 0 {
		return prompt
	}
	d.notify(codePromptEscaped, ir.Info, "prompt", "would run the prompt as a command, so a line of text was put before it")
	return "The request follows.\n\n" + prompt
}

// arg appends to the process's argv.
func (d *draft) arg(args ...string) { d.process.Argv = append(d.process.Argv, args...) }

// subcommand appends name, unless the engine's own args already hold it.
func (d *draft) subcommand(name string) {
	if len(d.engine.Args) == 0 || d.engine.Args[0] != name {
		d.arg(name)
	}
}

// fitsArgv reports whether text can be one argument. Linux takes 128 KiB, and
// the margin is for the flag before it.
func fitsArgv(text string) bool {
	return len(text) <= 120<<10 && !strings.ContainsRune(text, 0)
}

// tooLong is the error for a prompt that the harness would refuse or cut.
func (d *draft) tooLong(size, limit int, unit string) error {
	return diag.Errorf(diag.InvalidConfig, "the prompt has %d %s, and engine %q (%s) takes at most %d", size, unit, d.engine.Name, d.engine.Platform, limit).
		WithHint("Put the text in a file and name that in the prompt, or choose another engine.")
}

// option appends a flag and its value, unless that is empty. A value that looks
// like a flag is joined to its own, so that it stays a value.
func (d *draft) option(flag, value string) {
	switch {
	case strings.HasPrefix(value, "-"):
		d.arg(flag + "=" + value)
	case value != "":
		d.arg(flag, value)
	}
}

func (d *draft) setenv(name, value string) { d.process.Env[name] = value }

// file adds a private file, and returns the path it will have.
func (d *draft) file(name, text string) string {
	d.process.Files[name] = text
	return d.path(name)
}

func (d *draft) path(name string) string { return filepath.Join(d.place.Scratch, name) }

// run returns the process that has been built, with stdin as its input.
func (d *draft) run(stdin string) (Invocation, error) {
	d.process.Stdin = stdin
	return Invocation{Process: &d.process}, nil
}

// notify adds a notice whose message is the platform's id and then predicate.
func (d *draft) notify(code string, severity ir.Severity, field, predicate string) {
	n := ir.Notice{Code: code, Severity: severity, Adapter: d.engine.Platform, Field: field, Message: d.engine.Platform + " " + predicate}
	d.notices = appendNew(d.notices, n)
}

func (d *draft) untranslated(field, predicate string) {
	d.notify(codeUntranslated, ir.Warning, field, predicate)
}

// finish returns the notices, with one for each setting that was not taken.
func (d *draft) finish() ([]ir.Notice, error) {
	r := d.rest
	if r.Agent != "" {
		return nil, diag.Errorf(diag.InvalidConfig, "engine %q (%s) cannot select the native agent %q", d.engine.Name, d.engine.Platform, r.Agent).
			WithHint("Name an agent file, such as agents/%s, or choose an engine that has agents of its own.", r.Agent)
	}
	for key := range r.Inference {
		d.untranslated("inference."+key, "cannot carry this inference setting, which is left out")
	}
	for _, left := range []struct {
		set              bool
		field, predicate string
	}{
		{r.Model != "", "model", "cannot be told which model to use"},
		{r.Tools != nil, "tools", "cannot enforce a tool selection, which is left out"},
		{r.OutputSchema != nil, "outputSchema", "is not given the output schema natively; the reply is still checked against it"},
		{r.Worktree, "runtime.workspace", "has no working directory"},
		{len(r.Env)+len(r.EnvAssets) > 0, "runtime.environment", "has no environment"},
		{len(r.CommandExtensions) > 0, "command.extensions", "does not use the command's native metadata"},
		{len(r.PersonaExtensions) > 0, "persona.extensions", "does not use the agent's native metadata"},
	} {
		if left.set {
			d.untranslated(left.field, left.predicate)
		}
	}
	slices.SortStableFunc(d.notices, func(a, b ir.Notice) int { return cmp.Compare(a.Field, b.Field) })
	return d.notices, nil
}

// encode returns v as JSON. It cannot fail, so v must hold no raw value that is unchecked.
func encode(v any) string {
	data, _ := ir.Encode(v)
	return string(data)
}

// quoted returns text as a string literal of both JSON and TOML. They differ
// only in that TOML wants DEL escaped.
func quoted(text string) string { return strings.ReplaceAll(encode(text), "\x7f", `\u007f`) }
