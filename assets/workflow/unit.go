package workflow

import (
	"fmt"
	"slices"
	"strings"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
	"akm/internal/opt"
	"akm/ir"
)

var (
	unitKeys = yamldoc.Keys{Known: strings.Fields(`exec uses with agent tools engine model llm timeout retry
		on_error on_interrupt output env isolation queue harness connection workflow session fallback`)}
	execKeys = yamldoc.Keys{
		Known:   strings.Fields("command cwd pass_env context"),
		Refused: map[string]string{"inherit_env": `Name the variables that the program needs in "pass_env".`},
	}
	// callKeys are those of unitKeys that apply to the call of a workflow.
	callKeys  = strings.Fields("uses workflow with on_error isolation")
	retryKeys = yamldoc.Keys{Known: strings.Fields("max on backoff")}
	llmKeys   = yamldoc.Keys{Known: strings.Fields(`temperature max_tokens supports_json_schema extra_params
		context_length enable_thinking reasoning_effort`)}
)

// unit reads a Markdown step's unit, which may be absent.
func (r *reader) unit(s *Step, n *yamldoc.Node) *Unit {
	u := &Unit{ContinueOnError: r.continueOnError, DefaultTools: r.defaultTools, Fallback: r.fallback}
	if !n.Only(unitKeys) {
		return u
	}
	for _, member := range n.Children {
		if key := member.Key; slices.Contains(unitKeys.Known, key.Value) && !slices.Contains(callKeys, key.Value) {
			u.own = append(u.own, Word{key.Value, position(key)})
		}
	}
	u.Settings = r.settings(n)
	switch exec, uses, with := n.Get("exec"), n.Get("uses"), n.Get("with"); {
	case n.Get("workflow") != nil:
		yamlfield.Exclude(n, "uses-field-conflict", `a unit with "workflow"`, "uses")
		refuseExpressions(with, boundExpressions(with))
		r.call(s, u, n.Get("workflow"), with)
	case exec != nil:
		yamlfield.Exclude(n, "exec-field-conflict", `a unit with "exec"`, "uses", "with")
		u.Exec = r.exec(exec, execKeys)
	case uses != nil:
		var except map[*yamldoc.Node]bool
		if takesBindings(uses) {
			except = boundExpressions(with)
		}
		refuseExpressions(with, except)
		r.uses(s, u, uses, with)
	default:
		yamlfield.Exclude(n, "uses-field-conflict", `a unit without "uses"`, "with")
	}
	if u.Exec != nil || u.Script != nil {
		yamlfield.Exclude(n, "exec-field-conflict", "a unit that runs a program", "engine", "harness", "connection", "model", "llm", "agent", "tools", "session", "fallback")
	}
	if policy := n.Get("on_error").Word("fail", "continue"); policy != "" {
		u.ContinueOnError = policy == "continue"
	}
	onInterrupt := n.Get("on_interrupt").Word("retry", "restart", "block")
	u.BlockOnInterrupt, u.RestartOnInterrupt = onInterrupt == "block", onInterrupt == "restart"
	if session := n.Get("session"); session != nil {
		u.Session = Word{session.Text(), position(session)}
	}
	if fallback := n.Get("fallback"); fallback != nil {
		u.Fallback = fallbacks(fallback, false)
	}
	u.Worktree = isolated(n)
	u.Queue = queueName.read(n.Get("queue"))
	if output := n.Get("output"); output != nil {
		u.Settings.OutputSchema = assets.Setting[ir.JSON]{Value: opt.Of(yamlfield.Schema(output)), File: r.source.Path, Line: output.Key.Line}
	}
	u.Retry = retry(n.Get("retry"))
	u.EnvAssets = envAssets(n.Get("env"))
	return u
}

func envAssets(n *yamldoc.Node) (refs []Word) {
	if n.Is(yamldoc.Map) {
		n.Must("a list of env assets", "Put the variables in env/<name>.env in the workflow's bundle, and write env: [env/<name>].")
		return nil
	}
	for _, item := range n.Items(0, 64) {
		if ref := item.Text(); ref != "" {
			refs = append(refs, Word{ref, position(item)})
		}
	}
	return refs
}

// settings reads the cascade's fields from a unit or from defaults.
func (r *reader) settings(n *yamldoc.Node) assets.Settings {
	var engine *yamldoc.Node
	for _, key := range []string{"engine", "harness", "connection"} {
		if member := n.Get(key); engine == nil {
			engine = member
		} else if member != nil {
			member.Key.Fault("duplicate-key", fmt.Sprintf("%q is another name for %s", key, engine.Name()), "Keep one of the two.")
		}
	}
	return assets.Settings{
		Agent:     yamlfield.Setting(r.source.Path, n.Get("agent"), (*yamldoc.Node).Text),
		Engine:    yamlfield.Setting(r.source.Path, engine, (*yamldoc.Node).Text),
		Model:     yamlfield.Setting(r.source.Path, n.Get("model"), (*yamldoc.Node).Text),
		Inference: yamlfield.Setting(r.source.Path, n.Get("llm"), inference),
		Tools:     yamlfield.Setting(r.source.Path, n.Get("tools"), yamlfield.Tools),
		TimeoutMs: r.timeout(n.Get("timeout")),
	}
}

func (r *reader) timeout(n *yamldoc.Node) assets.Setting[int64] {
	if n.Is(yamldoc.String) && n.Value == "none" {
		n.Kind = yamldoc.Null
	}
	return yamlfield.Setting(r.source.Path, n, func(n *yamldoc.Node) int64 { return duration(n, 1, assets.MaxTimeoutMs) })
}

func inference(n *yamldoc.Node) map[string]ir.JSON {
	if !n.Only(llmKeys) {
		return nil
	}
	values := map[string]ir.JSON{}
	for _, member := range n.Children {
		value := member.JSON()
		if value == nil {
			continue
		}
		switch member.Key.Value {
		case "temperature":
			member.Float()
		case "max_tokens", "context_length":
			member.Int(1, yamldoc.MaxInt)
		case "supports_json_schema", "enable_thinking":
			member.Bool()
		case "reasoning_effort":
			member.Text()
		case "extra_params":
			if member.Expect(yamldoc.Map) && len(value) > 64<<10 {
				member.Fault("limit-exceeded", `"extra_params" is larger than 64 KiB`, "Remove some of it.")
			}
		}
		values[camel.Replace(member.Key.Value)] = value
	}
	return values
}

// camel covers the words of llmKeys.
var camel = strings.NewReplacer("_t", "T", "_j", "J", "_s", "S", "_p", "P", "_l", "L", "_e", "E")

func retry(n *yamldoc.Node) *ir.Retry {
	if !n.Only(retryKeys) {
		return nil
	}
	policy := &ir.Retry{
		Max:       int(n.Require("max", "Give the number of extra attempts.").Int(0, 100)),
		BackoffMs: defaultBackoffMs,
	}
	if backoff := n.Get("backoff"); backoff != nil {
		policy.BackoffMs = duration(backoff, 0, maxBackoffMs)
	}
	var reasons []string
	for _, reason := range ir.RetryReasons() {
		reasons = append(reasons, string(reason))
	}
	for _, item := range n.Require("on", "List the failures to retry, as in on: [timeout, non_zero_exit].").Items(1, 64) {
		policy.On = append(policy.On, ir.Reason(item.Word(reasons...)))
	}
	slices.Sort(policy.On)
	policy.On = slices.Compact(policy.On)
	return policy
}

var assetPlaceholder = lazy.Regexp(`\$\{(?:[^\s/{}]+//)?(?:scripts|secrets|env)/[\w./-]+\}`)

func (r *reader) exec(n *yamldoc.Node, keys yamldoc.Keys) *ir.Exec {
	exec := &ir.Exec{}
	if !n.Only(keys) {
		return exec
	}
	exec.Argv = r.argv(n.Require("command", "Give the program and its arguments, as in command: [make, test]."))
	exec.Cwd = directory(n.Get("cwd"))
	exec.Context = n.Get("context").Word(ir.ContextInFile)
	for _, name := range n.Get("pass_env").Items(1, 32) {
		exec.PassEnv = append(exec.PassEnv, variable.read(name))
	}
	return exec
}

func (r *reader) argv(command *yamldoc.Node) (argv []string) {
	if command.Is(yamldoc.String) {
		command.Must("a list: the program, then its arguments", "Write [make, test], or [sh, -c, <text>] to use a shell.")
		return nil
	}
	for _, item := range command.Items(1, 64) {
		arg := argument(item, 4096, `Move the text into scripts/, and run it with "uses".`)
		if item.Is(yamldoc.String) && arg == "" {
			item.Must("non-empty", "Remove it, or pass it through a shell.")
		}
		if placeholder := assetPlaceholder().FindString(arg); placeholder != "" {
			r.w.warn(position(item), `%s is passed as written; "uses" runs a script, and "env" gives secrets`, placeholder)
		}
		argv = append(argv, arg)
	}
	return argv
}
