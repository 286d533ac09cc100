package migrate

import (
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"akm/assets"
	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
)

var (
	akmKeys = strings.Fields(`schedule enabled description when_to_use tags agent engine model inference
		outputSchema tools timeout redact maxSteps maxRetries`)
	githubAction = lazy.Regexp(`^[^/\s]+/[^@\s]+@\S+$`)
)

// targetKind is the kind of asset that a version 3 task uses, or "".
func targetKind(root *yamldoc.Node) assets.Kind {
	uses := root.Get("uses")
	if uses == nil {
		return ""
	}
	if uses.Value == "akm/command" {
		return assets.Commands
	}
	ref, _ := assets.ParseRef(uses.Value) // What is no ref has no kind.
	return ref.Kind()
}

// checkV3 records the faults that have reasons of their own.
func checkV3(root *yamldoc.Node) {
	akm, uses, kind := root.Get("akm"), root.Get("uses"), targetKind(root)
	if akm.Is(yamldoc.Map) {
		for _, n := range akm.Children {
			if !slices.Contains(akmKeys, n.Key.Value) {
				n.Key.Fault("unrecognized-akm-member", fmt.Sprintf("version 4 has no place for akm.%s", n.Key.Value), yamldoc.Choices(n.Key.Value, akmKeys))
			}
		}
	}
	if on := root.Get("on"); on != nil && akm.Get("schedule") != nil {
		on.Key.Fault("ambiguous-scheduling-source", `both "on" and akm.schedule are set`, "Keep one of the two.")
	}
	if uses != nil && kind == "" && githubAction().MatchString(uses.Value) {
		uses.Fault("github-action-target-removed", "a GitHub action cannot be a task's target", `Do its work with "run" or a script.`)
	}
	if with := root.Get("with"); with != nil && kind != assets.Workflows && (uses == nil || uses.Value != "akm/command") {
		with.Key.Fault("with-on-non-command-target", `only akm/command and a workflow take "with"`, `Remove it, or declare "inputs" in a version 4 file.`)
	}
}

// toV4 converts a version 3 task.
func (c *conversion) toV4() *refusal {
	checkV3(c.tree)
	if r := c.faults(""); r != nil {
		return r
	}
	if r := c.validate("invalid-v3-task"); r != nil {
		return r
	}
	akm, kind := c.tree.Get("akm"), targetKind(c.tree)
	scheduled := akm.Get("schedule") != nil || c.tree.Get("on").Get("schedule") != nil
	c.enabled = scheduled && isEnabled(akm)
	c.disabled = scheduled && !c.enabled
	if !scheduled {
		c.notices = append(c.notices, "It has no schedule, and runs only when started by hand.")
	}
	with := c.tree.Get("with")
	return c.edit(reasonGeneratedV4, func(root *yaml.Node) {
		rewrite(root, func(m member) []member {
			switch m.key.Value {
			case "version":
				m.value.Value = "4"
			case "akm":
				return c.hoist(m.value, kind)
			case "on":
				if schedule := find(m.value, "schedule"); schedule.key != nil {
					return []member{schedule}
				}
				return nil
			case "with":
				if kind == assets.Workflows {
					return paramsAsInputs(m, with)
				}
			}
			return []member{m}
		})
	})
}

// isEnabled reads a map's "enabled", whose default is true.
func isEnabled(n *yamldoc.Node) bool { return n.Get("enabled") == nil || n.Get("enabled").Bool() }

// hoist returns the members of akm as top-level keys.
func (c *conversion) hoist(akm *yaml.Node, kind assets.Kind) []member {
	rewrite(akm, func(m member) []member {
		switch key := m.key.Value; {
		case key == "enabled", key == "outputSchema" && m.value.Tag == "!!null":
			return nil
		case key == "outputSchema" && kind != assets.Commands:
			c.notices = append(c.notices, "akm.outputSchema is dropped: only a command's reply is checked against a schema.")
			return nil
		case key == "outputSchema":
			return []member{m.named("output")}
		}
		return []member{m}
	})
	return members(akm)
}

// paramsAsInputs declares an input for each param, with its value as the default.
func paramsAsInputs(with member, typed *yamldoc.Node) []member {
	if len(typed.Children) == 0 {
		return nil
	}
	for i, param := range members(with.value) {
		with.value.Content[2*i+1] = mapping(member{text("type"), text(yamlfield.TypeOf(typed.Children[i].JSON()))}, member{text("default"), param.value})
	}
	with.value.Style = 0
	return []member{with.named("inputs")}
}
