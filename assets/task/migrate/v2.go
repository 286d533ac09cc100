package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/internal/cron"
	"akm/internal/lazy"
)

var (
	v2Common  = []string{"version", "schedule", "enabled", "name", "description", "when_to_use", "tags", "redact", "timeoutMs"}
	v2Targets = map[string][]string{
		"workflow": {"params", "maxSteps", "maxRetries"},
		"prompt":   {"engine", "model", "llm"},
		"command":  nil,
	}
	v2Kinds = map[string]yamldoc.Kind{
		"enabled": yamldoc.Bool, "name": yamldoc.String, "description": yamldoc.String, "when_to_use": yamldoc.String,
		"tags": yamldoc.List, "redact": yamldoc.List, "params": yamldoc.Map, "llm": yamldoc.Map,
	}
	// v2Renamed gives the keys whose names differ under akm.
	v2Renamed = map[string]string{"timeoutMs": "timeout", "llm": "inference"}
)

// checkV2 records the faults of a version 2 task, and returns its target.
func checkV2(root *yamldoc.Node) (target *yamldoc.Node) {
	known := slices.Clone(v2Common)
	for _, key := range slices.Sorted(maps.Keys(v2Targets)) {
		if n := root.Get(key); n != nil {
			if target != nil {
				n.Fault("two-targets", fmt.Sprintf("%q and %q are both set", target.Key.Value, key), "Keep one, and make a second task of the other.")
			}
			target, known = n, append(append(known, key), v2Targets[key]...)
		}
	}
	if target == nil {
		root.Fault("missing-target", "the task has no workflow, prompt or command", "Add one of them.")
	} else if target.Key.Value != "command" || !target.Is(yamldoc.List) {
		target.Text()
	}
	root.Only(yamldoc.Keys{Known: known})
	for _, n := range root.Children {
		if kind, typed := v2Kinds[n.Key.Value]; typed && n.Expect(kind) && kind == yamldoc.List {
			for _, item := range n.Children {
				item.Text()
			}
		}
	}
	if schedule := root.Require("schedule", `Add one, such as: schedule: "@daily"`); schedule.Text() != "" {
		if _, err := cron.Parse(schedule.Value); err != nil {
			schedule.Fault("invalid-cron", err.Error(), "")
		}
	}
	if timeout := root.Get("timeoutMs"); !timeout.Is(yamldoc.Null) {
		timeout.Int(1, assets.MaxTimeoutMs)
	}
	root.Get("engine").Text()
	root.Get("model").Text()
	root.Get("maxSteps").Int(1, yamldoc.MaxInt)
	root.Get("maxRetries").Int(0, yamldoc.MaxInt)
	return target
}

var (
	literalWord = lazy.Regexp(`^[A-Za-z0-9_./:=+,-]+$`)
	assignment  = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*=`)
	filePath    = lazy.Regexp(`^(\.{0,2}/|[A-Za-z]:[\\/])`)
	refLike     = lazy.Regexp(`^([^\s:.#/]+//)?(?:([a-z]+)/)?\S+$`)
	otherKinds  = strings.Fields("env facts instructions knowledge lessons memories scripts secrets sessions skills tasks workflows")
)

// checkCommand records why a shell might not run what version 2 ran with no shell.
func checkCommand(n *yamldoc.Node) {
	const byHand = `Write the file as version 4, with the command as shell text under "run".`
	words := strings.Fields(n.Value)
	switch {
	case n.Is(yamldoc.List):
		n.Fault("argv-array-has-no-portable-shell-string", "the command is a list, and its quoting would have to be guessed", byHand)
	case strings.ContainsAny(n.Value, `'"\`):
		n.Fault("shell-quoting-changes-v2-whitespace-split-semantics", "version 2 passed quotes and backslashes to the program, and a shell would not", byHand)
	case slices.ContainsFunc(words, func(word string) bool { return !literalWord().MatchString(word) }):
		n.Fault("shell-operators-change-v2-literal-argv-semantics", "the command has a character that a shell may give a meaning", byHand)
	case assignment().MatchString(words[0]):
		n.Fault(reasonResolution, "a shell would take the first word for a variable", `Put "env" before it.`)
	case words[0] == "env" && slices.ContainsFunc(words[1:], func(word string) bool { return !assignment().MatchString(word) }):
	case words[0] != "akm" && !strings.Contains(words[0], "/"):
		n.Fault(reasonResolution, fmt.Sprintf("a shell might run a built-in named %q, and not the program", words[0]), `Put "env" before it, or give its path.`)
	}
}

const reasonResolution = "shell-command-resolution-changes-v2-literal-argv-semantics"

// checkPrompt records why a prompt cannot be converted, and reports whether it is a command's ref.
func checkPrompt(n *yamldoc.Node) (isCommand bool) {
	prompt := strings.TrimSpace(n.Value)
	var qualified bool
	var kind string
	if m := refLike().FindStringSubmatch(prompt); m != nil {
		qualified, kind = m[1] != "", m[2]
	}
	switch {
	case filePath().MatchString(prompt):
		n.Fault("dynamic-file-read-cannot-be-inlined-without-changing-semantics", "the prompt is a file that is read at each run",
			"Move the file under commands/, and write: prompt: commands/<name>")
	case kind == "commands":
		return true
	case kind == "agents":
		n.Fault("agent-ref-has-persona-but-no-command-work", "an agent is a persona, and says nothing to do",
			`Write the file as version 4, with this ref under "agent" and a command under "uses".`)
	case qualified || slices.Contains(otherKinds, kind):
		n.Fault("non-command-asset-has-no-v3-command-ref-equivalent", "the prompt is an asset that is not a command",
			"Copy its text to a file under commands/, and write: prompt: commands/<name>")
	default:
		// Version 2 sent the text as it was, and a command is a template.
		if expanded, _, err := (assets.Template{Text: prompt, Name: assets.InlineCommand}).Expand(nil); err != nil || expanded != prompt {
			n.Fault(reasonGeneratedV3, "the prompt has syntax, such as $ARGUMENTS, that a command does not send as written", "Reword it.")
		}
	}
	return false
}

// toV3 converts a version 2 task.
func (c *conversion) toV3() *refusal {
	target := checkV2(c.tree)
	if r := c.faults("invalid-v2-task"); r != nil {
		return r
	}
	isCommand := target.Key.Value == "prompt" && checkPrompt(target)
	if target.Key.Value == "command" {
		checkCommand(target)
	}
	if r := c.faults(""); r != nil {
		return r
	}
	return c.edit(reasonGeneratedV3, func(root *yaml.Node) {
		var top, akm []member
		for _, m := range members(root) {
			switch key := m.key.Value; key {
			case "version":
				m.value.Value = "3"
				top = append(top, m)
			case "name":
				top = append(top, m)
			case "params":
				top = append(top, m.named("with"))
			case "workflow", "prompt", "command":
				top = append(top, v3Target(m, isCommand)...)
			case "redact":
				dropRepeats(m.value)
				akm = append(akm, m)
			default:
				akm = append(akm, m.named(cmp.Or(v2Renamed[key], key)))
			}
		}
		root.Content, root.Style = mapping(append(top, member{text("akm"), mapping(akm...)})...).Content, 0
	})
}

func v3Target(m member, isCommand bool) []member {
	m.value.Value = strings.TrimSpace(m.value.Value)
	switch {
	case m.key.Value == "command":
		m.value.Value = strings.Join(strings.Fields(m.value.Value), " ")
		return []member{m.named("run")}
	case m.key.Value == "prompt" && !isCommand:
		return []member{{m.named("uses").key, text("akm/command")}, {text("with"), mapping(member{text("content"), m.value})}}
	case m.key.Value == "workflow":
		if ref, err := assets.ParseRef(m.value.Value); err == nil && ref.Kind() == "" {
			ref.ID = "workflows/" + ref.ID
			m.value.Value = ref.String()
		}
	}
	return []member{m.named("uses")}
}

func dropRepeats(list *yaml.Node) {
	seen := map[string]bool{}
	list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
		repeated := seen[item.Value]
		seen[item.Value] = true
		return repeated
	})
}
