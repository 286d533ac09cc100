package workflow

import (
	"fmt"
	"strings"

	"akm/assets/internal/yamldoc"
	"akm/assets/internal/yamlfield"
	"akm/internal/lazy"
)

const (
	childWorkflowCode = "child-workflow-unsupported"
	withCode          = "with-unsupported"
)

// compositionCodes surface as COMPOSITION_INVALID.
var compositionCodes = []string{childWorkflowCode, withCode}

var assetRef = lazy.Regexp(`^(?:[^\s:.#/]+//)?([a-z]+)/[^\s#\\]+$`)

// uses reads a target, which means the same in both formats.
func (u *Unit) uses(n, with *yamldoc.Node) {
	target := n.Text()
	var folder string
	if m := assetRef().FindStringSubmatch(target); m != nil {
		folder = m[1]
	}
	switch {
	case target == "":
	case target == "akm/command":
		u.Command = builtinCommand(n, with)
	case folder == "commands" || folder == "command":
		u.Command = &Command{Ref: target, Position: position(n)}
		refuseWith(with, "a stored command", "To pass arguments, write uses: akm/command and with: {ref: "+target+", arguments: <text>}.")
	case folder == "scripts":
		u.Script = &Word{target, position(n)}
		refuseWith(with, "a script", `Remove it. A script takes its values from "env" and $AKM_PARAMS.`)
	case folder == "tasks":
		u.Task = &Task{Ref: Word{target, position(n)}, with: with}
		if with != nil {
			u.Task.With = new(position(with.Key))
		}
	case folder == "workflows":
		refuseChildWorkflow(n)
	case folder == "agents" || folder == "agent":
		n.Fault("non-executable-asset-ref", "an agent is a persona, and cannot be run", `Use a command, and name the agent in that command's "agent".`)
	case strings.HasPrefix(target, "docker://"):
		n.Fault("docker-action-unsupported", "Docker actions are not supported", `Call "docker run" in a shell step.`)
	case strings.ContainsAny(target[:1], "./~"):
		n.Fault("local-action-path-unsupported", `"uses" takes a ref, not a path`, "Write commands/<name> or scripts/<file>, or run the program in a shell step.")
	case strings.HasPrefix(target, "actions/checkout@"):
		n.Fault("unsupported-uses-target", fmt.Sprintf("remote action %.64q is not supported", target), "Remove the step: a run works in the directory where it was started.")
	case strings.Contains(target, "@"):
		n.Fault("unsupported-uses-target", fmt.Sprintf("remote action %.64q is not supported", target), "Do its work in a shell step.")
	default:
		n.Fault("unsupported-uses-target", fmt.Sprintf("%.64q is not something that a step can use", target), "Write akm/command, commands/<name>, scripts/<file> or tasks/<id>.")
	}
}

func refuseChildWorkflow(at *yamldoc.Node) {
	at.Fault(childWorkflowCode, "a workflow cannot run another workflow", `Copy its steps into this one, or call "akm workflow run" in a shell step.`)
}

func refuseWith(with *yamldoc.Node, target, remedy string) {
	if with != nil {
		with.Key.Fault(withCode, fmt.Sprintf(`%s takes no "with"`, target), remedy)
	}
}

func builtinCommand(uses, with *yamldoc.Node) *Command {
	command := &Command{Position: position(uses)}
	if !yamlfield.BuiltinCommand(uses, with) {
		return command
	}
	for _, member := range with.Children {
		switch member.Key.Value {
		case "ref":
			command.Ref, command.Position = member.Text(), position(member)
		case "content":
			command.Content, command.Position = member.Text(), position(member)
		case "arguments":
			text, _ := member.Scalar()
			command.Arguments = &text
		}
		if len(member.Value) > maxTextBytes {
			member.Fault("limit-exceeded", member.Name()+" is larger than 256 KiB", "Shorten it.")
		}
	}
	return command
}

// bind reads the `with` of a step that uses a task. A mapping whose only key is
// "from" is a reference, and any other value is a literal.
func (r *reader) bind(s *Step) {
	if s.Unit == nil || s.Unit.Task == nil {
		return
	}
	task := s.Unit.Task
	for _, member := range task.with.Members(maxParams) {
		binding := Binding{Name: Word{member.Key.Value, position(member.Key)}}
		if from := member.Get("from"); from != nil && len(member.Children) == 1 {
			binding.From = r.reference(from, s)
			r.bindings[position(from)] = true
		} else {
			binding.Value = member.JSON()
		}
		task.Bindings = append(task.Bindings, binding)
	}
}
